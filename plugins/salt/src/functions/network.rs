//! `network.*`, from the grains and from addresses as text.

use std::net::IpAddr;

use saltern_jinja::{Args, Value};
use saltern_sdk::{Problem, Result};

use super::{Entry, is_set, required};
use crate::data::{lookup, texts};
use crate::matching::network;
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("network.calc_net", |_, name, arguments| {
        let [address, mask] = arguments.bind(name, ["ip_addr", "netmask"])?;
        let address = required(name, "ip_addr", address)?;
        let mask = mask.filter(|it| !it.is_none());
        let text = mask.map_or(address.to_string(), |mask| format!("{address}/{mask}"));
        Ok(network(&text)?.trunc().to_string().into())
    }),
    ("network.get_fqdn", |scope, name, arguments| {
        arguments.bind(name, []).map(|_| grain(scope, "fqdn"))
    }),
    ("network.get_hostname", |scope, name, arguments| {
        arguments.bind(name, []).map(|_| grain(scope, "nodename"))
    }),
    ("network.hw_addr", |scope, name, arguments| {
        of_interface(scope, name, arguments, "hwaddr_interfaces")
    }),
    ("network.in_subnet", |scope, name, arguments| {
        let [wanted] = arguments.bind(name, ["cidr"])?;
        let wanted = network(&required(name, "cidr", wanted)?.to_string())?;
        let mut own = ["ipv4", "ipv6"].into_iter().flat_map(|it| listed(scope, it));
        Ok(own.any(|it| !it.is_loopback() && wanted.contains(&it)).into())
    }),
    ("network.interface_ip", |scope, name, arguments| {
        let all = texts(Some(of_interface(scope, name, arguments, "ip4_interfaces")?));
        Ok(all.into_iter().next().unwrap_or_default().into())
    }),
    ("network.ip_addrs", |scope, name, arguments| addresses(scope, name, arguments, 4)),
    ("network.ipaddrs", |scope, name, arguments| addresses(scope, name, arguments, 4)),
    ("network.ip_addrs6", |scope, name, arguments| addresses(scope, name, arguments, 6)),
    ("network.ipaddrs6", |scope, name, arguments| addresses(scope, name, arguments, 6)),
    ("network.ip_in_subnet", |_, name, arguments| {
        let [address, wanted] = arguments.bind(name, ["ip_addr", "cidr"])?;
        let wanted = network(&required(name, "cidr", wanted)?.to_string())?;
        Ok(wanted.contains(&network(&required(name, "ip_addr", address)?.to_string())?).into())
    }),
];

fn grain(scope: &Scope, name: &str) -> Value {
    scope.session.grains.get(name).unwrap_or_default()
}

fn listed(scope: &Scope, key: &str) -> Vec<IpAddr> {
    let found = texts(lookup(&scope.session.grains, key, "|"));
    found.iter().filter_map(|it| it.parse().ok()).collect()
}

fn of_interface(scope: &Scope, function: &str, arguments: Args, grain: &str) -> Result<Value> {
    let [interface] = arguments.bind(function, ["iface"])?;
    let interface = required(function, "iface", interface)?;
    lookup(&scope.session.grains, &format!("{grain}|{interface}"), "|")
        .ok_or_else(|| Problem::new(format!("there is no interface `{interface}`")))
}

fn addresses(scope: &Scope, name: &str, arguments: Args, version: u8) -> Result<Value> {
    let [interface, with_loopback, within] =
        arguments.bind(name, ["interface", "include_loopback", "cidr"])?;
    let within = within.filter(Value::is_true).map(|it| network(&it.to_string())).transpose()?;
    let interface = interface.filter(Value::is_true);
    let mut found = match &interface {
        Some(interface) => listed(scope, &format!("ip{version}_interfaces|{interface}")),
        None => listed(scope, &format!("ipv{version}")),
    };
    found.retain(|it| {
        within.is_none_or(|within| within.contains(it))
            && (is_set(&with_loopback) || interface.is_some() || !it.is_loopback())
    });
    found.sort();
    Ok(found.iter().map(IpAddr::to_string).collect())
}
