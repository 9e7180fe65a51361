//! A web server on loopback that gives fixed answers, with TLS or without.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::Project;
use crate::judge::network::certify;

#[derive(Default)]
struct Site {
    answers: BTreeMap<String, Vec<u8>>,
    asked: Vec<String>,
}

pub struct FileServer {
    site: Arc<Mutex<Site>>,
    port: u16,
    keys: Project,
}

impl FileServer {
    pub fn start() -> Self {
        let (listener, keys) = (TcpListener::bind("127.0.0.1:0").unwrap(), Project::bare());
        let (port, tls) = (listener.local_addr().unwrap().port(), certify(&keys, "authority"));
        let site = Arc::<Mutex<Site>>::default();
        let shared = Arc::clone(&site);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = accept(stream, &tls, &shared));
        });
        Self { site, port, keys }
    }

    /// The file of the authority that a client must trust.
    pub fn authority(&self) -> String {
        self.keys.path("authority.pem").display().to_string()
    }

    pub fn url(&self, scheme: &str, path: &str) -> String {
        format!("{scheme}://127.0.0.1:{}{path}", self.port)
    }

    /// `head` is the status and any headers. The connection's end is the body's.
    pub fn answer(&self, path: &str, head: &str, body: &[u8]) {
        let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
        self.site.lock().unwrap().answers.insert(path.into(), [head.as_bytes(), body].concat());
    }

    pub fn file(&self, path: &str, body: &[u8]) {
        self.answer(path, &format!("200 OK\r\nContent-Length: {}", body.len()), body);
    }

    pub fn redirect(&self, path: &str, to: &str) {
        self.answer(path, &format!("302 Found\r\nContent-Length: 0\r\nLocation: {to}"), b"");
    }

    /// The paths that were asked for since the last call.
    pub fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.site.lock().unwrap().asked)
    }
}

fn accept(mut stream: TcpStream, tls: &Arc<ServerConfig>, site: &Mutex<Site>) -> io::Result<()> {
    let mut first = [0];
    stream.peek(&mut first)?;
    if first[0].is_ascii_uppercase() {
        return serve(&mut stream, site);
    }
    let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(tls)).unwrap(), stream);
    serve(&mut stream, site)?;
    stream.conn.send_close_notify();
    stream.flush()
}

fn serve(stream: &mut (impl Read + Write), site: &Mutex<Site>) -> io::Result<()> {
    let lines = BufReader::new(&mut *stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let mut site = site.lock().unwrap();
    site.asked.push(path.into());
    let absent = b"HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    stream.write_all(site.answers.get(path).map_or(absent, Vec::as_slice))
}
