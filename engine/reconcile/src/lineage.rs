//! Which records a resource continues, leaves behind, or must clear away.
//!
//! Records follow real things, not ids: a new id on the same thing is no replacement, and the same
//! id on another thing is one.

use std::sync::Arc;

use saltern_model::ports::{Connection, Described};
use saltern_model::protocol::manifest::Ownership;
use saltern_model::{Claim, Identity, Problem, Record, Result};

use crate::pass::Pass;
use crate::selection;

#[derive(Default)]
pub struct Lineage {
    /// The record of the same real thing, under this id or another.
    pub previous: Option<Arc<Record>>,
    /// This id's record of another thing, which goes when the removals do.
    pub displaced: Option<Arc<Record>>,
    /// That other thing will be deleted.
    pub deletes_displaced: bool,
    /// This id's record in another cluster or namespace, which a run that only adds leaves be.
    pub elsewhere: Option<Arc<Record>>,
    /// Things of another kind, in this one's place or on its path, that are due to be deleted.
    pub obstacles: Vec<Arc<Record>>,
}

impl Lineage {
    pub fn of(pass: &Pass, claim: &Claim, described: &Described) -> Result<Self> {
        let own = pass.ledger.record(&claim.id);
        let continues =
            |record: &Record| record.kind == claim.kind && record.identity == described.identity;
        // One that was only on record may have a place by now.
        let was_detached = |it: &Record| {
            it.kind == claim.kind && it.identity.is_none() && described.connection.is_some()
        };
        let mut lineage = match own {
            Some(own) if continues(&own) || was_detached(&own) => {
                return Ok(Self { previous: Some(own), ..Self::default() });
            }
            Some(own) if pass.world.options.additive && own.binding.is_some() => {
                Self { elsewhere: Some(own), ..Self::default() }
            }
            displaced => Self { displaced, ..Self::default() },
        };
        if claim.ownership != Ownership::Part {
            let links = described.links.iter().cloned().map(Identity::Path);
            for record in described
                .identity
                .iter()
                .cloned()
                .chain(links)
                .flat_map(|it| pass.ledger.records_on(&it))
            {
                if continues(&record) {
                    // Of several, the one that knows most of how the thing came to be.
                    let weight = |it: &Arc<Record>| (it.created, it.intent.is_some());
                    lineage.previous =
                        lineage.previous.into_iter().chain([record]).max_by_key(weight);
                // In a cluster, another kind is a misspelling until its module has planned it.
                } else if record.kind != claim.kind
                    && described.connection.is_none()
                    && is_leaving(pass, &record, claim)
                    && is_doomed(pass, &record, claim)?
                {
                    lineage.displaced.take_if(|displaced| displaced.id == record.id);
                    lineage.obstacles.push(record);
                }
            }
        }
        if let Some(displaced) = &lineage.displaced {
            check_namespace(displaced, described)?;
            lineage.deletes_displaced = is_doomed(pass, displaced, claim)?;
        }
        Ok(lineage)
    }

    /// The records whose real things a change would delete.
    pub fn casualties(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.obstacles.iter().chain(self.displaced.as_ref().filter(|_| self.deletes_displaced))
    }
}

/// A flag that was forgotten, or a switch of the context's namespace, must not move anything.
fn check_namespace(displaced: &Record, described: &Described) -> Result<()> {
    match displaced.binding.as_ref().zip(described.connection.as_deref()) {
        Some((was, Connection { binding: now, names_namespace: false, .. }))
            if was.selector == now.selector && was.namespace != now.namespace =>
        {
            let (old, new) = (&was.namespace, &now.namespace);
            Err(Problem::new(format!(
                "it was applied in the namespace `{old}`, and the default is now `{new}`"
            ))
            .hint(format!("pass `--namespace {old}`; `--namespace {new}` moves it")))
        }
        _ => Ok(()),
    }
}

fn is_leaving(pass: &Pass, record: &Record, heir: &Claim) -> bool {
    record.id == heir.id
        || selection::lets_go(&pass.world.options, record.address())
            && pass.roster.lock().is_orphan(&pass.ledger.state(), record)
}

/// Whether the real thing goes with its record, as nobody but `heir` has a claim on it.
fn is_doomed(pass: &Pass, record: &Record, heir: &Claim) -> Result<bool> {
    let roster = pass.roster.lock();
    let is_kept = roster.reason_to_keep(&pass.ledger.state(), record).is_some();
    let Some(identity) = &record.identity else { return Ok(!is_kept) };
    let is_wanted = roster.owners(identity).iter().any(|owner| owner.id != heir.id);
    drop(roster);
    Ok(!is_kept && !is_wanted && pass.ledger.store.rivals(identity)?.is_empty())
}
