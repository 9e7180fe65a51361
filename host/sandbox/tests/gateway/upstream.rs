//! A stand-in for a provider, on loopback. The program's own tests of the gateway use it too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

pub const KEY: &str = "the-real-key";
pub const JSON: &str = "HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n";

pub struct Upstream {
    pub base: String,
    /// Each request, whole.
    pub heard: Receiver<String>,
}

impl Upstream {
    pub fn new(mut answer: impl FnMut(TcpStream) + Send + 'static) -> Self {
        let (listener, (hear, heard)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let base = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                stream.set_nodelay(true).unwrap();
                let _ = hear.send(read_request(&stream));
                answer(stream);
            }
        });
        Self { base, heard }
    }

    pub fn saying(response: impl Into<String>) -> Self {
        let response = response.into();
        Self::new(move |mut stream| drop(stream.write_all(response.as_bytes())))
    }
}

pub fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut request).unwrap() > 2 {}
    let head = request.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    if head.contains("transfer-encoding: chunked") {
        let _ = std::io::copy(&mut reader, &mut std::io::sink());
    }
    reader.take(length.map_or(0, |it| it.parse().unwrap())).read_to_string(&mut request).unwrap();
    request
}
