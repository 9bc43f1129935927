//! The record that a turn leaves.

use std::sync::Arc;
use std::time::SystemTime;

use saltern_model::ports::{Described, Traits};
use saltern_model::protocol::connection::Reach;
use saltern_model::protocol::state::{Plan, Verdict};
use saltern_model::protocol::{Lifecycle, OnRemoval, Resource, STACK_KIND};
use saltern_model::{Identity, Record, Spec, compact_object, from_path};

use crate::change;
use crate::round::{Node, Round};
use crate::turn::{Known, Turn};

/// What the spec says of its removal counts, unless the generator keeps the thing.
pub fn lifecycle(resource: &Resource, described: Option<&Described>) -> Lifecycle {
    let declared = resource.lifecycle;
    let own =
        described.and_then(|it| it.on_removal).filter(|_| declared.on_removal != OnRemoval::Keep);
    Lifecycle { on_removal: own.unwrap_or(declared.on_removal), ..declared }
}

/// The record of a resource with no real thing.
pub fn bare(round: &Round, node: &Node, resource: &Arc<Resource>) -> Record {
    Record {
        id: node.key.clone(),
        kind: resource.kind.clone(),
        spec: Spec::Declared(resource.clone()),
        sensitive: resource.sensitive.clone(),
        folder: from_path(&node.folder),
        from_download: node.from_download,
        parent: round.unit.key.clone(),
        traceless: true,
        lifecycle: resource.lifecycle,
        aliases: node.aliases.clone(),
        options: compact_object(&resource.handling.options),
        incidental: round.is_incidental(node),
        as_one: resource.handling.as_one && resource.kind == STACK_KIND,
        ..Record::default()
    }
}

/// The record of a thing, as far as its description tells.
pub fn described(
    round: &Round,
    node: &Node,
    resource: &Arc<Resource>,
    traits: &Traits,
    described: &Described,
) -> Record {
    let is_own = !resource.lifecycle.observe_only;
    let connection = described.connection.as_ref();
    let connection = connection.filter(|it| is_own && it.view.reach != Reach::Unconfigured);
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    Record {
        identity: described.identity.clone(),
        ownership: node.ownership(traits),
        sensitive_outputs: traits.has_secret_outputs,
        traceless: traits.traceless || !is_own,
        lifecycle: lifecycle(resource, Some(described)),
        provides: described.provides.clone(),
        needs: described.needs.clone(),
        rank: described.rank,
        removal_note: described.removal_note.clone(),
        binding: connection.map(|it| it.binding.clone()),
        since: (traits.observes && is_own).then(now),
        plugin: traits.plugin.clone(),
        ..bare(round, node, resource)
    }
}

impl Turn<'_> {
    /// Its record as it will be, with the outputs that are known so far.
    pub fn record(&self, known: &Known, plan: &Plan) -> Record {
        let mut record =
            described(self.round, self.node, self.resource, self.module.traits(), &known.described);
        if plan.detached {
            (record.identity, record.binding) = (None, None);
        }
        record.depends_on = self.inputs.anchors();
        record.depends_on.extend(known.around.suppliers.iter().map(|it| it.id.clone()));
        record.depends_on.sort_unstable();
        record.depends_on.dedup();
        let is_new = matches!(plan.action, Verdict::Create | Verdict::Replace);
        let previous = known.lineage.previous.as_deref().filter(|_| !is_new);
        let is_scaffolding =
            |it: &Identity| self.pass.ledger.state().scaffolding.contains(it.as_str());
        record.created = is_new
            || record.identity.as_ref().is_some_and(is_scaffolding)
            || previous.is_some_and(|it| it.created);
        // Until its epilogue is over, even if the run is killed before that.
        record.tainted = is_new && self.resource.handling.has_epilogue;
        (record.offer, record.exports) = (plan.offer.clone(), plan.exports.clone());
        if let Some(previous) = previous {
            record.offer = record.offer.or_else(|| previous.offer.clone());
            record.since = record.since.map(|now| previous.since.unwrap_or(now));
            if self.resource.handling.has_epilogue {
                record.before_delete.clone_from(&previous.before_delete);
            }
            if plan.exports.is_empty() {
                record.exports.clone_from(&previous.exports);
            }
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
        record.sensitive_outputs |=
            were_hidden || change::hides_outputs(self.pass, &record, known.shares_secret);
        record
    }
}
