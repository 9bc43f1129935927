//! `source`: the stack's tree, for generators.

use std::sync::Arc;

use saltern_model::Problem;
use saltern_source::Tree;

use super::{Answer, Host, answer, wit};

impl Host {
    fn tree(&mut self) -> wasmtime::Result<Arc<Tree>> {
        let refusal =
            || Problem::new("tried to read the stack's files, which only a generator may");
        self.grant.errand.as_ref().map(|it| it.tree.clone()).ok_or_else(|| self.stop(refusal()))
    }
}

impl wit::source::Host for Host {
    fn read(&mut self, path: String) -> Answer<Option<Vec<u8>>> {
        answer(self.tree()?.read(&self.grant.folder, &path))
    }

    fn entries(&mut self, path: String) -> Answer<Vec<wit::source::Entry>> {
        let entry = |(name, is_folder)| wit::source::Entry { name, is_folder };
        let entries = self.tree()?.entries(&self.grant.folder, &path);
        answer(entries.map(|entries| entries.into_iter().map(entry).collect()))
    }
}
