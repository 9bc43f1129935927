//! The records that a round goes on from, though they are not under its ids: another tool's, and
//! those of former ids.

use std::collections::BTreeMap;
use std::sync::Arc;

use saltern_model::ports::Described;
use saltern_model::protocol::{Heirloom, Resource};
use saltern_model::{Edit, Problem, Record, Result, counted};

use crate::Problems;
use crate::describe::Subject;
use crate::entry;
use crate::pass::Pass;
use crate::round::{Body, Node, Round};

impl Pass {
    /// Puts the heirlooms on record, once. Unless the round is `walked`, nothing is declared.
    pub fn inherit(&self, round: &Round, walked: bool) -> Result<(), Problems> {
        let heir = round.unit.key.clone().unwrap_or_default();
        let mut heirs = self.ledger.state().heirs.clone();
        if round.terms.heirlooms.is_empty() || !heirs.insert(heir) {
            return Ok(());
        }
        let count = counted(round.terms.heirlooms.len(), "record");
        let caveat = if walked { "" } else { "; what it would run before a deletion is not run" };
        let news = Problem::new(format!(
            "this goes on from the {count} in another tool's state file{caveat}"
        ));
        self.ledger.remarks.lock().push(news);
        let mut edits = vec![Edit::Heirs(heirs)];
        if round.unit.key.is_none() {
            edits.push(Edit::Outputs(round.terms.inherited_outputs.clone()));
        }
        for Heirloom { resource, tainted } in &round.terms.heirlooms {
            let node = round.unit.node(&self.world, resource.clone(), false, false)?;
            let is_declared = walked && round.successor_of(&resource.id).is_some();
            self.bequeath(round, &node, *tainted, is_declared, &mut edits)?;
        }
        self.ledger.stage(edits);
        Ok(())
    }

    /// A stack that is still declared finds its resources at its turn.
    fn bequeath(
        &self,
        round: &Round,
        node: &Node,
        tainted: bool,
        is_declared: bool,
        edits: &mut Vec<Edit>,
    ) -> Result<(), Problems> {
        let (world, resource) = (&*self.world, &node.resource);
        let mut record = match &node.body {
            Body::Module(module) => {
                let (module, watch) = (&**module, &Arc::default());
                let described = Subject { world, round, node, module, resource, watch }.early();
                let described: Described =
                    described.map_err(|fault| vec![round.blame(world, node, fault.into())])?;
                entry::described(round, node, resource, module.traits(), &described)
            }
            _ => entry::bare(round, node, resource),
        };
        if matches!(node.body, Body::Stack(_)) && !is_declared {
            let rounds = round
                .unit
                .nested(world, node, resource, None, serde_json::Value::Null)?
                .map(|it| it.with_nested());
            for inner in rounds.iter().flatten() {
                inner
                    .nodes
                    .iter()
                    .try_for_each(|it| self.bequeath(inner, it, false, true, edits))?;
            }
        }
        record.depends_on = resource.edges.iter().map(|it| round.unit.key_of(&it.on)).collect();
        record.outputs = resource.handling.adopts.clone().unwrap_or_default();
        record.sensitive_outputs |= !record.sensitive.is_empty();
        edits.push(Edit::Put(Arc::new(Record { created: true, tainted, ..record })));
        Ok(())
    }

    /// Gives each resource that has no record the one of a former id that has left the source.
    pub fn follow_former_ids(&self, round: &Round) {
        let mut moves = BTreeMap::new();
        let (roster, state) = (self.roster.lock(), self.ledger.state());
        for node in round.nodes.iter().filter(|it| !state.records.contains_key(&it.key)) {
            let mut former =
                node.resource.handling.former_ids.iter().map(|it| round.unit.key_of(it));
            let is_free = |key: &String| {
                state.records.contains_key(key)
                    && !roster.live.contains_key(key)
                    && !moves.contains_key(key)
            };
            moves.extend(former.find(is_free).map(|old| (old, node.key.clone())));
        }
        if !moves.is_empty() {
            let edits = state.renaming(&moves);
            drop((roster, state));
            self.ledger.stage(edits);
            self.ledger.moved.lock().extend(moves.into_iter().map(|(old, new)| (new, old)));
        }
    }

    /// For a destroy: each record is protected if its resource is now.
    pub fn review_protection(&self, round: &Round) {
        let reviewed = |node: &Node| {
            let mut record = (*self.ledger.record(&node.key)?).clone();
            record.lifecycle.prevent_destroy = node.resource.lifecycle.prevent_destroy;
            Some(Edit::Put(Arc::new(record)))
        };
        self.ledger.stage(round.nodes.iter().filter_map(reviewed).collect());
    }
}

impl Round {
    /// The resource that has this id, or had it.
    fn successor_of(&self, id: &String) -> Option<&Resource> {
        let own = self.index.get(id).map(|at| &self.nodes[*at]);
        let moved = || self.nodes.iter().find(|it| it.resource.handling.former_ids.contains(id));
        own.or_else(moved).map(|node| &*node.resource)
    }
}
