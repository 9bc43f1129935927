//! `pkg.*`.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_local::program::check_name;
use saltern_local::{may_come_later, nothing_to_delete};
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Description, Plan, Verdict};
use saltern_sdk::{Field, Module, Problem, Reader, Result, Spec, Value, Writer, json};

use crate::goal::{Goal, Target, Want};
use crate::manager::{self, Options, Packages};

/// A kind with its own fields, and those that name packages. Its `goal` says what it wants of them.
macro_rules! packages {
    ($(#[$doc:meta])* $kind:ident = $name:literal { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Spec)]
        #[spec(kind = $name, ownership = "part", traceless, survey)]
        pub struct $kind {
            /// The package, unless there is a list of them.
            name: Option<Word>,
            /// Several, each a name or a mapping from a name to a version. They share a transaction.
            pkgs: Option<Vec<Value>>,
            $($own)*
        }

        impl Module for $kind {
            fn describe(&self, _: &Reader) -> Result<Description> {
                self.goal().map(|_| saltern_local::sharing("packages"))
            }

            fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
                let all = manager::find(host)?.packages(host)?;
                specs.iter().map(|spec| Ok(spec.goal()?.concerning(&all).to_json())).collect()
            }

            fn plan(&self, host: &Reader) -> Result<Plan> {
                plan(&self.goal()?, host)
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                manager::patiently(host, apply(&self.goal()?, host))
            }

            nothing_to_delete!();
        }
    };
}

packages! {
    /// Packages that are installed. They stay on removal.
    Installed = "pkg.installed" {
        /// A version, a glob, comparisons like `>=1.2, <2`, or `latest`.
        version: Option<Word>,
        /// Package files, each a mapping from a name to an absolute path.
        sources: Option<Vec<BTreeMap<String, String>>>,
        /// Accept a newer version than the one that is asked for.
        #[spec(default)]
        allow_updates: bool,
        /// Fetch the lists of packages before installing. Default: unless that was just done.
        refresh: Option<bool>,
        /// The release (apt) or the repositories (dnf) to take them from.
        fromrepo: Option<String>,
        /// Accept packages with no good signature.
        #[spec(default)]
        skip_verify: bool,
        /// Install what they recommend too. Default: as the machine is set up.
        install_recommends: Option<bool>,
        /// Install them again on every run.
        #[spec(default)]
        reinstall: bool,
        /// Put them on hold, or take them off it.
        hold: Option<bool>,
        /// Change the version of one that is on hold.
        #[spec(default)]
        update_holds: bool,
    }
}

packages! {
    /// Packages at their newest versions. A plan goes by the lists that the machine has.
    Latest = "pkg.latest" {
        /// Fetch the lists of packages first. Default: unless that was just done.
        refresh: Option<bool>,
        /// The release (apt) or the repositories (dnf) to take them from.
        fromrepo: Option<String>,
        /// Accept packages with no good signature.
        #[spec(default)]
        skip_verify: bool,
        /// Install what they recommend too. Default: as the machine is set up.
        install_recommends: Option<bool>,
    }
}

packages! {
    /// Packages that are not installed. What depends on them goes too.
    Removed = "pkg.removed" {
        /// Remove only this version.
        version: Option<Word>,
    }
}

packages! {
    /// Like `pkg.removed`, and their configuration goes too.
    Purged = "pkg.purged" {
        /// Remove only this version.
        version: Option<Word>,
    }
}

packages! {
    /// Packages that are on hold. dnf needs its `versionlock` plugin.
    Held = "pkg.held" {}
}

packages! {
    /// Packages that are not on hold.
    Unheld = "pkg.unheld" {}
}

fn targets(
    name: Option<&Word>,
    pkgs: Option<&Vec<Value>>,
    version: Option<&Word>,
) -> Result<Vec<Target>> {
    let target = |name: &str, version: Option<Word>| -> Result<Target> {
        check_name(name, if pkgs.is_some() { "/pkgs" } else { "/name" })?;
        let version = version.map(|it| it.0).filter(|it| !it.is_empty());
        Ok(Target { name: name.into(), version, file: None })
    };
    let Some(pkgs) = pkgs else {
        let name = name.ok_or_else(|| Problem::new("give `name` or `pkgs`"))?;
        return Ok(vec![target(name, version.cloned())?]);
    };
    let mut targets = Vec::new();
    for item in pkgs {
        let Value::Object(versions) = item else {
            targets.push(target(&Word::from_json(item.clone())?, None)?);
            continue;
        };
        for (name, version) in versions {
            targets.push(target(name, Field::from_json(version.clone())?)?);
        }
    }
    Ok(targets)
}

