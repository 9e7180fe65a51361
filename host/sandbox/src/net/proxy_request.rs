//! Checking the head of a request to the proxy. All of it comes from the agent, and is untrusted.

use hyper::header::{CONNECTION, HOST, HeaderValue, TRANSFER_ENCODING};
use hyper::{Method, Request, Uri};

use super::hosts::{Target, host_and_port};
use super::upstream::{ConnectionKind, UpstreamProxy};

/// Removing `Trailer` also stops hyper from forwarding any header that follows the body.
const NOT_FORWARDED: [&str; 4] =
    ["keep-alive", "proxy-connection", "proxy-authorization", "trailer"];
const NO_HOST: &str = "the address has no valid host";

/// Returns the request's target. A plain HTTP request is rewritten, so that neither its URI nor its
/// `Host` can name a different site from the one that is checked.
pub fn normalize_request<B>(
    request: &mut Request<B>,
) -> Result<(Target, ConnectionKind), &'static str> {
    if request.method() == Method::CONNECT {
        let target = Target::parse(&request.uri().to_string()).ok_or("CONNECT takes HOST:PORT")?;
        return Ok((target, ConnectionKind::Tunnel));
    }
    let (target, address) = parse_absolute_uri(request.uri())?;
    let headers = request.headers_mut();
    // If the next server disagreed with us about where the body ends, it would take the rest for a
    // second, unchecked request. hyper rejects or repairs the other ambiguous lengths.
    match headers.get_all(TRANSFER_ENCODING).iter().collect::<Vec<_>>()[..] {
        [] => {}
        [coding] if coding.as_bytes().eq_ignore_ascii_case(b"chunked") => {}
        _ => return Err("the body's length is unclear"),
    }
    for name in NOT_FORWARDED {
        headers.remove(name);
    }
    let site = address.authority().and_then(|site| site.as_str().parse().ok());
    headers.insert(HOST, site.ok_or(NO_HOST)?);
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    *request.uri_mut() = address;
    Ok((target, ConnectionKind::Plain))
}

/// Returns the target of an absolute URI, and the URI with its host in canonical form.
pub fn parse_absolute_uri(address: &Uri) -> Result<(Target, Uri), &'static str> {
    let (Some("http"), Some(site)) = (address.scheme_str(), address.authority()) else {
        return Err("a proxy takes CONNECT or a whole http:// address");
    };
    let (host, port) = host_and_port(site.as_str()).ok_or(NO_HOST)?;
    let site = port.map_or(host.to_string(), |port| format!("{host}:{port}"));
    let query = address.query().map(|query| format!("?{query}")).unwrap_or_default();
    let address = format!("http://{site}{}{query}", address.path()).parse().or(Err(NO_HOST))?;
    Ok((Target { host, port: port.unwrap_or(80) }, address))
}

/// A request to another proxy carries the absolute URI and that proxy's credentials. A request to
/// the site itself carries only the path.
pub fn set_request_target<B>(upstream: Option<UpstreamProxy>, request: &mut Request<B>) {
    if let Some(upstream) = upstream {
        request.headers_mut().extend(upstream.headers);
    } else if let Some(path) = request.uri().path_and_query().cloned() {
        *request.uri_mut() = path.into();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_target_has_one_spelling() {
        for (method, address, target) in [
            ("CONNECT", "API.Example.test.:443", "api.example.test:443"),
            ("CONNECT", "[0:0:0:0:0:0:0:1]:8080", "[::1]:8080"),
            ("CONNECT", "0x7f.1:80", "127.0.0.1:80"),
            ("GET", "HTTP://example.test", "example.test:80"),
            ("GET", "http://example.test:81?to=other.test:82", "example.test:81"),
        ] {
            let mut request = Request::builder().method(method).uri(address).body(()).unwrap();
            assert_eq!(normalize_request(&mut request).unwrap().0.to_string(), target);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn another_proxy_would_read_the_same_target(address in r"[aB1.:@\[\]%/?#\\é-]{1,8}") {
            if let Ok(address) = format!("http://{address}").parse()
                && let Ok((target, sent)) = parse_absolute_uri(&address)
            {
                prop_assert_eq!(parse_absolute_uri(&sent), Ok((target, sent.clone())));
            }
        }
    }
}
