//! What is below a folder, and which of it `clean` removes.

use std::collections::BTreeSet;

use saltern_sdk::{Metadata, NodeType, Path, Problem, Reader, Result};

use crate::pattern::Patterns;

/// The path of `relative` below `root`.
pub fn join(root: &str, relative: &str) -> String {
    if relative.is_empty() {
        return root.into();
    }
    format!("{}/{relative}", root.trim_end_matches('/'))
}

/// The folders that lead to a relative path, outermost first.
pub fn ancestors(relative: &str) -> impl Iterator<Item = &str> {
    relative.match_indices('/').map(|(at, _)| &relative[..at])
}

/// Shows `visit` all below `root`, a folder before its entries, and follows no link. A folder is
/// entered if `visit` says so.
pub fn walk(
    host: &Reader,
    root: &str,
    mut visit: impl FnMut(&str, &Metadata) -> Result<bool>,
) -> Result<()> {
    let mut ahead = Vec::from_iter(host.entries(root)?.into_iter().rev());
    while let Some(relative) = ahead.pop() {
        let path = join(root, &relative);
        let Some(found) = host.stat(&path)? else { continue };
        if visit(&relative, &found)? && found.node_type == NodeType::Directory {
            ahead.extend(host.entries(&path)?.iter().rev().map(|name| join(&relative, name)));
        }
    }
    Ok(())
}

/// Refuses the root and the folders in it.
pub fn check_may_empty(path: &str) -> Result<()> {
    let path = std::path::Path::new(path);
    if path.has_root() && path.components().count() <= 2 {
        return Err(Problem::new(format!(
            "`{}` is the root or a top-level folder",
            path.display()
        ))
        .field("/name")
        .hint("is a variable in the path empty?"));
    }
    Ok(())
}

/// What `clean` spares below one folder.
#[derive(Default)]
pub struct Spared {
    /// With all that is below them.
    whole: BTreeSet<String>,
    /// Only themselves.
    alone: BTreeSet<String>,
}

impl Spared {
    /// Those of `paths` that lie in `root`, which they spell the same way.
    pub fn of(root: &str, paths: &[Path]) -> Self {
        let parts = |path| str::split(path, '/').filter(|name| !matches!(*name, "" | "."));
        let (root, mut spared) = (Vec::from_iter(parts(root)), Self::default());
        for path in paths {
            if let Some(rest) = Vec::from_iter(parts(path)).strip_prefix(root.as_slice()) {
                spared.add(&rest.join("/"), true);
            }
        }
        spared
    }

    /// Spares one entry and the folders that lead to it, and perhaps all below it.
    pub fn add(&mut self, relative: &str, is_whole: bool) {
        self.whole.extend(is_whole.then(|| relative.into()));
        self.alone.extend(ancestors(relative).chain([relative]).map(str::to_owned));
    }

    /// The outermost entries that nothing spares.
    pub fn strays(
        &self,
        host: &Reader,
        root: &str,
        excluded: &Patterns,
    ) -> Result<Vec<(String, NodeType)>> {
        check_may_empty(root)?;
        let mut strays = Vec::new();
        if self.whole.contains("") {
            return Ok(strays);
        }
        walk(host, root, |relative, found| {
            let stays = self.alone.contains(relative) || excluded.match_any(relative);
            if !stays {
                strays.push((relative.to_owned(), found.node_type));
            }
            Ok(stays && !self.whole.contains(relative))
        })?;
        Ok(strays)
    }
}
