//! Reads `fetch.json`, a list of downloads each with a path inside it, and makes a file of each.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Download;

#[derive(Default)]
struct Fetcher;

impl Generator for Fetcher {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let list = source.read("fetch.json")?.unwrap_or_default();
        let list: Vec<(Download, String)> = serde_json::from_slice(&list)?;
        let mut expansion = Expansion::default();
        for (at, (download, inside)) in list.into_iter().enumerate() {
            let bytes = source.read(&(source.fetch(&download)? + &inside))?;
            let bytes = bytes.ok_or(Problem::new("there is no such file"))?;
            // An archive is told by its size.
            let size = bytes.len().to_string();
            let contents = String::from_utf8(bytes).unwrap_or(size);
            let spec = json!({ "name": format!("/out/{at}"), "contents": contents });
            expansion.resources.push(Resource::new(at.to_string(), "file.managed", spec));
        }
        Ok(expansion)
    }
}

export_generator!(Fetcher);
