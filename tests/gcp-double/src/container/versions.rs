//! GKE's versions. Any that is well formed exists, so manifests do not go stale.

use crate::cloud::Cloud;
use crate::error::{Result, invalid, require};
use crate::json::Json;

const DEFAULT: &str = "1.34.4-gke.1130000";
const LATEST: &str = "1.35.2-gke.1485000";

fn minor(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or_default()
}

/// The concrete version that an alias such as `latest` or `1.33` stands for.
pub fn for_master(alias: &str) -> Result<String> {
    let (release, build) = alias.split_once("-gke.").map_or((alias, None), |(a, b)| (a, Some(b)));
    let numbers: Option<Vec<u16>> = release.split('.').map(|part| part.parse().ok()).collect();
    Ok(match (alias, numbers.as_deref(), build) {
        ("" | "-", ..) => DEFAULT.into(),
        ("latest", ..) => LATEST.into(),
        (_, Some([1, _]), None) => format!("{alias}.4-gke.1130000"),
        (_, Some([1, _, _]), None) => format!("{alias}-gke.1130000"),
        (_, Some([1, _, _]), Some(build)) if build.parse::<u32>().is_ok() => alias.into(),
        _ => return Err(invalid(format!("Version \"{alias}\" is unsupported."))),
    })
}

pub fn for_nodes(alias: &str, master: &str) -> Result<String> {
    let is_prefix = master.strip_prefix(alias).is_some_and(|rest| rest.starts_with(['.', '-']));
    if is_prefix || ["", "-", "latest"].contains(&alias) {
        return Ok(master.into());
    }
    let version = for_master(alias)?;
    require!(minor(&version) <= minor(master), "Nodes cannot be newer than the master, {master}.");
    Ok(version)
}

/// Upgrades a cluster, by default to the next minor version, and its pools with `autoUpgrade`.
pub fn upgrade(cloud: &mut Cloud, cluster: &str, version: Option<&str>) -> Result<()> {
    let current = minor(cloud.get(cluster)?.text("currentMasterVersion"));
    let version = for_master(version.unwrap_or(&format!("1.{}", current.saturating_add(1))))?;
    cloud.edit(cluster, |cluster| cluster.set("currentMasterVersion", version.as_str()));
    for path in cloud.paths_in(&super::pools_of(cluster)) {
        cloud.edit(&path, |pool| {
            if pool.flag("management.autoUpgrade") {
                pool.set("version", version.as_str());
            }
        });
    }
    Ok(())
}
