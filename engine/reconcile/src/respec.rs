//! What a resource's record makes of its spec: the changes that are ignored, and those that replace.

use std::sync::Arc;

use saltern_model::protocol::{Resource, pointer};

use crate::pass::Pass;
use crate::round::{Node, Round};

/// A resource as its turn takes it.
pub struct Course {
    pub resource: Arc<Resource>,
    /// As it is declared, if ignoring changes has made it differ from that.
    pub declared: Option<Arc<Resource>>,
    /// Why the thing on record must be replaced, whatever its module says.
    pub replace: Option<String>,
    /// The fields that are the cause of that.
    pub replacing: Vec<String>,
}

impl Course {
    pub fn as_declared(resource: Arc<Resource>, replace: Option<String>) -> Self {
        Self { resource, declared: None, replace, replacing: Vec::new() }
    }

    /// `ordered` is its generator's reason to replace it.
    pub fn of(
        pass: &Pass,
        round: &Round,
        node: &Node,
        declared: Arc<Resource>,
        ordered: Option<String>,
    ) -> Self {
        let record = pass.ledger.record(&node.key).filter(|it| it.kind == declared.kind);
        let ordered = ordered
            .filter(|_| record.is_some())
            .or_else(|| {
                node.is_named_by(&pass.world.options.replaces)
                    .then(|| "`--replace` names it".into())
            })
            .or_else(|| pass.roster.lock().forced.get(round.unit.key.as_ref()?).cloned());
        let Some(record) = record.filter(|_| !declared.lifecycle.observe_only) else {
            return Self::as_declared(declared, ordered);
        };
        let mut kept = declared.clone();
        for field in &declared.handling.ignore_changes {
            if kept.spec.pointer(field) != record.spec.pointer(field)
                || pointer::touched(&kept.unknown, field)
            {
                let Resource { spec, unknown, sensitive, .. } = Arc::make_mut(&mut kept);
                pointer::copy_part(spec, &record.spec, field);
                unknown.retain(|mark| pointer::below(mark, field).is_none());
                let is_there = |mark: &&String| pointer::touched(std::slice::from_ref(mark), field);
                sensitive.extend(record.sensitive.iter().filter(is_there).cloned());
                sensitive.sort_unstable();
                sensitive.dedup();
            }
        }
        let differs = |field: &&String| {
            kept.spec.pointer(field) != record.spec.pointer(field)
                || pointer::touched(&kept.unknown, field)
        };
        let replacing =
            Vec::from_iter(declared.handling.replace_on.iter().filter(differs).cloned());
        let tainted = || "it is tainted, as what had to follow its creation failed".to_owned();
        let replace = ordered.or(record.tainted.then(tainted));
        if replace.is_some() || !replacing.is_empty() {
            return Self { replacing, ..Self::as_declared(declared, replace) };
        }
        let declared = (!Arc::ptr_eq(&kept, &declared)).then_some(declared);
        Self { declared, ..Self::as_declared(kept, None) }
    }

    pub fn replaces(&self) -> bool {
        self.replace.is_some() || !self.replacing.is_empty()
    }
}
