//! The source as its filters show it. A filter starts at the first file that it must rewrite.

mod attributes;
mod pattern;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::protocol::filter::FilterRequest;
use saltern_model::protocol::manifest::{self, matches};
use saltern_model::{Context, Limits, Problem, Result, from_path, is_fetched, to_path};
use saltern_source::{Tree, repository_of};
use serde_json::Value;

use crate::Plugin;
use crate::grant::{Grant, Phase};
use crate::imports::Failure;
use crate::instance::{Instance, Role};
use crate::runtime::Runtime;
use attributes::Attributes;

/// What a file really holds.
pub struct Filtered {
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// What is made from them is never shown.
    pub is_sensitive: bool,
}

struct Filter {
    plugin: Arc<Plugin>,
    role: manifest::Filter,
    instance: Mutex<Option<Instance>>,
}

/// A filter's claim on one file of a source.
pub struct Claim<'a> {
    filter: &'a Filter,
    top: PathBuf,
    request: FilterRequest,
    /// If not, the file is in its rewritten form already, as in an unlocked checkout.
    pub needs_rewriting: bool,
}

impl Claim<'_> {
    pub fn is_sensitive(&self) -> bool {
        self.filter.role.sensitive
    }
}

/// The filters of one run.
pub struct Filters {
    runtime: Arc<Runtime>,
    tree: Option<Arc<Tree>>,
    all: Vec<Filter>,
    /// By the top folder of each source.
    attributes: Mutex<HashMap<PathBuf, Attributes>>,
    warned_of: Mutex<BTreeSet<String>>,
}

impl Filters {
    pub fn new(
        runtime: &Arc<Runtime>,
        plugins: &[Arc<Plugin>],
        tree: Option<Arc<Tree>>,
    ) -> Result<Self> {
        let filter = |plugin: &Arc<Plugin>| {
            let role = plugin.manifest().filter.clone()?;
            Some(Filter { plugin: plugin.clone(), role, instance: Mutex::default() })
        };
        let all = Vec::from_iter(plugins.iter().filter_map(filter));
        for (name, value) in &runtime.settings.secrets {
            if let Some(filter) = all.iter().find(|it| it.role.recognises(value)) {
                return Err(filter.out_of_reach(&format!("the file of the secret `{name}`")));
            }
        }
        let (attributes, warned_of) = Default::default();
        Ok(Self { runtime: runtime.clone(), tree, all, attributes, warned_of })
    }

    /// Whether a filter has this secret as its own. It is then no business of a stack's.
    pub fn holds_secret(&self, name: &str) -> bool {
        let mut held = self.all.iter().flat_map(|it| &it.plugin.manifest().capabilities.secrets);
        held.any(|it| saltern_model::protocol::pointer::below(name, it).is_some())
    }

    /// What the file at `path`, which messages call `name`, really holds.
    pub fn apply(&self, path: &Path, name: &str, stored: Vec<u8>) -> Result<Filtered> {
        let Some(claim) = self.claim(path, name, &stored)? else {
            return Ok(Filtered { bytes: stored, is_sensitive: self.is_sensitive_elsewhere(path) });
        };
        let bytes =
            if claim.needs_rewriting { self.rewrite(&claim, name, &stored)? } else { stored };
        Ok(Filtered { bytes, is_sensitive: claim.is_sensitive() })
    }

    /// Whether a file outside the source is a sensitive one of another checkout, which git has
    /// unlocked.
    fn is_sensitive_elsewhere(&self, path: &Path) -> bool {
        if is_fetched(path) || self.tree.as_ref().is_some_and(|tree| tree.locate(path).is_some()) {
            return false;
        }
        let Ok(path) = path.canonicalize() else { return false };
        let Some(top) = repository_of(&path) else { return false };
        let inside = from_path(path.strip_prefix(top).unwrap_or(&path));
        let read = |file: &str| std::fs::read(top.join(to_path(file))).ok();
        let attribute = Attributes::default().filter_of(&inside, read);
        self.all.iter().any(|it| it.role.sensitive && it.is_named_by(attribute.as_deref()))
    }

