//! The host's own requests. Bodies stream, connections are kept, and no redirect is followed,
//! since that would take a key to a host that the user never named.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::timeout;
use tower::util::BoxCloneSyncService;

use super::dial::{Line, exchange, open, root_cause, secure};
use super::hosts::{Target, host_and_port};
use super::request::{address_to, understand};
use super::upstream::{Kind, Upstream};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

pub type Body = BoxBody<Bytes, io::Error>;
type Connector = BoxCloneSyncService<Uri, TokioIo<Line>, io::Error>;

static CLIENT: LazyLock<Client<Connector, Body>> = LazyLock::new(|| {
    let connector = tower::service_fn(|address: Uri| async move {
        timeout(CONNECT_PATIENCE, connect(&address)).await?.map(TokioIo::new)
    });
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).build(Connector::new(connector))
});

impl Connection for Line {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed()
}

/// The request names a whole address, and needs no `Host`.
pub async fn send(mut request: Request<Body>) -> io::Result<Response<Body>> {
    if let (target, Kind::Plain) = destination(request.uri())?
        && let Some(upstream) = Upstream::of(&target, Kind::Plain)?
    {
        // The user's proxy reads a plain request, so it goes as an agent's would.
        understand(&mut request).map_err(io::Error::other)?;
        address_to(Some(upstream), &mut request);
        return exchange(timeout(CONNECT_PATIENCE, connect(request.uri())).await??, request).await;
    }
    let response = CLIENT.request(request).await.map_err(|error| root_cause(&error))?;
    Ok(response.map(|body| body.map_err(io::Error::other).boxed()))
}

async fn connect(address: &Uri) -> io::Result<Line> {
    let (target, kind) = destination(address)?;
    let (line, _) = open(&target, kind).await?;
    if kind == Kind::Tunnel { secure(line, &target).await } else { Ok(line) }
}

fn destination(address: &Uri) -> io::Result<(Target, Kind)> {
    let (kind, usual_port) = match address.scheme_str() {
        Some("http") => (Kind::Plain, 80),
        _ => (Kind::Tunnel, 443),
    };
    let named = address.authority().and_then(|authority| host_and_port(authority.as_str()));
    let (host, port) = named.ok_or_else(|| io::Error::other("the address has no valid host"))?;
    Ok((Target { host, port: port.unwrap_or(usual_port) }, kind))
}
