//! Opening a connection, directly or through the user's proxy, with or without TLS.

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

use super::hosts::{Target, ip_address};
use super::message::{Body, full_body};
use super::tls::tls_connector;
use super::upstream::{ConnectionKind, UpstreamProxy};

/// Routers drop a connection that stays idle, as one does while a model thinks.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub type BoxedStream = Box<dyn Stream>;

/// Also returns the user's proxy if the connection ends at it, since requests must then carry an
/// absolute URI.
pub async fn open(
    target: &Target,
    kind: ConnectionKind,
) -> io::Result<(BoxedStream, Option<UpstreamProxy>)> {
    let Some(upstream) = UpstreamProxy::of(target, kind)? else {
        return Ok((connect(target).await?, None));
    };
    let mut stream = connect(&upstream.address).await?;
    if upstream.uses_tls {
        stream = start_tls(stream, &upstream.address).await?;
    }
    match kind {
        ConnectionKind::Plain => Ok((stream, Some(upstream))),
        ConnectionKind::Tunnel => Ok((tunnel(stream, target, upstream).await?, None)),
    }
}

pub async fn connect(target: &Target) -> io::Result<BoxedStream> {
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

/// Returns the connection only if the proxy accepted the CONNECT. After a refusal it would still
/// lead to the user's proxy, and an agent could use it to ask for any host.
async fn tunnel(
    stream: BoxedStream,
    target: &Target,
    upstream: UpstreamProxy,
) -> io::Result<BoxedStream> {
    let request = Request::connect(target.to_string()).header(HOST, target.to_string());
    let mut request = request.body(full_body("")).map_err(io::Error::other)?;
    request.headers_mut().extend(upstream.headers);
    let mut response = send_once(stream, request).await?;
    if !response.status().is_success() {
        let status = response.status().as_u16();
        return Err(io::Error::other(format!("the upstream proxy answered {status}")));
    }
    let tunnel = hyper::upgrade::on(&mut response).await.map_err(io::Error::other)?;
    Ok(Box::new(TokioIo::new(tunnel)))
}

/// Makes one request. The connection lasts no longer than the response's body.
pub async fn send_once(stream: BoxedStream, request: Request<Body>) -> io::Result<Response<Body>> {
    let mut http = http1::Builder::new();
    http.preserve_header_case(true).title_case_headers(true);
    // Accept malformed responses, and leave it to the agent's own client to reject them.
    http.allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true);
    let (mut sender, connection) =
        http.handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    let mut driver = JoinSet::new();
    driver.spawn(connection.with_upgrades());
    let response = sender.send_request(request).await.map_err(|error| root_cause(&error))?;
    let holding_driver = move |error: hyper::Error| {
        let _held = &driver;
        io::Error::other(error)
    };
    Ok(response.map(|body| body.map_err(holding_driver).boxed()))
}

pub async fn start_tls(stream: BoxedStream, target: &Target) -> io::Result<BoxedStream> {
    let name = match ip_address(&target.host) {
        Some(address) => ServerName::from(address),
        None => ServerName::try_from(target.host.to_string()).map_err(io::Error::other)?,
    };
    Ok(Box::new(tls_connector()?.connect(name, stream).await?))
}

/// The innermost error. The outer ones say only which layer failed.
pub fn root_cause(error: &dyn Error) -> io::Error {
    error.source().map_or_else(|| io::Error::other(error.to_string()), root_cause)
}
