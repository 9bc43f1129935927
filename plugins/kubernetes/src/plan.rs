//! Compares an object with its manifest: by its record if that can tell, else by a dry run.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};

use crate::api::{Mode, Route};
use crate::describe::REPLACE;
use crate::discovery::{self, Served};
use crate::handover::Handover;
use crate::hint::{self, Seen};
use crate::live::{Live, Stamp};
use crate::manifest::{put, take};
use crate::options::Flag;
use crate::refusal::Refusal;
use crate::target::{ID, STACK, Target};
use crate::{apply_set, diff, report, secret};

pub fn plan(target: &Target<'_>) -> Result<Plan> {
    let Target { host, manifest, .. } = target;
    if manifest.is_secret()
        && !host.observes_only()
        && let Some(plan) = secret::plan_detached(target)?
    {
        return Ok(plan);
    }
    let definition = target.definition_supplier();
    match target.reach() {
        Reach::Unconfigured => return Err(no_cluster()),
        Reach::Unborn => return create(target, None),
        Reach::Open if definition.as_ref().is_some_and(|it| it.is_unborn()) => {
            return create(target, None);
        }
        Reach::Open => {}
    }
    let Some(served) = hint::served_or_found(host, manifest)? else {
        // The server may be a moment behind a definition, and `apply` waits for it.
        let is_due = definition.is_some() && host.asked().applying;
        if !is_due && !awaits_others(target) {
            return Err(discovery::not_served(host, manifest));
        }
        host.note("not checked, as the cluster does not have its kind yet");
        return match target.memory.uid() {
            Some(_) => unchecked_update(target),
            None => create(target, None),
        };
    };
    target.check_scope(&served)?;
    if served.namespaced && target.namespace_supplier().is_some_and(|it| it.is_unborn()) {
        return create(target, Some(&served));
    }
    let route = target.route(&served);
    if target.is_unowned()
        && let Some(plan) = report::plan_unowned(target, route.get(host)?.as_ref())
    {
        return Ok(plan);
    }
    let live = match hint::seen(host.hint()) {
        Seen::Absent => None,
        Seen::Present(stamp)
            if !report::is_stale(target, &stamp.version) && is_as_recorded(target, &stamp) =>
        {
            return Ok(Plan::new(Verdict::Unchanged));
        }
        Seen::Present(_) | Seen::Unknown => route.get(host)?,
    };
    if let Some(live) = live.as_ref().filter(|it| is_as_recorded(target, &it.metadata.stamp())) {
        report::output(target, &live.whole);
        return Ok(Plan::new(Verdict::Unchanged));
    }
    let planner = Planner { target, served: &served, route, body: target.body(&served)? };
    match live {
        None => planner.absent(),
        Some(live) if live.metadata.is_terminating() => {
            host.note(format!("{}; it is made again once it is gone", live.metadata.lingering()));
            create(target, Some(&served))
        }
        Some(live) => planner.present(&live),
    }
}

/// Whether the record shows that the object matches, so that no dry run is needed.
fn is_as_recorded(target: &Target<'_>, stamp: &Stamp) -> bool {
    let Target { host, memory, .. } = target;
    let fingerprint = target.fingerprint();
    // Whoever applies `stringData` changes our keys of `data`, and takes none of them from us.
    let may_hide_a_change = target.manifest.is_secret() && memory.version() != Some(&stamp.version);
    let matches =
        !host.asked().replace && !may_hide_a_change && memory.vouches_for(&fingerprint, stamp);
    // With a generation, the old stamp serves as well, and the store need not be written.
    if matches && !stamp.counted && memory.version() != Some(&stamp.version) {
        target.remember_match(fingerprint, stamp);
    }
    matches
}

pub fn no_cluster() -> Problem {
    Problem::new("no cluster is configured")
        .hint("set `KUBECONFIG`, or choose a context of the kubeconfig with `--context`")
}

/// Whether this plan has left a change unmade that may alter what the server accepts.
fn awaits_others(target: &Target<'_>) -> bool {
    target.host.dependencies().iter().any(|it| it.unapplied && it.kind != "core/Namespace")
}

