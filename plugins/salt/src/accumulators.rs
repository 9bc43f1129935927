//! `file.accumulated`: texts that several states give to the one that writes a file.

use std::cell::RefCell;
use std::collections::HashMap;

use saltern_jinja::{Dict, Value};
use saltern_sdk::{Problem, Result};

use crate::compile::Chunk;
use crate::data::{Settings, one_or_many, only_entry};

pub const KIND: &str = "file.accumulated";

struct Accumulator {
    name: String,
    /// The states that wait for it.
    readers: Vec<String>,
    texts: Vec<Value>,
}

/// What has been gathered so far, by file name.
#[derive(Default)]
pub struct Accumulators(RefCell<HashMap<String, Vec<Accumulator>>>);

/// The file that a state gives text to, and the file states that wait for it.
pub fn destination(chunk: &Chunk) -> Result<(String, Vec<String>)> {
    let needed = |key| Problem::new(format!("`{KIND}` needs `{key}`"));
    let file = chunk.arguments.text("filename").ok_or_else(|| needed("filename"))?;
    chunk.arguments.given("text").ok_or_else(|| needed("text"))?;
    let readers: Vec<String> = ["require_in", "watch_in"]
        .into_iter()
        .flat_map(|key| one_or_many(chunk.arguments.get(key)))
        .filter_map(|item| only_entry(&item).filter(|it| it.0.as_str() == Some("file")))
        .map(|(_, id)| id.to_string())
        .collect();
    if readers.is_empty() {
        return Err(Problem::new(format!("no state reads the accumulator `{}`", chunk.name))
            .hint("name the file's state under `require_in` or `watch_in`"));
    }
    Ok((file, readers))
}

impl Accumulators {
    /// Says, before the run, that the state may give text to its file.
    pub fn announce(&self, chunk: &Chunk) {
        if let Ok((file, _)) = destination(chunk) {
            self.0.borrow_mut().entry(file).or_default();
        }
    }

    pub fn are_announced(&self, file: &str) -> bool {
        self.0.borrow().contains_key(file)
    }

    /// Adds the state's texts, each once.
    pub fn charge(&self, chunk: &Chunk) -> Result<()> {
        let (file, readers) = destination(chunk)?;
        let mut files = self.0.borrow_mut();
        let all = files.entry(file).or_default();
        let at = all.iter().position(|it| it.name == *chunk.name).unwrap_or_else(|| {
            let name = chunk.name.to_string();
            all.push(Accumulator { name, readers: Vec::new(), texts: Vec::new() });
            all.len() - 1
        });
        all[at].readers.extend(readers);
        for text in one_or_many(chunk.arguments.get("text")) {
            if !all[at].texts.contains(&text) {
                all[at].texts.push(text);
            }
        }
        Ok(())
    }

    /// A template's `accumulator`.
    pub fn variable(&self, file: &str) -> Option<Dict> {
        let files = self.0.borrow();
        let all = files.get(file).filter(|it| !it.is_empty())?;
        Some(all.iter().map(|it| (&*it.name, Value::from_iter(it.texts.clone()))).collect())
    }

    /// The lines for a block: those meant for its state, or else all of its file's.
    pub fn lines(&self, block: &Chunk) -> Vec<String> {
        let files = self.0.borrow();
        let all = files.get(&*block.name).map_or(&[][..], Vec::as_slice);
        let is_meant = |it: &Accumulator| it.readers.iter().any(|id| *id == *block.id);
        let has_own = all.iter().any(is_meant);
        let chosen = all.iter().filter(|it| !has_own || is_meant(it));
        chosen.flat_map(|it| &it.texts).map(Value::to_string).collect()
    }
}
