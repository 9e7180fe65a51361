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

pub fn ip_address(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
    }
}

/// `localhost`, `127.0.0.1` and `::1` are three names for one machine.
fn loopback_addresses(host: &Host) -> Vec<IpAddr> {
    match (host, ip_address(host)) {
        (Host::Domain(name), _) if name == "localhost" => LOCALHOST.into(),
        (_, Some(address)) if address == LOCALHOST[1] => vec![LOCALHOST[1], LOCALHOST[0]],
        (_, Some(address)) if address == LOCALHOST[0] => LOCALHOST.into(),
        (_, Some(address)) if address.is_loopback() => vec![address],
        _ => Vec::new(),
    }
}

/// Reads `HOST[:PORT]`. The host is put in canonical form, so that the host that is checked is the
/// one that is connected to.
pub fn host_and_port(text: &str) -> Option<(Host, Option<u16>)> {
    if let Ok(address) = text.parse() {
        return Some((Host::Ipv6(address), None));
    }
    let (host, port) = match text.rsplit_once(':') {
        _ if text.ends_with(']') => (text, None),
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

pub fn is_subdomain(host: &Host, domain: &Host) -> bool {
    let (Host::Domain(name), Host::Domain(domain)) = (host, domain) else { return false };
    name.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
}

#[derive(Clone, Debug)]
struct Rule {
    host: Host,
    port: Option<u16>,
    /// It covers the host's subdomains, and not the host itself.
    is_wildcard: bool,
}

#[derive(Clone, Debug, Default)]
pub struct AllowedHosts(Vec<Rule>);

impl AllowedHosts {
    /// Each entry is `HOST[:PORT]`. No port means any, and `*.` in front means any subdomain.
    pub fn parse(entries: &[String]) -> Result<Self, String> {
        let rule = |entry: &String| {
            let domain = entry.strip_prefix("*.");
            let (host, port) = host_and_port(domain.unwrap_or(entry))
                .ok_or_else(|| format!("`{entry}` in allow-hosts is not HOST or HOST:PORT"))?;
            Ok(Rule { host, port, is_wildcard: domain.is_some() })
        };
        entries.iter().map(rule).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn permits(&self, target: &Target) -> bool {
        let addresses = loopback_addresses(&target.host);
        self.0.iter().any(|Rule { host, port, is_wildcard }| {
            let host_matches = if *is_wildcard {
                is_subdomain(&target.host, host)
            } else {
                *host == target.host
                    || loopback_addresses(host).iter().any(|it| addresses.contains(it))
            };
            host_matches && port.is_none_or(|port| port == target.port)
        })
    }

    pub fn loopback_services(&self) -> Vec<SocketAddr> {
        let exact = self.0.iter().filter(|rule| !rule.is_wildcard);
        let target = |rule: &Rule| Some(Target { host: rule.host.clone(), port: rule.port? });
        exact.filter_map(target).flat_map(|target| target.loopback()).collect()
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
            let list = AllowedHosts::parse(&[entry.into()]).unwrap();
            assert!(list.permits(&allowed.into()), "{entry} refuses {allowed}");
            assert!(!list.permits(&refused.into()), "{entry} allows {refused}");
        }
    }

    #[test]
    fn an_entry_that_is_not_a_host_is_named() {
        for entry in ["", "*", "https://a.test", "a.test/path", "a..", "a.test:", "a.test:http"] {
            assert!(
                AllowedHosts::parse(&[entry.into()]).unwrap_err().contains(&format!("`{entry}`"))
            );
        }
    }
}
