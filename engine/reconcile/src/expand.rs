//! Runs generators, and checks what they yield without touching any target.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use saltern_model::graph::Graph;
use saltern_model::ports::{Described, Generator, Root, StateModule};
use saltern_model::protocol::connection::Selector;
use saltern_model::protocol::generator::{ExpandRequest, Expansion, Marked, Output};
use saltern_model::protocol::{Condition, Resource, STACK_KIND, pointer};
use saltern_model::{Limits, Origin, Problem, Result, sha256, to_path};
use serde_json::Value;

use crate::connect::StackCluster;
use crate::link::Links;
use crate::{Problems, World, present, stack_spec};

const LONGEST_ID: usize = 1024;
/// Past this many mistakes, nobody reads on.
const MAX_PROBLEMS: usize = 100;

/// One generator at work on one stack: the root, or a nested one.
pub struct Unit {
    pub generator: Mutex<Box<dyn Generator>>,
    /// The key of the `stack` resource that it serves.
    pub key: Option<String>,
    pub request: ExpandRequest,
    /// What the stacks that hold it chose.
    given_connection: Selector,
    /// That, with what its own files add.
    own_connection: OnceLock<Selector>,
    /// Those who are notified when anything in it changes.
    pub notifies: Vec<String>,
    folder: Arc<Path>,
    /// Its folder, from the root's, for origins.
    place: PathBuf,
    parent: Option<Arc<Unit>>,
    /// How many resources the whole tree of stacks has.
    count: Arc<AtomicUsize>,
}

/// The resources of one call to `expand`.
pub struct Round {
    pub unit: Arc<Unit>,
    pub nodes: Vec<Node>,
    /// The nodes by their own ids.
    pub index: HashMap<String, usize>,
    /// The edges that the generator asked for.
    pub firm: Vec<Vec<usize>>,
    pub name: Option<String>,
    pub outputs: Vec<Output>,
    pub waits_for: Vec<String>,
    pub may_be_empty: bool,
    pub prunes_after_success: bool,
    pub links: OnceLock<Links>,
}

pub struct Node {
    /// Its id, behind the ids of the stacks that hold it.
    pub key: String,
    pub resource: Arc<Resource>,
    pub folder: Arc<Path>,
    pub body: Body,
    /// The keys of those who are notified when it changes.
    pub notifies: Vec<String>,
    /// Another resource waits until it is ready.
    pub is_awaited: bool,
    /// The sensitive parts of its spec, before its schema added to them.
    pub own_secrets: Vec<String>,
    /// Not set for a late spec.
    pub described: OnceLock<Result<Arc<Described>>>,
}

pub enum Body {
    Module(Arc<dyn StateModule>),
    /// With its first round, unless its spec is late.
    Stack(Option<Arc<Round>>),
}

impl Round {
    /// Expands the nested stacks whose specs are known.
    pub fn with_stacks(mut self, world: &World) -> Result<Arc<Self>, Problems> {
        for at in 0..self.nodes.len() {
            let node = &self.nodes[at];
            if matches!(node.body, Body::Stack(_)) && node.resource.unknown.is_empty() {
                // One mistake may repeat in every branch below, so the first branch with any ends it.
                self.nodes[at].body = Body::Stack(self.unit.nested(world, node, &node.resource)?);
            }
        }
        Ok(Arc::new(self))
    }

    /// This round and those of the stacks in it that are expanded already, parents first.
    pub fn with_nested(self: &Arc<Self>) -> Vec<Arc<Self>> {
        let mut rounds = vec![self.clone()];
        for node in &self.nodes {
            if let Body::Stack(Some(inner)) = &node.body {
                rounds.extend(inner.with_nested());
            }
        }
        rounds
    }

    /// The nodes that `--target` and `--exclude` leave in the run; all, until it is linked.
    pub fn selected(&self) -> impl Iterator<Item = &Node> {
        let is_selected = |at: usize| self.links.get().is_none_or(|links| links.selected[at]);
        self.nodes.iter().enumerate().filter(move |(at, _)| is_selected(*at)).map(|(_, node)| node)
    }

    /// Says whose a problem is and where that was written, and masks it.
    pub fn blame(&self, world: &World, node: &Node, problem: Problem) -> Problem {
        self.unit.blame(world, &node.resource, problem)
    }
}

fn cluster_of(world: &World, selector: &Selector, key: Option<&str>) -> Arc<StackCluster> {
    let (standing, selector) = (world.standing.clone(), selector.clone());
    Arc::new(StackCluster { standing, selector, key: key.map(Into::into) })
}

