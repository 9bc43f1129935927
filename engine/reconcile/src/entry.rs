//! The record that a turn leaves.

use std::time::SystemTime;

use saltern_model::ports::Described;
use saltern_model::protocol::connection::Reach;
use saltern_model::protocol::state::{Plan, Verdict};
use saltern_model::protocol::{Lifecycle, OnRemoval, Resource};
use saltern_model::{Record, from_path};

use crate::change;
use crate::turn::{Known, Turn};

/// What the spec says of its removal counts, unless the generator keeps the thing.
pub fn lifecycle(resource: &Resource, described: Option<&Described>) -> Lifecycle {
    let declared = resource.lifecycle;
    let own =
        described.and_then(|it| it.on_removal).filter(|_| declared.on_removal != OnRemoval::Keep);
    Lifecycle { on_removal: own.unwrap_or(declared.on_removal), ..declared }
}

impl Turn<'_> {
    /// Its record as it will be, with the outputs that are known so far.
    pub fn record(&self, known: &Known, plan: &Plan) -> Record {
        let (traits, described) = (self.module.traits(), &*known.described);
        let identity = described.identity.as_ref().filter(|_| !plan.detached);
        let connection = described.connection.as_ref();
        let connection =
            connection.filter(|it| !plan.detached && it.view.reach != Reach::Unconfigured);
        let mut depends_on = self.inputs.anchors();
        depends_on.extend(known.around.suppliers.iter().map(|it| it.id.clone()));
        depends_on.sort_unstable();
        depends_on.dedup();
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let is_new = matches!(plan.action, Verdict::Create | Verdict::Replace);
        let previous = known.lineage.previous.as_deref().filter(|_| !is_new);
        let was_scaffolding =
            identity.is_some_and(|it| self.pass.ledger.state().scaffolding.contains(it.as_str()));
        let mut record = Record {
            id: self.node.key.clone(),
            kind: self.resource.kind.clone(),
            spec: self.resource.spec.clone(),
            sensitive: self.resource.sensitive.clone(),
            folder: from_path(&self.node.folder),
            parent: self.round.unit.key.clone(),
            identity: identity.cloned(),
            ownership: traits.ownership,
            created: is_new || was_scaffolding || previous.is_some_and(|it| it.created),
            traceless: traits.traceless,
            lifecycle: lifecycle(self.resource, Some(described)),
            depends_on,
            provides: described.provides.clone(),
            needs: described.needs.clone(),
            rank: described.rank,
            removal_note: described.removal_note.clone(),
            binding: connection.map(|it| it.binding.clone()),
            offer: plan.offer.clone().or_else(|| previous?.offer.clone()),
            exports: plan.exports.clone(),
            since: traits.observes.then(|| previous.and_then(|it| it.since).unwrap_or_else(now)),
            plugin: traits.plugin.clone(),
            ..Record::default()
        };
        if let Some(previous) = previous.filter(|_| plan.exports.is_empty()) {
            record.exports.clone_from(&previous.exports);
        }
        // Old outputs say nothing of a change that is only planned.
        if let Some(previous) =
            previous.filter(|_| self.pass.applies || plan.action == Verdict::Unchanged)
        {
            (record.outputs, record.private) = (previous.outputs.clone(), previous.private.clone());
        }
        record.outputs.extend(plan.outputs.clone());
        record.private.extend(plan.private.clone());
        // A secret that was found in them once may not be declared in this run.
        let were_hidden =
            previous.is_some_and(|it| it.sensitive_outputs && it.sensitive.is_empty());
        record.sensitive_outputs = were_hidden || change::hides_outputs(self.pass, &record);
        record
    }
}
