//! The order of a run. Salt sorts topologically, and of the states that are free to go takes the
//! one whose own `order`, or that of a state which waits directly for it, is lowest.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use saltern_jinja::Value;
use saltern_sdk::Problem;

use super::{Chunk, High, Problems, Requisite, Targets, unless_any};
use crate::data::one_or_many;

/// How far beyond every other order `last` lies.
const LAST: f64 = 1_000_000.0;

/// Looking for a likely name takes a pass over all states, so the search for mistakes ends here.
const MOST_PROBLEMS: usize = 50;

/// A turn in the run.
#[derive(Clone, Default)]
pub struct Step {
    /// Its place among the chunks.
    pub chunk: usize,
    /// It is the dry run that a `prereq` asks for. The real one comes later.
    pub is_probe: bool,
    /// The earlier steps that it depends on.
    pub needs: Vec<(Requisite, usize)>,
}

/// A compiled tree.
pub struct LowState {
    pub chunks: Vec<Chunk>,
    pub steps: Vec<Step>,
}

/// The first nodes are the chunks, and probes follow.
struct Graph {
    nodes: Vec<Step>,
    dependants: Vec<Vec<(Requisite, usize)>>,
    edges: HashSet<(usize, Requisite, usize)>,
    probes: HashMap<usize, usize>,
}

impl High {
    /// Compiles states whose extensions are applied. `has_watcher` tells whether a module reacts to
    /// `watch`, which is otherwise a `require`.
    pub fn compile(
        mut self,
        disabled: &[String],
        has_watcher: impl Fn(&Chunk) -> bool,
    ) -> Result<LowState, Problems> {
        self.apply_reversals(disabled)?;
        self.apply_exclusions();
        let chunks = self.into_chunks();
        let watches =
            |it: &Chunk| it.arguments.contains("watch") || it.arguments.contains("watch_any");
        for Chunk { arguments, .. } in chunks.iter().filter(|it| watches(it) && !has_watcher(it)) {
            for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
                if let Some(watched) = arguments.remove(watch) {
                    let all =
                        [arguments.get(require), Some(watched)].into_iter().flat_map(one_or_many);
                    arguments.insert(require, all.collect::<Value>());
                }
            }
        }
        let steps = Graph::draw(&chunks, disabled)?.sort(&chunks).map_err(|it| vec![it])?;
        Ok(LowState { chunks, steps })
    }
}

impl LowState {
    /// As `state.show_lowstate` gives it.
    pub fn show(&self) -> Value {
        self.steps.iter().map(|step| self.chunks[step.chunk].show()).collect()
    }

    /// Keeps the steps of one ID, and those that they depend on.
    pub fn narrow_to(&mut self, id: &str) {
        let mut kept: Vec<bool> =
            self.steps.iter().map(|it| &*self.chunks[it.chunk].id == id).collect();
        for (at, step) in self.steps.iter().enumerate().rev() {
            if kept[at] {
                step.needs.iter().for_each(|(_, need)| kept[*need] = true);
            }
        }
        let order: Vec<usize> = (0..kept.len()).filter(|at| kept[*at]).collect();
        self.steps = rearranged(std::mem::take(&mut self.steps), &order);
    }
}

/// The steps at the places in `order`, with their needs renumbered.
fn rearranged(mut steps: Vec<Step>, order: &[usize]) -> Vec<Step> {
    let mut places = vec![0; steps.len()];
    order.iter().enumerate().for_each(|(place, old)| places[*old] = place);
    steps.iter_mut().flat_map(|it| &mut it.needs).for_each(|(_, need)| *need = places[*need]);
    order.iter().map(|old| std::mem::take(&mut steps[*old])).collect()
}

impl Graph {
    fn draw(chunks: &[Chunk], disabled: &[String]) -> Result<Self, Problems> {
        let mut graph = Self {
            nodes: (0..chunks.len()).map(|chunk| Step { chunk, ..Step::default() }).collect(),
            dependants: vec![Vec::new(); chunks.len()],
            edges: HashSet::new(),
            probes: HashMap::new(),
        };
        let orders = |(it, keyword): &(Requisite, &str)| {
            *it != Requisite::Listen && !disabled.iter().any(|it| it == keyword)
        };
        let requisites: Vec<_> = Requisite::ALL.into_iter().filter(orders).collect();
        let (mut targets, mut problems) = (None, Vec::new());
        for (at, chunk) in chunks.iter().enumerate() {
            for (requisite, keyword) in &requisites {
                for item in one_or_many(chunk.arguments.get(keyword)) {
                    match targets
                        .get_or_insert_with(|| Targets::new(chunks))
                        .find(chunk, keyword, &item)
                    {
                        Ok(found) => {
                            found.into_iter().for_each(|it| graph.relate(at, *requisite, it))
                        }
                        Err(_) if problems.len() == MOST_PROBLEMS => return Err(problems),
                        Err(problem) => problems.push(problem),
                    }
                }
            }
        }
        for (target, probe) in &graph.probes {
            chunks[*target].arguments.insert("__prereq__", true);
            for (_, asker) in graph.dependants[*probe].iter().filter(|(_, it)| *it < chunks.len()) {
                chunks[*asker].arguments.insert("__prerequiring__", true);
            }
        }
        unless_any(problems, graph)
    }

