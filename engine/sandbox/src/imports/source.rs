//! `source`: the stack's tree, filtered for generators, and as it is stored for filters.

use std::sync::Arc;

use saltern_model::{Problem, Result, to_path};
use saltern_source::Tree;

use super::{Answer, Host, answer, wit};

impl Host {
    /// The tree, unless `path` is in the source of another stack.
    fn tree(&mut self, path: &str) -> wasmtime::Result<Result<Arc<Tree>>> {
        let refusal = || {
            Problem::new("tried to read the stack's files, which only a generator or a filter may")
        };
        let tree = self.grant.errand.as_ref().map(|it| &it.tree).or(self.grant.stored.as_ref());
        let tree = tree.cloned().ok_or_else(|| self.stop(refusal()))?;
        let whole = self.grant.folder.join(to_path(path));
        Ok(self.grant.errand.iter().try_for_each(|it| it.check_reach(&whole)).map(|()| tree))
    }

    pub(super) fn filtered(&self, path: &str, stored: Vec<u8>) -> Result<Vec<u8>> {
        let Some(errand) = &self.grant.errand else { return Ok(stored) };
        let filtered = errand.filters.apply(&self.grant.folder.join(to_path(path)), path, stored);
        let mut exposure = errand.exposure.lock();
        let filtered = filtered.inspect_err(|problem| exposure.refuse(problem))?;
        if filtered.is_sensitive {
            exposure.see_file(path, &filtered.bytes, errand.depth > 0);
        }
        Ok(filtered.bytes)
    }
}

impl wit::source::Host for Host {
    fn read(&mut self, path: String) -> Answer<Option<Vec<u8>>> {
        let stored = self.tree(&path)?.and_then(|tree| tree.read(&self.grant.folder, &path));
        answer(stored.and_then(|found| found.map(|it| self.filtered(&path, it)).transpose()))
    }

    fn entries(&mut self, path: String) -> Answer<Vec<wit::source::Entry>> {
        let entry = |(name, is_folder)| wit::source::Entry { name, is_folder };
        let entries = self.tree(&path)?.and_then(|tree| tree.entries(&self.grant.folder, &path));
        answer(entries.map(|entries| entries.into_iter().map(entry).collect()))
    }
}
