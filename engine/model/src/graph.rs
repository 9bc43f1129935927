//! Ordering nodes by their edges, in linear time and without recursion.

/// Nodes `0..n`, each with the nodes that go before it.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Edges that must hold.
    pub firm: Vec<Vec<usize>>,
    /// Edges that the host guessed, which give way where they would close a cycle.
    pub implied: Vec<Vec<usize>>,
}

impl Graph {
    /// `count` nodes with no edges.
    pub fn new(count: usize) -> Self {
        Self { firm: vec![Vec::new(); count], implied: vec![Vec::new(); count] }
    }

    /// What each node waits for, with no cycle. The error is a cycle of firm edges, in which each
    /// node waits for the next and the last for the first.
    pub fn settle(&self) -> Result<Vec<Vec<usize>>, Vec<usize>> {
        let rank = finishing_ranks(&self.firm)?;
        let mut all: Vec<Vec<usize>> =
            self.firm.iter().zip(&self.implied).map(|(a, b)| [a.as_slice(), b].concat()).collect();
        // Only an edge inside a strong component lies on a cycle. Of those, the ones that agree
        // with one order of the firm edges cannot form one.
        let component = strong_components(&all);
        for (node, before) in all.iter_mut().enumerate() {
            before.retain(|&other| component[other] != component[node] || rank[other] < rank[node]);
            before.sort_unstable();
            before.dedup();
        }
        Ok(all)
    }
}

/// The same edges, turned round.
pub fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut turned = vec![Vec::new(); edges.len()];
    for (node, others) in edges.iter().enumerate() {
        others.iter().for_each(|&other| turned[other].push(node));
    }
    turned
}

/// Which nodes are in `start`, or are reached from it.
pub fn reachable(edges: &[Vec<usize>], start: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut seen = vec![false; edges.len()];
    let mut open: Vec<usize> = start.into_iter().collect();
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            open.extend(&edges[node]);
        }
    }
    seen
}

/// The nodes as a depth-first search finishes them, and the first cycle that it meets.
fn depth_first(edges: &[Vec<usize>]) -> (Vec<usize>, Option<Vec<usize>>) {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }
    let mut marks = vec![Mark::New; edges.len()];
    let (mut finished, mut cycle) = (Vec::with_capacity(edges.len()), None);
    let mut path: Vec<(usize, usize)> = Vec::new();
    for root in 0..edges.len() {
        if marks[root] == Mark::New {
            path.push((root, 0));
        }
        while let Some((node, next_edge)) = path.last_mut() {
            let (node, next) = (*node, edges[*node].get(*next_edge).copied());
            *next_edge += 1;
            marks[node] = Mark::Open;
            match next.map(|other| (other, marks[other])) {
                Some((other, Mark::New)) => path.push((other, 0)),
                Some((other, Mark::Open)) if cycle.is_none() => {
                    let nodes = path.iter().map(|step| step.0);
                    cycle = Some(nodes.skip_while(|&node| node != other).collect());
                }
                Some(_) => {}
                None => {
                    marks[node] = Mark::Done;
                    finished.push(node);
                    path.pop();
                }
            }
        }
    }
    (finished, cycle)
}

fn finishing_ranks(edges: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (finished, cycle) = depth_first(edges);
    let mut ranks = vec![0; edges.len()];
    finished.into_iter().enumerate().for_each(|(rank, node)| ranks[node] = rank);
    cycle.map_or(Ok(ranks), Err)
}

/// Kosaraju's algorithm: for each node, one node of its component.
fn strong_components(edges: &[Vec<usize>]) -> Vec<Option<usize>> {
    let turned = reversed(edges);
    let mut component = vec![None; edges.len()];
    let mut open = Vec::new();
    for root in depth_first(edges).0.into_iter().rev() {
        open.push(root);
        while let Some(node) = open.pop() {
            if component[node].is_none() {
                component[node] = Some(root);
                open.extend(&turned[node]);
            }
        }
    }
    component
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn graphs() -> impl Strategy<Value = Graph> {
        (1..12_usize).prop_flat_map(|count| {
            (vec(vec(0..count, 0..2), count), vec(vec(0..count, 0..3), count))
                .prop_map(|(firm, implied)| Graph { firm, implied })
        })
    }

    fn on_cycle(edges: &[Vec<usize>], node: usize) -> bool {
        reachable(edges, edges[node].iter().copied())[node]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
        })]

        #[test]
        fn settles_or_shows_a_real_cycle(graph in graphs()) {
            let nodes = 0..graph.firm.len();
            let all: Vec<_> =
                nodes.clone().map(|n| [&graph.firm[n][..], &graph.implied[n]].concat()).collect();
            match graph.settle() {
                Ok(settled) => for node in nodes {
                    prop_assert!(!on_cycle(&settled, node));
                    prop_assert!(graph.firm[node].iter().all(|edge| settled[node].contains(edge)));
                    for &other in &graph.implied[node] {
                        let closes_a_cycle = reachable(&all, [other])[node];
                        prop_assert!(closes_a_cycle || settled[node].contains(&other));
                    }
                },
                Err(cycle) => for (at, node) in cycle.iter().enumerate() {
                    prop_assert!(graph.firm[*node].contains(&cycle[(at + 1) % cycle.len()]));
                },
            }
        }
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let mut graph = Graph::new(200_000);
        (1..200_000).for_each(|node| graph.firm[node - 1].push(node));
        assert_eq!(graph.settle().unwrap(), graph.firm);
    }
}
