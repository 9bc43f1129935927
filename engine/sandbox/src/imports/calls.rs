//! `calls`: other generators, functions, downloads and the stack's cluster, for generators.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use saltern_model::ports::Generator;
use saltern_model::protocol::calls::{Delegation, Download, ToolRun};
use saltern_model::protocol::functions::FunctionCall;
use saltern_model::protocol::generator::{ExpandRequest, Setting};
use saltern_model::protocol::manifest::matches;
use saltern_model::{Origin, Problem, Result, from_path, to_path};

use super::{Answer, Host, answer, wit};
use crate::grant::Grant;
use crate::roles::{Errand, Session, check_connection};

/// Generators that call each other must come to an end.
const DEEPEST_CALL: usize = 8;

impl Host {
    fn errand(&mut self, is_granted: bool, what: &str) -> wasmtime::Result<Arc<Errand>> {
        let refusal = || Problem::new(format!("tried to {what}, which is outside its grant"));
        self.grant.errand.clone().filter(|_| is_granted).ok_or_else(|| self.stop(refusal()))
    }

    fn may_call(&self, function: &str) -> bool {
        self.plugin.manifest().capabilities.functions.iter().any(|it| matches(it, function))
    }

    fn delegate(&mut self, errand: &Errand, delegation: Delegation) -> Result<String> {
        let Delegation { generator, path, params, namespace } = delegation;
        if errand.depth >= DEEPEST_CALL {
            return Err(Problem::new(format!(
                "generators call each other more than {DEEPEST_CALL} deep"
            )));
        }
        let is_it = |it: &&Arc<crate::Plugin>| {
            it.manifest().name == generator && it.manifest().generator.is_some()
        };
        let plugin = errand.plugins.iter().find(is_it);
        let plugin =
            plugin.ok_or_else(|| Problem::new(format!("there is no generator `{generator}`")))?;
        let folder = errand.tree.folder(&self.grant.folder.join(to_path(&path)))?;
        let inner = Errand { depth: errand.depth + 1, connector: None, ..errand.clone() };
        let setting = Setting {
            namespace,
            renders_only: true,
            allows_lookup: false,
            ..errand.setting.clone()
        };
        let request = ExpandRequest { params: params.into(), setting, ..ExpandRequest::default() };
        let mut expansion =
            Session::start(&self.runtime, plugin, inner, folder)?.expand(&request)?;
        let from_caller = |origin: &mut Origin| {
            let file = Path::new(&path).join(&origin.file);
            origin.file = file.strip_prefix(".").unwrap_or(&file).to_string_lossy().into();
        };
        expansion.resources.iter_mut().for_each(|it| from_caller(&mut it.origin));
        expansion
            .problems
            .iter_mut()
            .filter_map(|it| it.origin.as_deref_mut())
            .for_each(from_caller);
        Ok(serde_json::to_string(&expansion)?)
    }

    fn download(&mut self, errand: &Errand, download: &Download) -> Result<String> {
        let is_local = errand.tree.is_local(&self.grant.folder) && !self.grant.has_fetched_remote;
        let path = errand.tree.fetch(download, is_local)?;
        if matches!(download, Download::Source { .. }) {
            errand.sources.lock().insert(path.clone());
        }
        let is_followed = matches!(
            download,
            Download::Git { .. } | Download::Source { .. } | Download::File { sha256: Some(_), .. }
        );
        errand.tree.inputs().filter(|_| !is_followed).inspect(|inputs| inputs.note_volatile());
        let is_remote = !errand.tree.is_local(&path);
        self.grant.has_fetched_remote |= is_remote && matches!(download, Download::Git { .. });
        errand.has_downloaded.fetch_or(is_remote, Ordering::Relaxed);
        Ok(from_path(path))
    }

    fn connect(&mut self, errand: &Errand) -> Result<Option<String>> {
        let provider = self.plugin.manifest().capabilities.provider();
        let Some((connector, provider)) = errand.connector.as_ref().zip(provider) else {
            return Ok(None);
        };
        let open =
            |selector: &_, near: Option<&str>, suppliers: &dyn saltern_model::ports::Suppliers| {
                self.runtime.network.connect(provider, selector, near, suppliers)
            };
        let connection = connector.connect(&open)?.filter(|it| it.channel.is_some());
        let Some(connection) = connection else { return Ok(None) };
        errand.tree.inputs().inspect(|inputs| inputs.note_volatile());
        self.grant.connect(&self.runtime, &self.plugin, &connection)?;
        Ok(Some(serde_json::to_string(&connection.view)?))
    }
}

impl wit::calls::Host for Host {
    fn expand(&mut self, request: String) -> Answer<String> {
        let delegation: Delegation =
            serde_json::from_str(&request).map_err(|it| self.stop(it.into()))?;
        let name = &delegation.generator;
        let is_listed = self.plugin.manifest().capabilities.generators.contains(name);
        let errand = self.errand(is_listed, &format!("start the generator `{name}`"))?;
        answer(self.delegate(&errand, delegation))
    }

    fn fetch(&mut self, request: String) -> Answer<String> {
        let download: Download =
            serde_json::from_str(&request).map_err(|it| self.stop(it.into()))?;
        let wants = &self.plugin.manifest().capabilities;
        let errand = match download {
            Download::Source { .. } => self.errand(wants.sources, "fetch a source")?,
            _ => self.errand(wants.downloads, "download something")?,
        };
        answer(self.download(&errand, &download))
    }

    fn run_tool(&mut self, request: String) -> Answer<Vec<u8>> {
        let run: ToolRun = serde_json::from_str(&request).map_err(|it| self.stop(it.into()))?;
        let errand = self.errand(self.plugin.manifest().capabilities.tools, "run a tool")?;
        answer(crate::tools::run(&self.runtime.settings, &errand, &run))
    }

    fn schema(&mut self, kind: String) -> wasmtime::Result<Option<String>> {
        let errand = self.errand(true, "ask for a kind's schema")?;
        Ok(crate::registry::claimant(&*errand.plugins, &kind).map(|(_, it)| it.schema.to_string()))
    }

    fn call(&mut self, request: String) -> Answer<String> {
        let call: FunctionCall =
            serde_json::from_str(&request).map_err(|it| self.stop(it.into()))?;
        let name = &call.function;
        let errand = self.errand(self.may_call(name), &format!("call the function `{name}`"))?;
        errand.tree.inputs().inspect(|inputs| inputs.note_volatile());
        let Grant { folder, latitude, .. } = &self.grant;
        let returned =
            check_connection(&self.plugin, folder, call.connection.as_ref()).and_then(|()| {
                errand.functions.call(
                    &call,
                    errand.working_folder.as_ref().unwrap_or(folder),
                    *latitude,
                )
            });
        answer(returned.and_then(|it| Ok(serde_json::to_string(&it)?)))
    }

    fn functions(&mut self) -> wasmtime::Result<Vec<String>> {
        let errand = self.errand(true, "list the functions")?;
        let names = BTreeSet::from_iter(errand.functions.names().filter(|it| self.may_call(it)));
        Ok(names.into_iter().map(Into::into).collect())
    }

    fn connection(&mut self) -> Answer<Option<String>> {
        let errand = self.errand(true, "ask for the stack's cluster")?;
        answer(self.connect(&errand))
    }
}
