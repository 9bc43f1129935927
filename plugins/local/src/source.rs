//! `source`: a file on this machine or a URL, or the first that exists of several.

use saltern_sdk::{Metadata, NodeType, Path, Problem, Reader, Result};

use crate::checksum::Checksum;
use crate::obstacle;

pub fn is_url(source: &str) -> bool {
    source.starts_with("http://") || source.starts_with("https://")
}

/// A path or a URL without the password that it may hold.
pub fn shown(source: &str) -> String {
    let Some((scheme, rest)) = source.split_once("://") else { return source.into() };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://<redacted>{}", &rest[at..]),
        None => source.into(),
    }
}

/// The fields that say where contents come from.
pub struct Sources<'a> {
    pub candidates: &'a [Path],
    pub hash: Option<&'a str>,
    pub hash_name: Option<&'a str>,
    pub skip_verify: bool,
}

impl<'a> Sources<'a> {
    /// Refuses what could never be read.
    pub fn check(&self) -> Result<()> {
        match self.candidates.iter().find(|it| it.contains("://") && !is_url(it)) {
            Some(source) => Err(Problem::new(format!("`{}` cannot be a source", shown(source)))
                .field("/source")
                .hint("give a path, or an `http://` or `https://` URL")),
            None => Ok(()),
        }
    }

    /// The digest that the source must have, if the spec gives one.
    pub fn checksum(&self, host: &Reader) -> Result<Option<Checksum>> {
        let Some(hash) = self.hash.filter(|it| !it.is_empty() && !self.skip_verify) else {
            return Ok(None);
        };
        let names = self.hash_name.into_iter().chain(self.candidates.iter().map(|it| &**it));
        Checksum::wanted(host, hash, &Vec::from_iter(names)).map(Some)
    }

    /// Whether every candidate is a path at which nothing is.
    pub fn are_missing(&self, host: &Reader) -> Result<bool> {
        for source in self.candidates {
            if is_url(source) || host.stat(source)?.is_some() {
                return Ok(false);
            }
        }
        Ok(!self.candidates.is_empty())
    }

    /// The first candidate that exists, checked against `checksum`.
    pub fn open(&self, host: &Reader, checksum: Option<&Checksum>) -> Result<(&'a str, Metadata)> {
        let refuse = |message: String| Problem::new(message).field("/source");
        for (index, source) in self.candidates.iter().enumerate() {
            let name = shown(source);
            if is_url(source) && checksum.is_none() && !self.skip_verify {
                return Err(refuse(format!("nothing says what `{name}` should hold"))
                    .hint("give `source_hash`, or set `skip_verify: true`"));
            }
            let found = match host.stat(source) {
                Ok(Some(found)) => found,
                Err(problem) if !is_url(source) || index + 1 == self.candidates.len() => {
                    return Err(problem);
                }
                _ => continue,
            };
            if found.node_type != NodeType::File {
                let found = obstacle::in_words(found.node_type);
                return Err(refuse(format!("the source `{name}` is a {found}, not a file")));
            }
            checksum.into_iter().try_for_each(|it| it.verify(host, source))?;
            return Ok((source, found));
        }
        let names = Vec::from_iter(self.candidates.iter().map(|it| shown(it)));
        Err(refuse(format!("the source `{}` does not exist", names.join("` or `"))))
    }
}
