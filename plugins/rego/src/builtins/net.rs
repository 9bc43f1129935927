//! Ranges of IP addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange};
use regorus::Value;

use super::{Table, text};

pub const TABLE: Table = &[
    ("net.cidr_contains", 2, contains),
    ("net.cidr_expand", 1, expand),
    ("net.cidr_intersects", 2, intersects),
    ("net.cidr_is_valid", 1, |it| Some(range(it, 0).is_some().into())),
    ("net.cidr_overlap", 2, contains),
];

/// As in Go, a range of IPv4-mapped addresses is one of IPv4.
fn range(arguments: &[Value], index: usize) -> Option<IpNet> {
    let range: IpNet = text(arguments, index)?.parse().ok()?;
    match (range.addr().to_canonical(), range.prefix_len().checked_sub(96)) {
        (mapped @ IpAddr::V4(_), Some(length)) => IpNet::new(mapped, length).ok(),
        _ => Some(range),
    }
}

fn contains(arguments: &[Value]) -> Option<Value> {
    let address = || text(arguments, 1)?.parse().ok().map(|it: IpAddr| it.to_canonical().into());
    let inner = range(arguments, 1).or_else(address)?;
    Some(range(arguments, 0)?.contains(&inner).into())
}

fn intersects(arguments: &[Value]) -> Option<Value> {
    let (left, right) = (range(arguments, 0)?, range(arguments, 1)?);
    Some((left.contains(&right) || right.contains(&left)).into())
}

fn expand(arguments: &[Value]) -> Option<Value> {
    let addresses: IpAddrRange = match range(arguments, 0)? {
        IpNet::V4(range) => Ipv4AddrRange::new(range.network(), range.broadcast()).into(),
        IpNet::V6(range) => Ipv6AddrRange::new(range.network(), range.broadcast()).into(),
    };
    Some(addresses.map(|it| it.to_string().into()).collect::<BTreeSet<Value>>().into())
}
