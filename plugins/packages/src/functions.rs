//! The functions that ask what is installed.

use saltern_local::fields::Word;
use saltern_local::program::{Program, check_name};
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::{Function, Result, Spec, Value, Writer};

use crate::manager;

/// As in the manifest.
const SEARCH: &str =
    r#"IFS=:; for d in $PATH; do [ -f "$d/$1" ] && [ -x "$d/$1" ] && echo "$d/$1" && exit; done"#;

/// A package's installed version; or the newest, if that is newer. Otherwise it is empty.
#[derive(Spec)]
#[spec(function = "pkg.version", function = "pkg.latest_version")]
pub struct Version {
    /// The package.
    name: String,
}

impl Function for Version {
    fn call(&self, host: &Writer) -> Result<Returned> {
        check_name(&self.name, "/name")?;
        let manager = manager::find(host)?;
        let mut version = manager.packages(host)?.remove(&self.name).and_then(|it| it.version);
        if host.kind() == "pkg.latest_version" {
            let offer = manager.offers(host, &[&self.name], None)?.remove(&self.name);
            let is_newer =
                |new: &String| version.iter().all(|old| manager.scheme().compare(new, old).is_gt());
            version = offer.and_then(|offer| offer.candidate).filter(is_newer);
        }
        Ok(Returned::new(version.unwrap_or_default()))
    }
}

/// The version of each installed package.
#[derive(Spec)]
#[spec(function = "pkg.list_pkgs")]
pub struct List {
    /// Give each as a list.
    #[spec(default)]
    versions_as_list: bool,
}

impl Function for List {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let all = manager::find(host)?.packages(host)?;
        let listed = all.iter().filter_map(|(name, package)| {
            let version = package.version.as_deref()?;
            let bare = name.rsplit_once([':', '.']).and_then(|(bare, _)| all.get(bare));
            let is_twin = bare.is_some_and(|it| it.version == package.version);
            let value =
                if self.versions_as_list { vec![version].into() } else { Value::from(version) };
            (!is_twin).then_some((name, value))
        });
        Ok(Returned::new(Value::from_iter(listed)))
    }
}

/// -1, 0 or 1, as the first version is older than the second, the same, or newer.
#[derive(Spec)]
#[spec(function = "pkg.version_cmp")]
pub struct Compare {
    /// The first.
    pkg1: Word,
    /// The second.
    pkg2: Word,
}

impl Function for Compare {
    fn call(&self, host: &Writer) -> Result<Returned> {
        Ok(Returned::new(manager::find(host)?.scheme().compare(&self.pkg1, &self.pkg2) as i8))
    }
}

/// Fetches the lists of packages.
#[derive(Spec)]
#[spec(function = "pkg.refresh_db", writes)]
pub struct Refresh {
    /// Has no effect: a failure is always an error.
    failhard: Option<bool>,
}

impl Function for Refresh {
    fn call(&self, host: &Writer) -> Result<Returned> {
        manager::find(host)?.refresh(host).map(|()| Returned::new(true))
    }
}

/// A program's path on `PATH`, or for `cmd.has_exec` whether it has one.
#[derive(Spec)]
#[spec(function = "cmd.which", function = "cmd.has_exec")]
pub struct Which {
    /// The program.
    cmd: String,
}

impl Function for Which {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let name = self.cmd.as_str();
        let path = match name.chars().next() {
            None | Some('-') => None,
            Some('/') => Program::new(&["test", "-f", name, "-a", "-x", name])
                .answer(host)?
                .map(|_| name.into()),
            Some(_) => Program::new(&["sh", "-c", SEARCH, "sh", name]).answer(host)?,
        };
        Ok(if host.kind() == "cmd.which" {
            Returned::new(path)
        } else {
            Returned::new(path.is_some())
        })
    }
}
