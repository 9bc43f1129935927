//! Makes a resource of each step. What the engine can decide from edges alone is left to it.

use std::collections::HashMap;

use saltern_jinja::Dict;
use saltern_sdk::protocol::generator::Marked;
use saltern_sdk::protocol::{Condition, Edge, Object, OnRemoval, Resource};
use saltern_sdk::{Problem, Value as Json};

use super::{Role, Run, Spec, Turn, mark};
use crate::compile::{Chunk, LowState, Problems, Requisite, Targets};
use crate::data::{Settings, one_or_many};
use crate::functions;
use crate::lower::{Lowered, Moment, has_watcher, lower};
use crate::output::in_words;
use crate::render::Scope;
use crate::session::python_is_refused;

/// A longer ID is cut, and ends in a hash.
const LONGEST_ID: usize = 200;

impl Run {
    pub(super) fn plan(&mut self, low: LowState) -> Result<Vec<Resource>, Problems> {
        let mut counts = HashMap::<&str, usize>::with_capacity(low.chunks.len());
        low.chunks.iter().for_each(|it| *counts.entry(&it.id).or_default() += 1);
        for step in low.steps {
            let chunk = low.chunks[step.chunk].clone();
            let id = match (counts[&*chunk.id], chunk.name_order > 0) {
                (_, true) => format!("{}[{}]", chunk.id, chunk.name),
                (1, _) => chunk.id.to_string(),
                _ => format!("{}[{}]", chunk.id, chunk.module),
            };
            match step.is_probe {
                true => self.add(format!("{id}[prereq]"), chunk, Role::Probe, step.needs),
                false => self.add(id, chunk, Role::State, step.needs),
            };
        }
        self.add_listeners();
        for turn in self.turns.iter().filter(|it| it.accumulates()) {
            self.session.accumulators.announce(&turn.chunk);
        }
        self.warn_of_custom_grains();
        self.warn_of_overrides();
        let mut problems = self.refuse_python();
        let reloads = self.turns.iter().any(|it| reloads(&it.chunk));
        let moment = if reloads { Moment::AheadOfReload } else { Moment::Ahead };
        let resources = (0..self.turns.len()).map(|at| self.resource(at, moment)).collect();
        if self.session.source.setting().checks_only || self.session.source.setting().renders_only {
            problems.extend(self.turns.iter().filter_map(|it| match &it.spec {
                Spec::Failure(problem) if problem.origin.is_some() => Some(problem.clone()),
                Spec::Failure(problem) => Some(problem.clone().at(it.chunk.origin.clone())),
                _ => None,
            }));
        }
        if problems.is_empty() { Ok(resources) } else { Err(problems) }
    }

    fn add(
        &mut self,
        id: String,
        chunk: Chunk,
        role: Role,
        needs: Vec<(Requisite, usize)>,
    ) -> usize {
        let mut id = printable(id);
        while self.places.contains_key(&id) {
            id.push('\'');
        }
        self.places.insert(id.clone(), self.turns.len());
        self.turns.push(Turn {
            id,
            chunk,
            role,
            needs,
            spec: Spec::Settled,
            is_idle: false,
            attempts: 0,
        });
        self.turns.len() - 1
    }

    /// Adds one turn at the end for each state that listens to any other.
    fn add_listeners(&mut self) {
        if !self.turns.iter().any(|it| {
            it.chunk.arguments.contains("listen") || it.chunk.arguments.contains("listen_in")
        }) {
            return;
        }
        let states: Vec<usize> =
            (0..self.turns.len()).filter(|at| self.turns[*at].role == Role::State).collect();
        let chunks: Vec<Chunk> = states.iter().map(|at| self.turns[*at].chunk.clone()).collect();
        let (targets, mut listeners, mut mistakes) =
            (Targets::new(&chunks), HashMap::new(), Vec::new());
        for (own, chunk) in chunks.iter().enumerate() {
            for keyword in ["listen", "listen_in"] {
                for item in one_or_many(chunk.arguments.get(keyword)) {
                    let found = targets
                        .find(chunk, keyword, &item)
                        .map_err(|it| mistakes.push((chunk, it)));
                    for other in found.unwrap_or_default() {
                        let (listener, heard) =
                            if keyword == "listen" { (own, other) } else { (other, own) };
                        let at = *listeners.entry(listener).or_insert_with(|| {
                            let id = format!("listener_{}", self.turns[states[listener]].id);
                            self.add(id, chunks[listener].clone(), Role::Listener, Vec::new())
                        });
                        self.turns[at].needs.push((Requisite::Listen, states[heard]));
                    }
                }
            }
        }
        // Salt runs everything else, and then reports a target that does not exist.
        for (chunk, problem) in mistakes {
            let (id, word) =
                (format!("listen_{}", chunk.id), std::rc::Rc::<str>::from("Listen_Error"));
            let chunk = Chunk {
                id: id.as_str().into(),
                module: word.clone(),
                function: word,
                arguments: Dict::new(),
                ..chunk.clone()
            };
            let at = self.add(id, chunk, Role::State, Vec::new());
            self.turns[at].spec = Spec::Failure(problem);
        }
    }

