//! Finds a state's sources, and renders them.

use saltern_jinja::{Dict, Source as Template, Value};
use saltern_sdk::protocol::calls::Download;
use saltern_sdk::protocol::names;
use saltern_sdk::protocol::text::decode_text;
use saltern_sdk::{Problem, Result, machine};

use crate::compile::Chunk;
use crate::data::{Settings, mapping, one_or_many, only_entry};
use crate::functions;
use crate::render::{Scope, unsupported_renderer};
use crate::tree::File;

/// Beside its state's arguments, about so many variables reach a template.
const USUAL_VARIABLES: usize = 12;

/// The work on one state's files.
pub struct Job<'a> {
    pub scope: Scope<'a>,
    pub chunk: &'a Chunk,
    pub arguments: &'a Dict,
    /// The grains or the pillar may change before the state's turn.
    pub is_volatile: bool,
}

/// A source that was chosen.
pub enum Found {
    /// In the tree, with its URL and its environment.
    Served(File, String, String),
    /// A path or a URL, with the hash that was listed beside it.
    Elsewhere(String, Option<Value>),
}

/// The path and the environment of `salt://path?saltenv=name`.
pub fn split_url<'a>(url: &'a str, environment: &'a str) -> Option<(&'a str, &'a str)> {
    let rest = url.strip_prefix("salt://")?;
    Some(rest.split_once("?saltenv=").unwrap_or((rest, environment)))
}

impl Job<'_> {
    /// Call this before the grains or the pillar are read.
    pub fn await_data(&self) -> Result<()> {
        if self.is_volatile { self.scope.await_turn() } else { Ok(()) }
    }

    /// Whether other states give text to this one's file, which is then known only at its turn.
    pub fn awaits_accumulators(&self) -> Result<bool> {
        let are_announced = self.scope.session.accumulators.are_announced(&self.chunk.name);
        if are_announced { self.scope.await_turn().map(|()| true) } else { Ok(false) }
    }

    /// The first of the sources that exists.
    pub fn choose(&self, sources: Value) -> Result<Found> {
        let sources = one_or_many(Some(sources));
        for (at, source) in sources.iter().enumerate() {
            let (url, hash) = only_entry(source)
                .map_or((source.to_string(), None), |(url, hash)| (url.to_string(), Some(hash)));
            if let Some((path, environment)) = split_url(&url, &self.scope.environment) {
                match self.scope.tree.find(environment, path)? {
                    Some(file) => return Ok(Found::Served(file, url.clone(), environment.into())),
                    None => continue,
                }
            }
            let url = url.strip_prefix("file://").unwrap_or(&url);
            let is_taken = at + 1 == sources.len() || !url.starts_with('/');
            if is_taken || functions::ask(&self.scope, "file.file_exists", url)?.is_true() {
                return Ok(Found::Elsewhere(url.into(), hash.filter(Value::is_true)));
            }
        }
        let names: Vec<String> = sources.iter().map(Value::to_string).collect();
        let environment = &self.scope.environment;
        Err(Problem::new(format!(
            "the environment `{environment}` has no `{}`",
            names.join("` and no `")
        )))
    }

    /// A source's bytes.
    pub fn read(&self, found: &Found) -> Result<Vec<u8>> {
        let (url, listed) = match found {
            Found::Served(file, ..) => return self.scope.tree.read(file),
            Found::Elsewhere(url, listed) => (url, listed),
        };
        self.scope.await_turn()?;
        let bytes = if url.starts_with('/') {
            machine::read(url)?
        } else {
            let source = &self.scope.session.source;
            let sha256 =
                self.checksum(url, listed.clone().or(self.arguments.given("source_hash")))?;
            source.read(&source.fetch(&Download::File { url: url.clone(), sha256 })?)?
        };
        bytes.ok_or_else(|| Problem::new(format!("there is no file `{url}`")))
    }

    fn checksum(&self, url: &str, hash: Option<Value>) -> Result<Option<String>> {
        let hash = hash.map(|it| it.to_string().trim_start_matches("sha256=").to_lowercase());
        match hash {
            Some(hex) if hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit()) => {
                Ok(Some(hex))
            }
            _ if self.arguments.flag("skip_verify") => Ok(None),
            None if &*self.chunk.module == "cmd" => Ok(None),
            _ => Err(Problem::new(format!(
                "`{url}` needs a `source_hash` that is a SHA-256, or `skip_verify`"
            ))),
        }
    }

    /// A source as the text of a spec, rendered if `engine` names a template engine.
    pub fn text(&self, found: &Found, engine: Option<&str>, name: &str) -> Result<String> {
        let Some(engine) = engine else { return Ok(spec_text(&self.read(found)?)) };
        let (url, loaded) = match found {
            Found::Served(file, url, environment) => {
                (url, self.scope.tree.template(environment, &file.path).ok().flatten())
            }
            Found::Elsewhere(url, _) => (url, None),
        };
        let template = match loaded {
            Some(template) => template,
            None => {
                let bytes = self.read(found)?;
                match decode_text(url, bytes.clone()) {
                    Ok(text) => Template::new(url.as_str(), text),
                    // Salt copies a binary file as it is.
                    Err(_) if is_binary(&bytes) => return Ok(spec_text(&bytes)),
                    Err(problem) => return Err(problem),
                }
            }
        };
        self.render(&template, engine, Dict::from_iter([("name", name), ("source", url)]))
    }

    /// Renders with the state's arguments, then `own`, `defaults` and `context`.
    pub fn render(&self, template: &Template, engine: &str, own: Dict) -> Result<String> {
        if engine != "jinja" {
            return Err(unsupported_renderer(engine, &template.file));
        }
        self.await_data()?;
        let variables = Dict::with_capacity(self.arguments.len() + USUAL_VARIABLES);
        variables.update(self.arguments);
        for name in ["user", "group", "mode", "attrs"] {
            if !variables.contains(name) {
                variables.insert(name, Value::None);
            }
        }
        variables.update(&own);
        if self.awaits_accumulators()?
            && let Some(gathered) = self.scope.session.accumulators.variable(&self.chunk.name)
        {
            variables.insert("accumulator", gathered);
        }
        if let Some(mode) = variables.text("mode") {
            variables.insert(
                "mode",
                format!("{:0>4}", mode.trim_start_matches("0o").trim_start_matches('0')),
            );
        }
        let layers = ["defaults", "context"].map(|key| (key, variables.remove(key)));
        variables.remove("template");
        for (key, layer) in layers {
            // A copy, since a template may change it, and may be rendered again.
            if let Some(layer) = layer.filter(Value::is_true) {
                variables.update(&mapping(&layer.deep_copy()?, &format!("`{key}`"))?);
            }
        }
        Ok(self.scope.render_text(template, variables)?.text)
    }
}

/// Salt's guess, for what is no UTF-8: its start has a zero, or much else that is no text.
fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(2048)];
    let odd = start.iter().filter(|it| !it.is_ascii_graphic() && !it.is_ascii_whitespace());
    start.contains(&0) || odd.count() * 10 > start.len() * 3
}

/// Any bytes as text that a state module turns back into them.
pub fn spec_text(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        // Only the last plane, whose characters start so, holds any that must be escaped.
        Ok(text) if !bytes.contains(&0xF4) => text.into(),
        _ => names::from_bytes(bytes),
    }
}
