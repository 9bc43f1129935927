//! What `--target` and `--exclude` leave in a run. Naming a nested stack names all that is in it.

use saltern_model::Record;
use saltern_model::graph::{reachable, reversed};
use saltern_model::protocol::pointer::covered;

use crate::Options;
use crate::round::{Body, Round};

/// How much of a node is in the run. Only a stack can be in it partly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chosen {
    Not,
    Partly,
    Wholly,
}

/// A target brings along what it needs, and an exclusion takes away what needs it. `stack` is how
/// much of the round's own stack is chosen.
pub fn of_round(
    options: &Options,
    round: &Round,
    before: &[Vec<usize>],
    stack: Chosen,
) -> Vec<Chosen> {
    let whole = stack == Chosen::Wholly;
    let all = 0..round.nodes.len();
    let key = |at: usize| &round.nodes[at].key;
    let is_named = |at: &usize| whole || round.nodes[*at].is_named_by(&options.targets);
    let holds_target = |at: &usize| {
        matches!(round.nodes[*at].body, Body::Stack(_))
            && options.targets.iter().any(|target| covered(std::slice::from_ref(key(*at)), target))
    };
    let needed = all.clone().filter(holds_target).flat_map(|at| before[at].iter().copied());
    // A target that is not here may be in a later round, which needs what that waits for.
    let is_here = |name: &String| {
        round.nodes.iter().any(|it| {
            it.is_named_by(std::slice::from_ref(name))
                || covered(std::slice::from_ref(&it.key), name)
        })
    };
    let looks_on = !round.waits_for.is_empty() && !options.targets.iter().all(is_here);
    let awaited = round.waits_for.iter().filter(|_| looks_on).filter_map(|id| round.index.get(id));
    let wholly =
        reachable(before, all.clone().filter(is_named).chain(needed).chain(awaited.copied()));
    let excluded = reachable(
        &reversed(before),
        all.clone().filter(|at| round.nodes[*at].is_named_by(&options.excludes)),
    );
    let chosen = |at: usize| match (wholly[at], holds_target(&at)) {
        _ if excluded[at] || stack == Chosen::Not => Chosen::Not,
        (true, _) => Chosen::Wholly,
        (false, true) => Chosen::Partly,
        (false, false) => Chosen::Not,
    };
    all.map(chosen).collect()
}

/// Whether the options let a record go, apart from its edges.
pub fn lets_go(options: &Options, record: &Record) -> bool {
    (options.targets.is_empty() || record.is_named_by(&options.targets))
        && !record.is_named_by(&options.excludes)
}