    fn add_edge(&mut self, first: usize, requisite: Requisite, then: usize) {
        if self.edges.insert((first, requisite, then)) {
            self.nodes[then].needs.push((requisite, first));
            self.dependants[first].push((requisite, then));
        }
    }

    fn relate(&mut self, own: usize, requisite: Requisite, target: usize) {
        let first = if requisite == Requisite::Prereq { self.probe(target) } else { target };
        if let Some(probe) = self.probes.get(&own) {
            self.add_edge(first, requisite, *probe);
        }
        self.add_edge(first, requisite, own);
        if requisite == Requisite::Prereq {
            self.add_edge(own, Requisite::Require, target);
        }
    }

    fn probe(&mut self, target: usize) -> usize {
        let next = self.nodes.len();
        let probe = *self.probes.entry(target).or_insert(next);
        if probe == next {
            self.nodes.push(Step { chunk: target, is_probe: true, needs: Vec::new() });
            self.dependants.push(Vec::new());
            for (requisite, need) in self.nodes[target].needs.clone() {
                self.add_edge(need, requisite, probe);
            }
        }
        probe
    }

    fn sort(self, chunks: &[Chunk]) -> Result<Vec<Step>, Problem> {
        let mut ranks = Ranks::new(chunks);
        let mut key = |node: usize| {
            let at = self.nodes[node].chunk;
            let own = ranks.settle(at);
            let (mut lowest, mut weight) = (own, None);
            for (requisite, dependant) in &self.dependants[node] {
                if weight <= Some(requisite) {
                    weight = Some(requisite);
                    lowest = lowest.min(ranks.orders[self.nodes[*dependant].chunk]);
                }
            }
            let Chunk { module, name, function, id, .. } = &chunks[at];
            Reverse((
                sortable(lowest),
                sortable(own),
                [&**module, name, function].concat(),
                id,
                node,
            ))
        };
        let mut waiting: Vec<usize> = self.nodes.iter().map(|it| it.needs.len()).collect();
        let free = (0..waiting.len()).filter(|node| waiting[*node] == 0);
        let mut free: BinaryHeap<_> = free.map(&mut key).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse((.., node))) = free.pop() {
            order.push(node);
            for (_, dependant) in &self.dependants[node] {
                waiting[*dependant] -= 1;
                if waiting[*dependant] == 0 {
                    free.push(key(*dependant));
                }
            }
        }
        match waiting.iter().position(|count| *count > 0) {
            Some(stuck) => Err(self.cycle(chunks, &waiting, stuck)),
            None => Ok(rearranged(self.nodes, &order)),
        }
    }

    /// Whatever still waits, waits for another that does, so a walk from there must meet itself.
    fn cycle(&self, chunks: &[Chunk], waiting: &[usize], mut node: usize) -> Problem {
        let (mut path, mut seen) = (Vec::new(), HashSet::new());
        while seen.insert(node) {
            path.push(node);
            let mut needs = self.nodes[node].needs.iter().map(|(_, need)| *need);
            node = needs.find(|need| waiting[*need] > 0).unwrap_or(node);
        }
        let chunk = |node: usize| &chunks[self.nodes[node].chunk];
        let ring = path.into_iter().skip_while(|it| *it != node).chain([node]);
        let ids: Vec<&str> = ring.map(|it| &*chunk(it).id).collect();
        chunk(node).problem(&format!("waits for itself: `{}`", ids.join("` -> `")))
    }
}

/// Each chunk's `order` as a number.
struct Ranks<'a> {
    chunks: &'a [Chunk],
    /// Beyond every numbered state.
    cap: f64,
    orders: Vec<f64>,
    is_settled: Vec<bool>,
}

impl<'a> Ranks<'a> {
    fn new(chunks: &'a [Chunk]) -> Self {
        let given = || chunks.iter().map(|it| it.arguments.get("order").unwrap_or_default());
        let numbers = given().filter_map(|it| it.as_int());
        let cap =
            numbers.fold(1, |cap, it| if it >= cap { it.saturating_add(100) } else { cap }) as f64;
        let rank = |order: Value| match order {
            Value::Float(number) => number,
            Value::Str(word) if &*word == "first" => 0.0,
            Value::Str(word) if &*word == "last" => cap + LAST,
            other => other.as_int().map_or(cap, |it| it as f64),
        };
        Self {
            chunks,
            cap,
            orders: given().map(rank).collect(),
            is_settled: vec![false; chunks.len()],
        }
    }

    /// Salt adds the place under `names`, and counts from the end, only once a state is free to go.
    fn settle(&mut self, at: usize) -> f64 {
        let (chunk, order) = (&self.chunks[at], &mut self.orders[at]);
        if !std::mem::replace(&mut self.is_settled[at], true) {
            *order += chunk.name_order as f64 / 10_000.0;
            if *order < 0.0 {
                *order += self.cap + LAST;
            }
            let shown =
                if order.fract() == 0.0 { Value::Int(*order as i64) } else { Value::Float(*order) };
            chunk.arguments.insert("order", shown);
        }
        *order
    }
}

/// An integer that sorts as the number does.
fn sortable(number: f64) -> i64 {
    let bits = number.to_bits().cast_signed();
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
