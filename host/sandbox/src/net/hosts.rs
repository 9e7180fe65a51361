//! Destinations, and the list of those that are allowed.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::Host;

const LOCALHOST: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    /// Reads `HOST:PORT`.
    pub fn parse(text: &str) -> Option<Self> {
        host_and_port(text).and_then(|(host, port)| Some(Self { host, port: port? }))
    }

    pub fn is_loopback(&self) -> bool {
        !loopback_addresses(&self.host).is_empty()
    }

    /// Empty unless the host is this machine.
    pub fn loopback(&self) -> Vec<SocketAddr> {
        let addresses = loopback_addresses(&self.host).into_iter();
        addresses.map(|address| (address, self.port).into()).collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub fn address_of(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
    }
}

/// `localhost`, `127.0.0.1` and `::1` are three names for one machine.
fn loopback_addresses(host: &Host) -> Vec<IpAddr> {
    match (host, address_of(host)) {
        (Host::Domain(name), _) if name == "localhost" => LOCALHOST.into(),
        (_, Some(address)) if address == LOCALHOST[1] => vec![LOCALHOST[1], LOCALHOST[0]],
        (_, Some(address)) if address == LOCALHOST[0] => LOCALHOST.into(),
        (_, Some(address)) if address.is_loopback() => vec![address],
        _ => Vec::new(),
    }
}

/// Reads `HOST[:PORT]`, with the host in the one spelling that is both checked and called.
pub fn host_and_port(text: &str) -> Option<(Host, Option<u16>)> {
    if let Ok(address) = text.parse() {
        return Some((Host::Ipv6(address), None));
    }
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
            (host, Some(port.parse().ok().filter(|port| *port != 0)?))
        }
        Some(_) => return None,
        None => (text, None),
    };
    let host = Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_plain);
    match &host {
        Host::Domain(name) if name.len() > 253 || !name.split('.').all(is_label) => None,
        _ => Some((host, port)),
    }
}

pub fn is_below(host: &Host, domain: &Host) -> bool {
    let (Host::Domain(name), Host::Domain(domain)) = (host, domain) else { return false };
    name.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
}

#[derive(Clone, Debug)]
enum Pattern {
    Exactly(Host),
    Below(Host),
}

#[derive(Clone, Debug, Default)]
pub struct Allowed(Vec<(Pattern, Option<u16>)>);

impl Allowed {
    /// Each entry is `HOST[:PORT]`. No port means any, and `*.` in front means any subdomain.
    pub fn parse(entries: &[String]) -> Result<Self, String> {
        let rule = |entry: &String| {
            let rule = match entry.strip_prefix("*.") {
                Some(rest) => host_and_port(rest).map(|(host, port)| (Pattern::Below(host), port)),
                None => host_and_port(entry).map(|(host, port)| (Pattern::Exactly(host), port)),
            };
            rule.ok_or_else(|| format!("`{entry}` in allow-hosts is not HOST or HOST:PORT"))
        };
        entries.iter().map(rule).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn permits(&self, target: &Target) -> bool {
        let called = loopback_addresses(&target.host);
        self.0.iter().any(|(pattern, port)| {
            let names_it = match pattern {
                Pattern::Below(domain) => is_below(&target.host, domain),
                Pattern::Exactly(host) => {
                    *host == target.host
                        || loopback_addresses(host).iter().any(|it| called.contains(it))
                }
            };
            names_it && port.is_none_or(|port| port == target.port)
        })
    }

    pub fn loopback_services(&self) -> Vec<SocketAddr> {
        let service = |(pattern, port): &(Pattern, Option<u16>)| match pattern {
            Pattern::Exactly(host) => Some(Target { host: host.clone(), port: (*port)? }),
            Pattern::Below(_) => None,
        };
        self.0.iter().filter_map(service).flat_map(|target| target.loopback()).collect()
    }
}

#[cfg(test)]
impl From<&str> for Target {
    fn from(text: &str) -> Self {
        Self::parse(text).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_allows_what_it_names_and_not_its_neighbour() {
        for (entry, allowed, refused) in [
            ("A.test", "a.test:8443", "sub.a.test:443"),
            ("a.test:443", "a.test.:443", "a.test:80"),
            ("*.a.test", "sub.a.test:443", "nota.test:443"),
            ("*.a.test:443", "x.y.a.test:443", "a.test:443"),
            ("localhost:81", "127.0.0.1:81", "127.0.0.1:82"),
            ("::1", "localhost:81", "127.0.0.2:81"),
        ] {
            let list = Allowed::parse(&[entry.into()]).unwrap();
            assert!(list.permits(&allowed.into()), "{entry} refuses {allowed}");
            assert!(!list.permits(&refused.into()), "{entry} allows {refused}");
        }
    }

    #[test]
    fn an_entry_that_is_not_a_host_is_named() {
        for entry in ["", "*", "https://a.test", "a.test/path", "a..", "a.test:", "a.test:http"] {
            assert!(Allowed::parse(&[entry.into()]).unwrap_err().contains(&format!("`{entry}`")));
        }
    }
}
