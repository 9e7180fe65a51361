//! Listening for connections from a confined program. The proxy and the gateway both use this.

use std::io;
use std::time::Duration;

use hyper::server::conn::http1;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::runtime;

/// These three limits keep an agent from using up the host's file descriptors and memory.
const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
/// When no file descriptor is free, `accept` fails at once, and the loop would spin without a
/// pause.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(10);

/// Dropping `tasks` closes the port and its connections.
pub fn listen<F: Future<Output = io::Result<()>> + Send + 'static>(
    tasks: &mut JoinSet<()>,
    listener: std::net::TcpListener,
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> io::Result<()> {
    let _entered = runtime()?.enter();
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let Ok((client, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            if connections.len() < MAX_CONNECTIONS && client.set_nodelay(true).is_ok() {
                connections.spawn(serve(client));
            }
        }
    });
    Ok(())
}

pub fn http() -> http1::Builder {
    let mut http = http1::Builder::new();
    http.max_header_size(MAX_HEAD_BYTES).max_headers(MAX_HEADERS);
    http.preserve_header_case(true).auto_date_header(false);
    http
}

/// Drains the connection first. Closing it with unread data would reset it, and the client would
/// lose the response.
pub async fn drain_and_close(mut client: TcpStream) -> io::Result<()> {
    client.shutdown().await?;
    copy(&mut client, &mut sink()).await.map(drop)
}
