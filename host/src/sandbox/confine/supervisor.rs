//! The mode of this binary that starts one program, confined, and ends all that it started.

use std::io::{self, Read};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{fs, thread};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, setsid, wait};

use super::control::{self, MAX_DESCRIPTORS, Network, Order, Report};
use super::platform::{self, Method};
use super::proxy;

pub(super) const MODE: &str = "--supervise-confined-program";

/// Call this first in `main`: it does the supervisor's work if this process was started as one.
pub fn run_if_helper() -> Option<ExitCode> {
    (std::env::args_os().nth(1)? == MODE).then(|| match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("redfirst's supervisor: {error}");
            ExitCode::FAILURE
        }
    })
}

fn supervise() -> io::Result<()> {
    close_inherited_descriptors()?;
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (order, mut descriptors) = control::receive::<Order>(&control)?;
    let stdin = descriptors.pop().ok_or_else(|| io::Error::other("no stdin was sent"))?;
    let (program, sockets) = match start(order, stdin) {
        Ok(started) => started,
        Err(error) => return control::send(&control, &Report::Failed(error.to_string()), &[]),
    };
    let status = watch(&control, program, sockets);
    let _ = kill_process_group(program, Signal::KILL);
    platform::end_descendants();
    control::send(&control, &Report::Ended(status?), &[])
}

/// Whatever started redfirst may have left it descriptors, which would lead out of the sandbox.
fn close_inherited_descriptors() -> io::Result<()> {
    let names = fs::read_dir(platform::OPEN_DESCRIPTORS)?.flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: nothing in this process owns a descriptor above stderr yet.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

fn start(mut order: Order, stdin: OwnedFd) -> io::Result<(Pid, Vec<OwnedFd>)> {
    if let Some(method) = &order.method {
        method.enter(&order.view)?;
    }
    platform::become_supervisor()?;
    let (sockets, ports) = open_network(&mut order)?;
    let mut command = match &order.method {
        Some(method) => method.confine(&order.program, &order.view, &ports)?,
        None => Command::new(&order.program),
    };
    command.args(&order.args).env_clear().envs(&order.env).current_dir(&order.cwd).stdin(stdin);
    // SAFETY: the closure only makes a system call. A session of its own leaves the program no
    // terminal to type into.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    let child = command.spawn().map_err(|error| {
        let (program, cwd) = (order.program.display(), order.cwd.display());
        io::Error::other(format!("cannot start {program} in {cwd}: {error}"))
    })?;
    Ok((Pid::from_child(&child), sockets))
}

/// Listens inside the sandbox, for the host to answer from outside. Returns the sockets that
/// `Report::Started` lists, and the ports that the program may call.
fn open_network(order: &mut Order) -> io::Result<(Vec<OwnedFd>, Vec<u16>)> {
    let Network::Proxy { services } = &order.network else { return Ok(Default::default()) };
    let (inward, hosts_inward) = UnixStream::pair()?;
    let mut forwarded = Vec::new();
    if order.method.as_ref().is_some_and(Method::has_own_network) {
        // A service that cannot be bound, for its low port say, is still reached by the proxy.
        let listeners = services.iter().filter_map(|service| TcpListener::bind(service).ok());
        forwarded.extend(listeners.take(MAX_DESCRIPTORS - 2).map(OwnedFd::from));
        thread::Builder::new().spawn(move || connect_inward(&inward))?;
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    proxy::set_variables(&mut order.env, port);
    let sockets = [listener.into(), hosts_inward.into()].into_iter().chain(forwarded).collect();
    Ok((sockets, services.iter().map(SocketAddr::port).chain([port]).collect()))
}

/// Clients ask the proxy even for a server that the agent itself started, in here.
fn connect_inward(requests: &UnixStream) -> io::Result<()> {
    loop {
        let (port, _) = control::receive::<u16>(requests)?;
        let addresses: [SocketAddr; 2] =
            [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
        let connect = |address| TcpStream::connect_timeout(address, Duration::from_secs(5)).ok();
        let stream = addresses.iter().find_map(connect);
        control::send(requests, &(), stream.as_ref().map(AsFd::as_fd).as_slice())?;
    }
}

/// Returns the program's wait status. It is killed when the host stops talking or dies.
fn watch(control: &UnixStream, program: Pid, sockets: Vec<OwnedFd>) -> io::Result<i32> {
    let mut lifeline = control.try_clone()?;
    thread::Builder::new().spawn(move || {
        let _ = lifeline.read_to_end(&mut Vec::new());
        let _ = kill_process(program, Signal::KILL);
    })?;
    let group = (!rustix::process::getpid().is_init()).then_some(program.as_raw_pid());
    let lent: Vec<_> = sockets.iter().map(AsFd::as_fd).collect();
    control::send(control, &Report::Started { group }, &lent)?;
    loop {
        match retry_on_intr(|| wait(WaitOptions::empty()))? {
            Some((child, status)) if child == program => return Ok(status.as_raw()),
            _ => {}
        }
    }
}
