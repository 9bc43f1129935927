//! A host in memory, for plain `cargo test`.
//!
//! It holds a module to the paths and commands that its spec grants, and a plan to reading. It
//! does not read `plugin.yaml`, so `saltern plugin test` is what checks endpoints and programs.

pub(crate) mod imports;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use saltern_protocol::Object;
use saltern_protocol::access::{Granted, Notes};
use saltern_protocol::beacon::{Moment, Step, StepRequest};
use saltern_protocol::calls::{Delegation, Download};
use saltern_protocol::connection::Connected;
use saltern_protocol::filter::FilterRequest;
use saltern_protocol::functions::{FunctionCall, Returned};
use saltern_protocol::generator::{ExpandRequest, Expansion};
use saltern_protocol::policy::{Candidate, CheckRequest, Violation};
use saltern_protocol::state::{Applied, Plan, Previous, Request as Call, Verdict};

use crate::{
    Beacon, Field, Filter, Function, Generator, Metadata, Module, NodeType, Outcome, Piped, Policy,
    Problem, Request, Response, Result, Source, Stored, Value, Writer, state,
};

thread_local! {
    /// The host of the call in progress, since the imports are free functions.
    static CURRENT: RefCell<FakeHost> = RefCell::default();
}

type Server = Box<dyn FnMut(&Request) -> Response>;
type Generators = Box<dyn FnMut(&Delegation) -> Result<Expansion>>;
type Functions = Box<dyn FnMut(&FunctionCall) -> Result<Returned>>;
type Programs = Box<dyn FnMut(&[String]) -> Outcome>;
type Pipes = Box<dyn FnMut(&[String], &[u8]) -> Piped>;

/// A machine in memory, with the record of one resource. Folders above a file need not exist.
#[derive(Default)]
pub struct FakeHost {
    files: BTreeMap<String, (Metadata, Vec<u8>)>,
    secrets: BTreeMap<String, Vec<u8>>,
    server: Option<Server>,
    programs: Option<Programs>,
    pipes: Option<Pipes>,
    generators: Option<Generators>,
    functions: BTreeMap<String, Functions>,
    downloads: HashMap<Download, String>,
    connection: Option<Connected>,
    /// The environment variables that a generator finds.
    pub variables: Vec<(String, String)>,
    /// The schemas of the kinds that other plugins claim.
    pub schemas: BTreeMap<String, Value>,
    /// Whether the resource is told that it was notified.
    pub notified: bool,
    /// The time since 1970.
    pub now: std::time::Duration,
    random_bytes_given: u64,
    log: Vec<String>,
    record: Option<Previous<'static>>,
    grants: Vec<Granted>,
    may_write: bool,
}

fn new_node(node_type: NodeType) -> Metadata {
    let mode = if node_type == NodeType::File { 0o644 } else { 0o755 };
    Metadata {
        node_type,
        size: 0,
        mode,
        uid: 0,
        gid: 0,
        links: 1,
        modified: 0,
        accessed: 0,
        link_target: None,
    }
}

impl FakeHost {
    /// Puts a file on the machine, where a generator finds it too.
    pub fn put(&mut self, path: &str, bytes: impl AsRef<[u8]>) {
        self.files.insert(path.into(), (new_node(NodeType::File), bytes.as_ref().into()));
    }

    /// A file's text.
    pub fn text(&self, path: &str) -> Option<&str> {
        str::from_utf8(&self.files.get(path)?.1).ok()
    }

    /// What is at a path.
    pub fn stat(&self, path: &str) -> Option<Metadata> {
        let (node, bytes) = self.files.get(path)?;
        Some(Metadata { size: bytes.len() as u64, ..node.clone() })
    }

    /// Gives the plugin a secret. A file of a folder of secrets is named `NAME/FILE`.
    pub fn set_secret(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.secrets.insert(name.into(), value.as_ref().into());
    }

    /// Gives each call a connection.
    pub fn connect(&mut self, connection: Connected) {
        self.connection = Some(connection);
    }

    /// Answers the plugin's requests.
    pub fn on_request(&mut self, server: impl FnMut(&Request) -> Response + 'static) {
        self.server = Some(Box::new(server));
    }

    /// Answers the plugin's programs. A shell command arrives as `sh -c SCRIPT`.
    pub fn on_program(&mut self, programs: impl FnMut(&[String]) -> Outcome + 'static) {
        self.programs = Some(Box::new(programs));
    }

    /// Answers a filter's programs, given their argv and their input.
    pub fn on_pipe(&mut self, programs: impl FnMut(&[String], &[u8]) -> Piped + 'static) {
        self.pipes = Some(Box::new(programs));
    }

    /// Answers a generator that asks for another.
    pub fn on_delegation(&mut self, other: impl FnMut(&Delegation) -> Result<Expansion> + 'static) {
        self.generators = Some(Box::new(other));
    }

    /// Answers a generator that calls the function `name`.
    pub fn on_call(
        &mut self,
        name: &str,
        function: impl FnMut(&FunctionCall) -> Result<Returned> + 'static,
    ) {
        self.functions.insert(name.into(), Box::new(function));
    }

    /// Answers a download with a path, at or below which its files were [`put`](Self::put).
    pub fn serve(&mut self, download: Download, path: &str) {
        self.downloads.insert(download, path.into());
    }

    /// What the plugin has logged.
    pub fn log(&self) -> &[String] {
        &self.log
    }

    /// Plans a resource.
    pub fn plan<T: Module>(&mut self, spec: &T) -> Result<Plan> {
        state::describe::<T>(self.request(spec))?;
        let request = self.request(spec);
        self.granting(spec, false, || state::plan::<T>(request))
    }

