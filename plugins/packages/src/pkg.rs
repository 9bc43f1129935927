//! `pkg.*`.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_local::nothing_to_delete;
use saltern_local::program::check_name;
use saltern_sdk::protocol::state::{Description, Plan};
use saltern_sdk::{Field, Module, Problem, Reader, Result, Spec, Value, Writer};

use crate::file::{PackageFile, Source};
use crate::goal::{Goal, Target, Want};
use crate::manager::{self, Options};
use crate::transaction::{apply, plan};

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
                apply(&self.goal()?, host)
            }

            nothing_to_delete!();
        }
    };
}

/// Such a kind that installs. Its `wanting` gives the goal with the fields that they all have.
macro_rules! installing {
    ($(#[$doc:meta])* $kind:ident = $name:literal { $($own:tt)* }) => {
        packages! {
            $(#[$doc])*
            $kind = $name {
                $($own)*
                /// Fetch the lists of packages first. Default: unless that was just done.
                refresh: Option<bool>,
                /// apt: not if that was done within so many seconds.
                cache_valid_time: Option<u64>,
                /// The release (apt) or the repositories (dnf) to take them from.
                fromrepo: Option<String>,
                /// dnf: repositories to use too, with commas between them.
                enablerepo: Option<String>,
                /// dnf: and not to use.
                disablerepo: Option<String>,
                /// dnf: the repository whose exclusions do not count, or `main` or `all`.
                disableexcludes: Option<String>,
                /// Accept packages with no good signature.
                #[spec(default)]
                skip_verify: bool,
                /// Install what they recommend too. Default: as the machine is set up.
                install_recommends: Option<bool>,
                /// Leave out those that are not installed yet.
                #[spec(default)]
                only_upgrade: bool,
                /// apt: a package's configuration replaces one that was edited.
                #[spec(default)]
                force_conf_new: bool,
                /// Put them on hold, or take them off it.
                hold: Option<bool>,
                /// Change the version of one that is on hold.
                #[spec(default)]
                update_holds: bool,
            }
        }

        impl $kind {
            fn wanting(&self, targets: Vec<Target>) -> Goal<'_> {
                let options = Options {
                    from: self.fromrepo.as_deref(),
                    enablerepo: self.enablerepo.as_deref(),
                    disablerepo: self.disablerepo.as_deref(),
                    disableexcludes: self.disableexcludes.as_deref(),
                    skips_verify: self.skip_verify,
                    skips_recommends: self.install_recommends == Some(false),
                    takes_new_config: self.force_conf_new,
                    ..Options::default()
                };
                Goal {
                    options,
                    refresh: self.refresh,
                    fresh_for: self.cache_valid_time,
                    only_upgrades: self.only_upgrade,
                    hold: self.hold,
                    updates_holds: self.update_holds,
                    ..Goal::new(Want::Present, targets)
                }
            }
        }
    };
}

installing! {
    /// Packages that are installed. They stay on removal.
    Installed = "pkg.installed" {
        /// A version, a glob, comparisons like `>=1.2, <2`, or `latest`.
        version: Option<Word>,
        /// Package files, each a mapping from a name to an absolute path or a URL.
        sources: Option<Vec<BTreeMap<String, Source>>>,
        /// Accept a newer version than the one that is asked for.
        #[spec(default)]
        allow_updates: bool,
        /// Install them again on every run.
        #[spec(default)]
        reinstall: bool,
        /// Has no effect: an epoch counts only if `version` has one.
        ignore_epoch: Option<bool>,
        /// Has no effect.
        skip_suggestions: Option<bool>,
    }
}

installing! {
    /// Packages at their newest versions. A plan goes by the lists that the machine has.
    Latest = "pkg.latest" {}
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

pub fn targets(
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
        let from_file = |(name, source): (&String, &Source)| {
            Ok(Target {
                name: name.clone(),
                version: None,
                file: Some(PackageFile::new(&source.0)?),
            })
        };
        let targets = match &self.sources {
            Some(_) if self.pkgs.is_some() => {
                return Err(Problem::new("give `pkgs` or `sources`, not both"));
            }
            Some(sources) => sources.iter().flatten().map(from_file).collect(),
            None => targets(self.name.as_ref(), self.pkgs.as_ref(), self.version.as_ref()),
        }?;
        let goal = self.wanting(targets);
        let options = Options { reinstalls: self.reinstall, ..goal.options };
        Ok(Goal { options, allows_updates: self.allow_updates, ..goal })
    }
}

impl Latest {
    fn goal(&self) -> Result<Goal<'_>> {
        let mut targets = targets(self.name.as_ref(), self.pkgs.as_ref(), None)?;
        targets.iter_mut().for_each(|target| target.version = Some("latest".into()));
        Ok(self.wanting(targets))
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
