//! A confined program's proxy: CONNECT and plain HTTP, to allowed hosts, with TLS left alone.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::client::{Body, whole};
use super::dial::{Line, connect, exchange, open};
use super::hosts::{Allowed, Target};
use super::request::{address_to, understand};
use super::server::{hang_up, http, listen};
use super::upstream::Kind;

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// Keeps an agent from using up the host's memory.
const MAX_REFUSALS: usize = 100;

/// Dropping it closes every connection.
pub struct Proxy {
    shared: Arc<Shared>,
    _ports: JoinSet<()>,
}

struct Shared {
    allowed: Allowed,
    refused: Mutex<Vec<String>>,
    inward: Box<dyn Fn(u16) -> Option<std::net::TcpStream> + Send + Sync>,
}

type Refusal = (StatusCode, String);

impl Proxy {
    /// Each of `services` stands in, inside the sandbox, for the loopback service with its address.
    /// `inward` connects to a port on the sandbox's own loopback, and may block.
    pub fn serve(
        listener: TcpListener,
        services: impl Iterator<Item = TcpListener>,
        inward: impl Fn(u16) -> Option<std::net::TcpStream> + Send + Sync + 'static,
        allowed: Allowed,
    ) -> io::Result<Self> {
        let shared =
            Arc::new(Shared { allowed, refused: Mutex::default(), inward: Box::new(inward) });
        let (mut ports, proxy) = (JoinSet::new(), shared.clone());
        listen(&mut ports, listener, move |client| proxy.clone().answer(client))?;
        for listener in services {
            let address = listener.local_addr()?;
            listen(&mut ports, listener, move |client| async move {
                let service = Target::parse(&address.to_string()).ok_or(io::ErrorKind::NotFound)?;
                relay(client, &[], timeout(CONNECT_PATIENCE, connect(&service)).await??).await
            })?;
        }
        Ok(Self { shared, _ports: ports })
    }

    pub fn refused(&self) -> Vec<String> {
        self.shared.refused.lock().clone()
    }
}

impl Shared {
    async fn answer(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        let tunnel = Mutex::new(None);
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(self.forward(request, &tunnel).await.unwrap_or_else(decline))
        });
        let mut http = http();
        http.half_close(true).title_case_headers(true);
        let served = http.serve_connection(TokioIo::new(&mut client), service).without_shutdown();
        let early = served.await.map(|parts| parts.read_buf);
        let tunnel = tunnel.lock().take();
        match (early, tunnel) {
            (Ok(early), Some(server)) => relay(client, &early, server).await,
            _ => hang_up(client).await,
        }
    }

    /// Leaves the server's end in `tunnel` if the request is a CONNECT.
    async fn forward(
        self: &Arc<Self>,
        mut request: Request<Incoming>,
        tunnel: &Mutex<Option<Line>>,
    ) -> Result<Response<Body>, Refusal> {
        let (target, kind) =
            understand(&mut request).map_err(|why| (StatusCode::BAD_REQUEST, why.to_owned()))?;
        let unreachable =
            |error: io::Error| (StatusCode::BAD_GATEWAY, format!("cannot reach {target}: {error}"));
        let (server, upstream) = if self.allowed.permits(&target) {
            let opened = timeout(CONNECT_PATIENCE, open(&target, kind)).await;
            opened.unwrap_or_else(|late| Err(late.into())).map_err(unreachable)?
        } else {
            (self.connect_inward(&target).await.ok_or_else(|| self.refuse(&target))?, None)
        };
        if kind == Kind::Tunnel {
            *tunnel.lock() = Some(server);
            let mut response = Response::new(whole(""));
            response.extensions_mut().insert(ReasonPhrase::from_static(b"Connection established"));
            return Ok(response);
        }
        address_to(upstream, &mut request);
        let request = request.map(|body| body.map_err(io::Error::other).boxed());
        exchange(server, request).await.map(closing).map_err(unreachable)
    }

    /// A connection to a server on the sandbox's own loopback, if it has one.
    async fn connect_inward(self: &Arc<Self>, target: &Target) -> Option<Line> {
        let (shared, port) = (self.clone(), target.port);
        // A forwarded port is one of ours, and leads outside.
        let is_forwarded = self.allowed.loopback_services().iter().any(|it| it.port() == port);
        if is_forwarded || !target.is_loopback() {
            return None;
        }
        let stream = tokio::task::spawn_blocking(move || (shared.inward)(port)).await.ok()??;
        stream.set_nonblocking(true).and(stream.set_nodelay(true)).ok()?;
        Some(Box::new(TcpStream::from_std(stream).ok()?))
    }

    fn refuse(&self, target: &Target) -> Refusal {
        let mut refused = self.refused.lock();
        if refused.len() < MAX_REFUSALS && !refused.contains(&target.to_string()) {
            refused.push(target.to_string());
        }
        (StatusCode::FORBIDDEN, format!("{target} is not in allow-hosts"))
    }
}

/// `early` is what the client has sent already. A server that stops reading is still heard out.
async fn relay(mut client: TcpStream, early: &[u8], server: Line) -> io::Result<()> {
    let (from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let upload = async {
        let _ = copy(&mut early.chain(from_client), &mut to_server).await;
        to_server.shutdown().await.or(Ok(()))
    };
    let download = async {
        copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(upload, download).map(drop)
}

fn decline((status, reason): Refusal) -> Response<Body> {
    let mut response = Response::new(whole(format!("redfirst: {reason}\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    closing(response)
}

fn closing(mut response: Response<Body>) -> Response<Body> {
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}