    /// Plans a resource and makes the change, as a run would. Returns its outputs.
    pub fn apply<T: Module>(&mut self, spec: &T) -> Result<Object> {
        let plan = self.plan(spec)?;
        match plan.action {
            Verdict::Unchanged => self.record(spec, plan.outputs, plan.private),
            action => {
                if action == Verdict::Replace {
                    self.delete(spec)?;
                }
                self.change(spec, plan.hint, T::apply)?;
            }
        }
        Ok(self.record.iter().flat_map(|record| record.outputs.as_ref().clone()).collect())
    }

    /// Deletes a resource, and forgets its record.
    pub fn delete<T: Module>(&mut self, spec: &T) -> Result<()> {
        self.change(spec, None, T::delete)?;
        self.record = None;
        Ok(())
    }

    /// Calls a function by one of its names.
    pub fn call<T: Function>(&mut self, name: &str, arguments: &T) -> Result<Returned> {
        let request = Call {
            kind: name.to_owned().into(),
            spec: Cow::Owned(arguments.to_json()),
            connection: self.connection.clone().map(Cow::Owned),
            ..Call::default()
        };
        self.granting(arguments, T::WRITES, || crate::function::answer::<T>(request))
    }

    /// Has a beacon take one step.
    pub fn step<T: Beacon>(&mut self, settings: &T, moment: Moment) -> Result<Step> {
        let request = StepRequest {
            beacon: T::BEACON.into(),
            settings: settings.to_json(),
            connection: self.connection.clone(),
            moment,
        };
        self.granting(settings, false, || crate::beacon::step::<T>(request))
    }

    /// Runs a generator over the files that were [`put`](Self::put).
    pub fn expand(&mut self, generator: &mut impl Generator, params: Value) -> Result<Expansion> {
        let request = ExpandRequest { params: params.into(), ..ExpandRequest::default() };
        self.expand_request(generator, request)
    }

    /// Like [`expand`](Self::expand), with the rest of the request too: documents, say.
    pub fn expand_request(
        &mut self,
        generator: &mut impl Generator,
        request: ExpandRequest,
    ) -> Result<Expansion> {
        self.serving(|| generator.expand(&Source(request)))
    }

    /// Runs a filter on a file that was [`put`](Self::put), whose git attribute `filter` has this
    /// value.
    pub fn rewrite(
        &mut self,
        filter: &mut impl Filter,
        path: &str,
        attribute: Option<&str>,
    ) -> Result<Vec<u8>> {
        let missing = || Problem::new(format!("`{path}` does not exist"));
        let bytes = self.files.get(path).ok_or_else(missing)?.1.clone();
        let file = FilterRequest { path: path.into(), attribute: attribute.map(Into::into) };
        self.serving(|| filter.rewrite(&Stored(file), bytes))
    }

    /// Judges one resource, whose id is `test`.
    pub fn check_resource(
        &mut self,
        policy: &mut impl Policy,
        kind: &str,
        spec: Value,
    ) -> Result<Vec<Violation>> {
        let resource = Candidate { id: "test".into(), kind: kind.into(), spec: Cow::Owned(spec) };
        let request = CheckRequest::Resources(vec![resource]);
        Ok(self.serving(|| crate::policy::check(policy, &request))?.violations)
    }

    /// Judges a plan.
    pub fn check_plan(&mut self, policy: &mut impl Policy, plan: Value) -> Result<Vec<Violation>> {
        Ok(self.serving(|| crate::policy::check(policy, &CheckRequest::Plan(plan)))?.violations)
    }

    fn change<T: Module>(
        &mut self,
        spec: &T,
        mut hint: Option<Value>,
        act: fn(&T, &Writer) -> Result<()>,
    ) -> Result<()> {
        let mut token = None;
        for _ in 0..1000 {
            let attempt = Some("00000000-0000-4000-8000-000000000001".into());
            let hint = hint.take().map(Cow::Owned);
            let request = Call { attempt, token, hint, ..self.request(spec) };
            let Applied { outputs, private, pending, failure, .. } =
                self.granting(spec, true, || state::change(request, act))?;
            self.record(spec, outputs, private);
            let Some(pending) = pending else { return failure.map_or(Ok(()), Err) };
            token = Some(pending.token.into());
        }
        Err(Problem::new("still pending after 1,000 calls"))
    }

    fn record(&mut self, spec: &impl Module, outputs: Object, private: Object) {
        let record = self.record.get_or_insert_default();
        record.spec = Some(Cow::Owned(spec.to_json()));
        record.outputs.to_mut().extend(outputs);
        record.private.to_mut().extend(private);
    }

    fn request<T: Module>(&self, spec: &T) -> Call<'static> {
        let spec = Cow::Owned(spec.to_json());
        let previous = self.record.clone().map(|record| Previous {
            spec: record.spec.filter(|recorded| *recorded != spec),
            ..record
        });
        let connection = self.connection.clone().map(Cow::Owned);
        Call {
            id: "test".into(),
            kind: T::NAME.into(),
            spec,
            previous,
            connection,
            notified: self.notified,
            ..Call::default()
        }
    }

    fn granting<T: Field, A>(
        &mut self,
        spec: &T,
        may_write: bool,
        call: impl FnOnce() -> Result<A>,
    ) -> Result<A> {
        let schema = serde_json::from_str(&format!("{{{}}}", T::SCHEMA))?;
        (self.grants, self.may_write) = (Notes::of(&schema)?.grants(&spec.to_json()), may_write);
        self.serving(call)
    }

    /// Runs any code of a generator, such as its `resolve`, with this host behind its imports.
    pub fn serving<A>(&mut self, call: impl FnOnce() -> A) -> A {
        CURRENT.set(std::mem::take(self));
        let answer = call();
        *self = CURRENT.take();
        answer
    }
}
