//! What a state module can do with a path in a fetched source, which is on no disk: read a file.
//! It can do the same with a URL.

use std::path::PathBuf;
use std::sync::Arc;

use saltern_model::protocol::access::{Granted, Operation, Scope, authorize};
use saltern_model::protocol::calls::Download;
use saltern_model::{Problem, Result, from_path, is_fetched, to_path};

use super::Host;
use super::wit::fs::{Metadata, NodeType};
use crate::filters;
use crate::grant::Grant;

pub fn has_no_folder(path: &str) -> Problem {
    Problem::new(format!("`{path}` is a relative path, and a stack from a URL has no folder"))
        .hint("write the whole path")
}

/// A commit keeps neither owners nor whole modes.
pub fn metadata(bytes: &[u8]) -> Metadata {
    let size = bytes.len() as u64;
    Metadata {
        node_type: NodeType::File,
        size,
        mode: 0o644,
        uid: 0,
        gid: 0,
        links: 1,
        modified: 0,
        accessed: 0,
        link_target: None,
    }
}

impl Grant {
    pub fn is_fetched(&self, granted: &Granted) -> bool {
        is_fetched(&self.folder.join(to_path(&granted.value)))
    }
}

impl Host {
    /// The file's bytes if there is such a file, or `None` unless `path` is granted and fetched.
    pub(super) fn fetched_file(&mut self, path: &str) -> Option<Result<Option<Arc<Vec<u8>>>>> {
        if let Some((_, bytes)) = self.grant.in_memory.as_ref().filter(|it| it.0 == path) {
            return Some(Ok(Some(bytes.clone())));
        }
        let mut urls = self.grant.granted.iter().filter(|it| it.value == path);
        let read = match urls.find_map(|it| Some((it.download.as_ref()?, &it.field))) {
            Some((url, field)) => self.downloaded(url).map_err(|problem| problem.field(field)),
            None => self.file_of_commit(path)?,
        };
        let read = read.map(|found| found.map(Arc::new));
        self.grant.in_memory = read.clone().ok().flatten().map(|bytes| (path.into(), bytes));
        Some(read)
    }

    fn downloaded(&self, url: &Download) -> Result<Option<Vec<u8>>> {
        if !self.plugin.manifest().capabilities.downloads {
            return Err(Problem::new("the plugin's manifest does not ask for downloads"));
        }
        let tree = self.runtime.settings.downloads.as_ref();
        let tree = tree.ok_or_else(|| Problem::new("nothing can be downloaded in this run"))?;
        tree.read(&self.grant.folder, &from_path(tree.fetch(url, false)?))
    }

    fn file_of_commit(&self, path: &str) -> Option<Result<Option<Vec<u8>>>> {
        if !is_fetched(&self.grant.folder) {
            return None;
        }
        let (index, names) = authorize(&self.grant.granted, path, Operation::Read, false).ok()?;
        let granted = &self.grant.granted[index];
        let tree = self.runtime.settings.source.as_ref()?;
        let is_named_by_spec = names.is_empty();
        let inside = PathBuf::from_iter([&*granted.value].into_iter().chain(names).map(to_path));
        let filters = self.grant.filters.as_ref()?;
        let filter = |stored| match filters.apply(&self.grant.folder.join(&inside), path, stored)? {
            file if file.is_sensitive && !is_named_by_spec => Err(filters::unnamed()),
            file => Ok(file.bytes),
        };
        (granted.scope == Scope::Read && self.grant.is_fetched(granted)).then(|| {
            let read = tree.read(&self.grant.folder, &from_path(&inside));
            let read = read.and_then(|found| found.map(filter).transpose());
            read.map_err(|problem| problem.field(&granted.field))
        })
    }

    pub(super) fn existing_fetched_file(&mut self, path: &str) -> Option<Result<Arc<Vec<u8>>>> {
        let missing = || Problem::new(format!("cannot read `{path}`: there is no such file"));
        self.fetched_file(path).map(|read| read?.ok_or_else(missing))
    }
}
