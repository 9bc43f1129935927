//! A package that comes as a file, and not from a repository.

use saltern_local::checksum::sha256;
use saltern_local::source::{is_url, shown};
use saltern_sdk::{Attributes, Field, Problem, Result, Rope, Value, Writer};

use crate::manager::Manager;

/// Where the last download of each URL is kept, so that a plan can tell its version.
const DOWNLOADS: &str = "/var/cache/saltern-packages";

/// A path or a URL. A field's grant does not reach into its mappings, so this brings its own.
pub struct Source(pub String);

impl Field for Source {
    const SCHEMA: Rope =
        Rope::Text(r#""type":"string","x-saltern":{"grant":"read","download":""}"#);

    fn from_json(value: Value) -> Result<Self> {
        String::from_json(value).map(Self)
    }

    fn to_json(&self) -> Value {
        self.0.to_json()
    }
}

#[derive(Clone)]
pub struct PackageFile(String);

impl PackageFile {
    pub fn new(source: &str) -> Result<Self> {
        let source = source.strip_prefix("file://").unwrap_or(source);
        if !source.starts_with('/') && !is_url(source) {
            return Err(Problem::new(format!("`{}` cannot be a source", shown(source)))
                .field("/sources")
                .hint("give an absolute path, or an `http://` or `https://` URL"));
        }
        Ok(Self(source.into()))
    }

    pub fn is_remote(&self) -> bool {
        is_url(&self.0)
    }

    pub fn path(&self, manager: &dyn Manager) -> String {
        match self.is_remote() {
            true => format!("{DOWNLOADS}/{}.{}", sha256(self.0.as_bytes()), manager.extension()),
            false => self.0.clone(),
        }
    }

    pub fn fetch(&self, host: &Writer, manager: &dyn Manager) -> Result<()> {
        if !self.is_remote() {
            return Ok(());
        }
        let with_mode = |mode| Attributes { mode: Some(mode), ..Attributes::KEEP };
        if host.stat(DOWNLOADS)?.is_none() {
            host.make_directory(DOWNLOADS, with_mode(0o755))?;
        }
        let (path, digest) = (self.path(manager), host.digest(&self.0)?);
        if host.stat(&path)?.is_some() && host.digest(&path)? == digest {
            return Ok(());
        }
        host.copy(&self.0, &path, with_mode(0o644))
    }
}
