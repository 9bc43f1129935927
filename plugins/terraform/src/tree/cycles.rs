//! Finds declarations that need themselves.

use saltern_sdk::Problem;

use super::{Need, Target, Tree};
use crate::config::Declared;

const MOST_NAMED: usize = 20;

/// A branch, and a place among its declarations.
type Node = (usize, usize);

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Due,
    Open,
    Done,
}

fn needs(tree: &Tree, (branch, at): Node) -> Vec<Node> {
    let mut nodes = Vec::new();
    for Need { up, target, .. } in &tree.branches[branch].needs[at] {
        let branch = (0..*up).fold(branch, |it, _| tree.branches[it].caller.map_or(it, |it| it.0));
        let child = |call| tree.branches[branch].children.get(call).copied();
        match target {
            Target::Declared(at) => nodes.push((branch, *at)),
            Target::Output { call, at, .. } => nodes.extend(child(call).map(|child| (child, *at))),
            Target::Inside(call) => child(call).into_iter().for_each(|child| {
                nodes.extend(tree.branches[child].module.yields().map(|(at, _)| (child, at)));
            }),
        }
    }
    nodes
}

fn describe(tree: &Tree, cycle: &[Node]) -> Problem {
    let declaration = |(branch, at): &Node| &tree.branches[*branch].module.declarations[*at];
    let name =
        |node: &Node| format!("`{}{}`", tree.branches[node.0].prefix, declaration(node).name);
    let mut names = Vec::from_iter(cycle.iter().map(name));
    names.dedup();
    let problem = match names.len() {
        1 if matches!(declaration(&cycle[0]).body, Declared::Resource(_)) => {
            Problem::new(format!("{} refers to itself", names[0]))
                .hint("a provisioner and a postcondition have `self`")
        }
        1 => Problem::new(format!("{} refers to itself", names[0])),
        count if count > MOST_NAMED => Problem::new(format!(
            "these need each other in a cycle: {}, and {} more",
            names[..MOST_NAMED].join(", "),
            count - MOST_NAMED
        )),
        _ => Problem::new(format!("these need each other in a cycle: {}", names.join(", "))),
    };
    problem.at(declaration(&cycle[0]).origin.clone())
}

/// The first cycle. It keeps its own stack, since a chain can be as long as the files are.
pub fn find(tree: &Tree) -> Option<Problem> {
    let mut visits =
        Vec::from_iter(tree.branches.iter().map(|it| vec![Visit::Due; it.needs.len()]));
    let all = tree
        .branches
        .iter()
        .enumerate()
        .flat_map(|(branch, it)| (0..it.needs.len()).map(move |at| (branch, at)));
    let (mut path, mut pending) = (Vec::<Node>::new(), vec![Vec::from_iter(all.rev())]);
    while let Some(siblings) = pending.last_mut() {
        let Some(node @ (branch, at)) = siblings.pop() else {
            pending.pop();
            path.pop().into_iter().for_each(|(branch, at)| visits[branch][at] = Visit::Done);
            continue;
        };
        match visits[branch][at] {
            Visit::Done => {}
            Visit::Open => {
                return Some(describe(tree, &path[path.iter().position(|it| *it == node)?..]));
            }
            Visit::Due => {
                visits[branch][at] = Visit::Open;
                path.push(node);
                pending.push(needs(tree, node));
            }
        }
    }
    None
}
