//! Where the store and the cache are.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use nix::unistd::{User, geteuid};
use saltern_model::{Problem, Result};
use saltern_store::Home;

fn from_environment(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).and_then(|it| std::path::absolute(it).ok())
}

/// The owner of `path` or, if that is not there yet, of the nearest folder above it.
fn owner(path: &Path) -> Option<u32> {
    path.ancestors().find_map(|above| above.metadata().ok()).map(|found| found.uid())
}

/// A folder of the effective user's. `sudo` may pass another user's variables on, and root must
/// neither leave files in that user's home nor load anything from it.
fn xdg_folder(variable: &str, below_home: &str) -> Option<PathBuf> {
    let is_mine = |path: &PathBuf| owner(path) == Some(geteuid().as_raw());
    let recorded_home = || Some(User::from_uid(geteuid()).ok()??.dir).filter(is_mine);
    let in_home =
        || Some(from_environment("HOME").filter(is_mine).or_else(recorded_home)?.join(below_home));
    Some(from_environment(variable).filter(is_mine).or_else(in_home)?.join("saltern"))
}

pub fn home() -> Result<Home> {
    let root =
        from_environment("SALTERN_HOME").or_else(|| xdg_folder("XDG_STATE_HOME", ".local/state"));
    let root = root.ok_or_else(|| {
        Problem::new("this user has no home folder to keep state in").hint("set SALTERN_HOME")
    })?;
    match root.metadata() {
        Ok(found) if geteuid().is_root() && found.uid() != 0 => {
            Err(Problem::new(format!("`{}` belongs to user {}, and this is root", root.display(), found.uid()))
                .hint("its config and records would act with root's rights; unset SALTERN_HOME, or run as that user"))
        }
        _ => Ok(Home::new(root, from_environment("SALTERN_KEY_FILE"))),
    }
}

/// The cache's folder for what was fetched, beside that of components.
pub const SOURCES: &str = "sources";

/// The folder of compiled components.
pub fn cache() -> Option<PathBuf> {
    Some(
        from_environment("SALTERN_CACHE")
            .or_else(|| xdg_folder("XDG_CACHE_HOME", ".cache"))?
            .join("components"),
    )
}

/// An absolute path with no link in the part of it that exists.
pub fn without_links(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone()).components().collect()
}

/// Who is running this, for the history.
pub fn user() -> String {
    let name = env::var("SUDO_USER").or_else(|_| env::var("USER"));
    let recorded = || Some(User::from_uid(geteuid()).ok()??.name);
    name.ok().or_else(recorded).unwrap_or_else(|| format!("user {}", geteuid()))
}

/// The zone that `TZ` or the machine names, else UTC.
pub fn time_zone() -> TimeZone {
    let name = env::var("TZ").unwrap_or_else(|_| "/etc/localtime".into());
    let file = Path::new("/usr/share/zoneinfo").join(name.trim_start_matches(':'));
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    let zone = bytes.map_or_else(|| TimeZone::posix(&name), |it| TimeZone::tzif(&name, &it));
    zone.unwrap_or(TimeZone::UTC)
}
