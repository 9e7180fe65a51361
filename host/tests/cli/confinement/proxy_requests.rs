//! How the proxy handles raw requests. The user's upstream proxy is a mock that echoes what it
//! receives, so no name is ever looked up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::json;

use super::setting::Setting;
use crate::support::{Outcome, Project, User};

const CLIENT: &str = r#"
import json, os, socket
proxy = ("127.0.0.1", int(os.environ["http_proxy"].split(":")[2]))
def ask(request):
    with socket.create_connection(proxy) as line:
        line.sendall(request.encode())
        line.shutdown(socket.SHUT_WR)
        return line.makefile("rb").read().decode()
"#;

/// It refuses tunnels to port 2. It repeats a tunnel's bytes, or a request to its last line `0`.
fn echoing_proxy() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut reader, mut got) =
                (BufReader::new(stream.try_clone().unwrap()), String::new());
            while reader.read_line(&mut got).unwrap() > 2 {}
            let status = if got.contains(".invalid:2 ") { "407 No" } else { "200 OK" };
            if got.starts_with("CONNECT") {
                write!(stream, "HTTP/1.0 {status}\r\n\r\nhello ").unwrap();
                let _ = std::io::copy(&mut reader, &mut stream);
                continue;
            }
            if got.contains("chunked") {
                while !got.ends_with("\n0\r\n") && reader.read_line(&mut got).unwrap() > 0 {}
                while reader.read_line(&mut got).unwrap() > 2 {}
            } else if got.contains("Content-Length: 2") {
                reader.take(2).read_to_string(&mut got).unwrap();
            }
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{got}").unwrap();
        }
    });
    address
}

fn run(script: &str) -> Vec<String> {
    let files = json!({"ask.py": format!("{CLIENT}{script}")});
    let keys = format!("allow-hosts: a.invalid\nfiles: {files}\nchecks: [contains: HTTP]");
    let project = Project::single("python3 ask.py", &keys);
    let mut run = Setting::Bubblewrap.run(User::Current, &project);
    Outcome::of(run.env("all_proxy", echoing_proxy())).exits(0);
    serde_json::from_str(&project.reply("s:1")).unwrap()
}

fn answers<const N: usize>(requests: [&str; N]) -> [String; N] {
    let script = format!("print(json.dumps([ask(it) for it in {}]))", json!(&requests[..]));
    run(&script).try_into().unwrap()
}

#[test]
fn what_could_be_read_two_ways_is_refused() {
    let heads = [
        "GET http://a.invalid/ HTTP/1.1",
        &format!("GET http://a.invalid/ HTTP/1.1\r\nA: {}", "a".repeat(64 << 10)),
        &format!("GET http://a.invalid/ HTTP/1.1{}", "\r\nA: a".repeat(129)),
        "CONNECT a.invalid HTTP/1.1",
        "CONNECT a.invalid:0 HTTP/1.1",
        "CONNECT a.invalid:65536 HTTP/1.1",
        "CONNECT a.invalid:+80 HTTP/1.1",
        "GET /path HTTP/1.1\r\nHost: a.invalid",
        "GET https://a.invalid/ HTTP/1.1",
        "GET http://b.invalid@a.invalid/ HTTP/1.1",
        "GET http://a.invalid\\.b.invalid/ HTTP/1.1",
        "PUT http://a.invalid/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
        "PUT http://a.invalid/ HTTP/1.1\r\nContent-Length: +1",
        "PUT http://a.invalid/ HTTP/1.1\r\nTransfer-Encoding: gzip",
        "PUT http://a.invalid/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked",
        "\x16\x03\x01",
    ]
    .map(|head| format!("{head}\r\n\r\n"));
    let [clear, unclear @ ..] = answers(heads.each_ref().map(String::as_str));
    assert!(clear.starts_with("HTTP/1.0 200"), "{clear}");
    for (head, answer) in heads[1..].iter().zip(unclear) {
        assert!(matches!(answer.get(9..12), Some("400" | "431")), "{head:.80} got {answer}");
    }
}

#[test]
fn only_the_checked_host_and_one_body_are_sent_on() {
    let next = "GET http://b.invalid/ HTTP/1.1\r\n\r\n";
    let chunked = "Transfer-Encoding: chunked\r\n\r\n2;x\r\nok\r\n0\r\nA: b.invalid\r\n\r\n";
    let [sized, chunks, both, fragment] = answers([
        &format!(
            "POST http://A.invalid.:81/p?q HTTP/1.1\r\nHost: b.invalid\r\nContent-Length: 2\r\n\
             Proxy-Authorization: b.invalid\r\nConnection: keep-alive\r\nx-oWn: 1\r\n\r\nok{next}"
        ),
        &format!("POST http://a.invalid HTTP/1.1\r\nTrailer: A\r\n{chunked}{next}"),
        &format!("POST http://a.invalid HTTP/1.1\r\nContent-Length: 1\r\n{chunked}{next}"),
        "GET http://a.invalid#.b.invalid/ HTTP/1.1\r\n\r\n",
    ]);
    let lines = ["POST http://a.invalid:81/p?q HTTP/1.1", "Host: a.invalid:81", "x-oWn: 1"];
    assert!(lines.iter().all(|line| sized.contains(&format!("\n{line}\r\n"))), "{sized}");
    assert!(sized.ends_with("\r\n\r\nok") && !sized.contains("keep-alive"), "{sized}");
    for answer in [&chunks, &both] {
        assert!(answer.ends_with("\r\n\r\n2\r\nok\r\n0\r\n\r\n"), "{answer}");
        assert!(!answer.contains("Content-Length"), "{answer}");
    }
    for answer in [sized, chunks, both, fragment] {
        assert!(answer.contains("Host: a.invalid") && !answer.contains("b.invalid"), "{answer}");
    }
}

#[test]
fn a_tunnel_loses_no_early_byte_and_opens_only_if_the_users_proxy_agrees() {
    let [open, old, closed] = answers([
        "CONNECT a.invalid:1 HTTP/1.1\r\n\r\nearly",
        "CONNECT a.invalid:1 HTTP/1.0\r\n\r\nearly",
        "CONNECT a.invalid:2 HTTP/1.1\r\n\r\nearly",
    ]);
    assert_eq!(open, "HTTP/1.1 200 Connection established\r\n\r\nhello early");
    assert!(old.ends_with(" 200 Connection established\r\n\r\nhello early"), "{old}");
    let reason = "redfirst: cannot reach a.invalid:2: the upstream proxy answered 407\n";
    assert!(closed.starts_with("HTTP/1.1 502") && closed.ends_with(reason), "{closed}");
}

#[test]
fn a_refusal_reaches_a_client_that_is_still_sending() {
    let head = r"PUT http://b.invalid/ HTTP/1.1\r\nContent-Length: 20000000\r\n\r\n";
    let answer = &run(&format!("print(json.dumps([ask('{head}' + 'a' * 20000000)]))"))[0];
    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");
    assert!(answer.ends_with("redfirst: b.invalid:80 is not in allow-hosts\n"), "{answer}");
}

#[test]
fn connections_past_the_limit_are_closed() {
    let answers = run(r#"
held = [socket.create_connection(proxy) for _ in range(129)]
held[0].sendall(b"GET http://a.invalid/ HTTP/1.1\r\n\r\n")
print(json.dumps([line.recv(12).decode() for line in (held[-1], held[0])]))
"#);
    assert_eq!(answers, ["", "HTTP/1.0 200"]);
}
