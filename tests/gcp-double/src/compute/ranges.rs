//! The address ranges of a network, no two of which may overlap.

use ipnet::Ipv4Net;
use serde_json::Value;

use super::network;
use crate::cloud::Cloud;
use crate::error::{Result, invalid, require};
use crate::json::{Json, merged};
use crate::operations::Change;

pub fn parse(text: &str) -> Result<Ipv4Net> {
    (text.parse::<Ipv4Net>().ok())
        .filter(|range| range.trunc() == *range && (4..=29).contains(&range.prefix_len()))
        .ok_or_else(|| invalid(format!("'{text}' is not a CIDR range from /4 to /29")))
}

pub fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

/// A subnetwork's primary range, then its secondary ones.
fn of(subnetwork: &Value) -> impl Iterator<Item = Result<Ipv4Net>> {
    let holders = [subnetwork].into_iter().chain(subnetwork.list("secondaryIpRanges"));
    holders.map(|holder| parse(holder.text("ipCidrRange")))
}

/// The ranges in a network outside the subnetwork `except`, with those that are on their way.
pub fn taken(cloud: &Cloud, network: &str, except: &str) -> Vec<Ipv4Net> {
    let mut taken = Vec::new();
    for (path, subnetwork) in network::subnetworks(cloud, network) {
        if path != except {
            taken.extend(of(subnetwork).flatten());
            if let Some(Change::Update(patch)) = cloud.open_operation(path).map(|it| &it.change) {
                taken.extend(of(&merged(subnetwork, patch)).flatten());
            }
        }
    }
    taken
}

pub fn check_free(range: Ipv4Net, taken: &[Ipv4Net]) -> Result<()> {
    for other in taken {
        require!(!overlap(&range, other), "Invalid IPCidrRange: {range} conflicts with {other}");
    }
    Ok(())
}

/// Checks the ranges that the subnetwork at `path` is to have.
pub fn check(cloud: &Cloud, network: &str, path: &str, subnetwork: &Value) -> Result<()> {
    let mut taken = taken(cloud, network, path);
    for range in of(subnetwork) {
        let range = range?;
        check_free(range, &taken)?;
        taken.push(range);
    }
    Ok(())
}

/// The first range of a size in `pool` that is free.
pub fn allocate(pool: &str, prefix: u8, taken: &[Ipv4Net]) -> Result<Ipv4Net> {
    let mut candidates = parse(pool)?.subnets(prefix).into_iter().flatten();
    (candidates.find(|range| !taken.iter().any(|other| overlap(range, other))))
        .ok_or_else(|| invalid(format!("No /{prefix} is free in {pool}")))
}