/// A new object's fields are those of its manifest, so only a Secret's keys are listed.
fn create(target: &Target<'_>, served: Option<&Served>) -> Result<Plan> {
    target.remember_place(served);
    let mut plan = Plan::new(Verdict::Create);
    if target.manifest.is_secret() {
        let mut folded = target.manifest.whole.clone();
        secret::fold(&mut folded)?;
        plan.changes = secret::changed_keys(target.manifest.whole, &Value::Null, &folded);
    }
    Ok(plan)
}

/// An update that the server cannot be asked about, with what has changed in the manifest.
fn unchecked_update(target: &Target<'_>) -> Result<Plan> {
    let Target { manifest, host, .. } = target;
    let recorded = host.previous().and_then(|it| it.spec.as_deref()).unwrap_or(manifest.whole);
    let (mut before, mut after) = (recorded.clone(), manifest.whole.clone());
    if manifest.is_secret() {
        secret::fold(&mut before).and(secret::fold(&mut after))?;
    }
    Ok(Plan { changes: diff::objects(manifest, &before, &after), ..Plan::new(Verdict::Update) })
}

struct Planner<'a> {
    target: &'a Target<'a>,
    served: &'a Served,
    route: Route<'a>,
    body: Value,
}

impl Planner<'_> {
    /// Tells `apply` that it need not look at the object again.
    fn plain_hint(&self) -> Option<Value> {
        Some(hint::write(self.served, &Seen::Unknown))
    }

    fn absent(&self) -> Result<Plan> {
        let Target { host, manifest, .. } = self.target;
        if !host.asked().applying
            && let Err(refusal) = self.route.apply(host, &self.body, Mode::DryRun)?
        {
            let problem = refusal.blame(manifest, &Value::Null);
            if !refusal.lacks_referent() && !self.may_pass(&refusal) {
                return Err(problem);
            }
            host.note(format!("not checked; as things are now, {problem}"));
        }
        let hint = self.plain_hint().filter(|_| !self.target.is_unowned());
        Ok(Plan { hint, ..create(self.target, Some(self.served))? })
    }

    /// Whether the apply may succeed where the dry run did not.
    fn may_pass(&self, refusal: &Refusal) -> bool {
        let is_redefined =
            self.target.definition_supplier().is_some_and(|it| it.planned != Verdict::Unchanged);
        refusal.is_webhook_down()
            || is_redefined
            || ((refusal.lacks_namespace() || refusal.lacks_referent())
                && awaits_others(self.target))
    }

    /// Helm takes on only an object that says that it is its release's.
    fn check_annotated(&self, live: &Live) -> Result<()> {
        let Target { host, manifest, .. } = self.target;
        let names = host.option("adopt-if-annotated").and_then(Value::as_array);
        let is_ours = self.target.memory.uid().is_some() || host.asked().take_over;
        let differs = |name: &&str| {
            live.whole["metadata"]["annotations"][name]
                != manifest.whole["metadata"]["annotations"][name]
        };
        match names.into_iter().flatten().filter_map(Value::as_str).find(differs) {
            Some(name) if !is_ours => Err(Problem::new(format!(
                "`{}` exists, and by its annotation `{name}` it is not this release's",
                self.target.id()
            ))
            .hint("to make it so, pass `--take-over`")),
            _ => Ok(()),
        }
    }

    fn present(&self, live: &Live) -> Result<Plan> {
        let Target { host, manifest, .. } = self.target;
        self.target.claim(&live.metadata)?;
        self.check_annotated(live)?;
        self.target.remember_place(Some(self.served));
        host.output("uid", &*live.metadata.uid);
        let handover = Handover::new(self.target, live);
        let mut after = match handover.foresee(&self.route, &self.body)? {
            Ok(after) => after,
            Err(refusal) => return self.refused(live, &refusal),
        };
        let changes = diff::objects(manifest, &live.whole, &after);
        if host.asked().replace {
            return Ok(self.replace(live, changes));
        }
        let marks = |object: &Value| {
            let (labels, annotations) =
                (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
            [&annotations[STACK], &annotations[ID], &labels[apply_set::PART_OF]].map(Value::clone)
        };
        let is_inherited = self.target.is_inherited(&live.metadata);
        // An ignored field changes hands whenever another writes it.
        let minds_managers = !is_inherited && host.ignored().is_empty() && !handover.yields();
        if marks(&live.whole) != marks(&after) && !(is_inherited && changes.is_empty()) {
            host.note("marks it as this stack's");
        } else if changes.is_empty() && minds_managers && handover.moves_fields(&after) {
            host.note("no value changes, but which fields Saltern manages does");
        } else if changes.is_empty() {
            report::output(self.target, &live.whole);
            self.target.remember_object(&live.metadata);
            self.target.remember_match(self.target.fingerprint(), &live.metadata.stamp());
            return Ok(Plan::new(Verdict::Unchanged));
        }
        handover.explain(&after);
        let hint = self.plain_hint().filter(|_| handover.is_plain());
        // A dry run leaves the version as it is.
        take(&mut after, "/metadata", "resourceVersion");
        report::output(self.target, &after);
        Ok(Plan { changes, hint, ..Plan::new(Verdict::Update) })
    }

    fn replace(&self, live: &Live, changes: Vec<Change>) -> Plan {
        self.target.remember_object(&live.metadata);
        Plan { changes, ..Plan::new(Verdict::Replace) }
    }

    fn refused(&self, live: &Live, refusal: &Refusal) -> Result<Plan> {
        let Target { host, manifest, .. } = self.target;
        let is_asked = host.asked().replace;
        let is_fixed = refusal.is_immutable();
        let is_allowed =
            is_asked || Flag::Replace.is_set(host) || manifest.annotation(REPLACE) == Some("true");
        let fields = refusal.fields(manifest.whole);
        if (is_fixed && is_allowed) || (is_asked && self.could_be_made_anew()?) {
            return Ok(self.replace(live, self.fixed_changes(live, &fields)));
        }
        let problem = refusal.blame(manifest, &live.whole);
        if self.may_pass(refusal) {
            host.note(format!("not checked; as things are now, {problem}"));
            return unchecked_update(self.target);
        }
        if !is_fixed {
            return Err(problem);
        }
        let names = Vec::from_iter(fields.iter().map(|it| pointer::dotted(it))).join("`, `");
        // Where a whole spec is named, the server's words say which parts of it may change.
        let message = match names.as_str() {
            "" | "spec" => format!("it cannot change in place: {problem}"),
            names => format!("`{names}` cannot change in place"),
        };
        Err(Problem { message, ..problem }.hint(format!(
            "to delete the object and make it again, pass `--replace {}`, or annotate it with \
             `{REPLACE}: \"true\"`",
            host.asked().address
        )))
    }

    /// Whether the server would take the manifest as a new object. If not, a replacement would
    /// delete the old one and leave nothing.
    fn could_be_made_anew(&self) -> Result<bool> {
        let (name, mut body) = ("saltern-dry-run", self.body.clone());
        put(&mut body, &["metadata", "name"], name);
        Ok(Route { name, ..self.route }.apply(self.target.host, &body, Mode::DryRun)?.is_ok())
    }

    /// What a replacement changes. The server gave no dry run, so it is what the manifest changes.
    fn fixed_changes(&self, live: &Live, fields: &[String]) -> Vec<Change> {
        let mut changes = unchecked_update(self.target).map(|it| it.changes).unwrap_or_default();
        for field in fields {
            let mut inside = changes
                .iter_mut()
                .filter(|it| pointer::below(&it.field, field).is_some())
                .peekable();
            if inside.peek().is_some() {
                inside.for_each(|change| change.replaces = true);
            } else if !self.target.manifest.is_secret() && !field.is_empty() {
                let [before, after] =
                    [&live.whole, &self.body].map(|it| it.pointer(field).cloned());
                changes.push(Change { replaces: true, ..Change::new(field, before, after) });
            }
        }
        changes
    }
}
