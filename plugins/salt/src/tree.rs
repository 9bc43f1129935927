//! Salt's file server: environments, each made of folders that are searched in turn.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use saltern_jinja::regex::Regex;
use saltern_jinja::{Dict, Source as Template};
use saltern_sdk::protocol::text::decode_text;
use saltern_sdk::{Entry, Problem, Result, Source, machine};

use crate::data::{Settings, mapping, texts};
use crate::gitfs::Remote;
use crate::glob;

/// A link to a folder above itself would make a listing endless.
const DEEPEST_FOLDER: usize = 32;

/// One folder of an environment.
#[derive(Clone)]
pub struct Root {
    /// Empty, or with a last slash, and so is `mount`.
    folder: String,
    mount: String,
    is_in_source: bool,
}

fn with_slash(folder: &str) -> String {
    match folder {
        "" | "." => String::new(),
        _ => format!("{}/", folder.trim_end_matches('/')),
    }
}

impl Root {
    /// A folder of the stack's source, or of a download.
    pub fn in_source(folder: &str) -> Self {
        Self { folder: with_slash(folder), mount: String::new(), is_in_source: true }
    }

    /// Any folder of this machine.
    pub fn on_machine(folder: &str) -> Self {
        Self { is_in_source: false, ..Self::in_source(folder) }
    }

    /// Its files appear under this path.
    pub fn mounted_at(self, mount: &str) -> Self {
        Self { mount: with_slash(mount), ..self }
    }

    fn place(&self, path: &str) -> Option<String> {
        Some([&self.folder, path.strip_prefix(&self.mount)?].concat())
    }

    /// A file's bytes.
    pub fn read(&self, source: &Source, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(place) = self.place(path) else { return Ok(None) };
        if self.is_in_source { source.read(&place) } else { machine::read(&place) }
    }

    /// `folder` is empty or has a last slash.
    fn entries(&self, source: &Source, folder: &str) -> Result<Option<Vec<Entry>>> {
        if let Some((name, _)) = self.mount.strip_prefix(folder).and_then(|it| it.split_once('/')) {
            return Ok(Some(vec![Entry { name: name.into(), is_folder: true }]));
        }
        let Some(place) = self.place(folder) else { return Ok(None) };
        let place = Some(place.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(".");
        // The source does not tell a missing folder from another failure.
        if self.is_in_source { Ok(source.entries(place).ok()) } else { machine::entries(place) }
    }
}

/// A file that the tree serves.
pub struct File {
    /// From the root.
    pub path: String,
    /// From the stack's folder, or absolute.
    pub place: String,
    root: Rc<Root>,
}

impl File {
    /// Where a state module can read it, if anywhere.
    pub fn absolute_path(&self) -> Result<String> {
        let path = match self.place.starts_with('/') {
            true => self.place.clone(),
            false => format!("{}/{}", machine::folder().trim_end_matches('/'), self.place),
        };
        let parent = path.rsplit_once('/').map_or("/", |(parent, _)| parent);
        if self.root.is_in_source && !matches!(machine::entries(parent), Ok(Some(_))) {
            let problem = format!("`salt://{}` is needed as a file, and is only in git", self.path);
            return Err(
                Problem::new(problem).hint("check the repository out, or give a URL as the source")
            );
        }
        Ok(path)
    }
}

/// Everything under a folder, by path from the root.
#[derive(Default)]
pub struct Listing {
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
}

type Cache<T> = RefCell<BTreeMap<(String, String), T>>;

/// The states' files, or the pillar's.
pub struct Tree {
    source: Source,
    configured: Vec<(String, Vec<Root>)>,
    remotes: Vec<Remote>,
    remotes_go_first: bool,
    ignored_globs: Vec<String>,
    ignored_patterns: Vec<Regex>,
    roots: RefCell<BTreeMap<String, Rc<[Rc<Root>]>>>,
    templates: Cache<Option<Template>>,
    listings: Cache<Rc<Listing>>,
    folders: Cache<Rc<Option<Vec<Entry>>>>,
}

impl Tree {
    /// The folders under a setting such as `file_roots`, or else one root for `base`.
    pub fn new(source: &Source, config: &Dict, setting: &str, only: Option<Root>) -> Result<Self> {
        let mut configured = Vec::new();
        for (environment, folders) in
            mapping(&config.get(setting).unwrap_or_default(), setting)?.entries()
        {
            let mut roots = Vec::new();
            for folder in texts(Some(folders)) {
                roots.extend(expand_folder(&folder)?.iter().map(|it| Root::on_machine(it)));
            }
            configured.push((environment.to_string(), roots));
        }
        if let Some(root) = only {
            configured = vec![("base".into(), vec![root])];
        }
        let patterns = texts(config.get("file_ignore_regex"));
        Ok(Self {
            source: source.clone(),
            configured,
            remotes: Vec::new(),
            remotes_go_first: false,
            ignored_globs: texts(config.get("file_ignore_glob")),
            ignored_patterns: patterns
                .iter()
                .map(|it| Regex::new(it, 0))
                .collect::<Result<_, _>>()?,
            roots: RefCell::default(),
            templates: Cache::default(),
            listings: Cache::default(),
            folders: Cache::default(),
        })
    }

