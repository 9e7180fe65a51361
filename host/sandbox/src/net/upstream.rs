//! The user's own proxy, which both our proxy and our client obey.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::header::{HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use ipnet::IpNet;
use url::Url;

use super::hosts::{Target, host_and_port, ip_address, is_subdomain};

/// What a connection is to carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionKind {
    /// Arbitrary bytes, usually TLS.
    Tunnel,
    /// HTTP requests, which a proxy reads.
    Plain,
}

#[derive(Debug, PartialEq, Eq)]
pub struct UpstreamProxy {
    pub address: Target,
    pub uses_tls: bool,
    pub headers: HeaderMap,
}

impl UpstreamProxy {
    /// The user's proxy for this target, if any.
    pub fn of(target: &Target, kind: ConnectionKind) -> io::Result<Option<Self>> {
        let variable = if kind == ConnectionKind::Tunnel { "https_proxy" } else { "http_proxy" };
        Self::choose(target, variable, |name| std::env::var(name).ok()).map_err(io::Error::other)
    }

    /// An error never quotes the setting, since it may hold a password and the agent reads it.
    fn choose(
        target: &Target,
        variable: &str,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, String> {
        let setting = |name| {
            lower_and_upper_case(name).iter().find_map(|it| env(it).filter(|it| !it.is_empty()))
        };
        let exemptions = setting("no_proxy").unwrap_or_default();
        if target.is_loopback() || exemptions.split([',', ' ']).any(|it| exempts(it, target)) {
            return Ok(None);
        }
        let Some(url) = setting(variable).or_else(|| setting("all_proxy")) else { return Ok(None) };
        let unusable =
            || format!("redfirst can use only an http:// or https:// address as {variable}");
        Self::parse(&url).map(Some).ok_or_else(unusable)
    }

    fn parse(url: &str) -> Option<Self> {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{url}")).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let address = Target { host: url.host()?.to_owned(), port: url.port_or_known_default()? };
        let login = basic_auth(&url).map(|login| (PROXY_AUTHORIZATION, login));
        let headers = login.into_iter().collect();
        Some(Self { address, uses_tls: url.scheme() == "https", headers })
    }
}

/// The name of a proxy variable in lower and in upper case, since programs read either.
pub fn lower_and_upper_case(variable: &str) -> [String; 2] {
    [variable.into(), variable.to_uppercase()]
}

/// The user name and password in a URL, as the value of an authorization header.
pub fn basic_auth(url: &Url) -> Option<HeaderValue> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let login: Vec<u8> = percent_encoding::percent_decode_str(&login).collect();
    if login == b":" { None } else { format!("Basic {}", STANDARD.encode(&login)).parse().ok() }
}

/// Whether this entry of `no_proxy` covers the target.
fn exempts(entry: &str, target: &Target) -> bool {
    if let Ok(network) = entry.parse::<IpNet>() {
        return ip_address(&target.host).is_some_and(|address| network.contains(&address));
    }
    entry == "*"
        || host_and_port(entry.trim_start_matches(['*', '.'])).is_some_and(|(host, port)| {
            (host == target.host || is_subdomain(&target.host, &host))
                && port.is_none_or(|port| port == target.port)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(target: &str, env: &[(&str, &str)]) -> Result<Option<UpstreamProxy>, String> {
        let find = |name: &str| env.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        UpstreamProxy::choose(&target.into(), "https_proxy", find)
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
        assert_eq!(upstream.unwrap().unwrap().headers[PROXY_AUTHORIZATION], "Basic bWU6cEBzcw==");
        let error = choose("a.test:443", &[("https_proxy", "socks5://me:hunter2@proxy.test")]);
        assert!(!error.unwrap_err().contains("hunter2"));
    }
}
