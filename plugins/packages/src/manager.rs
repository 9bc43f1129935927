//! What apt and dnf have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use saltern_sdk::{Problem, Reader, Result, Spec, Writer};

use crate::apt::Apt;
use crate::dnf::Dnf;
use crate::version::Scheme;

const LOCK_PAUSE: Duration = Duration::from_secs(2);
const LOCK_TRIES: u32 = 450;

/// What the machine's database says of a package.
#[derive(Clone, Default, Spec)]
pub struct Package {
    /// Its version, if it is installed whole.
    pub version: Option<String>,
    /// It is on hold, if the database says that.
    pub is_held: bool,
    /// More of it is left than its configuration.
    pub has_files: bool,
}

pub type Packages = BTreeMap<String, Package>;

/// What the repositories have of a package.
#[derive(Default)]
pub struct Offer {
    /// What would be installed if no version were asked for.
    pub candidate: Option<String>,
    pub versions: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub from: Option<&'a str>,
    pub skips_verify: bool,
    pub skips_recommends: bool,
    pub reinstalls: bool,
    /// apt: a package's configuration replaces one that was edited.
    pub takes_new_config: bool,
    /// apt: an upgrade may add and remove packages.
    pub upgrades_fully: bool,
    /// dnf: the values of its options of these names.
    pub enablerepo: Option<&'a str>,
    pub disablerepo: Option<&'a str>,
    pub disableexcludes: Option<&'a str>,
}

/// A transaction that is only tried out.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    Install(&'a [(String, Option<String>)]),
    Remove(&'a [&'a str]),
    Upgrade,
}

pub trait Manager {
    fn scheme(&self) -> Scheme;
    /// Every package, by name and by name with architecture.
    fn packages(&self, host: &Reader) -> Result<Packages>;
    fn holds(&self, host: &Reader, packages: &Packages) -> Result<BTreeSet<String>>;
    fn offers(
        &self,
        host: &Reader,
        names: &[&str],
        options: Options<'_>,
    ) -> Result<BTreeMap<String, Offer>>;
    /// Each package that an upgrade would bring, with its version.
    fn upgrades(&self, host: &Reader, options: Options<'_>) -> Result<Vec<(String, String)>>;
    /// How the name of a package's file ends.
    fn extension(&self) -> &str;
    fn version_of_file(&self, host: &Reader, path: &str) -> Result<String>;
    /// Whether the lists of packages should be fetched before they are relied on: they are
    /// older than so many seconds.
    fn is_stale(&self, host: &Reader, seconds: u64) -> Result<bool>;
    /// Returns whether every list was fetched.
    fn refresh(&self, host: &Reader) -> Result<bool>;
    /// The other packages that would be removed, if it can tell.
    fn casualties(&self, _: &Reader, _: Act<'_>, _: Options<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// Each is a name or a file's path, with the version to get.
    fn install(
        &self,
        host: &Writer,
        what: &[(String, Option<String>)],
        options: Options<'_>,
    ) -> Result<()>;
    /// With no names, all.
    fn upgrade(&self, host: &Writer, names: &[String], options: Options<'_>) -> Result<()>;
    fn remove(&self, host: &Writer, names: &[&str], purges: bool) -> Result<()>;
    fn hold(&self, host: &Writer, names: &[&str], holds: bool) -> Result<()>;
}

pub fn has_apt(host: &Reader) -> Result<bool> {
    Ok(host.stat("/usr/bin/apt-get")?.is_some())
}

pub fn find(host: &Reader) -> Result<&'static dyn Manager> {
    match has_apt(host)? {
        true => Ok(&Apt),
        false if host.stat("/usr/bin/dnf")?.is_some() => Ok(&Dnf),
        false => Err(Problem::new("this machine has neither apt nor dnf")),
    }
}

/// Returns the note as a line for Salt's comment, which shows no notes. A trial that fails is no
/// fault, as the apply may have newer lists.
pub fn note_casualties(
    host: &Reader,
    manager: &dyn Manager,
    act: Act<'_>,
    options: Options<'_>,
) -> String {
    let names = manager.casualties(host, act, options).unwrap_or_default();
    if names.is_empty() {
        return String::new();
    }
    let note = format!("also removes `{}`", names.join("`, `"));
    host.note(&note);
    format!("\nIt {note}")
}

/// `name` without its `:amd64` or `.x86_64`, if it ends in such.
pub fn without_architecture(name: &str) -> Option<&str> {
    const OF_RPM: [&str; 8] =
        ["noarch", "x86_64", "i686", "aarch64", "armv7hl", "ppc64le", "riscv64", "s390x"];
    let of_rpm = || name.rsplit_once('.').filter(|it| OF_RPM.contains(&it.1));
    name.split_once(':').or_else(of_rpm).map(|it| it.0)
}

/// Has the call made again if another program holds apt's lock. dnf waits by itself.
pub fn wait_or(host: &Writer, problem: Problem) -> Result<()> {
    let tries: u32 = host.token().and_then(|token| token.parse().ok()).unwrap_or(0);
    let says = |words| problem.message.contains(words);
    if (says("Could not get lock") || says("lock was locked")) && tries < LOCK_TRIES {
        return host.pending((tries + 1).to_string(), LOCK_PAUSE);
    }
    match says("dpkg was interrupted") {
        true => Err(problem.hint("run `dpkg --configure -a` to finish what was interrupted")),
        false => Err(problem),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use saltern_sdk::fake::FakeHost;
    use saltern_sdk::protocol::state::Plan;
    use saltern_sdk::{Module, Outcome, json};

    use super::*;

    const LOCKED: &str = "E: Could not get lock /var/lib/dpkg/lock-frontend";

    /// The real kinds look for apt first, which the fake host grants to no spec.
    #[derive(Spec)]
    #[spec(kind = "test.removed")]
    struct Removal {}

    impl Module for Removal {
        fn plan(&self, _: &Reader) -> Result<Plan> {
            Ok(saltern_local::due("/name", "nano"))
        }

        fn apply(&self, host: &Writer) -> Result<()> {
            crate::transaction::conclude(host, json!({}), Apt.remove(host, &["nano"], false), true)
        }

        saltern_local::nothing_to_delete!();
    }

    /// The outcome and the number of pauses, if apt fails so often with this complaint.
    fn removal(failures: u32, complaint: &'static str) -> (Result<()>, u32) {
        let (mut host, runs) = (FakeHost::default(), Rc::new(Cell::new(0)));
        let counted = runs.clone();
        host.on_program(move |_| {
            let code = if counted.replace(counted.get() + 1) < failures { 100 } else { 0 };
            Outcome { code, stdout: String::new(), stderr: complaint.into(), timed_out: false }
        });
        (host.apply(&Removal {}).map(drop), runs.get() - 1)
    }

    #[test]
    fn a_lock_is_waited_for_until_it_is_free() {
        assert_eq!(removal(3, LOCKED), (Ok(()), 3));
        assert_eq!(removal(3, "dpkg: error: dpkg frontend lock was locked"), (Ok(()), 3));
    }

    #[test]
    fn the_wait_for_a_lock_ends_after_15_minutes() {
        let (outcome, pauses) = removal(u32::MAX, LOCKED);
        assert_eq!(LOCK_PAUSE * pauses, Duration::from_secs(15 * 60));
        assert!(outcome.unwrap_err().message.ends_with(LOCKED));
    }

    #[test]
    fn no_other_failure_is_waited_for() {
        let (outcome, pauses) = removal(1, "E: dpkg was interrupted");
        assert_eq!(pauses, 0);
        assert!(outcome.unwrap_err().hint.unwrap().contains("dpkg --configure -a"));
    }
}
