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
