//! Answering one program's connections, from outside its sandbox.

use std::io::{self, PipeReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use url::Host;

use super::hosts::{Allowed, Target, address_of};
use super::relay::{Stoppable, relay};
use super::request::{Kind, Parsed, Request, parse_request};
use super::upstream::Upstream;
use crate::sandbox::confine::{Cancel, control};

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// These two keep an agent from using up the host's descriptors and memory.
const MAX_CONNECTIONS: usize = 128;
const MAX_REFUSALS: usize = 100;

/// Dropping it closes every connection.
pub struct Proxy {
    shared: Arc<Shared>,
    stop: Cancel,
}

struct Shared {
    allowed: Allowed,
    refused: Mutex<Vec<String>>,
    inward: Mutex<UnixStream>,
    stopped: Arc<PipeReader>,
}

#[derive(Clone, Copy)]
enum Door {
    Proxy,
    /// Stands in for the loopback service with this address.
    Service(SocketAddr),
}

impl Proxy {
    /// Takes the sockets that came with `Report::Started`, if any did.
    pub fn serve(sockets: Vec<OwnedFd>, allowed: Allowed) -> io::Result<Option<Self>> {
        let mut sockets = sockets.into_iter();
        let (Some(proxy), Some(inward)) = (sockets.next(), sockets.next()) else { return Ok(None) };
        let mut doors = vec![(TcpListener::from(proxy), Door::Proxy)];
        for listener in sockets.map(TcpListener::from) {
            let address = listener.local_addr()?;
            doors.push((listener, Door::Service(address)));
        }
        doors.iter().try_for_each(|(listener, _)| listener.set_nonblocking(true))?;
        let stop = Cancel::default();
        let (inward, stopped) = (Mutex::new(inward.into()), stop.bell()?);
        let shared = Arc::new(Shared { allowed, refused: Mutex::default(), inward, stopped });
        let proxy = Self { shared: shared.clone(), stop };
        thread::Builder::new().spawn(move || accept(&doors, &shared))?;
        Ok(Some(proxy))
    }

    pub fn refused(&self) -> Vec<String> {
        self.shared.refused.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

fn accept(doors: &[(TcpListener, Door)], shared: &Arc<Shared>) -> io::Result<()> {
    loop {
        let mut watched = vec![PollFd::new(&shared.stopped, PollFlags::IN)];
        watched.extend(doors.iter().map(|(listener, _)| PollFd::new(listener, PollFlags::IN)));
        retry_on_intr(|| poll(&mut watched, None))?;
        if !watched[0].revents().is_empty() {
            return Ok(());
        }
        for &(ref listener, door) in doors {
            // Each connection's thread holds one reference.
            if let Ok((client, _)) = listener.accept()
                && Arc::strong_count(shared) < MAX_CONNECTIONS
            {
                let shared = shared.clone();
                let _ = thread::Builder::new().spawn(move || shared.answer(&client, door));
            }
        }
    }
}

impl Shared {
    fn answer(&self, stream: &TcpStream, door: Door) -> io::Result<()> {
        // On macOS a connection inherits its listener's mode.
        stream.set_nonblocking(false)?;
        let mut client = Stoppable { stream, stopped: &self.stopped };
        if let Door::Service(address) = door {
            let host = match address {
                SocketAddr::V4(address) => Host::Ipv4(*address.ip()),
                SocketAddr::V6(address) => Host::Ipv6(*address.ip()),
            };
            return relay(client, &[], None, &connect(&Target { host, port: address.port() })?);
        }
        let (mut received, mut chunk) = (Vec::new(), [0; 8192]);
        loop {
            match parse_request(&received) {
                Parsed::Complete(request, length) => {
                    return self.forward(client, &request, &received[length..]);
                }
                Parsed::Malformed(reason) => return decline(client, "400 Bad Request", reason),
                Parsed::Partial => match client.read(&mut chunk)? {
                    0 => return Ok(()),
                    count => received.extend_from_slice(&chunk[..count]),
                },
            }
        }
    }

    fn forward(&self, mut client: Stoppable, request: &Request, early: &[u8]) -> io::Result<()> {
        let target = &request.target;
        let route = if self.allowed.permits(target) {
            self.connect_outward(request)
        } else if let Some(server) = self.connect_inward(target) {
            Ok((server, None))
        } else {
            self.note_refusal(target.to_string());
            return decline(client, "403 Forbidden", &format!("{target} is not in allow-hosts"));
        };
        let (mut server, upstream) = match route {
            Ok(route) => route,
            Err(error) => {
                let reason = format!("cannot reach {target}: {error}");
                return decline(client, "502 Bad Gateway", &reason);
            }
        };
        let headers = upstream.as_ref().map(|upstream| upstream.headers.as_str());
        match &request.kind {
            Kind::Tunnel => {
                client.stream.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
                relay(client, early, None, &server)
            }
            Kind::Plain(plain) => {
                server.write_all(&plain.head(headers))?;
                relay(client, early, Some(plain.body), &server)
            }
        }
    }

    fn connect_outward(&self, request: &Request) -> io::Result<(TcpStream, Option<Upstream>)> {
        let Request { target, kind } = request;
        let variable = if *kind == Kind::Tunnel { "https_proxy" } else { "http_proxy" };
        let upstream = Upstream::choose(target, variable, |name| std::env::var(name).ok());
        let Some(upstream) = upstream.map_err(io::Error::other)? else {
            return Ok((connect(target)?, None));
        };
        let stream = connect(&upstream.address)?;
        if *kind == Kind::Tunnel {
            open_tunnel(Stoppable { stream: &stream, stopped: &self.stopped }, target, &upstream)?;
        }
        Ok((stream, Some(upstream)))
    }

    /// A connection to a server on the sandbox's own loopback, if it has one.
    fn connect_inward(&self, target: &Target) -> Option<TcpStream> {
        let supervisor = self.inward.lock().ok().filter(|_| target.is_loopback())?;
        // A forwarded port is one of ours, and leads outside.
        if self.allowed.loopback_services().iter().any(|service| service.port() == target.port) {
            return None;
        }
        control::send(&supervisor, &target.port, &[]).ok()?;
        control::receive::<()>(&supervisor).ok()?.1.pop().map(TcpStream::from)
    }

    fn note_refusal(&self, target: String) {
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if refused.len() < MAX_REFUSALS && !refused.contains(&target) {
            refused.push(target);
        }
    }
}

fn connect(target: &Target) -> io::Result<TcpStream> {
    let addresses = match address_of(&target.host) {
        _ if target.is_loopback() => target.loopback(),
        Some(address) => vec![(address, target.port).into()],
        None => target.to_string().to_socket_addrs()?.collect(),
    };
    let mut first_failure = None;
    for address in addresses {
        match TcpStream::connect_timeout(&address, CONNECT_PATIENCE) {
            Ok(stream) => return Ok(stream),
            Err(error) => first_failure = first_failure.or(Some(error)),
        }
    }
    Err(first_failure.unwrap_or_else(|| io::Error::other("the name has no address")))
}

/// The client gets the connection only once it is a tunnel. After a refusal it would be a line
/// to the user's proxy, on which to ask for any host.
fn open_tunnel(mut proxy: Stoppable, target: &Target, upstream: &Upstream) -> io::Result<()> {
    let headers = &upstream.headers;
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{headers}\r\n");
    proxy.stream.write_all(request.as_bytes())?;
    // A byte at a time, since what follows the head belongs to the client.
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") && head.len() < 1 << 16 {
        proxy.read_exact(&mut byte)?;
        head.extend(byte);
    }
    match String::from_utf8_lossy(&head).split_whitespace().nth(1).unwrap_or("nothing") {
        status if status.starts_with('2') => Ok(()),
        status => Err(io::Error::other(format!("the upstream proxy answered {status}"))),
    }
}

fn decline(mut client: Stoppable, status: &str, reason: &str) -> io::Result<()> {
    let body = format!("redfirst: {reason}\n");
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    );
    client.stream.write_all(response.as_bytes())?;
    client.stream.shutdown(Shutdown::Write)?;
    // Closing with a request's body unread would reset the connection and lose the answer.
    io::copy(&mut client, &mut io::sink()).map(drop)
}
