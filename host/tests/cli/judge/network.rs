//! How the judge's requests travel: with TLS and through the user's proxy, against stand-ins.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use rustix::process::{Pid, Signal, kill_process};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use super::command::{grades, judged_by};
use crate::support::{Outcome, Project};

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// Makes a private authority, `NAME.pem`, and a server whose certificate it has signed.
#[expect(deprecated, reason = "the post-quantum provider would add a long C build")]
pub fn certify(folder: &Project, name: &str) -> Arc<ServerConfig> {
    let make = |more: String| {
        let args = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {more}");
        Outcome::of(Command::new("openssl").args(args.split(' ')).current_dir(folder.root()))
            .exits(0);
    };
    make(format!("-subj /CN={name} -keyout authority.key -out {name}.pem"));
    make(format!(
        "-subj /CN=server -CA {name}.pem -CAkey authority.key -keyout key -out server.pem \
         -addext subjectAltName=DNS:judge.invalid,IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ));
    let chain = vec![CertificateDer::from_pem_file(folder.path("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.path("key")).unwrap();
    ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap().into()
}

/// Both a proxy and the judge behind it, with TLS or without. Gives its address and what it hears.
fn serve(tls: Arc<ServerConfig>) -> (String, Receiver<String>) {
    let (listener, (heard, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = listener.local_addr().unwrap().to_string();
    let accept = move |stream: TcpStream| {
        let mut first = [0];
        stream.peek(&mut first)?;
        let is_tls = !first[0].is_ascii_uppercase();
        answer(Box::new(stream), is_tls, &tls, &heard)
    };
    std::thread::spawn(move || listener.incoming().flatten().map(accept).for_each(drop));
    (address, heads)
}

fn answer(
    mut stream: Box<dyn Stream>,
    is_tls: bool,
    tls: &Arc<ServerConfig>,
    heard: &Sender<String>,
) -> std::io::Result<()> {
    if is_tls {
        stream = Box::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream));
    }
    let (mut reader, mut head) = (BufReader::new(&mut stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    heard.send(head.clone()).unwrap();
    head.make_ascii_lowercase();
    let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) else {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        return answer(stream, true, tls, heard);
    };
    reader.read_exact(&mut vec![0; length.parse().unwrap()])?;
    let message = json!({"content": grades(true, "I drafted")});
    let body = json!({"choices": [{"message": message, "finish_reason": "stop"}]}).to_string();
    let length = body.len();
    write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
}

fn judge_at(base: &str) -> Project {
    judged_by(&format!("kind = 'openai'\nmodel = 'm'\nbase-url = '{base}'"))
}

#[test]
fn a_private_authority_is_believed_only_if_named_and_only_for_its_hosts() {
    let folder = Project::bare().with("none.pem", "");
    certify(&folder, "other");
    let (address, _heads) = serve(certify(&folder, "own"));
    let run = |site: &str, roots: &str| {
        let project = judge_at(&address.replace("127.0.0.1", site));
        Outcome::of(project.command(&["run"]).env("SSL_CERT_FILE", folder.path(roots)))
    };
    run("https://127.0.0.1", "own.pem").exits(0);
    run("https://127.0.0.1", "other.pem").exits(3).says("UnknownIssuer");
    run("https://127.0.0.1", "none.pem").exits(2).says("SSL_CERT_FILE");
    run("https://localhost", "own.pem").exits(3).says("not valid for name");
    run("http://127.0.0.1", "none.pem").exits(0);
    for variable in ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"] {
        for (roots, code) in [("own.pem", 0), ("other.pem", 3), ("missing.pem", 3)] {
            let project = judge_at(&format!("https://{address}"));
            let mut run = project.command(&["run"]);
            run.env("SSL_CERT_FILE", folder.path("other.pem"));
            Outcome::of(run.env(variable, folder.path(roots))).exits(code);
        }
    }
}

#[test]
fn the_users_proxy_carries_requests_and_alone_gets_its_password() {
    let folder = Project::bare();
    let (address, heads) = serve(certify(&folder, "own"));
    for proxy in ["http", "https"] {
        for (scheme, first) in [
            ("http", "POST http://judge.invalid/v1/chat/completions?v=2 "),
            ("https", "CONNECT judge.invalid:443 "),
        ] {
            let project = judge_at(&format!("{scheme}://you:p%40ss@judge.invalid/v1?v=2"));
            let mut run = project.command(&["run"]);
            run.env(format!("{scheme}_proxy"), format!("{proxy}://me:hunter2@{address}"));
            Outcome::of(run.env("SSL_CERT_FILE", folder.path("own.pem"))).exits(0);
            let heard: Vec<_> = heads.try_iter().collect();
            assert!(heard[0].starts_with(first), "{heard:?}");
            assert!(heard[0].contains("Basic bWU6aHVudGVyMg=="), "{heard:?}");
            assert!(!heard[1..].concat().contains("bWU6aHVudGVyMg=="), "{heard:?}");
            assert!(heard.concat().contains("uthorization: Basic eW91OnBAc3M="), "{heard:?}");
        }
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_judge() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = judge_at(&format!("http://{}", silent.local_addr().unwrap()));
    let mut run = project.command(&["run"]).stdout(Stdio::null()).spawn().unwrap();
    let _held = silent.accept().unwrap();
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_err(), "the judge was asked again");
}