    fn warn_of_custom_grains(&self) {
        let scope = Scope::new(&self.session);
        let listing = scope.tree.list(&scope.environment, "_grains").unwrap_or_default();
        let warn = |path: &String| {
            python_is_refused(
                format!("the grains of `{path}` are missing: it is a custom module"),
                path,
            )
        };
        self.session
            .warnings
            .borrow_mut()
            .extend(listing.files.iter().filter(|it| it.ends_with(".py")).map(warn));
    }

    /// In Salt, such a file takes the place of the module with its name.
    fn warn_of_overrides(&self) {
        let (session, scope) = (&*self.session, Scope::new(&self.session));
        for folder in ["_modules", "_states"] {
            for path in &scope.tree.list(&scope.environment, folder).unwrap_or_default().files {
                let Some(module) = path.strip_suffix(".py").and_then(|it| it.split('/').nth(1))
                else {
                    continue;
                };
                let is_ours = match folder {
                    "_states" => self.turns.iter().any(|it| *it.chunk.module == *module),
                    _ => functions::names(session)
                        .iter()
                        .any(|it| it.split('.').next() == Some(module)),
                };
                let warning = || {
                    python_is_refused(
                        format!("the built-in `{module}` is used, as `{path}` is a custom module"),
                        path,
                    )
                };
                session.warnings.borrow_mut().extend(is_ours.then(warning));
            }
        }
    }

    /// A custom state stops the run, since the tree is not what it seems without it.
    fn refuse_python(&self) -> Problems {
        let mut seen = std::collections::HashSet::new();
        let firsts = self
            .turns
            .iter()
            .map(|it| &it.chunk)
            .filter(|it| seen.insert((&it.sls.environment, &it.module, &it.function)));
        let is_unclaimed = |it: &&Chunk| {
            matches!(self.session.schemas.fields(&self.session.source, &it.kind()), Ok(None))
        };
        let refusal =
            |it: &Chunk| self.session.custom_module("_states", &it.sls.environment, &it.kind());
        firsts.filter(is_unclaimed).filter_map(refusal).collect()
    }