impl Unit {
    pub fn root(world: &World, root: &Root) -> Result<Arc<Self>> {
        let generator = world.plugins.generator(
            &root.folder,
            root.generator.as_deref(),
            &root.request,
            cluster_of(world, &Selector::default(), None),
        )?;
        Ok(Arc::new(Self {
            folder: generator.folder().into(),
            generator: Mutex::new(generator),
            key: None,
            request: root.request.clone(),
            given_connection: Selector::default(),
            own_connection: OnceLock::new(),
            notifies: Vec::new(),
            place: PathBuf::new(),
            parent: None,
            count: Arc::default(),
        }))
    }

    /// The first round of the stack that `resource` declares, or `None` if there is no telling yet.
    pub fn nested(
        self: &Arc<Self>,
        world: &World,
        node: &Node,
        resource: &Resource,
    ) -> Result<Option<Arc<Round>>, Problems> {
        let Resource { spec, unknown, sensitive, .. } = resource;
        let fail = |problem: Problem| vec![self.blame(world, resource, problem.field("/path"))];
        let path = spec.get("path").and_then(Value::as_str).unwrap_or_default();
        if !stack_spec::is_known_enough(unknown) {
            return Ok(None);
        }
        let params = Marked {
            value: spec.get("params").cloned().unwrap_or_default(),
            unknown: pointer::within(unknown, "/params"),
            sensitive: pointer::within(sensitive, "/params"),
        };
        let recursive = spec["recursive"] == true;
        let connection = stack_spec::connection(spec).within(self.connection());
        let mut setting = self.request.setting.clone();
        setting.namespace = connection.namespace.clone().or(setting.namespace);
        let request = ExpandRequest { params, recursive, setting, ..ExpandRequest::default() };
        let name = spec.get("generator").and_then(Value::as_str);
        let generator = world
            .plugins
            .generator(
                &node.folder.join(to_path(path)),
                name,
                &request,
                cluster_of(world, &connection, Some(&node.key)),
            )
            .map_err(fail)?;
        if !request.params.unknown.is_empty() && !generator.takes_unknown_params() {
            return Ok(None);
        }
        let above = || std::iter::successors(Some(self), |unit| unit.parent.as_ref());
        let is_nested_twin = |unit: &Arc<Self>| {
            *unit.folder == *generator.folder()
                && unit.parent.is_some()
                && unit.request.params == request.params
        };
        if above().any(is_nested_twin) {
            return Err(fail(Problem::new(format!("the stack in `{path}` holds itself"))));
        }
        let deepest = world.options.limits.stack_depth;
        if above().count() > deepest {
            let problem = Problem::new(format!("stacks nest more than {deepest} deep"));
            return Err(fail(problem.hint(Limits::hint("stack-depth"))));
        }
        let from = Path::new(&resource.origin.file).parent().filter(|_| node.folder != self.folder);
        let unit = Arc::new(Self {
            folder: generator.folder().into(),
            generator: Mutex::new(generator),
            key: Some(node.key.clone()),
            request,
            given_connection: connection,
            own_connection: OnceLock::new(),
            notifies: node.notifies.clone(),
            place: from
                .unwrap_or(&self.place)
                .join(path)
                .components()
                .filter(|it| it.as_os_str() != ".")
                .collect(),
            parent: Some(self.clone()),
            count: self.count.clone(),
        });
        let placed = |problem: Problem| match problem.origin {
            Some(_) => problem,
            None => self.blame(world, resource, problem.field("/params")),
        };
        let round = unit.expand(world, &unit.request, &|_| false);
        round.map(Some).map_err(|problems| problems.into_iter().map(placed).collect())
    }

    /// The cluster of the resources that choose none themselves.
    pub fn connection(&self) -> &Selector {
        self.own_connection.get().unwrap_or(&self.given_connection)
    }

    /// Takes the choice that the files make, beneath those of the operator and of outer stacks.
    fn adopt_connection(&self, own: Selector) -> Result<()> {
        if own.from.is_some() || own.kubeconfig.is_some() {
            return Err(Problem::new(
                "an expansion's `connection` can have only `context`, `server` and `namespace`",
            ));
        }
        let namespace = own.namespace.clone().filter(|_| self.request.setting.namespace.is_none());
        let own = Selector { namespace, yields: own.names_target(), ..own };
        let given = &self.given_connection;
        self.own_connection.get_or_init(|| match given.yields {
            true => own.within(given),
            false => given.clone().within(&own),
        });
        Ok(())
    }

    pub fn key_of(&self, id: &str) -> String {
        self.key.as_ref().map_or_else(|| id.into(), |stack| format!("{stack}/{id}"))
    }

    pub fn placed(&self, origin: Origin) -> Origin {
        match self.key {
            Some(_) => {
                Origin { file: self.place.join(&origin.file).to_string_lossy().into(), ..origin }
            }
            None => origin,
        }
    }

