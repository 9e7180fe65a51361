use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use redfirst_core::suite::Provider;
use redfirst_sandbox::net::gateway::{
    Api, Count, Ending, Gateway, Model, Record, Usage, key_header,
};
use serde_json::Value;

pub const KEY: &str = "the-real-key";
pub const MESSAGES: &str = "/v1/messages";
pub const EVENTS: &str = "HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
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

    pub fn gateway(&self, provider: Provider) -> Gateway {
        Gateway::open(provider, crate::support::profiles(), api(provider, &self.base), |_| Ok(()))
            .unwrap()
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

pub fn api(provider: Provider, base: &str) -> Model {
    let credentials = [key_header(provider, KEY).unwrap()].into_iter().collect();
    Model::Api(Api::new(base.parse().unwrap(), credentials).unwrap())
}

pub fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: e\r\ndata: {event}\r\n\r\n")).collect()
}

/// `start` is the method and path, and `headers` are whole lines. HTTP/1.0 has no chunks to undo.
pub fn begin(gateway: &Gateway, start: &str, headers: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(gateway.address()).unwrap();
    let length = body.len();
    let request = format!("{start} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n{body}");
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

pub fn key_line(gateway: &Gateway) -> String {
    format!("authorization: Bearer {}\r\n", key_of(gateway))
}

pub fn post(gateway: &Gateway, path: &str, body: &Value) -> Reply {
    Reply::of(begin(gateway, &format!("POST {path}"), &key_line(gateway), &body.to_string()))
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Reply {
    pub fn of(stream: TcpStream) -> Self {
        let text = std::io::read_to_string(stream).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }
}

pub fn read_until(mut stream: &TcpStream, end: &str) {
    let (mut got, mut byte) = (Vec::new(), [0]);
    while !got.ends_with(end.as_bytes()) {
        stream.read_exact(&mut byte).unwrap();
        got.extend(byte);
    }
}

pub fn key_of(gateway: &Gateway) -> String {
    gateway.placeholder("KEY")
}

pub fn answered(record: &Record) -> usize {
    record.requests.iter().filter(|request| request.ending == Ending::Answered).count()
}

/// Of the first request.
pub fn usage_of(record: &Record) -> (Usage, Count) {
    (record.requests[0].usage, record.requests[0].count)
}
