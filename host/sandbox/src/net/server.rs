//! The ports on which the host answers a confined program.

use std::io;
use std::time::Duration;

use hyper::server::conn::http1;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::runtime;

/// These three keep an agent from using up the host's descriptors and memory.
const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
/// With no descriptor to spare, accepting fails at once for as long as a client waits.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(10);

/// Dropping `tasks` closes the port and its connections.
pub fn listen<F: Future<Output = io::Result<()>> + Send + 'static>(
    tasks: &mut JoinSet<()>,
    listener: std::net::TcpListener,
    answer: impl Fn(TcpStream) -> F + Send + 'static,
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
                connections.spawn(answer(client));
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

/// Closing with a request's body unread would reset the connection and lose the answer.
pub async fn hang_up(mut client: TcpStream) -> io::Result<()> {
    client.shutdown().await?;
    copy(&mut client, &mut sink()).await.map(drop)
}