    /// Follows `fileserver_backend`.
    pub fn with_backends(mut self, config: &Dict) -> Result<Self> {
        let backends = texts(config.given("fileserver_backend"));
        for (at, backend) in backends.iter().enumerate() {
            match &**backend {
                "roots" => {}
                "git" | "gitfs" => {
                    (self.remotes, self.remotes_go_first) = (Remote::all(config)?, at == 0)
                }
                _ => {
                    return Err(Problem::new(format!(
                        "the file server backend `{backend}` is not supported"
                    )));
                }
            }
        }
        if !backends.iter().any(|it| it == "roots") {
            self.configured.clear();
        }
        Ok(self)
    }

    /// The environments that the config names, `base` first.
    pub fn environments(&self) -> Vec<String> {
        let mut all = vec!["base".to_owned()];
        let own = self.configured.iter().map(|(name, _)| name.clone());
        for name in own.chain(self.remotes.iter().flat_map(Remote::environments)) {
            if !all.contains(&name) && name != "__env__" {
                all.push(name);
            }
        }
        all
    }

    fn roots(&self, environment: &str) -> Result<Rc<[Rc<Root>]>> {
        if let Some(roots) = self.roots.borrow().get(environment) {
            return Ok(roots.clone());
        }
        let named = |wanted: &str| self.configured.iter().find(|(name, _)| name == wanted);
        let mut roots =
            named(environment).or(named("__env__")).map_or(Vec::new(), |it| it.1.clone());
        roots.iter_mut().for_each(|it| it.folder = it.folder.replace("__env__", environment));
        let (mut fetched, mut failure) = (Vec::new(), None);
        for remote in &self.remotes {
            match remote.fetch(&self.source, environment) {
                Ok(root) => fetched.push(root),
                Err(problem) => failure = failure.or(Some(problem)),
            }
        }
        roots.splice(if self.remotes_go_first { 0..0 } else { roots.len()..roots.len() }, fetched);
        // Not every repository has a branch for every other environment.
        if let Some(problem) = failure.filter(|_| environment == "base" || roots.is_empty()) {
            return Err(problem);
        }
        let roots = roots.into_iter().map(Rc::new).collect();
        Ok(self.roots.borrow_mut().entry(environment.into()).or_insert(roots).clone())
    }

    /// Whether anything serves this environment.
    pub fn has_environment(&self, environment: &str) -> Result<bool> {
        Ok(!self.roots(environment)?.is_empty())
    }

    /// A folder is listed once, which costs less than a look for each of its files.
    fn entries(&self, root: &Root, folder: &str) -> Result<Rc<Option<Vec<Entry>>>> {
        let key = ([&*root.folder, &root.mount].join("\0"), folder.to_owned());
        if let Some(entries) = self.folders.borrow().get(&key) {
            return Ok(entries.clone());
        }
        let entries = Rc::new(root.entries(&self.source, folder)?);
        self.folders.borrow_mut().insert(key, entries.clone());
        Ok(entries)
    }

    fn is_ignored(&self, path: &str) -> bool {
        self.ignored_globs.iter().any(|it| glob::matches(it, path))
            || self.ignored_patterns.iter().any(|it| matches!(it.search(path), Ok(Some(_))))
    }

    /// The first file with this path.
    pub fn find(&self, environment: &str, path: &str) -> Result<Option<File>> {
        let Some(path) = normalise(path).filter(|it| !self.is_ignored(it)) else { return Ok(None) };
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
        for root in self.roots(environment)?.iter() {
            let entries = self.entries(root, folder)?;
            let entries = entries.as_deref().unwrap_or_default();
            if entries
                .binary_search_by(|it| it.name.as_str().cmp(name))
                .is_ok_and(|at| !entries[at].is_folder)
                && let Some(place) = root.place(&path)
            {
                return Ok(Some(File { path, place, root: root.clone() }));
            }
        }
        Ok(None)
    }

    pub fn read(&self, file: &File) -> Result<Vec<u8>> {
        let missing = || Problem::new(format!("`{}` cannot be read", file.place));
        file.root.read(&self.source, &file.path)?.ok_or_else(missing)
    }

