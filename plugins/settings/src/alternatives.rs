//! `alternatives.*`.

use saltern_local::fields::Word;
use saltern_local::nothing_to_delete;
use saltern_local::program::{Program, check_name};
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::protocol::state::{Change, Plan};
use saltern_sdk::{Function, Module, Reader, Result, Spec, Writer};

/// One of the files that a generic name can stand for. It stays on removal.
#[derive(Spec)]
#[spec(kind = "alternatives.install", ownership = "part", traceless)]
pub struct Install {
    /// The generic name, like `editor`.
    name: String,
    /// Its link, like `/usr/bin/editor`.
    link: String,
    /// The file.
    path: String,
    /// The highest is chosen.
    priority: Word,
}

/// A file that a generic name cannot stand for.
#[derive(Spec)]
#[spec(kind = "alternatives.remove", ownership = "part", traceless)]
pub struct Remove {
    /// The generic name.
    name: String,
    /// The file.
    path: String,
}

/// The file that a generic name stands for.
#[derive(Spec)]
#[spec(kind = "alternatives.set", ownership = "part", traceless)]
pub struct Set {
    /// The generic name.
    name: String,
    /// The file.
    path: String,
}

/// A generic name that follows the priorities.
#[derive(Spec)]
#[spec(kind = "alternatives.auto", ownership = "part", traceless)]
pub struct Auto {
    /// The generic name.
    name: String,
}

/// A change, and the arguments that make it.
type Work<'a> = Option<(Change, Vec<&'a str>)>;

/// `shown` is what `--display` prints, which is much the same on Debian and Red Hat.
fn priority<'a>(shown: &'a str, path: &str) -> Option<&'a str> {
    shown.lines().find_map(|line| line.strip_prefix(path)?.strip_prefix(" - ")?.rsplit(' ').next())
}

fn current(shown: &str) -> Option<&str> {
    shown.lines().find_map(|line| line.trim().strip_prefix("link currently points to "))
}

impl Install {
    fn work(&self, shown: &str) -> Work<'_> {
        let old = priority(shown, &self.path);
        let arguments = vec!["--install", &self.link, &self.name, &self.path, &self.priority];
        (old != Some(&self.priority))
            .then(|| (Change::new("/priority", old, &*self.priority), arguments))
    }
}

impl Remove {
    fn work(&self, shown: &str) -> Work<'_> {
        let change = Change::new("/path", &*self.path, ());
        priority(shown, &self.path).map(|_| (change, vec!["--remove", &self.name, &self.path]))
    }
}

impl Set {
    fn work(&self, shown: &str) -> Work<'_> {
        let old = current(shown);
        let change = Change::new("/path", old, &*self.path);
        (old != Some(&self.path)).then(|| (change, vec!["--set", &self.name, &self.path]))
    }
}

impl Auto {
    fn work(&self, shown: &str) -> Work<'_> {
        let is_auto = shown
            .lines()
            .next()
            .is_some_and(|it| it.ends_with("auto mode") || it.ends_with("auto."));
        (!is_auto).then(|| (Change::new("/mode", "manual", "auto"), vec!["--auto", &self.name]))
    }
}

fn display(host: &Reader, name: &str) -> Result<String> {
    check_name(name, "/name")?;
    Ok(Program::new(&["update-alternatives", "--display", name]).answer(host)?.unwrap_or_default())
}

macro_rules! modules {
    ($($kind:ty),+) => {$(
        impl Module for $kind {
            saltern_local::shares!("alternatives");

            fn plan(&self, host: &Reader) -> Result<Plan> {
                let work = self.work(&display(host, &self.name)?);
                Ok(Plan::from_changes(Vec::from_iter(work.map(|(change, _)| change))))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                let Some((_, arguments)) = self.work(&display(host, &self.name)?) else { return Ok(()) };
                Program::new(&["update-alternatives"]).with(arguments).run(host).map(drop)
            }

            nothing_to_delete!();
        }
    )+};
}

modules!(Install, Remove, Set, Auto);

/// The file that a generic name stands for, or else false.
#[derive(Spec)]
#[spec(function = "alternatives.show_current")]
pub struct ShowCurrent {
    /// The generic name.
    name: String,
}

impl Function for ShowCurrent {
    fn call(&self, host: &Writer) -> Result<Returned> {
        Ok(current(&display(host, &self.name)?).map_or(Returned::new(false), Returned::new))
    }
}

/// Whether a generic name can stand for a file; or whether it does.
#[derive(Spec)]
#[spec(function = "alternatives.check_exists", function = "alternatives.check_installed")]
pub struct Check {
    /// The generic name.
    name: String,
    /// The file.
    path: String,
}

impl Function for Check {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let shown = display(host, &self.name)?;
        Ok(Returned::new(match host.kind() {
            "alternatives.check_exists" => priority(&shown, &self.path).is_some(),
            _ => current(&shown) == Some(&self.path),
        }))
    }
}