    /// The claim on an open file, of which only the start is read.
    pub fn claim_open(&self, path: &Path, name: &str, file: &File) -> Result<Option<Claim<'_>>> {
        let mut start = vec![0; self.all.iter().map(|it| it.role.magic.len()).max().unwrap_or(0)];
        let length = file.read_at(&mut start, 0)?;
        self.claim(path, name, &start[..length])
    }

    /// Rewrites an open file, into one that is never on a disk.
    pub fn rewrite_open(&self, claim: &Claim<'_>, name: &str, file: File) -> Result<File> {
        let (limit, mut stored) = (self.runtime.settings.limits.file_size, Vec::new());
        if file.take(limit.0.saturating_add(1)).read_to_end(&mut stored)? > limit.bytes() {
            return Err(Problem::new(format!("`{name}` is larger than {limit}"))
                .hint(Limits::hint("file-size")));
        }
        Ok(crate::process::in_memory(&self.rewrite(claim, name, &stored)?)?)
    }

    fn claim(&self, path: &Path, name: &str, start: &[u8]) -> Result<Option<Claim<'_>>> {
        let recognising = self.all.iter().find(|it| it.role.recognises(start));
        let located = self.tree.as_ref().and_then(|tree| Some((tree, tree.locate(path)?)));
        let Some((tree, inside)) = located else {
            return recognising.map_or(Ok(None), |it| Err(it.out_of_reach(&format!("`{name}`"))));
        };
        let (file, path) = (path, from_path(inside));
        let top = tree.source_of(file).unwrap_or_else(|| tree.top().into());
        // Git too passes over a file of attributes that it cannot read.
        let read = |file: &str| tree.read(&top, file).ok().flatten();
        let attribute =
            self.attributes.lock().entry(top.clone()).or_default().filter_of(&path, read);
        let named = || self.all.iter().find(|it| it.is_named_by(attribute.as_deref()));
        let Some(filter) = recognising.or_else(named) else {
            return Ok(None);
        };
        let needs_rewriting = recognising.is_some() || filter.role.magic.is_empty();
        if !needs_rewriting && self.warned_of.lock().insert(path.clone()) {
            // In a checkout, git's own filter has done the work. Elsewhere, it was stored so.
            let entries = tree.entries(&top, ".")?;
            let is_checked_out = !is_fetched(file) && repository_of(file).is_some();
            if !is_checked_out && entries.iter().all(|(name, _)| name != ".git") {
                let plugin = &filter.plugin.manifest().name;
                tracing::warn!("`{path}` is marked for `{plugin}`, but is stored as it is");
            }
        }
        Ok(Some(Claim { filter, top, request: FilterRequest { path, attribute }, needs_rewriting }))
    }

    fn rewrite(&self, claim: &Claim<'_>, name: &str, stored: &[u8]) -> Result<Vec<u8>> {
        let Filter { plugin, instance, .. } = claim.filter;
        let call = || {
            let mut grant = Grant {
                folder: claim.top.clone(),
                stored: self.tree.clone(),
                ..Grant::of(&self.runtime, plugin, Phase::Read, &Value::Null, None)?
            };
            let request = serde_json::to_string(&claim.request)?;
            let mut idle = instance.lock();
            let fresh = || Instance::new(&self.runtime, plugin, Role::Filter);
            // One that traps is not put back.
            let mut instance = idle.take().map_or_else(fresh, Ok)?;
            let (answer,): (Result<Vec<u8>, Failure>,) =
                instance.call_typed("rewrite", (request.as_str(), stored), &mut grant)?;
            *idle = Some(instance);
            answer.map_err(Failure::into_problem)
        };
        call().context(|| format!("cannot read `{name}`"))
    }
}

/// Why a module cannot read a sensitive file below a granted folder: nothing has marked its resource.
pub fn unnamed() -> Problem {
    Problem::new("the file is sensitive, so a field of the spec must name that very file")
}

impl Filter {
    fn is_named_by(&self, attribute: Option<&str>) -> bool {
        attribute.is_some_and(|value| self.role.attributes.iter().any(|it| matches(it, value)))
    }

    fn out_of_reach(&self, file: &str) -> Problem {
        let name = &self.plugin.manifest().name;
        Problem::new(format!("{file} needs the filter `{name}`, and is not in the stack's source"))
            .hint("filters and their keys serve only the stack's own files: not another repository's, and not a download")
    }
}
