//! The order of a sync: phases, waves, and the steps that the `kubernetes` plugin takes for hooks.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{JOIN_KIND, OnRemoval};
use sha2::{Digest, Sha256};

use crate::object::{annotation, words};
use crate::read::text;

const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";
const WAVES: [&str; 2] = ["argocd.argoproj.io/sync-wave", "helm.sh/hook-weight"];
const DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
const HELM_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
/// The API server leaves as much of a `generateName`, and adds five characters.
const LONGEST_STEM: usize = 58;

/// Deletes go against the edges, so those two phases are at the opposite ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    PostDelete,
    PreSync,
    Sync,
    PostSync,
    PreDelete,
    SyncFail,
}

/// When an object is applied.
#[derive(Default)]
pub struct Timing {
    /// Empty unless it is a hook.
    phases: Vec<Phase>,
    wave: i64,
    /// It is a hook with a `generateName`.
    pub is_generated: bool,
    goes_before_creation: bool,
    goes_if_succeeded: bool,
    goes_if_failed: bool,
}

pub struct Placed {
    pub resource: Resource,
    pub timing: Timing,
}

impl Timing {
    /// `None` if it is never applied.
    pub fn of(object: &Value) -> Result<Option<Self>> {
        let mut timing = Self::default();
        for word in words(object, HOOK) {
            timing.phases.push(match word {
                "Skip" => return Ok(None),
                "PreSync" => Phase::PreSync,
                "Sync" => Phase::Sync,
                "PostSync" => Phase::PostSync,
                "SyncFail" => Phase::SyncFail,
                "PreDelete" => Phase::PreDelete,
                "PostDelete" => Phase::PostDelete,
                _ => {
                    return Err(unknown(
                        HOOK,
                        word,
                        "PreSync Sync PostSync SyncFail Skip PreDelete PostDelete",
                    ));
                }
            });
        }
        if !timing.is_hook() && annotation(object, HELM_HOOK).is_some_and(|it| it != "crd-install")
        {
            timing.phases.extend(words(object, HELM_HOOK).filter_map(|word| match word {
                "pre-install" | "pre-upgrade" => Some(Phase::PreSync),
                "post-install" | "post-upgrade" => Some(Phase::PostSync),
                "pre-delete" => Some(Phase::PreDelete),
                "post-delete" => Some(Phase::PostDelete),
                _ => None,
            }));
            if !timing.is_hook() {
                return Ok(None);
            }
        }
        timing.phases.sort();
        timing.phases.dedup();
        if let Some((name, wave)) = WAVES.iter().find_map(|it| Some((it, annotation(object, it)?)))
        {
            let wrong =
                |_| Problem::new(format!("`{name}` must be a whole number, and is `{wave}`"));
            timing.wave = wave.trim().parse::<i32>().map_err(wrong)?.into();
        }
        for word in words(object, DELETE_POLICY).chain(words(object, HELM_DELETE_POLICY)) {
            match word {
                "BeforeHookCreation" | "before-hook-creation" => timing.goes_before_creation = true,
                "HookSucceeded" | "hook-succeeded" => timing.goes_if_succeeded = true,
                "HookFailed" | "hook-failed" => timing.goes_if_failed = true,
                _ => {
                    return Err(unknown(
                        DELETE_POLICY,
                        word,
                        "BeforeHookCreation HookSucceeded HookFailed",
                    ));
                }
            }
        }
        let metadata = &object["metadata"];
        timing.is_generated =
            timing.is_hook() && metadata["name"].is_null() && metadata["generateName"].is_string();
        Ok(Some(timing))
    }

    pub fn is_hook(&self) -> bool {
        !self.phases.is_empty()
    }
}

fn unknown(annotation: &str, word: &str, known: &'static str) -> Problem {
    Problem::new(format!("`{annotation}` cannot be `{word}`")).suggest(word, known.split(' '))
}

