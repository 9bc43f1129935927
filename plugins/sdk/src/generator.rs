//! The generator role.

use std::collections::BTreeMap;

use saltern_protocol::calls::{Delegation, Download, Tool, ToolRun};
use saltern_protocol::connection::Connected;
use saltern_protocol::generator::{
    Assignment, Dependency, Document, ExpandRequest, Expansion, Marked, ResolveRequest, Resolved,
    Setting,
};
use saltern_protocol::invocation::{Account, Invocation, Reply};
use saltern_protocol::text::decode_text;
use saltern_protocol::{Origin, Resource};

use crate::bindings::to_problem;
use crate::imports::{calls, http, secrets, source};
use crate::{Entry, Field, Problem, Request, Response, Result, Value};

/// Turns a stack's files and parameters into resources. One value serves one stack for one run.
pub trait Generator: Default {
    /// The resources. An error here, or in the answer's `problems`, applies and prunes nothing.
    fn expand(&mut self, source: &Source) -> Result<Expansion>;

    /// Finishes a spec that had unknown parts, gives an output its value, or gives an epilogue.
    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        let _ = request;
        Err(Problem::new("the generator declared a late value, and does not implement `resolve`"))
    }

    /// Where a field of a resource's spec was written, for an error message.
    fn locate(&self, id: &str, field: &str) -> Option<Origin> {
        let _ = (id, field);
        None
    }

    /// What to print after the run that an [invocation](Source::invocation) asked for.
    fn reply(&mut self, account: Account) -> Result<Reply> {
        let _ = account;
        Err(Problem::new("the generator answers no command line"))
    }

    /// The name that the files give their stack. Implement it if `expand` gives one.
    fn stack_name(source: &Source) -> Result<Option<String>> {
        let _ = source;
        Ok(None)
    }
}

/// A generator's inputs. Paths start at the stack's folder. A copy serves in `resolve` too.
#[derive(Clone)]
pub struct Source(pub(crate) ExpandRequest);

impl Source {
    /// The operator's variables, or a nested stack's `params`, as a `#[derive(Spec)]` struct.
    pub fn params<T: Field>(&self) -> Result<T> {
        T::from_json(self.marked_params().value)
    }

    /// The parameters with their unknown and sensitive marks.
    pub fn marked_params(&self) -> Marked {
        let mut all = self.0.ambient.clone();
        all.extend(self.0.params.value.as_object().cloned().unwrap_or_default());
        Marked { value: all.into(), ..self.0.params.clone() }
    }

    /// The names of the parameters that were given to this very stack, and so must not go unused.
    pub fn given_names(&self) -> impl Iterator<Item = &str> {
        self.0.params.value.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
    }

    /// The command line, if the generator is asked to answer one.
    pub fn invocation(&self) -> Option<&Invocation> {
        self.0.invocation.as_ref()
    }

    /// `--var` and `--var-file`, in the order in which the operator gave them.
    pub fn assignments(&self) -> &[Assignment] {
        &self.0.assignments
    }

    /// Whether this round is for an apply. The first serves a plan too.
    pub fn is_applying(&self) -> bool {
        self.0.applying
    }

    /// The JSON Schema of a kind's spec, if a loaded plugin claims the kind.
    pub fn schema(&self, kind: &str) -> Result<Option<Value>> {
        Ok(calls::schema(kind).map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// The files given with `-f`, if the manifest asks for them.
    pub fn documents(&self) -> &[Document] {
        &self.0.documents
    }

    /// The objects that were handed to it, if its manifest lists kinds under `objects`.
    pub fn objects(&self) -> &[Resource] {
        &self.0.objects
    }

    /// What the config has for this plugin under `settings`, or null.
    pub fn settings(&self) -> &Value {
        &self.0.settings
    }

    /// The edition to expand in place of the latest, or null.
    pub fn edition(&self) -> &Value {
        &self.0.edition
    }

    /// The operator's tools, if the manifest asks for them.
    pub fn tools(&self) -> &[Tool] {
        &self.0.tools
    }

    /// What one of those prints.
    pub fn run_tool(&self, run: &ToolRun) -> Result<Vec<u8>> {
        calls::run_tool(&serde_json::to_string(run)?).map_err(to_problem)
    }

    /// What the stack is generated for.
    pub fn setting(&self) -> &Setting {
        &self.0.setting
    }

    /// Whether the folders inside the stack's folder are to be read too.
    pub fn is_recursive(&self) -> bool {
        self.0.recursive
    }

    /// 0 at first, and one more each time that the answer had `waits_for`.
    pub fn round(&self) -> u32 {
        self.0.round
    }

    /// What became of the resources that the last answer waited for.
    pub fn dependencies(&self) -> &BTreeMap<String, Dependency> {
        &self.0.dependencies
    }

    /// A file's bytes, or `None` if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.0.attachments.iter().find(|file| file.name == path) {
            Some(file) => Ok(Some(file.text.clone().into())),
            None => source::read(path).map_err(to_problem),
        }
    }

    /// A file's text, as [`decode_text`] gives it, or `None` if there is no such file.
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        self.read(path)?.map(|bytes| decode_text(path, bytes)).transpose()
    }

    /// A folder's entries, sorted by name.
    pub fn entries(&self, path: &str) -> Result<Vec<Entry>> {
        source::entries(path).map_err(to_problem)
    }

    /// What another generator, which the manifest lists, makes of a folder.
    pub fn delegate(&self, delegation: &Delegation) -> Result<Expansion> {
        let answer = calls::expand(&serde_json::to_string(delegation)?).map_err(to_problem)?;
        Ok(serde_json::from_str(&answer)?)
    }

    /// Has the host download something, and returns the path under which it can be read.
    pub fn fetch(&self, download: &Download) -> Result<String> {
        calls::fetch(&serde_json::to_string(download)?).map_err(to_problem)
    }

    /// The cluster that the stack is applied to, if this run has one that can be asked.
    pub fn connection(&self) -> Result<Option<Connected>> {
        let answer = calls::connection().map_err(to_problem)?;
        Ok(answer.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// Sends a read-only request to a declared endpoint.
    pub fn send(&self, request: Request) -> Result<Response> {
        http::send(&request).map_err(to_problem)
    }

    /// A secret that the manifest lists. Mark what is made from it as sensitive.
    pub fn secret(&self, name: &str) -> Result<Vec<u8>> {
        secrets::get(name).map_err(to_problem)
    }
}
