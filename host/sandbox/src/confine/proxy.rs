//! Connects a confined program to its proxy.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use parking_lot::Mutex;

use super::control;
use crate::net::{AllowedHosts, Proxy, lower_and_upper_case};

const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];
const EXEMPTIONS: &str = "no_proxy";

/// Starts the proxy on the sockets that came with `Report::Started`, if there were any.
pub fn serve(sockets: Vec<OwnedFd>, allowed: AllowedHosts) -> io::Result<Option<Proxy>> {
    let mut sockets = sockets.into_iter();
    let (Some(listener), Some(inbound)) = (sockets.next(), sockets.next()) else { return Ok(None) };
    let supervisor = Mutex::new(UnixStream::from(inbound));
    let inbound = move |port: u16| {
        let supervisor = supervisor.lock();
        control::send(&supervisor, &port, &[]).ok()?;
        control::receive::<()>(&supervisor).ok()?.1.pop().map(Into::into)
    };
    Proxy::serve(listener.into(), sockets.map(Into::into), inbound, allowed).map(Some)
}

pub fn set_variables(env: &mut BTreeMap<String, String>, port: u16) {
    for name in PROXY_VARIABLES.into_iter().flat_map(lower_and_upper_case) {
        env.insert(name, format!("http://127.0.0.1:{port}"));
    }
    env.retain(|name, _| !name.eq_ignore_ascii_case(EXEMPTIONS));
    // Without this, Node's `fetch` ignores the others.
    env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
}

/// With no sandbox there is no proxy of ours, so programs must use the user's themselves.
pub fn inherit_variables(env: &mut BTreeMap<String, String>) {
    for name in PROXY_VARIABLES.into_iter().chain([EXEMPTIONS]).flat_map(lower_and_upper_case) {
        if let Ok(value) = std::env::var(&name) {
            env.entry(name).or_insert(value);
        }
    }
}