impl Installed {
    fn goal(&self) -> Result<Goal<'_>> {
        let from_file = |(name, path): (&String, &String)| {
            if !path.starts_with('/') {
                return Err(Problem::new(format!(
                    "the source of `{name}` is not an absolute path"
                ))
                .field("/sources")
                .hint("download it with `file.managed` first"));
            }
            Ok(Target { name: name.clone(), version: None, file: Some(path.clone()) })
        };
        let targets = match &self.sources {
            Some(_) if self.pkgs.is_some() => {
                return Err(Problem::new("give `pkgs` or `sources`, not both"));
            }
            Some(sources) => sources.iter().flatten().map(from_file).collect(),
            None => targets(self.name.as_ref(), self.pkgs.as_ref(), self.version.as_ref()),
        }?;
        let options = Options {
            from: self.fromrepo.as_deref(),
            skips_verify: self.skip_verify,
            skips_recommends: self.install_recommends == Some(false),
            reinstalls: self.reinstall,
        };
        Ok(Goal {
            options,
            refresh: self.refresh,
            hold: self.hold,
            updates_holds: self.update_holds,
            allows_updates: self.allow_updates,
            ..Goal::new(Want::Present, targets)
        })
    }
}

impl Latest {
    fn goal(&self) -> Result<Goal<'_>> {
        let mut targets = targets(self.name.as_ref(), self.pkgs.as_ref(), None)?;
        targets.iter_mut().for_each(|target| target.version = Some("latest".into()));
        let options = Options {
            from: self.fromrepo.as_deref(),
            skips_verify: self.skip_verify,
            skips_recommends: self.install_recommends == Some(false),
            reinstalls: false,
        };
        Ok(Goal { options, refresh: self.refresh, ..Goal::new(Want::Present, targets) })
    }
}

impl Removed {
    fn goal(&self) -> Result<Goal<'_>> {
        Ok(Goal::new(
            Want::Removed,
            targets(self.name.as_ref(), self.pkgs.as_ref(), self.version.as_ref())?,
        ))
    }
}

impl Purged {
    fn goal(&self) -> Result<Goal<'_>> {
        Ok(Goal::new(
            Want::Purged,
            targets(self.name.as_ref(), self.pkgs.as_ref(), self.version.as_ref())?,
        ))
    }
}

impl Held {
    fn goal(&self) -> Result<Goal<'_>> {
        let targets = targets(self.name.as_ref(), self.pkgs.as_ref(), None)?;
        Ok(Goal { hold: Some(true), ..Goal::new(Want::AsItIs, targets) })
    }
}

impl Unheld {
    fn goal(&self) -> Result<Goal<'_>> {
        let targets = targets(self.name.as_ref(), self.pkgs.as_ref(), None)?;
        Ok(Goal { hold: Some(false), ..Goal::new(Want::AsItIs, targets) })
    }
}

fn plan(goal: &Goal<'_>, host: &Reader) -> Result<Plan> {
    let manager = manager::find(host)?;
    let packages =
        host.hint().map_or_else(|| manager.packages(host), |it| Packages::from_json(it.clone()))?;
    let mut changes = Vec::new();
    for (target, after) in goal.unmet(host, manager, &packages, may_come_later(host))? {
        let field = pointer::child("/pkgs", &target.name);
        changes.push(Change::new(&field, target.installed(&packages), after));
    }
    for name in goal.wrongly_held(host, manager, &packages)? {
        changes.push(Change::new(
            &pointer::child("/hold", name),
            goal.hold.map(|it| !it),
            goal.hold,
        ));
    }
    // Only an apply may fetch the lists that tell.
    if changes.is_empty()
        && host.asked().applying
        && goal.follows_latest()
        && goal.refreshes(host, manager)?
    {
        return Ok(Plan::new(Verdict::Run));
    }
    Ok(Plan::from_changes(changes))
}

fn apply(goal: &Goal<'_>, host: &Writer) -> Result<()> {
    let manager = manager::find(host)?;
    let before = manager.packages(host)?;
    let changed_holds = goal.reach(host, manager, &before)?;
    let after = manager.packages(host)?;
    let version = |all: &Packages, name: &str| all.get(name).and_then(|it| it.version.clone());
    let mut changes = json!({});
    for name in before.keys().chain(after.keys()) {
        let bare = name.rsplit_once([':', '.']).map(|(bare, _)| bare);
        let states =
            |name: &str| [&before, &after].map(|all| (all.contains_key(name), version(all, name)));
        let [old, new] = states(name);
        if old != new && bare.is_none_or(|bare| states(bare) != states(name)) {
            changes[name] =
                json!({ "old": old.1.unwrap_or_default(), "new": new.1.unwrap_or_default() });
        }
    }
    for name in changed_holds {
        changes[name]["hold"] = goal.hold.into();
    }
    if changes == json!({}) && !goal.options.reinstalls {
        host.unchanged();
    }
    host.output("changes", changes);
    let unmet = Goal { options: Options { reinstalls: false, ..goal.options }, ..goal.clone() };
    match unmet.unmet(host, manager, &after, false)?.first() {
        Some((target, _)) => host.fail(
            Problem::new(format!("`{}` is still not as asked", target.name))
                .hint("if another package provides it, name that one"),
        ),
        None => Ok(()),
    }
}