    fn resource(&mut self, at: usize, moment: Moment) -> Resource {
        let (turn, session) = (&self.turns[at], &*self.session);
        let chunk = &turn.chunk;
        let lowered = match &turn.spec {
            Spec::Failure(problem) => Err(problem.clone()),
            _ if turn.role == Role::Listener && !has_watcher(session, chunk) => Err(Problem::new(
                format!("the module `{}` has no reaction to `listen`", chunk.module),
            )),
            _ => lower(session, chunk, moment),
        };
        let failure = lowered.as_ref().err().cloned();
        let Lowered { kind, mut spec, late } = lowered
            .unwrap_or_else(|it| Lowered::verdict("fail_without_changes", chunk, &in_words(&it)));
        let added = self.spared(turn, &kind);
        spec.extend(added.clone());
        let spec = mark(session, chunk, &kind, spec);
        let is_plain = |(requisite, _): &(Requisite, usize)| {
            matches!(requisite, Requisite::Require | Requisite::Watch)
        };
        let is_guarded =
            ["onlyif", "unless", "creates"].iter().any(|it| chunk.arguments.contains(it));
        let needs_word = late.is_some()
            || failure.is_some()
            || turn.accumulates()
            || is_guarded
            || (&*chunk.module == "module" && &*chunk.function != "run")
            || !turn.needs.iter().all(is_plain);
        let kept = match failure {
            Some(problem) => Spec::Failure(problem),
            None if late.is_some() => Spec::Late(added),
            None => Spec::Settled,
        };
        let Marked { value, sensitive, .. } = spec;
        let mut resource = Resource::new(&turn.id, kind, value).at(chunk.origin.clone());
        resource.sensitive = sensitive;
        resource.unknown.extend(late.map(|field| format!("/{field}")));
        resource.edges = self.edges(turn, needs_word);
        resource.lifecycle.on_removal = OnRemoval::Keep;
        let handling = &mut resource.handling;
        // A restart that failed is tried again. A command that failed has run, as in Salt.
        handling.insists = &*chunk.module == "service"
            && resource.edges.iter().any(|it| it.condition == Condition::Notifies);
        handling.options.insert("salt".into(), true.into());
        handling.aliases.extend((*chunk.id != turn.id).then(|| printable(chunk.id.to_string())));
        handling.rechecks = needs_word;
        let is_trigger = |(requisite, _): &(Requisite, usize)| {
            use Requisite::{Listen, Require, RequireAny, Watch, WatchAny};
            !matches!(requisite, Require | RequireAny | Watch | WatchAny | Listen)
        };
        handling.conditional = is_guarded || turn.needs.iter().any(is_trigger);
        handling.rehearsal = turn.role == Role::Probe;
        let halts = chunk.arguments.given("failhard").or(session.config.get("failhard"));
        handling.halts = !handling.rehearsal && halts.is_some_and(|it| it.is_true());
        let is_checked = chunk.arguments.flag("check_cmd") && !chunk.checks_own_file();
        handling.has_review = !handling.rehearsal
            && (is_checked || reloads(chunk) || chunk.arguments.contains("retry"));
        if &*chunk.module == "kubernetes" {
            handling.connection =
                functions::cluster(&Scope::new(session), &chunk.arguments).ok().flatten();
        }
        self.turns[at].spec = kept;
        resource
    }

    /// `clean` spares what the required file states manage.
    fn spared(&self, turn: &Turn, kind: &str) -> Object {
        if !matches!(kind, "file.directory" | "file.recurse") || !turn.chunk.arguments.flag("clean")
        {
            return Object::new();
        }
        let required = turn
            .needs
            .iter()
            .filter(|(it, _)| *it == Requisite::Require)
            .map(|(_, at)| &self.turns[*at].chunk);
        let names = required.filter(|it| &*it.module == "file").map(|it| Json::from(&*it.name));
        Object::from_iter([("keep".to_owned(), names.collect())])
    }

    fn edges(&self, turn: &Turn, needs_word: bool) -> Vec<Edge> {
        // A notified service restarts, which `onchanges` does not ask for. A command just runs.
        let kind = (&*turn.chunk.module, &*turn.chunk.function);
        let is_act = matches!(kind, ("cmd", "run" | "script") | ("module", "run"));
        let mut edges = Vec::with_capacity(turn.needs.len());
        for (requisite, at) in &turn.needs {
            let notifies = match requisite {
                Requisite::Watch | Requisite::WatchAny | Requisite::Listen => true,
                Requisite::OnChanges | Requisite::OnChangesAny => is_act,
                _ => false,
            };
            let gate = if needs_word { Condition::Finished } else { Condition::Succeeded };
            let conditions = [
                Some(gate).filter(|_| !(notifies && needs_word)),
                notifies.then_some(Condition::Notifies),
            ];
            edges.extend(
                conditions
                    .into_iter()
                    .flatten()
                    .map(|condition| Edge { on: self.turns[*at].id.clone(), condition }),
            );
        }
        edges
    }
}

/// Whether later templates may see other grains or another pillar.
fn reloads(chunk: &Chunk) -> bool {
    let sets_data = |name: &str| name.starts_with("grains.") || name.starts_with("saltutil.");
    let calls_setter = || {
        sets_data(&chunk.name)
            || chunk.arguments.keys().iter().filter_map(|it| it.as_str()).any(sets_data)
    };
    &*chunk.module == "grains"
        || &*chunk.module == "module" && calls_setter()
        || chunk.arguments.flag("reload_grains")
        || chunk.arguments.flag("reload_pillar")
}

/// An id that is short and on one line, and the same in every run.
fn printable(id: String) -> String {
    if id.len() <= LONGEST_ID && !id.is_empty() && !id.contains(char::is_control) {
        return id;
    }
    let hash = id
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let start: String =
        id.chars().take(LONGEST_ID / 4).map(|it| if it.is_control() { ' ' } else { it }).collect();
    format!("{start}#{hash:08x}")
}