    /// A text file, which is read only once.
    pub fn template(&self, environment: &str, path: &str) -> Result<Option<Template>> {
        let key = (environment.to_owned(), path.to_owned());
        if let Some(known) = self.templates.borrow().get(&key) {
            return Ok(known.clone());
        }
        let load = |file: File| -> Result<_> {
            let text = decode_text(&file.place, self.read(&file)?)?;
            Ok(Template::new(file.place, text))
        };
        let found = self.find(environment, path)?.map(load).transpose()?;
        self.templates.borrow_mut().insert(key, found.clone());
        Ok(found)
    }

    /// Everything under a folder, which is itself among the folders if it exists.
    pub fn list(&self, environment: &str, folder: &str) -> Result<Rc<Listing>> {
        let key = (environment.to_owned(), folder.to_owned());
        if let Some(listing) = self.listings.borrow().get(&key) {
            return Ok(listing.clone());
        }
        let mut listing = Listing::default();
        for root in self.roots(environment)?.iter() {
            let mut pending = Vec::from_iter(normalise(folder));
            while let Some(folder) = pending.pop() {
                let prefix = with_slash(&folder);
                let entries = self.entries(root, &prefix)?;
                let Some(entries) = &*entries else { continue };
                if folder.matches('/').count() >= DEEPEST_FOLDER {
                    return Err(Problem::new(format!(
                        "`salt://{folder}` is more than {DEEPEST_FOLDER} folders deep"
                    )));
                }
                listing.folders.insert(folder);
                for entry in entries {
                    let path = [&*prefix, &entry.name].concat();
                    match entry.is_folder {
                        _ if path == ".git" || self.is_ignored(&path) => {}
                        true => pending.push(path),
                        false => listing.files.extend([path]),
                    }
                }
            }
        }
        Ok(self.listings.borrow_mut().entry(key).or_insert(listing.into()).clone())
    }

    /// `a.b` is `a/b.sls`, or else `a/b/init.sls`.
    pub fn find_sls(&self, environment: &str, name: &str) -> Result<Option<File>> {
        let stem = name.replace('.', "/");
        match self.find(environment, &format!("{stem}.sls"))? {
            None => self.find(environment, &format!("{stem}/init.sls")),
            found => Ok(found),
        }
    }

    /// The names of all SLS files, sorted.
    pub fn sls_names(&self, environment: &str) -> Result<BTreeSet<String>> {
        let name = |path: &String| {
            Some(path.strip_suffix("/init.sls").or(path.strip_suffix(".sls"))?.replace('/', "."))
        };
        Ok(self.list(environment, "")?.files.iter().filter_map(name).collect())
    }

    /// The names that a glob matches, or else itself.
    pub fn expand_sls(&self, environment: &str, pattern: &str) -> Result<Vec<String>> {
        let mut names =
            if glob::is_pattern(pattern) { self.sls_names(environment)? } else { BTreeSet::new() };
        names.retain(|it| glob::matches(pattern, it));
        Ok(if names.is_empty() { vec![pattern.to_owned()] } else { names.into_iter().collect() })
    }

    /// Says where an SLS was looked for.
    pub fn missing_sls(&self, environment: &str, name: &str) -> Problem {
        let stem = name.replace('.', "/");
        Problem::new(format!("there is no SLS `{name}` in the environment `{environment}`"))
            .hint(self.whereabouts(environment, &format!("`{stem}.sls` and `{stem}/init.sls`")))
    }

    /// Says where `files` were looked for.
    pub fn whereabouts(&self, environment: &str, files: &str) -> String {
        let roots = self.roots(environment).unwrap_or_default();
        let folders: Vec<&str> =
            roots.iter().map(|it| if it.folder.is_empty() { "./" } else { &it.folder }).collect();
        match folders.is_empty() {
            true => "no folder is configured for that environment".into(),
            false => format!("looked for {files} in `{}`", folders.join("`, `")),
        }
    }
}

/// Without `.` and `..`. `None` if it leaves the root.
pub fn normalise(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The folders that a root such as `/srv/formulas/*` stands for.
fn expand_folder(pattern: &str) -> Result<Vec<String>> {
    let mut found = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        if !glob::is_pattern(part) {
            found.iter_mut().for_each(|it| it.push_str(part));
            continue;
        }
        let is_match = |it: &Entry| {
            it.is_folder
                && !it.name.starts_with('.')
                && glob::matches(part.trim_end_matches('/'), &it.name)
        };
        for parent in std::mem::take(&mut found) {
            let entries = machine::entries(&parent)?.unwrap_or_default();
            found.extend(
                entries.into_iter().filter(is_match).map(|it| format!("{parent}{}/", it.name)),
            );
        }
    }
    Ok(found)
}
