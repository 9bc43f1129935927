//! The requisites, and the states that their targets name.

use std::collections::HashMap;

use saltern_jinja::Value;
use saltern_sdk::Result;

use super::Chunk;
use crate::data::only_entry;
use crate::glob;

/// In the order of their weight in Salt's sorting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requisite {
    OnFail,
    OnFailAny,
    OnFailAll,
    Require,
    RequireAny,
    OnChanges,
    OnChangesAny,
    Watch,
    WatchAny,
    Prereq,
    Listen,
}

impl Requisite {
    /// Each with its keyword, in the order in which Salt draws their edges.
    pub const ALL: [(Self, &str); 11] = [
        (Self::Require, "require"),
        (Self::RequireAny, "require_any"),
        (Self::Watch, "watch"),
        (Self::WatchAny, "watch_any"),
        (Self::Prereq, "prereq"),
        (Self::OnFail, "onfail"),
        (Self::OnFailAny, "onfail_any"),
        (Self::OnFailAll, "onfail_all"),
        (Self::OnChanges, "onchanges"),
        (Self::OnChangesAny, "onchanges_any"),
        (Self::Listen, "listen"),
    ];

    /// The one with this keyword.
    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, it)| *it == word).map(|(requisite, _)| *requisite)
    }
}

/// The places of chunks, by a module, `id` or `sls`, and then by a name.
pub struct Targets<'a>(HashMap<(&'a str, &'a str), Vec<usize>>);

impl<'a> Targets<'a> {
    pub fn new(chunks: &'a [Chunk]) -> Self {
        let mut places = HashMap::<_, Vec<usize>>::with_capacity(chunks.len() * 2);
        for (at, chunk) in chunks.iter().enumerate() {
            let names = [Some(&*chunk.id), Some(&*chunk.name).filter(|it| **it != *chunk.id)];
            let own = names.into_iter().flatten().flat_map(|it| [(&*chunk.module, it), ("id", it)]);
            let files = chunk.sls.includers().chain([&chunk.sls.name]).map(|it| ("sls", &**it));
            own.chain(files).for_each(|key| places.entry(key).or_default().push(at));
        }
        Self(places)
    }

    /// The chunks that one item under `keyword` in `chunk` names.
    pub fn find(&self, chunk: &Chunk, keyword: &str, item: &Value) -> Result<Vec<usize>> {
        let (module, name) = only_entry(item).unwrap_or_else(|| ("id".into(), item.clone()));
        let wrong =
            |why| chunk.problem(&format!("has `{module}: {name}` under `{keyword}`, {why}"));
        if name.is_none() {
            return Ok(Vec::new());
        }
        let (Some(module), Some(name)) = (module.as_str(), name.as_str()) else {
            return Err(wrong("which is not text").hint("put it in quotes"));
        };
        if let Some((module, _)) = module.split_once('.') {
            return Err(wrong("which names a function").hint(format!("write `{module}: {name}`")));
        }
        let mut found = self.0.get(&(module, name)).cloned().unwrap_or_default();
        if glob::is_pattern(name) {
            let matching =
                self.0.iter().filter(|(it, _)| it.0 == module && glob::matches(name, it.1));
            found.extend(matching.flat_map(|(_, places)| places));
            found.sort_unstable();
            found.dedup();
        } else if found.is_empty() {
            let known = self.0.keys().filter(|it| it.0 == module).map(|it| it.1);
            let problem = wrong("which names no state");
            return Err(match saltern_sdk::protocol::did_you_mean(name, known) {
                Some(nearest) => problem.hint(format!("did you mean `{nearest}`?")),
                None => problem,
            });
        }
        if found.is_empty() && module != "sls" {
            Err(wrong("which matches no state"))
        } else {
            Ok(found)
        }
    }
}