/// A digest of some objects, which gives none of their secrets away. A hook runs once for each.
pub fn mark<'a>(seed: &str, objects: impl IntoIterator<Item = &'a Value>) -> String {
    let hasher = objects
        .into_iter()
        .fold(Sha256::new_with_prefix(seed), |all, it| all.chain_update(it.to_string()));
    hasher.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

/// The step that runs a hook in one phase, or that `clears` it away.
fn step(Placed { resource, timing }: &Placed, phase: Phase, mark: &str, clears: bool) -> Resource {
    let mut step = resource.clone();
    step.id = format!("{phase:?}{}:{}", if clears { "-clear" } else { "" }, resource.id);
    let is_removal = matches!(phase, Phase::PreDelete | Phase::PostDelete);
    step.lifecycle.on_removal = if is_removal { OnRemoval::Delete } else { OnRemoval::Keep };
    let when = if is_removal { "removal" } else { mark };
    let Timing { goes_before_creation, goes_if_succeeded, goes_if_failed, .. } = *timing;
    // What a failed attempt left would be in the way.
    let is_fresh = goes_before_creation || goes_if_succeeded || !goes_if_failed;
    let metadata = &mut step.spec["metadata"];
    metadata["annotations"]["saltern.io/hook"] = match clears {
        true => format!("clear when={when}"),
        false => {
            let fresh = if is_fresh { " fresh" } else { "" };
            format!(
                "run when={when}{fresh}{}",
                if goes_if_failed { " clear-if-failed" } else { "" }
            )
        }
    }
    .into();
    if timing.is_generated {
        let stem = text(&metadata["generateName"]).chars().take(LONGEST_STEM);
        let suffix = mark.chars().skip(phase as usize).take(5);
        metadata["name"] = String::from_iter(stem.chain(suffix)).into();
    }
    step
}

/// Everything, with the edges that make each wave wait until the one before is healthy.
pub fn in_order(namespace: Option<Resource>, all: Vec<Placed>, mark: &str) -> Vec<Resource> {
    let mut waves: BTreeMap<(Phase, i64), Vec<Resource>> = BTreeMap::new();
    for placed in all {
        for &phase in &placed.timing.phases {
            let (wave, last) = match phase {
                Phase::PreDelete | Phase::PostDelete => (-placed.timing.wave, (phase, i64::MIN)),
                Phase::SyncFail => (placed.timing.wave, (phase, i64::MAX)),
                _ => (placed.timing.wave, (Phase::PostSync, i64::MAX)),
            };
            waves.entry((phase, wave)).or_default().push(step(&placed, phase, mark, false));
            if placed.timing.goes_if_succeeded {
                waves.entry(last).or_default().push(step(&placed, phase, mark, true));
            }
        }
        if !placed.timing.is_hook() {
            waves.entry((Phase::Sync, placed.timing.wave)).or_default().push(placed.resource);
        }
    }
    let mut before = namespace.as_ref().map(|it| it.id.clone());
    let (mut resources, mut outcome) = (Vec::from_iter(namespace), None);
    let mut waves = waves.into_iter().peekable();
    while let Some(((phase, wave), members)) = waves.next() {
        if phase == Phase::SyncFail && outcome.is_none() {
            // With nothing before it, nothing can fail.
            let Some(last) = before.take() else { break };
            outcome = Some(last);
        }
        let next = waves.peek().map(|(key, _)| key.0);
        let is_awaited = next.is_some_and(|it| it <= Phase::PostSync);
        let condition = if is_awaited { Condition::Ready } else { Condition::Succeeded };
        let mut join = Resource::new(format!("after:{phase:?}:{wave}"), JOIN_KIND, json!({}));
        for mut member in members {
            join = join.when(&member.id, condition);
            member = before.iter().fold(member, |it, id| it.when(id, Condition::Succeeded));
            resources.push(outcome.iter().fold(member, |it, id| it.when(id, Condition::Failed)));
        }
        before = Some(join.id.clone());
        resources.extend(next.map(|_| join));
    }
    resources
}
