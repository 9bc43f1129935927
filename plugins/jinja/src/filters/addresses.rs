//! Salt's filters for IP addresses.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Table, plain};
use crate::args::Given;
use crate::{Args, Result, Value, limits};

pub(super) const FILTERS: Table = &[
    ("is_ip", |_, it, args| is_address(it, args, None)),
    ("is_ipv4", |_, it, args| is_address(it, args, Some(4))),
    ("is_ipv6", |_, it, args| is_address(it, args, Some(6))),
    ("ipaddr", |_, it, args| each(it, args, None, |it| Ok(it.to_string().into()))),
    ("ipv4", |_, it, args| each(it, args, Some(4), |it| Ok(it.to_string().into()))),
    ("ipv6", |_, it, args| each(it, args, Some(6), |it| Ok(it.to_string().into()))),
    ("ip_host", |_, it, args| {
        each(it, args, None, |it| Ok(format!("{}/{}", it.ip, it.prefix()).into()))
    }),
    ("network_size", |_, it, args| {
        each(it, args, None, |it| Ok(Value::whole(it.host_mask().saturating_add(1).try_into()?)))
    }),
    ("network_hosts", |_, it, args| each(it, args, None, Address::hosts)),
    ("filter_by_networks", |_, it, args| {
        let networks = args.one("networks")?;
        if networks.is_none() {
            return Ok(it.clone());
        }
        let networks: Vec<_> = networks.iterate()?.iter().filter_map(Address::of).collect();
        let is_inside =
            |it: &Value| Address::of(it).is_some_and(|it| networks.iter().any(|net| net.has(it)));
        let inside =
            |all: &Value| Ok(all.iterate()?.into_iter().filter(is_inside).collect::<Value>());
        let Value::Dict(by_interface) = it else { return inside(it) };
        let entries =
            by_interface.entries().into_iter().map(|(name, all)| Ok((name, inside(&all)?)));
        entries.collect::<Result<_>>().map(Value::Dict)
    }),
    ("ipwrap", |_, it, args| {
        let wrap = |it: &Value| match Address::of(it) {
            Some(Address { ip: IpAddr::V6(_), .. }) => {
                let text = it.to_string();
                let (ip, prefix) = text.split_at(text.find('/').unwrap_or(text.len()));
                format!("[{ip}]{prefix}").into()
            }
            _ => it.clone(),
        };
        plain(args, it.as_items().map_or_else(|| wrap(it), |all| all.iter().map(wrap).collect()))
    }),
];

/// The networks that Python's `ipaddress` calls private.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 \
    100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";

#[derive(Clone, Copy)]
struct Address {
    ip: IpAddr,
    prefix: Option<u32>,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.ip)?;
        self.prefix.map_or(Ok(()), |prefix| write!(f, "/{prefix}"))
    }
}

impl Address {
    fn of(value: &Value) -> Option<Self> {
        Self::parse(value.as_str()?)
    }

    fn parse(text: &str) -> Option<Self> {
        let (ip, suffix) = text.split_once('/').map_or((text, None), |it| (it.0, Some(it.1)));
        let bare = Self { ip: ip.parse().ok()?, prefix: None };
        let Some(suffix) = suffix else { return Some(bare) };
        let mask = suffix.parse::<Ipv4Addr>().ok().map(u32::from);
        let mask = mask.filter(|it| bare.ip.is_ipv4() && it.leading_ones() == it.count_ones());
        let prefix = mask.map(u32::leading_ones).or_else(|| suffix.parse().ok())?;
        (prefix <= bare.width()).then_some(Self { prefix: Some(prefix), ..bare })
    }

    fn width(self) -> u32 {
        if self.ip.is_ipv4() { 32 } else { 128 }
    }

    fn prefix(self) -> u32 {
        self.prefix.unwrap_or(self.width())
    }

    fn bits(self) -> u128 {
        match self.ip {
            IpAddr::V4(ip) => ip.to_bits().into(),
            IpAddr::V6(ip) => ip.to_bits(),
        }
    }

    fn host_mask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.width() + self.prefix()).unwrap_or(0)
    }

    fn has(self, other: Self) -> bool {
        self.width() == other.width() && (self.bits() ^ other.bits()) & !self.host_mask() == 0
    }

    fn is_in(self, networks: &str) -> bool {
        networks.split(' ').filter_map(Self::parse).any(|network| network.has(self))
    }

    fn is(self, kind: &str) -> Result<bool> {
        Ok(match kind {
            "private" => self.is_in(PRIVATE),
            "public" | "global" => !self.is_in(PRIVATE),
            "loopback" | "lo" => self.ip.is_loopback(),
            "multicast" => self.ip.is_multicast(),
            "unspecified" => self.ip.is_unspecified(),
            "link-local" | "link_local" | "linklocal" | "ll" => {
                self.is_in("169.254.0.0/16 fe80::/10")
            }
            "site-local" | "site_local" | "sl" => self.is_in("fec0::/10"),
            _ => fail!("the option `{kind}` is not supported"),
        })
    }

    fn hosts(self) -> Result<Value> {
        let (first, mask) = (self.bits() & !self.host_mask(), self.host_mask());
        limits::spend_items(mask.try_into().unwrap_or(usize::MAX))?;
        let host = |offset| match self.ip {
            IpAddr::V4(_) => Ipv4Addr::from_bits((first + offset) as u32).to_string(),
            IpAddr::V6(_) => Ipv6Addr::from_bits(first + offset).to_string(),
        };
        let usable = if mask < 2 { 0..=mask } else { 1..=mask - u128::from(self.ip.is_ipv4()) };
        Ok(usable.map(host).collect())
    }
}

/// Those of the values that are addresses of the wanted kind, IPv4 first.
fn chosen(values: &[Value], args: Args, version: Option<i64>) -> Result<Vec<Address>> {
    let [options, asked] = args.take(["options", "version"])?;
    let version = version.or(asked.and_then(|it| it.as_int()));
    limits::spend(values.len() * 4)?;
    let mut addresses: Vec<_> = values.iter().filter_map(Address::of).collect();
    addresses.retain(|it| version.is_none_or(|version| (version == 4) == it.ip.is_ipv4()));
    for kind in options.str_or("")?.split(',').map(str::trim).filter(|kind| !kind.is_empty()) {
        addresses.first().map(|it| it.is(kind)).transpose()?;
        addresses.retain(|it| it.is(kind) == Ok(true));
    }
    let (older, newer): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|it| it.ip.is_ipv4());
    Ok([older, newer].concat())
}

fn is_address(value: &Value, args: Args, version: Option<i64>) -> Result<Value> {
    Ok((!chosen(std::slice::from_ref(value.defined()?), args, version)?.is_empty()).into())
}

/// A list for a list, and for one value a result or `None`.
fn each(
    value: &Value,
    args: Args,
    version: Option<i64>,
    show: fn(Address) -> Result<Value>,
) -> Result<Value> {
    match value.defined()?.as_items() {
        Some(items) => chosen(&items, args, version)?.into_iter().map(show).collect(),
        None => {
            chosen(std::slice::from_ref(value), args, version)?.pop().map_or(Ok(Value::None), show)
        }
    }
}
