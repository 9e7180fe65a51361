//! Opening a connection: straight, through the user's proxy, or with TLS.

use std::error::Error;
use std::io;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::client::conn::http1;
use hyper::header::HOST;
use hyper::{Request, Response};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tower::ServiceExt;

use super::client::{Body, whole};
use super::hosts::{Target, address_of};
use super::roots::tls;
use super::upstream::{Kind, Upstream};

/// Routers forget a connection that is silent while a model thinks.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub type Line = Box<dyn Stream>;

/// With the user's proxy, if the line ends there and so takes requests for whole addresses.
pub async fn open(target: &Target, kind: Kind) -> io::Result<(Line, Option<Upstream>)> {
    let Some(upstream) = Upstream::of(target, kind)? else {
        return Ok((connect(target).await?, None));
    };
    let mut line = connect(&upstream.address).await?;
    if upstream.uses_tls {
        line = secure(line, &upstream.address).await?;
    }
    match kind {
        Kind::Plain => Ok((line, Some(upstream))),
        Kind::Tunnel => Ok((tunnel(line, target, upstream).await?, None)),
    }
}

pub async fn connect(target: &Target) -> io::Result<Line> {
    let stream = match target.loopback().as_slice() {
        [] => {
            let mut connector = HttpConnector::new();
            connector.set_keepalive(Some(KEEPALIVE));
            let address = format!("http://{target}").parse().map_err(io::Error::other)?;
            connector.oneshot(address).await.map_err(|error| root_cause(&error))?.into_inner()
        }
        [first, others @ ..] => match TcpStream::connect(first).await {
            Ok(stream) => stream,
            Err(error) => TcpStream::connect(others).await.map_err(|_| error)?,
        },
    };
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

/// The caller gets the connection only once it is a tunnel. After a refusal it would be a line to
/// the user's proxy, on which to ask for any host.
async fn tunnel(line: Line, target: &Target, upstream: Upstream) -> io::Result<Line> {
    let request = Request::connect(target.to_string()).header(HOST, target.to_string());
    let mut request = request.body(whole("")).map_err(io::Error::other)?;
    request.headers_mut().extend(upstream.headers);
    let mut response = exchange(line, request).await?;
    if !response.status().is_success() {
        let status = response.status().as_u16();
        return Err(io::Error::other(format!("the upstream proxy answered {status}")));
    }
    let tunnel = hyper::upgrade::on(&mut response).await.map_err(io::Error::other)?;
    Ok(Box::new(TokioIo::new(tunnel)))
}

/// Makes one request. The connection lasts no longer than the response's body.
pub async fn exchange(line: Line, request: Request<Body>) -> io::Result<Response<Body>> {
    let mut http = http1::Builder::new();
    http.preserve_header_case(true).title_case_headers(true);
    // Whether a sloppy answer will do is for the agent's own client to say.
    http.allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true);
    let (mut sender, connection) =
        http.handshake(TokioIo::new(line)).await.map_err(io::Error::other)?;
    let mut driver = JoinSet::new();
    driver.spawn(connection.with_upgrades());
    let response = sender.send_request(request).await.map_err(|error| root_cause(&error))?;
    let holding_driver = move |error: hyper::Error| {
        let _held = &driver;
        io::Error::other(error)
    };
    Ok(response.map(|body| body.map_err(holding_driver).boxed()))
}

pub async fn secure(line: Line, target: &Target) -> io::Result<Line> {
    let name = match address_of(&target.host) {
        Some(address) => ServerName::from(address),
        None => ServerName::try_from(target.host.to_string()).map_err(io::Error::other)?,
    };
    Ok(Box::new(tls()?.connect(name, line).await?))
}

/// The outer errors say only which layer failed.
pub fn root_cause(error: &dyn Error) -> io::Error {
    error.source().map_or_else(|| io::Error::other(error.to_string()), root_cause)
}
