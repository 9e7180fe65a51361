//! The proxy variables: the user's own, which we obey, and those that confined programs get.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use url::Url;

use super::hosts::{Target, address_of, host_and_port, is_below};

const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];
const EXEMPTIONS: &str = "no_proxy";

fn spellings(name: &str) -> [String; 2] {
    [name.into(), name.to_uppercase()]
}

pub fn set_variables(env: &mut BTreeMap<String, String>, port: u16) {
    for name in PROXY_VARIABLES.into_iter().flat_map(spellings) {
        env.insert(name, format!("http://127.0.0.1:{port}"));
    }
    env.retain(|name, _| !name.eq_ignore_ascii_case(EXEMPTIONS));
    // Without this, Node's `fetch` ignores the others.
    env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
}

/// With no sandbox there is no proxy of ours, so programs must use the user's themselves.
pub fn inherit_variables(env: &mut BTreeMap<String, String>) {
    for name in PROXY_VARIABLES.into_iter().chain([EXEMPTIONS]).flat_map(spellings) {
        if let Ok(value) = std::env::var(&name) {
            env.entry(name).or_insert(value);
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Upstream {
    pub address: Target,
    /// Whole header lines.
    pub headers: String,
}

impl Upstream {
    /// The user's proxy for this target, if any. `variable` is the one for the request's scheme.
    /// An error never quotes the setting, since it may hold a password and the agent reads it.
    pub fn choose(
        target: &Target,
        variable: &str,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, String> {
        let setting =
            |name| spellings(name).iter().find_map(|it| env(it).filter(|it| !it.is_empty()));
        let exemptions = setting(EXEMPTIONS).unwrap_or_default();
        if target.is_loopback() || exemptions.split([',', ' ']).any(|it| exempts(it, target)) {
            return Ok(None);
        }
        let Some(url) = setting(variable).or_else(|| setting("all_proxy")) else { return Ok(None) };
        let unusable = || format!("redfirst can use only an http:// address as {variable}");
        Self::parse(&url).map(Some).ok_or_else(unusable)
    }

    fn parse(url: &str) -> Option<Self> {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url =
            Url::parse(&format!("{scheme}{url}")).ok().filter(|url| url.scheme() == "http")?;
        let address = Target { host: url.host()?.to_owned(), port: url.port_or_known_default()? };
        let mut headers = String::new();
        if !url.username().is_empty() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login: Vec<u8> = percent_encoding::percent_decode_str(&login).collect();
            headers = format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(login));
        }
        Some(Self { address, headers })
    }
}

fn exempts(entry: &str, target: &Target) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        return is_in_network(target, network, bits) == Some(true);
    }
    entry == "*"
        || host_and_port(entry.trim_start_matches(['*', '.'])).is_some_and(|(host, port)| {
            (host == target.host || is_below(&target.host, &host))
                && port.is_none_or(|port| port == target.port)
        })
}

fn is_in_network(target: &Target, network: &str, bits: &str) -> Option<bool> {
    let shared_bits = match (address_of(&target.host)?, network.parse().ok()?) {
        (IpAddr::V4(one), IpAddr::V4(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(target: &str, env: &[(&str, &str)]) -> Result<Option<Upstream>, String> {
        let find = |name: &str| env.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        Upstream::choose(&target.into(), "https_proxy", find)
    }

    #[test]
    fn no_proxy_exempts_what_it_names_and_not_its_neighbour() {
        for (exemptions, direct, proxied) in [
            ("", "localhost:81", "a.test:443"),
            ("b.test, a.test", "sub.a.test:443", "nota.test:443"),
            (".a.test", "a.test:443", "a.test.org:443"),
            ("a.test:81", "a.test:81", "a.test:443"),
            ("192.0.2.0/25", "192.0.2.127:443", "192.0.2.128:443"),
        ] {
            let env = [("HTTPS_PROXY", "proxy.test:3128"), ("NO_PROXY", exemptions)];
            assert_eq!(choose(direct, &env), Ok(None), "{exemptions}");
            assert_eq!(choose(proxied, &env).unwrap().unwrap().address, "proxy.test:3128".into());
        }
    }

    #[test]
    fn a_password_is_sent_to_the_proxy_and_kept_out_of_errors() {
        let upstream = choose("a.test:443", &[("all_proxy", "http://me:p%40ss@proxy.test")]);
        assert_eq!(
            upstream.unwrap().unwrap().headers,
            "Proxy-Authorization: Basic bWU6cEBzcw==\r\n"
        );
        let error = choose("a.test:443", &[("https_proxy", "socks5://me:hunter2@proxy.test")]);
        assert!(!error.unwrap_err().contains("hunter2"));
    }
}
