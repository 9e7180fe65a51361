//! The proxy for a confined program. It passes CONNECT and plain HTTP to the allowed hosts, and
//! does not decrypt TLS.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::connection::{BoxedStream, connect, open, send_once};
use super::hosts::{AllowedHosts, Target};
use super::message::{Body, full_body, response, streamed_body, with_connection_close};
use super::proxy_request::{normalize_request, set_request_target};
use super::server::{drain_and_close, http, listen};
use super::upstream::ConnectionKind;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps an agent from using up the host's memory.
const MAX_REFUSALS: usize = 100;

/// Dropping it closes every connection.
pub struct Proxy {
    shared: Arc<Shared>,
    _ports: JoinSet<()>,
}

struct Shared {
    allowed: AllowedHosts,
    refused: Mutex<Vec<String>>,
    connect_inside: Box<dyn Fn(u16) -> Option<std::net::TcpStream> + Send + Sync>,
}

type ProxyError = (StatusCode, String);

impl Proxy {
    /// Each of `services` listens inside the sandbox, and is forwarded to the same address on the
    /// host's loopback. `connect_inside` connects to a port on the sandbox's own loopback, and may
    /// block.
    pub fn serve(
        listener: TcpListener,
        services: impl Iterator<Item = TcpListener>,
        connect_inside: impl Fn(u16) -> Option<std::net::TcpStream> + Send + Sync + 'static,
        allowed: AllowedHosts,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            allowed,
            refused: Mutex::default(),
            connect_inside: Box::new(connect_inside),
        });
        let (mut ports, proxy) = (JoinSet::new(), shared.clone());
        listen(&mut ports, listener, move |client| proxy.clone().serve_client(client))?;
        for listener in services {
            let address = listener.local_addr()?;
            listen(&mut ports, listener, move |client| async move {
                let service = Target::parse(&address.to_string()).ok_or(io::ErrorKind::NotFound)?;
                relay(client, &[], timeout(CONNECT_TIMEOUT, connect(&service)).await??).await
            })?;
        }
        Ok(Self { shared, _ports: ports })
    }

    pub fn refused(&self) -> Vec<String> {
        self.shared.refused.lock().clone()
    }
}

impl Shared {
    async fn serve_client(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        let tunnel = Mutex::new(None);
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(self.forward(request, &tunnel).await.unwrap_or_else(error_response))
        });
        let mut http = http();
        http.half_close(true).title_case_headers(true);
        let served = http.serve_connection(TokioIo::new(&mut client), service).without_shutdown();
        let buffered = served.await.map(|parts| parts.read_buf);
        let tunnel = tunnel.lock().take();
        match (buffered, tunnel) {
            (Ok(buffered), Some(server)) => relay(client, &buffered, server).await,
            _ => drain_and_close(client).await,
        }
    }

    /// If the request is a CONNECT, this stores the connection to the server in `tunnel`.
    async fn forward(
        self: &Arc<Self>,
        mut request: Request<Incoming>,
        tunnel: &Mutex<Option<BoxedStream>>,
    ) -> Result<Response<Body>, ProxyError> {
        let (target, kind) = normalize_request(&mut request)
            .map_err(|why| (StatusCode::BAD_REQUEST, why.to_owned()))?;
        let unreachable =
            |error: io::Error| (StatusCode::BAD_GATEWAY, format!("cannot reach {target}: {error}"));
        let (server, upstream) = if self.allowed.permits(&target) {
            let opened = timeout(CONNECT_TIMEOUT, open(&target, kind)).await;
            opened.unwrap_or_else(|late| Err(late.into())).map_err(unreachable)?
        } else {
            (self.connect_in_sandbox(&target).await.ok_or_else(|| self.refuse(&target))?, None)
        };
        if kind == ConnectionKind::Tunnel {
            *tunnel.lock() = Some(server);
            let mut response = Response::new(full_body(""));
            response.extensions_mut().insert(ReasonPhrase::from_static(b"Connection established"));
            return Ok(response);
        }
        set_request_target(upstream, &mut request);
        send_once(server, request.map(streamed_body))
            .await
            .map(with_connection_close)
            .map_err(unreachable)
    }

    /// A connection to a server on the sandbox's own loopback, if it has one.
    async fn connect_in_sandbox(self: &Arc<Self>, target: &Target) -> Option<BoxedStream> {
        let (shared, port) = (self.clone(), target.port);
        // A forwarded port is one of our own listeners, which leads out of the sandbox.
        let is_forwarded = self.allowed.loopback_services().iter().any(|it| it.port() == port);
        if is_forwarded || !target.is_loopback() {
            return None;
        }
        let stream =
            tokio::task::spawn_blocking(move || (shared.connect_inside)(port)).await.ok()??;
        stream.set_nonblocking(true).and(stream.set_nodelay(true)).ok()?;
        Some(Box::new(TcpStream::from_std(stream).ok()?))
    }

    fn refuse(&self, target: &Target) -> ProxyError {
        let mut refused = self.refused.lock();
        if refused.len() < MAX_REFUSALS && !refused.contains(&target.to_string()) {
            refused.push(target.to_string());
        }
        (StatusCode::FORBIDDEN, format!("{target} is not in allow-hosts"))
    }
}

/// `buffered` is what has already been read from the client. If the server stops reading, the rest
/// of its response is still delivered.
async fn relay(mut client: TcpStream, buffered: &[u8], server: BoxedStream) -> io::Result<()> {
    let (from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let upload = async {
        let _ = copy(&mut buffered.chain(from_client), &mut to_server).await;
        to_server.shutdown().await.or(Ok(()))
    };
    let download = async {
        copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(upload, download).map(drop)
}

fn error_response((status, reason): ProxyError) -> Response<Body> {
    with_connection_close(response(status, "text/plain", format!("redfirst: {reason}\n")))
}
