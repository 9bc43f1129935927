//! A kustomization's folder, and what may be loaded from there.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Download;
use saltern_sdk::protocol::text::decode_text;

use crate::node::BYTES_PER_NODE;
use crate::provenance::Provenance;
use crate::remote::{self, Repository};
use crate::run::Run;
use crate::setting::Settings;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const MAX_NESTING: usize = 64;

pub struct Folder<'a> {
    pub run: &'a Run<'a>,
    includer: Option<&'a Folder<'a>>,
    /// What the host is asked for. Its `..` stay, since one may follow a symlink.
    route: String,
    /// From the stack's folder, or from the top of `repository`.
    path: String,
    repository: Option<(String, Option<String>)>,
    /// The name of its kustomization.
    file_name: &'static str,
    /// That of the nearest includer that has one, for charts.
    pub outer_namespace: String,
}

/// `inner` from `outer`, with no `.`, and with `..` only at the start. The start itself is empty.
pub fn join(outer: &str, inner: &str) -> String {
    let mut parts = Vec::new();
    for part in outer.split('/').chain(inner.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

fn steps_up(path: &str) -> usize {
    path.split('/').take_while(|part| *part == "..").count()
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

/// Whether `inner` is `outer` or lies below it.
fn holds(outer: &str, inner: &str) -> bool {
    let (ups, length) = (steps_up(outer), parts(outer).count());
    match ups == length {
        true => steps_up(inner) <= ups,
        false => parts(inner).take(length).eq(parts(outer)),
    }
}

impl<'a> Folder<'a> {
    pub fn top(run: &'a Run<'a>) -> Result<Self> {
        let (route, path, outer_namespace) = (".".into(), String::new(), String::new());
        Self { run, includer: None, route, path, repository: None, file_name: "", outer_namespace }
            .with_file_name()
    }

    /// A base or a component, here or in a repository.
    pub fn enter(&'a self, entry: &str, namespace: &str) -> Result<Self> {
        self.run.count_folder()?;
        let (route, path, repository) = match Repository::parse(entry) {
            Some(Repository { url, folder, revision, .. }) => {
                let path = join("", &folder);
                let download = Download::Git { url: url.clone(), revision: revision.clone() };
                let top = self.run.source.fetch(&download)?;
                (format!("{top}/{path}"), path, Some((url, revision)))
            }
            None => (self.route_to(entry)?, join(&self.path, entry), self.repository.clone()),
        };
        let outer_namespace = if namespace.is_empty() { &self.outer_namespace } else { namespace };
        let folder = Self {
            run: self.run,
            includer: Some(self),
            route: route.trim_end_matches('/').into(),
            path,
            repository,
            file_name: "",
            outer_namespace: outer_namespace.into(),
        };
        folder.check_nesting()?;
        folder.with_file_name()
    }

    fn check_nesting(&self) -> Result<()> {
        let name = self.name_of("");
        if self.repository.is_some() && steps_up(&self.path) > 0 {
            return Err(Problem::new(format!("`{name}` leads out of its repository")));
        }
        let includers = std::iter::successors(self.includer, |it| it.includer);
        for (depth, outer) in includers.enumerate() {
            if outer.repository == self.repository && holds(&self.path, &outer.path) {
                let outer = outer.name_of(outer.file_name);
                let message = format!("the bases form a cycle: `{name}` holds `{outer}`");
                return Err(Problem::new(message + ", which includes it"));
            }
            if depth >= MAX_NESTING {
                let message = format!("bases nest more than {MAX_NESTING} deep");
                return Err(Problem::new(message).hint("look for a cycle through a symlink"));
            }
        }
        Ok(())
    }

    fn with_file_name(self) -> Result<Self> {
        let entries = self.run.source.entries(&self.route)?;
        let is_there = |name: &&str| entries.iter().any(|it| it.name == *name && !it.is_folder);
        let found: Vec<_> = FILE_NAMES.into_iter().filter(is_there).collect();
        let name = self.name_of("");
        match found[..] {
            [file_name] => Ok(Self { file_name, ..self }),
            [] => Err(Problem::new(format!("the folder `{name}` has no `kustomization.yaml`"))),
            _ => Err(Problem::new(format!("`{name}` has both `{}`", found.join("` and `")))),
        }
    }

    pub fn kustomization(&self) -> Result<Settings> {
        let (name, text) = self.read_text(self.file_name)?;
        let settings = Settings::parse(&name, &text, true)?;
        Ok(if self.includer.is_none() { settings.with(&self.run.overrides) } else { settings })
    }

    pub fn route_to(&self, entry: &str) -> Result<String> {
        match (self.route.as_str(), join("", entry)) {
            _ if entry.starts_with('/') => {
                let problem = Problem::new(format!("`{entry}` is an absolute path"));
                Err(problem.hint("write it from the kustomization's folder"))
            }
            (route, entry) if entry.is_empty() => Ok(route.into()),
            (".", entry) => Ok(entry),
            (route, entry) => Ok(format!("{route}/{entry}")),
        }
    }

    /// What messages and origins call a file.
    pub fn name_of(&self, entry: &str) -> String {
        match (&self.repository, join(&self.path, entry)) {
            (Some((url, _)), path) => format!("{}//{path}", remote::printable(url)),
            (None, path) if path.is_empty() => ".".into(),
            (None, path) => path,
        }
    }

    /// Empty for the stack's own folder, whose name a generator is not told.
    pub fn own_name(&self) -> &str {
        parts(&self.path).last().filter(|it| *it != "..").unwrap_or_default()
    }

    /// Where `entry` is, or else the kustomization, if `buildMetadata` wants to know.
    pub fn provenance(&self, entry: Option<&str>) -> Option<Provenance> {
        self.run.records_provenance.get()?;
        let (repository, revision) = self.repository.clone().unwrap_or_default();
        let path = match entry {
            Some(url) if remote::is_http(url) => remote::printable(url),
            _ => join(&self.path, entry.unwrap_or(self.file_name)),
        };
        Some(Provenance { path, repository, revision: revision.unwrap_or_default(), by: None })
    }

    pub fn has_folder(&self, entry: &str) -> bool {
        let entries = || self.route_to(entry).and_then(|route| self.run.source.entries(&route));
        !remote::is_http(entry) && entries().is_ok_and(|entries| !entries.is_empty())
    }

    /// A file in or below the folder, or at a URL: its name for messages, and its bytes.
    pub fn read(&self, entry: &str) -> Result<(String, Vec<u8>)> {
        let (name, route) = match remote::is_http(entry) {
            true => {
                let download = Download::File { url: entry.into(), sha256: None };
                (remote::printable(entry), self.run.source.fetch(&download)?)
            }
            false => (self.name_of(entry), self.route_to(entry)?),
        };
        let bytes = self.run.source.read(&route)?;
        let bytes = bytes.ok_or_else(|| Problem::new(format!("there is no file `{name}`")))?;
        let is_restricted = self.run.is_restricted || self.repository.is_some();
        if is_restricted && !remote::is_http(entry) && !self.contains(entry) {
            let folder = self.name_of("");
            let problem = Problem::new(format!("the file `{name}` is not in or below `{folder}`"));
            return Err(problem.hint("a base folder may lie above a kustomization; a file may not"));
        }
        self.run.count_nodes(bytes.len() / BYTES_PER_NODE)?;
        Ok((name, bytes))
    }

    pub fn read_text(&self, entry: &str) -> Result<(String, String)> {
        let (name, bytes) = self.read(entry)?;
        decode_text(&name, bytes).map(|text| (name, text))
    }

    fn contains(&self, entry: &str) -> bool {
        if holds(&self.path, &join(&self.path, entry)) {
            return true;
        }
        // `../prod/x` may lead back in. The names above the stack are not known, but if it does,
        // then it passes this folder's kustomization.
        let entry = join("", entry);
        let length = 2 * steps_up(&entry);
        let way_back = parts(&entry).take(length).collect::<Vec<_>>().join("/");
        let kustomization = |folder: &str| {
            let route = self.route_to(&join(folder, self.file_name)).ok()?;
            self.run.source.read(&route).ok()?
        };
        steps_up(&join(&self.path, &entry)) > steps_up(&self.path)
            && parts(&entry).count() > length
            && kustomization(&way_back) == kustomization("")
    }
}
