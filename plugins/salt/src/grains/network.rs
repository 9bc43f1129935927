//! The grains of names and addresses. No name server is asked.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use saltern_jinja::{Dict, Value};

use super::{defer_all, names_in, read};

pub fn detect(grains: &Dict) {
    defer_all(
        grains,
        &["host", "domain", "fqdn", "localhost", "nodename", "fqdn_ip4", "fqdn_ip6"],
        names,
    );
    let lists = [
        "ipv4",
        "ipv6",
        "ip_interfaces",
        "ip4_interfaces",
        "ip6_interfaces",
        "hwaddr_interfaces",
        "ip4_gw",
    ];
    defer_all(grains, &lists, addresses);
    grains.defer("dns", resolver);
}

fn host_name() -> String {
    read("/proc/sys/kernel/hostname")
}

/// The words of each line that is no comment.
fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let words = text
        .lines()
        .map(|it| it.split('#').next().unwrap_or_default().split_whitespace().collect());
    words.filter(|it: &Vec<&str>| !it.is_empty())
}

/// The host's name with its domain, as `/etc/hosts` gives it.
pub fn full_name() -> String {
    let (own, hosts) = (host_name(), read("/etc/hosts"));
    let aliases = rows(&hosts)
        .find(|row| !own.contains('.') && row[1..].contains(&&*own))
        .unwrap_or_default();
    let mut dotted =
        aliases.into_iter().skip(1).filter(|it| it.contains('.') && !it.starts_with("localhost"));
    dotted.next().map_or(own, str::to_owned)
}

fn names() -> Dict {
    let (own, full, hosts) = (host_name(), full_name(), read("/etc/hosts"));
    let (host, domain) = full.split_once('.').unwrap_or((&full, ""));
    let found = Dict::from_iter([
        ("host", host),
        ("domain", domain),
        ("fqdn", &full),
        ("localhost", &own),
        ("nodename", &own),
    ]);
    for (name, is_six) in [("fqdn_ip4", false), ("fqdn_ip6", true)] {
        let own =
            rows(&hosts).filter(|row| row[1..].contains(&&*full) && row[0].contains(':') == is_six);
        found.insert(name, own.map(|row| row[0]).collect::<Value>());
    }
    found
}

fn addresses() -> Dict {
    let (routes, six) = (read("/proc/net/route"), read("/proc/net/if_inet6"));
    let address = |hex: &str| u32::from_str_radix(hex, 16).map_or(0, u32::from_be);
    let routes: Vec<Vec<&str>> = rows(&routes).skip(1).filter(|row| row.len() > 7).collect();
    // The kernel lists addresses without their interfaces, so each goes to its narrowest route.
    let interface_of = |own: Ipv4Addr| {
        let leads_there = |row: &&Vec<&str>| own.to_bits() & address(row[7]) == address(row[1]);
        let route = routes.iter().filter(leads_there).max_by_key(|row| address(row[7]));
        route.filter(|_| !own.is_loopback()).map_or("lo", |row| row[0])
    };
    let four = local_addresses(&read("/proc/net/fib_trie"));
    let four: Vec<_> = four.into_iter().map(|it| (interface_of(it), it.to_string())).collect();
    let parse = |row: Vec<_>| {
        Some((
            *row.last()?,
            Ipv6Addr::from_bits(u128::from_str_radix(row[0], 16).ok()?).to_string(),
        ))
    };
    let six: Vec<(&str, String)> = rows(&six).filter_map(parse).collect();
    let mut interfaces = names_in("/sys/class/net").unwrap_or_default();
    interfaces.retain(|it| it != "bonding_masters");
    let sorted =
        |all: &[(&str, String)]| Value::from_iter(BTreeSet::from_iter(all.iter().map(|it| &it.1)));
    let by_interface = |all: &[(&str, String)]| {
        let own =
            |name: &str| Value::from_iter(all.iter().filter(|it| it.0 == name).map(|it| &it.1));
        Value::Dict(interfaces.iter().map(|name| (name, own(name))).collect())
    };
    let hardware =
        interfaces.iter().map(|name| (name, read(&format!("/sys/class/net/{name}/address"))));
    let gateway = routes
        .iter()
        .find(|row| address(row[7]) == 0)
        .map(|row| Ipv4Addr::from_bits(address(row[2])));
    Dict::from_iter([
        ("ipv4", sorted(&four)),
        ("ipv6", sorted(&six)),
        ("ip4_interfaces", by_interface(&four)),
        ("ip6_interfaces", by_interface(&six)),
        ("ip_interfaces", by_interface(&[four, six].concat())),
        ("hwaddr_interfaces", Value::Dict(hardware.collect())),
        ("ip4_gw", gateway.map_or(false.into(), |it| it.to_string().into())),
    ])
}

/// In the kernel's routing trie, a line `/32 host LOCAL` follows each of the machine's addresses.
fn local_addresses(trie: &str) -> BTreeSet<Ipv4Addr> {
    let (mut leaf, mut found) = (None, BTreeSet::new());
    for line in trie.lines().map(str::trim) {
        match line.strip_prefix("|-- ") {
            Some(address) => leaf = address.parse::<Ipv4Addr>().ok(),
            None if line == "/32 host LOCAL" => found.extend(leaf),
            None => {}
        }
    }
    found
}

fn resolver() -> Value {
    let text = read("/etc/resolv.conf");
    let words = |key| {
        Vec::from_iter(rows(&text).filter(|row| row[0] == key).flat_map(|row| row[1..].to_vec()))
    };
    let servers = words("nameserver");
    let of_version =
        |is_six| Value::from_iter(servers.iter().copied().filter(|it| it.contains(':') == is_six));
    Value::Dict(Dict::from_iter([
        ("ip4_nameservers", of_version(false)),
        ("ip6_nameservers", of_version(true)),
        ("nameservers", Value::from_iter(servers)),
        ("domain", words("domain").pop().unwrap_or_default().into()),
        ("search", Value::from_iter(words("search"))),
        ("sortlist", Value::from_iter(words("sortlist"))),
        ("options", Value::from_iter(words("options"))),
    ]))
}