    pub fn blame(&self, world: &World, resource: &Resource, problem: Problem) -> Problem {
        let located = || self.generator.lock().locate(&resource.id, problem.field.as_deref()?);
        let mut origin = located().map_or_else(|| resource.origin.clone(), |it| self.placed(it));
        if !resource.sensitive.is_empty() {
            // Without a column, the line itself is not shown.
            origin.column = 0;
        }
        let origin =
            problem.origin.clone().or(Some(origin).filter(|it| !it.file.is_empty()).map(Box::new));
        let resource_key =
            problem.resource.clone().or_else(|| Some(self.key_of(&resource.id).into()));
        let problem = Problem { origin, resource: resource_key, ..problem };
        present::problem(&present::redactor(world, resource, None), problem)
    }

    /// One round. `is_earlier` knows the ids of the rounds before it.
    pub fn expand(
        self: &Arc<Self>,
        world: &World,
        request: &ExpandRequest,
        is_earlier: &dyn Fn(&str) -> bool,
    ) -> Result<Arc<Round>, Problems> {
        self.expand_own(world, request, is_earlier)?.with_stacks(world)
    }

    fn ask(&self, world: &World, request: &ExpandRequest) -> Result<Expansion> {
        let mut generator = self.generator.lock();
        if !generator.needs_standing() {
            return generator.expand(request);
        }
        world.is_seeded.store(true, Ordering::Relaxed);
        let seed = world.standing.get().map_or(&world.options.seed, |it| &it.seed);
        let mut request = request.clone();
        // Two stacks from one chart must not get one password.
        request.setting.seed =
            sha256(format!("{} {}", seed.secret, self.key.as_deref().unwrap_or("")));
        request.setting.epoch = seed.epoch;
        generator.expand(&request)
    }

    /// A round whose nested stacks are not expanded yet.
    pub fn expand_own(
        self: &Arc<Self>,
        world: &World,
        request: &ExpandRequest,
        is_earlier: &dyn Fn(&str) -> bool,
    ) -> Result<Round, Problems> {
        let masked = |problem| present::problem(&world.options.redactor, problem);
        let expansion = self.ask(world, request).map_err(|problem| vec![masked(problem)])?;
        let Expansion {
            name,
            resources,
            connection,
            outputs,
            waits_for,
            empty_on_purpose,
            prunes_after_success,
            problems,
            ..
        } = expansion;
        self.adopt_connection(connection).map_err(|problem| vec![problem])?;
        let own = |problem: Problem| Problem {
            origin: problem.origin.map(|origin| Box::new(self.placed(*origin))),
            resource: problem.resource.map(|id| self.key_of(&id).into()),
            ..problem
        };
        let mut problems: Problems = problems.into_iter().map(own).map(masked).collect();
        // After the generator's own mistakes, the graph is not worth checking; the specs still are.
        let is_whole = problems.is_empty();
        let limit = world.options.limits.resources;
        if self.count.fetch_add(resources.len(), Ordering::Relaxed) + resources.len() > limit {
            let problem = Problem::new(format!("the stack has more than {limit} resources"));
            return Err(vec![problem.hint(Limits::hint("resources"))]);
        }
        let mut index = HashMap::with_capacity(resources.len());
        let mut nodes = Vec::with_capacity(resources.len());
        for resource in resources {
            let is_repeat = index.insert(resource.id.clone(), nodes.len()).is_some()
                || is_earlier(&resource.id);
            let is_faulty = !is_whole
                && problems
                    .iter()
                    .any(|it| it.resource.as_deref() == Some(&self.key_of(&resource.id)));
            match self.node(world, resource, is_repeat) {
                Ok(node) => nodes.push(node),
                Err(_) if is_faulty => {}
                Err(found) => problems.extend(found),
            }
            if problems.len() >= MAX_PROBLEMS {
                break;
            }
        }
        if !problems.is_empty() {
            problems.sort_by_key(|it| it.origin.as_ref().map(|it| (it.file.clone(), it.line)));
            return Err(problems);
        }
        let mut round = Round {
            unit: self.clone(),
            firm: Vec::new(),
            nodes,
            index,
            name,
            outputs,
            waits_for,
            may_be_empty: empty_on_purpose || request.round > 0,
            prunes_after_success,
            links: OnceLock::new(),
        };
        round.draw_edges(world, is_earlier)?;
        Ok(round)
    }

