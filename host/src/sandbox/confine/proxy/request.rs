//! The head of a request to the proxy. Every byte of it comes from the agent.

use httparse::{EMPTY_HEADER, Header, Status};

use super::hosts::{Target, host_and_port};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
/// `Host` is written afresh, so that it cannot name another site than the one that was checked.
const NOT_FORWARDED: [&str; 5] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

#[derive(Debug, PartialEq, Eq)]
pub enum Parsed {
    /// With the number of bytes that the head took.
    Complete(Request, usize),
    Partial,
    Malformed(&'static str),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub target: Target,
    pub kind: Kind,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Kind {
    Tunnel,
    Plain(Plain),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Plain {
    method: String,
    authority: String,
    path: String,
    version: u8,
    headers: Vec<u8>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Length(u64),
    Chunked,
}

impl Plain {
    /// The head to send on: to the site, or to another proxy if that one's headers are given.
    pub fn head(&self, proxy_headers: Option<&str>) -> Vec<u8> {
        let Self { method, authority, path, version, .. } = self;
        let site = proxy_headers.map(|_| format!("http://{authority}")).unwrap_or_default();
        let start = format!(
            "{method} {site}{path} HTTP/1.{version}\r\nHost: {authority}\r\nConnection: close\r\n{}",
            proxy_headers.unwrap_or_default()
        );
        [start.as_bytes(), &self.headers, b"\r\n"].concat()
    }
}

pub fn parse_request(bytes: &[u8]) -> Parsed {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    match head.parse(&bytes[..bytes.len().min(MAX_HEAD_BYTES)]) {
        Ok(Status::Complete(length)) => match understand(&head) {
            Ok(request) => Parsed::Complete(request, length),
            Err(reason) => Parsed::Malformed(reason),
        },
        Ok(Status::Partial) if bytes.len() < MAX_HEAD_BYTES => Parsed::Partial,
        Ok(Status::Partial) => Parsed::Malformed("the request's head is too long"),
        Err(_) => Parsed::Malformed("this is not an HTTP/1 request"),
    }
}

fn understand(head: &httparse::Request) -> Result<Request, &'static str> {
    let (method, address) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
    if method == "CONNECT" {
        let Some((host, Some(port))) = host_and_port(address) else {
            return Err("CONNECT takes HOST:PORT");
        };
        return Ok(Request { target: Target { host, port }, kind: Kind::Tunnel });
    }
    let url = address.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("http"));
    let (_, rest) = url.ok_or("a proxy takes CONNECT or a whole http:// address")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (host, port) = host_and_port(authority).ok_or("the address has no valid host")?;
    let is_forwarded =
        |header: &&Header| !NOT_FORWARDED.iter().any(|it| header.name.eq_ignore_ascii_case(it));
    let line = |header: &Header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat();
    let plain = Plain {
        method: method.into(),
        authority: port.map_or(host.to_string(), |port| format!("{host}:{port}")),
        path: if path.starts_with('/') { path.into() } else { format!("/{path}") },
        version: head.version.unwrap_or(1),
        headers: head.headers.iter().filter(is_forwarded).flat_map(line).collect(),
        body: body(head.headers).ok_or("the body's length is unclear")?,
    };
    Ok(Request { target: Target { host, port: port.unwrap_or(80) }, kind: Kind::Plain(plain) })
}

/// If the next server could see another end to the body than we do, the rest would pass for a
/// second request that nobody checked.
fn body(headers: &[Header]) -> Option<Body> {
    let values = |name: &str| -> Vec<&[u8]> {
        let named = headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value).collect()
    };
    match (&values("content-length")[..], &values("transfer-encoding")[..]) {
        ([], []) => Some(Body::Length(0)),
        ([length], []) if length.iter().all(u8::is_ascii_digit) => {
            str::from_utf8(length).ok()?.parse().ok().map(Body::Length)
        }
        ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Some(Body::Chunked),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn request(text: &str) -> Request {
        match parse_request(text.as_bytes()) {
            Parsed::Complete(request, _) => request,
            other => panic!("{text:?} is {other:?}"),
        }
    }

    fn head(text: &str, proxy_headers: Option<&str>) -> String {
        let Kind::Plain(plain) = request(text).kind else { panic!("{text:?} is a tunnel") };
        String::from_utf8(plain.head(proxy_headers)).unwrap()
    }

    #[test]
    fn a_target_has_one_spelling() {
        for (line, target) in [
            ("CONNECT API.Example.test.:443", "api.example.test:443"),
            ("CONNECT [0:0:0:0:0:0:0:1]:8080", "[::1]:8080"),
            ("CONNECT 0x7f.1:80", "127.0.0.1:80"),
            ("GET HTTP://example.test", "example.test:80"),
            ("GET http://example.test:81?to=other.test:82", "example.test:81"),
        ] {
            assert_eq!(request(&format!("{line} HTTP/1.1\r\n\r\n")).target.to_string(), target);
        }
    }

    #[test]
    fn a_head_is_partial_until_its_blank_line_and_ends_there() {
        let whole = b"CONNECT a.test:1 HTTP/1.1\r\nHost: a.test\r\n\r\n";
        for end in 0..whole.len() {
            assert_eq!(parse_request(&whole[..end]), Parsed::Partial);
        }
        let parsed = parse_request(&[whole, &b"early"[..]].concat());
        assert!(matches!(parsed, Parsed::Complete(_, length) if length == whole.len()));
    }

    #[test]
    fn what_could_be_read_two_ways_is_malformed() {
        let endless = format!("GET http://a.test/ HTTP/1.1\r\nA: {}", "a".repeat(MAX_HEAD_BYTES));
        for start in [
            "CONNECT a.test HTTP/1.1",
            "CONNECT a.test:0 HTTP/1.1",
            "CONNECT a.test:65536 HTTP/1.1",
            "CONNECT a.test:+80 HTTP/1.1",
            "GET /path HTTP/1.1\r\nHost: a.test",
            "GET https://a.test/ HTTP/1.1",
            "GET http://a.test@b.test/ HTTP/1.1",
            "GET http://a.test\\.b.test/ HTTP/1.1",
            "GET http://a.test#.b.test/ HTTP/1.1",
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: +1",
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
            "PUT http://a.test/ HTTP/1.1\r\nTransfer-Encoding: gzip",
            "\x16\x03\x01",
            &endless,
        ] {
            let parsed = parse_request(format!("{start}\r\n\r\n").as_bytes());
            assert!(matches!(parsed, Parsed::Malformed(_)), "{start:.80} is {parsed:?}");
        }
    }

    #[test]
    fn the_head_sent_on_names_only_the_checked_host() {
        let sent = "POST http://a.test:81/p?q HTTP/1.1\r\nHost: b.test\r\nContent-Length: 2\r\n\
                    Proxy-Authorization: x\r\nConnection: keep-alive\r\n\r\n";
        let common = "HTTP/1.1\r\nHost: a.test:81\r\nConnection: close\r\n";
        assert_eq!(head(sent, None), format!("POST /p?q {common}Content-Length: 2\r\n\r\n"));
        assert_eq!(
            head(sent, Some("Login: y\r\n")),
            format!("POST http://a.test:81/p?q {common}Login: y\r\nContent-Length: 2\r\n\r\n")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn another_proxy_would_read_the_same_target(address in r"[aB1.:@\[\]%/?#\\é-]{1,8}") {
            let text = format!("GET http://{address} HTTP/1.1\r\n\r\n");
            if let Parsed::Complete(first, _) = parse_request(text.as_bytes()) {
                prop_assert_eq!(request(&head(&text, Some(""))).target, first.target);
            }
        }
    }
}
