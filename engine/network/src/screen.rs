//! The addresses that no download may go to: whoever writes a source chooses its URLs, and a cloud's
//! metadata server hands credentials to anybody on the machine.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use saltern_model::{Problem, Result};

const METADATA_NAMES: [&str; 4] =
    ["metadata", "metadata.google.internal", "metadata.goog", "instance-data"];
/// Those that are not link-local: of Alibaba, Azure, Oracle, AWS and Google.
const METADATA_ADDRESSES: [IpAddr; 5] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

fn is_barred(address: IpAddr) -> bool {
    match address.to_canonical() {
        address if METADATA_ADDRESSES.contains(&address) => true,
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) if address.segments().starts_with(&NAT64_PREFIX) => {
            let [.., a, b, c, d] = address.octets();
            is_barred([a, b, c, d].into())
        }
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn screen_addresses(host: &str, mut addresses: impl Iterator<Item = IpAddr>) -> Result<()> {
    let name = host.trim_end_matches('.').to_lowercase();
    if METADATA_NAMES.contains(&name.as_str()) || addresses.any(is_barred) {
        return Err(Problem::new(format!(
            "`{host}` is a link-local or metadata address, from which nothing is fetched"
        )));
    }
    Ok(())
}

/// Judges a host by its spelling alone, which is all there is to go by behind a proxy.
pub(crate) fn screen_spelling(host: &str) -> Result<()> {
    screen_addresses(host, host.trim_matches(['[', ']']).parse().into_iter())
}

/// Fails if `host` is, or resolves to, a link-local or metadata address. For a connection that
/// another program makes, which may know names that the resolver does not.
pub fn screen_host(host: &str) -> Result<()> {
    screen_spelling(host)?;
    screen_addresses(host, (host, 0).to_socket_addrs().into_iter().flatten().map(|it| it.ip()))
}

/// Screens the very addresses that are then connected to.
pub(crate) struct ScreeningResolver;

impl Resolve for ScreeningResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        Box::pin(async move {
            let found = Vec::from_iter(tokio::net::lookup_host((host.as_str(), 0)).await?);
            screen_addresses(&host, found.iter().map(SocketAddr::ip)).map_err(|it| it.message)?;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(url: &str) -> bool {
        url::Url::parse(url).is_ok_and(|it| screen_spelling(it.host_str().unwrap_or("")).is_ok())
    }

    #[test]
    fn each_spelling_of_a_metadata_address_is_refused() {
        for host in [
            "169.254.169.254",
            "2852039166",
            "0xa9.0xfe.1.1",
            "[::ffff:169.254.169.254]",
            "[64:ff9b::a9fe:a9fe]",
            "[fe80::1]",
            "[fd00:ec2::254]",
            "100.100.100.200",
            "Metadata.Google.Internal.",
        ] {
            assert!(!passes(&format!("http://{host}/")), "{host}");
        }
        for host in ["example.org", "10.0.0.1", "127.0.0.1", "[::1]", "metadata.example.org"] {
            assert!(passes(&format!("http://{host}/")), "{host}");
        }
    }

    #[test]
    fn one_barred_address_among_those_of_a_name_refuses_it() {
        let (plain, barred) = (IpAddr::from([10, 0, 0, 1]), IpAddr::from([169, 254, 0, 1]));
        assert!(screen_addresses("example.org", [plain].into_iter()).is_ok());
        assert!(screen_addresses("example.org", [plain, barred].into_iter()).is_err());
    }
}