    fn node(
        &self,
        world: &World,
        mut resource: Resource,
        is_repeat: bool,
    ) -> Result<Node, Problems> {
        let is_document = self.request.documents.iter().any(|it| it.name == resource.origin.file);
        let folder = match Path::new(&resource.origin.file).parent().filter(|_| is_document) {
            Some(folder) => self.folder.join(folder).components().collect::<PathBuf>().into(),
            None => self.folder.clone(),
        };
        resource.origin = self.placed(resource.origin);
        let id = &resource.id;
        let body = if id.is_empty() || id.len() > LONGEST_ID || id.contains(char::is_control) {
            Err(Problem::new("an id has 1 to 1,024 bytes, and no control characters"))
        } else if is_repeat {
            Err(Problem::new(format!("the id `{id}` is declared twice")))
        } else if resource.kind == STACK_KIND {
            Ok(Body::Stack(None))
        } else {
            world.plugins.module(&resource.kind).and_then(|module| {
                if module.traits().runs_programs {
                    self.generator.lock().may_declare_commands()?;
                }
                Ok(Body::Module(module))
            })
        };
        let body = body.map_err(|problem| vec![self.blame(world, &resource, problem)])?;
        let own_secrets = resource.sensitive.clone();
        self.check_spec(world, &body, &mut resource)?;
        let (key, notifies) = (self.key_of(&resource.id), self.notifies.clone());
        Ok(Node {
            key,
            resource: Arc::new(resource),
            folder,
            body,
            notifies,
            is_awaited: false,
            own_secrets,
            described: OnceLock::new(),
        })
    }

    /// Completes the spec's sensitive marks, and holds it to its schema.
    pub fn check_spec(
        &self,
        world: &World,
        body: &Body,
        resource: &mut Resource,
    ) -> Result<(), Problems> {
        let Resource { spec, unknown, sensitive, .. } = resource;
        let redactor = &world.options.redactor;
        let holding_secrets =
            spec.as_object().into_iter().flatten().filter(|(_, it)| redactor.finds_in(it));
        let found = Vec::from_iter(holding_secrets.map(|(name, _)| pointer::child("", name)));
        sensitive.extend(Vec::from_iter(
            found.into_iter().filter(|it| !pointer::touched(sensitive, it)),
        ));
        let problems = match body {
            Body::Module(module) => {
                sensitive.extend(module.traits().notes.fields(spec, |note| note.sensitive));
                module.validate(spec, unknown)
            }
            Body::Stack(_) => {
                sensitive.extend(stack_spec::secrets(spec));
                stack_spec::check(spec, unknown)
            }
        };
        sensitive.sort_unstable();
        sensitive.dedup();
        if problems.is_empty() {
            return Ok(());
        }
        Err(problems.into_iter().map(|problem| self.blame(world, resource, problem)).collect())
    }
}

impl Round {
    fn draw_edges(
        &mut self,
        world: &World,
        is_earlier: &dyn Fn(&str) -> bool,
    ) -> Result<(), Problems> {
        let mut graph = Graph::new(self.nodes.len());
        let (mut problems, mut notifications, mut awaited_ready) =
            (Vec::new(), Vec::new(), Vec::new());
        let missing = |id: &str| Problem::new(format!("there is no resource `{id}`"));
        for (at, node) in self.nodes.iter().enumerate() {
            for edge in &node.resource.edges {
                match self.index.get(&edge.on) {
                    Some(&other) => {
                        graph.firm[at].push(other);
                        awaited_ready.extend((edge.condition == Condition::Ready).then_some(other));
                        notifications
                            .extend((edge.condition == Condition::Changed).then_some((other, at)));
                    }
                    None if is_earlier(&edge.on) || problems.len() >= MAX_PROBLEMS => {}
                    None => problems.push(self.blame(world, node, missing(&edge.on))),
                }
            }
        }
        let awaited =
            self.waits_for.iter().chain(self.outputs.iter().flat_map(|output| &output.needs));
        problems.extend(
            awaited
                .filter(|id| !self.index.contains_key(*id) && !is_earlier(id))
                .map(|id| missing(id)),
        );
        match graph.settle() {
            Ok(firm) => self.firm = firm,
            Err(cycle) => {
                let mut path: Vec<&str> =
                    cycle.iter().chain(cycle.first()).map(|&at| &*self.nodes[at].key).collect();
                if path.len() > 21 {
                    path.splice(10..path.len() - 10, ["…"]);
                }
                let problem = Problem::new(format!(
                    "these resources wait for each other: {}",
                    path.join(" → ")
                ));
                problems
                    .extend(cycle.first().map(|&at| self.blame(world, &self.nodes[at], problem)));
            }
        }
        awaited_ready.into_iter().for_each(|at| self.nodes[at].is_awaited = true);
        for (changing, notified) in notifications {
            let key = self.nodes[notified].key.clone();
            self.nodes[changing].notifies.push(key);
        }
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }
}
