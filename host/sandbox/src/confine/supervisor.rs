//! The mode of this binary that starts one program, confined, and ends all that it started.

use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;
use std::{fs, thread};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, setsid, wait};

use super::control::{self, MAX_DESCRIPTORS, Network, Order, Report};
use super::platform::{self, Method};
use super::proxy;
use crate::limits::set_open_files;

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
    mask_signals(libc::SIG_BLOCK);
    close_inherited_descriptors()?;
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (order, mut descriptors) = control::receive::<Order>(&control)?;
    let stdin = descriptors.pop().ok_or_else(|| io::Error::other("no stdin was sent"))?;
    let lends_network =
        order.sharing.serves && order.method.as_ref().is_some_and(Method::has_own_network);
    let (program, sockets, mounts) = match start(order, stdin, &control) {
        Ok(started) => started,
        Err(error) => return control::send(&control, &Report::Failed(error.to_string()), &[]),
    };
    let network = lends_network.then(platform::own_network).transpose();
    let status = network.and_then(|network| watch(&control, program, &sockets, &mounts, network));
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

fn start(
    mut order: Order,
    stdin: OwnedFd,
    control: &UnixStream,
) -> io::Result<(Pid, Vec<OwnedFd>, Vec<OwnedFd>)> {
    if let Some(method) = &order.method {
        method.enter(&order.view, order.sharing)?;
    }
    let mounts = own_mounts(&order);
    platform::become_supervisor()?;
    // Threads start before the program's filter is made, so that it can shield them too.
    let lifeline = hold_lifeline(control)?;
    let (sockets, ports) = open_network(&mut order)?;
    let mut command = match &order.method {
        Some(method) => method.confine(&order.program, &order.view, &ports, order.sharing)?,
        None => Command::new(&order.program),
    };
    command.args(&order.args).env_clear().envs(&order.env).current_dir(&order.cwd).stdin(stdin);
    let (open_files, is_attended) = (order.open_files, order.is_attended);
    let detach = move || {
        set_open_files(open_files)?;
        mask_signals(libc::SIG_UNBLOCK);
        // A session of its own leaves the program no terminal to type into.
        setsid()?;
        if is_attended {
            // Its input may be no terminal at all.
            let _ = rustix::process::ioctl_tiocsctty(io::stdin());
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(detach) };
    let child = command.spawn().map_err(|error| {
        let (program, cwd) = (order.program.display(), order.cwd.display());
        io::Error::other(format!("cannot start {program} in {cwd}: {error}"))
    })?;
    let program = Pid::from_child(&child);
    let _ = lifeline.send(program);
    Ok((program, sockets, mounts))
}

/// What is written to these takes up memory, and cannot be seen from outside.
#[cfg(target_os = "linux")]
fn own_mounts(order: &Order) -> Vec<OwnedFd> {
    let paths = order.method.iter().flat_map(|method| method.own_mounts(&order.view));
    paths.flat_map(fs::File::open).map(OwnedFd::from).collect()
}

#[cfg(not(target_os = "linux"))]
fn own_mounts(_: &Order) -> Vec<OwnedFd> {
    Vec::new()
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
        forwarded.extend(listeners.take(MAX_DESCRIPTORS - 5).map(OwnedFd::from));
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

/// Kills the program, once it is told which, when the host stops talking or dies.
fn hold_lifeline(control: &UnixStream) -> io::Result<Sender<Pid>> {
    let (mut lifeline, (sender, program)) = (control.try_clone()?, channel());
    thread::Builder::new().spawn(move || {
        let _ = lifeline.read_to_end(&mut Vec::new());
        program.recv().map(|program| kill_process(program, Signal::KILL))
    })?;
    Ok(sender)
}

/// Returns the program's wait status.
fn watch(
    control: &UnixStream,
    program: Pid,
    sockets: &[OwnedFd],
    mounts: &[OwnedFd],
    network: Option<OwnedFd>,
) -> io::Result<i32> {
    let group = (!rustix::process::getpid().is_init()).then_some(program.as_raw_pid());
    let lent: Vec<_> = sockets.iter().chain(mounts).chain(&network).map(AsFd::as_fd).collect();
    control::send(
        control,
        &Report::Started { group, mounts: mounts.len(), has_network: network.is_some() },
        &lent,
    )?;
    loop {
        match retry_on_intr(|| wait(WaitOptions::empty()))? {
            Some((child, status)) if child == program => return Ok(status.as_raw()),
            _ => {}
        }
    }
}

/// A signal meant for redfirst, or sent by the program, must not stop us from cleaning up.
fn mask_signals(how: libc::c_int) {
    let mut all = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read, and the default action runs none of our code.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::sigprocmask(how, all.as_ptr(), std::ptr::null_mut());
        // If our starter ignored it, children would vanish without a status.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}
