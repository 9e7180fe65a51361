//! The proxy: what it records, and where it sends what it allows.

use super::setting::{Server, Setting};
use crate::support::{Outcome, Project, User};

#[test]
fn a_refusal_is_recorded_and_shown() {
    for setting in Setting::PROXIED {
        let (allowed, other) = (Server::start(), Server::start());
        let command =
            format!("curl -s 127.0.0.1:{}; curl -sf 127.0.0.1:{}; true", allowed.port, other.port);
        let keys = format!("allow-hosts: localhost:{}\nchecks: [contains: served]", allowed.port);
        let project = Project::single(&command, &keys);
        Outcome::of(&mut setting.run(User::Current, &project)).exits(0);
        let shown = project.redfirst(&["show", "s:1"]);
        shown.says(&format!("the sandbox refused 127.0.0.1:{}\n", other.port));
        assert_eq!(other.heard(), "");
    }
}

#[test]
fn allowed_hosts_go_through_the_users_own_proxy_and_others_never_get_there() {
    for setting in Setting::PROXIED {
        let upstream = Server::start();
        let command =
            "curl -s plain.invalid/a; curl -sp tunnel.invalid:81/b; curl -s other.invalid; env";
        let keys = "allow-hosts: [plain.invalid, 'tunnel.invalid:81']\n\
                    checks: [matches: {pattern: served, count: 2}, not-contains: hunter2]";
        let project = Project::single(command, keys);
        let address = format!("http://me:hunter2@127.0.0.1:{}", upstream.port);
        let mut run = setting.run(User::Current, &project);
        Outcome::of(run.env("http_proxy", &address).env("HTTPS_PROXY", &address)).exits(0);
        let heard = upstream.heard();
        assert!(heard.contains("GET http://plain.invalid/a "), "{heard}");
        assert!(heard.contains("CONNECT tunnel.invalid:81 "), "{heard}");
        assert_eq!(heard.matches("Proxy-Authorization: Basic bWU6aHVudGVyMg==").count(), 2);
        assert!(!heard.contains("other.invalid"), "{heard}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_agent_with_its_own_network_reaches_a_server_that_it_started() {
    let command = r#"python3 -c '
import http.server as http, threading, urllib.request
server = http.HTTPServer(("127.0.0.1", 0), http.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://localhost:{server.server_port}/page").read())'"#;
    for setting in Setting::CONFINED.into_iter().filter(|setting| setting.has_namespaces()) {
        for hosts in ["[]", "[unused.invalid]"] {
            let keys =
                format!("allow-hosts: {hosts}\nfiles: {{page: hello}}\nchecks: [contains: hello]");
            Outcome::of(&mut setting.run(User::Current, &Project::single(command, &keys))).exits(0);
        }
    }
}
