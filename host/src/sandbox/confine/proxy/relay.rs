//! Carrying bytes both ways between a client and a server.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::Duration;

use httparse::Status;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use super::request::Body;

/// Frees the thread of a connection whose other end has stopped reading.
const WRITE_PATIENCE: Duration = Duration::from_secs(600);
const MAX_CHUNK_LINE_BYTES: u64 = 1024;

/// A stream whose reads fail once the proxy is stopped, so that no thread outlives its trial.
#[derive(Clone, Copy)]
pub struct Stoppable<'a> {
    pub stream: &'a TcpStream,
    pub stopped: &'a PipeReader,
}

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut watched =
            [PollFd::new(self.stream, PollFlags::IN), PollFd::new(self.stopped, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, None))?;
        if !watched[1].revents().is_empty() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        self.stream.read(buffer)
    }
}

/// `early` is what the client has sent already. With a `body`, no more than that is passed on.
pub fn relay(
    client: Stoppable,
    early: &[u8],
    body: Option<Body>,
    server: &TcpStream,
) -> io::Result<()> {
    for stream in [client.stream, server] {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(WRITE_PATIENCE))?;
    }
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = upload(BufReader::new(early.chain(client)), body, server);
            let _ = server.shutdown(Shutdown::Write);
        })?;
        let copied = io::copy(&mut Stoppable { stream: server, ..client }, &mut { client.stream });
        client.stream.shutdown(if copied.is_ok() { Shutdown::Write } else { Shutdown::Both })
    })
}

fn upload(mut from: impl BufRead, body: Option<Body>, mut to: impl Write) -> io::Result<()> {
    match body {
        None => return io::copy(&mut from, &mut to).map(drop),
        Some(Body::Length(length)) => drop(io::copy(&mut from.by_ref().take(length), &mut to)?),
        Some(Body::Chunked) => copy_chunks(&mut from, &mut to)?,
    }
    // Some servers give up on a half-closed connection, so ours stays open as long as the client's.
    from.fill_buf().map(drop)
}

/// Writes the framing afresh, without extensions or trailers.
fn copy_chunks(from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
    loop {
        let Ok(Status::Complete((_, size))) = httparse::parse_chunk_size(&line(from)?) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        to.write_all(format!("{size:x}\r\n").as_bytes())?;
        if io::copy(&mut from.take(size), to)? < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        while !line(from)?.trim_ascii().is_empty() {}
        to.write_all(b"\r\n")?;
        if size == 0 {
            return Ok(());
        }
    }
}

fn line(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(MAX_CHUNK_LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_after_a_body_is_passed_on() {
        for (body, sent, passed) in [
            (None, "anything", "anything"),
            (Some(Body::Length(2)), "okGET", "ok"),
            (Some(Body::Chunked), "2;x\r\nok\r\n0\r\nA: b\r\n\r\nGET", "2\r\nok\r\n0\r\n\r\n"),
        ] {
            let mut received = Vec::new();
            upload(sent.as_bytes(), body, &mut received).unwrap();
            assert_eq!(String::from_utf8(received).unwrap(), passed);
        }
    }
}
