//! Functions of address ranges.

use std::net::{Ipv4Addr, Ipv6Addr};

use num_bigint::BigInt;

use super::Shape::{Bool, List, Num, Text};
use super::{Call, Function, OrInvalid, function};
use crate::error::{Outcome, invalid};
use crate::{Type, Value};

pub const ALL: &[Function] = &[
    function("cidrcontains", &[Text, Text], Bool, contains),
    function("cidrhost", &[Text, Num], Text, host),
    function("cidrnetmask", &[Text], Text, |call| match Network::parse(call.text(0))? {
        network if network.width == 32 => {
            Ok(Ipv4Addr::from(!(network.hosts() as u32)).to_string().into())
        }
        _ => invalid("an IPv6 range has no netmask"),
    }),
    function("cidrsubnet", &[Text, Num, Num], Text, subnet),
    function("cidrsubnets", &[Text], List(&Text), subnets).rest(Num),
];

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    length: u32,
    /// The bits of an address.
    width: u32,
}

impl Network {
    /// One address. In IPv4 a number may start with zeros, and is decimal all the same.
    fn address(text: &str) -> Option<Self> {
        if text.contains(':') {
            return Some(Self {
                first: text.parse::<Ipv6Addr>().ok()?.into(),
                length: 128,
                width: 128,
            });
        }
        let octets: Vec<u8> = text.split('.').map(decimal).collect::<Option<_>>()?;
        Some(Self {
            first: u32::from_be_bytes(octets.try_into().ok()?).into(),
            length: 32,
            width: 32,
        })
    }

    fn parse(text: &str) -> Outcome<Self> {
        let parts = text
            .split_once('/')
            .and_then(|(address, length)| Self::address(address).zip(decimal(length)));
        let network = parts.map(|(address, length)| Self { length: length.into(), ..address });
        let network = network
            .filter(|it| it.length <= it.width)
            .or_invalid(format!("`{text}` is not a CIDR range"))?;
        Ok(Self { first: network.first & !network.hosts(), ..network })
    }

    /// The mask of the bits after the prefix.
    fn hosts(self) -> u128 {
        u128::MAX.checked_shr(128 - self.width + self.length).unwrap_or(0)
    }

    fn last(self) -> u128 {
        self.first | self.hosts()
    }

    fn extended(self, bits: i64) -> Outcome<Self> {
        let length = u32::try_from(bits)
            .ok()
            .and_then(|it| it.checked_add(self.length))
            .filter(|it| *it <= self.width);
        let length = length
            .or_invalid(format!("a prefix of {} bits cannot be extended by {bits}", self.length))?;
        Ok(Self { length, ..self })
    }

    fn address_text(self) -> String {
        let address = Ipv6Addr::from(self.first);
        let short = if self.width == 32 {
            Some(Ipv4Addr::from(self.first as u32))
        } else {
            address.to_ipv4_mapped()
        };
        short.map_or_else(|| address.to_string(), |it| it.to_string())
    }

    fn to_value(self) -> Value {
        format!("{}/{}", self.address_text(), self.length).into()
    }
}

fn decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn whole(call: &Call<'_>, at: usize) -> Outcome<BigInt> {
    call.number(at).to_integer().or_invalid(format!("argument {} must be a whole number", at + 1))
}

fn contains(call: &Call<'_>) -> Outcome {
    let outer = Network::parse(call.text(0))?;
    let inner = Network::address(call.text(1)).map_or_else(|| Network::parse(call.text(1)), Ok)?;
    if outer.width != inner.width {
        return invalid("IPv4 and IPv6 cannot be compared");
    }
    Ok((outer.first <= inner.first && inner.last() <= outer.last()).into())
}

fn host(call: &Call<'_>) -> Outcome {
    let (network, number) = (Network::parse(call.text(0))?, whole(call, 1)?);
    let offset =
        if number < BigInt::ZERO { &number + network.hosts() + 1u8 } else { number.clone() };
    let offset = u128::try_from(offset).ok().filter(|it| *it <= network.hosts());
    let offset =
        offset.or_invalid(format!("a prefix of {} bits has no host {number}", network.length))?;
    Ok(Network { first: network.first | offset, ..network }.address_text().into())
}

fn subnet(call: &Call<'_>) -> Outcome {
    let (network, number) = (Network::parse(call.text(0))?, whole(call, 2)?);
    let subnet = network.extended(call.integer(1)?)?;
    let offset = u128::try_from(&number << (subnet.width - subnet.length))
        .ok()
        .filter(|it| *it <= network.hosts());
    let offset =
        offset.or_invalid(format!("{} more bits have no subnet {number}", call.number(1)))?;
    Ok(Network { first: network.first | offset, ..subnet }.to_value())
}

fn subnets(call: &Call<'_>) -> Outcome {
    let network = Network::parse(call.text(0))?;
    let (mut free, mut all) = (Some(network.first), Vec::new());
    for at in 1..call.arguments.len() {
        let bits = Some(call.integer(at)?)
            .filter(|it| (1..=32).contains(it))
            .or_invalid("a subnet takes from 1 to 32 more bits")?;
        let mut subnet = network.extended(bits)?;
        let first = free
            .and_then(|it| it.checked_next_multiple_of(subnet.hosts() + 1))
            .filter(|it| *it <= network.last());
        subnet.first = first
            .or_invalid(format!("there is no room left for a prefix of {} bits", subnet.length))?;
        free = subnet.last().checked_add(1);
        all.push(subnet.to_value());
    }
    Ok(Value::list(Type::String, all))
}
