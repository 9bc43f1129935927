//! Follows what each rule refers to.

use saltern_sdk::{Problem, Result};

use crate::program::{NodeId, Program};

/// Refuses recursion, as Rego does, and marks the rules that read `input` by way of others.
pub fn trace(program: &mut Program) -> Result<()> {
    let mut done = vec![false; program.nodes.len()];
    (0..done.len()).try_for_each(|node| follow(program, node, &mut Vec::new(), &mut done))
}

/// Bounds the stack, here and in evaluation.
const LONGEST_CHAIN: usize = 200;

fn follow(
    program: &mut Program,
    node: NodeId,
    trail: &mut Vec<NodeId>,
    done: &mut [bool],
) -> Result<()> {
    if done[node] {
        return Ok(());
    }
    if let Some(start) = trail.iter().position(|earlier| *earlier == node) {
        let name = |node: &NodeId| match *node {
            Program::ROOT => "data",
            node => &program[node].path,
        };
        let cycle: Vec<&str> = trail[start..].iter().chain([&node]).map(name).collect();
        let message = format!("rules may not be recursive: {}", cycle.join(" -> "));
        let last = trail.last().map_or(&program[node], |last| &program[*last]);
        return Err(Problem::new(message).at(last.origin.clone()));
    }
    if trail.len() > LONGEST_CHAIN {
        let message = format!("more than {LONGEST_CHAIN} rules refer to each other in a chain");
        return Err(Problem::new(message).at(program[node].origin.clone()));
    }
    trail.push(node);
    let parts = program.parts(node).map(|(_, part)| part);
    for used in parts.chain(program[node].uses.iter().copied()).collect::<Vec<_>>() {
        follow(program, used, trail, done)?;
        program[node].reads_input |= program[used].reads_input;
    }
    trail.pop();
    done[node] = true;
    Ok(())
}
