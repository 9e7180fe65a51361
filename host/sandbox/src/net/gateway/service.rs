//! One trial's gateway: its port, its placeholder and its record.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use redfirst_core::evidence::gateway_key;
use redfirst_core::suite::{AgentProfiles, Provider};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::api::{Api, keys};
use super::meter::{Entry, Meter};
use super::overheard::Overheard;
use super::record::{Ending, Record, Speaker, Usage};
use super::refusal::{MAX_REQUEST_BYTES, Refusal};
use super::routes::{Route, base_path, route};
use super::script::Script;
use crate::net::client::Body;
use crate::net::server::{hang_up, http, listen};

/// Keeps an agent from using up the host's memory.
const MAX_RECORD_BYTES: usize = 64 << 20;

pub enum Model {
    Api(Api),
    Script(Script),
}

/// Dropping it closes the port and every connection, and so ends the placeholder's use.
pub struct Gateway {
    address: SocketAddr,
    shared: Arc<Shared>,
    port: JoinSet<()>,
}

type Budget = Box<dyn Fn(Usage) -> Result<(), String> + Send + Sync>;

struct Shared {
    provider: Provider,
    agents: AgentProfiles,
    model: Model,
    token: u128,
    budget: Budget,
    entries: Mutex<Vec<Entry>>,
    overhears: AtomicBool,
    overheard: Mutex<Overheard>,
    turn: AtomicU32,
    is_held: watch::Sender<bool>,
}

impl Gateway {
    /// Before each request `budget` is given all that the trial has used, with an estimate for
    /// answers under way, and may refuse with a reason. It must neither wait nor call the gateway.
    pub fn open(
        provider: Provider,
        agents: AgentProfiles,
        model: Model,
        budget: impl Fn(Usage) -> Result<(), String> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        let shared = Arc::new(Shared {
            provider,
            agents,
            model,
            token: u128::from_le_bytes(random),
            budget: Box::new(budget),
            entries: Mutex::default(),
            overhears: AtomicBool::new(false),
            overheard: Mutex::default(),
            turn: AtomicU32::new(1),
            is_held: watch::Sender::new(false),
        });
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, mut port, served) = (listener.local_addr()?, JoinSet::new(), shared.clone());
        listen(&mut port, listener, move |client| served.clone().serve(client))?;
        Ok(Self { address, shared, port })
    }

    /// The one host that the agent must be allowed.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn base_url(&self) -> String {
        format!("http://{}{}", self.address, base_path(self.shared.provider))
    }

    /// What takes the place of the credential in this variable.
    pub fn placeholder(&self, variable: &str) -> String {
        gateway_key(variable, self.shared.token)
    }

    /// Call this before each prompt, since an agent may start a new conversation for it.
    pub fn begin_turn(&self, number: u32) {
        self.shared.turn.store(number, Ordering::SeqCst);
        if let Model::Script(script) = &self.shared.model {
            script.begin_turn();
        }
    }

    /// From now on each request is read whole before it goes on, or is held.
    pub fn overhear(&self) {
        self.shared.overhears.store(true, Ordering::SeqCst);
    }

    /// How many requests have ended, and how many calls' results were overheard.
    pub fn progress(&self) -> (usize, usize) {
        let ended = self.shared.entries.lock().iter().filter(|entry| entry.is_closed()).count();
        (ended, self.shared.overheard.lock().results.len())
    }

    /// While it is held, new requests wait, unrecorded and unpaid.
    pub fn hold(&self, is_held: bool) {
        self.shared.is_held.send_replace(is_held);
    }

    /// An answer that is under way appears as cut, with an estimate.
    pub fn record(&self) -> Record {
        let entries = self.shared.entries.lock().clone();
        Record {
            requests: entries.iter().map(Entry::exchange).collect(),
            overheard: self.shared.overheard.lock().clone(),
            steps_left: match &self.shared.model {
                Model::Script(script) => Some(script.steps_left()),
                Model::Api(_) => None,
            },
        }
    }

    pub fn close(mut self) -> Record {
        if let Ok(runtime) = crate::net::runtime() {
            runtime.block_on(self.port.shutdown());
        }
        self.record()
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let _ =
            http().serve_connection(TokioIo::new(&mut client), service).without_shutdown().await;
        hang_up(client).await
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let route = match self.route(&request) {
            Ok(route) => route,
            Err(refusal) => return refusal.response(None),
        };
        let declared = request.body().size_hint().lower();
        let mut fits =
            (declared <= MAX_REQUEST_BYTES as u64).then_some(()).ok_or(Refusal::TooLarge);
        let mut request = request.map(|body| body.map_err(io::Error::other).boxed());
        let mut json = Value::Null;
        if route.protocol.is_some() && fits.is_ok() && self.overhears.load(Ordering::SeqCst) {
            match Limited::new(request.body_mut(), MAX_REQUEST_BYTES).collect().await {
                Ok(body) => {
                    let bytes = body.to_bytes();
                    json = serde_json::from_slice(&bytes).unwrap_or_default();
                    *request.body_mut() = Full::new(bytes).map_err(io::Error::other).boxed();
                }
                Err(error) if error.is::<LengthLimitError>() => fits = Err(Refusal::TooLarge),
                // The agent hung up, and so nothing was asked.
                Err(_) => return Response::default(),
            }
        }
        let conversation = json.is_object().then(|| self.overheard.lock().hear(&json)).flatten();
        let speaker = Speaker::of(request.headers(), &json, self.provider, &self.agents);
        drop(json);
        let _ = self.is_held.subscribe().wait_for(|is_held| !is_held).await;
        let Some(protocol) = route.protocol else {
            let answer = async { fits.map(|()| self.ask(&route, request))?.await };
            return answer.await.unwrap_or_else(|refusal| refusal.response(None));
        };
        let turn = self.turn.load(Ordering::SeqCst);
        let meter = Meter::new(turn, protocol, speaker, conversation, route.model.clone());
        let request = request.map(|body| meter.watch_request(body));
        let answer = match self.admit(meter.entry()).and(fits) {
            Ok(()) => self.ask(&route, request).await,
            Err(refusal) => Err(refusal),
        };
        match answer {
            Ok(response) => meter.watch_response(response),
            Err(refusal) => meter.refuse(refusal).response(route.protocol),
        }
    }

    fn route<B>(&self, request: &Request<B>) -> Result<Route, Refusal> {
        // Hashes compare in constant time.
        let expected = blake3::hash(format!("{:032x}", self.token).as_bytes());
        let mut tokens = keys(request).filter_map(|key| key.rsplit('-').next());
        if !tokens.any(|token| blake3::hash(token.as_bytes()) == expected) {
            return Err(Refusal::WrongKey);
        }
        let (method, path) = (request.method(), request.uri().path());
        let other = || Refusal::OtherEndpoint(format!("{method} {path}"));
        route(self.provider, method, path).ok_or_else(other)
    }

    /// The first request that does not fit the record is still in it, to say so.
    fn admit(&self, entry: Entry) -> Result<(), Refusal> {
        let mut entries = self.entries.lock();
        if entries.iter().map(Entry::bytes).sum::<usize>() > MAX_RECORD_BYTES {
            let full = Ending::Refused(Refusal::RecordFull);
            if entries.last().is_some_and(|last| last.exchange().ending != full) {
                entries.push(entry);
            }
            return Err(Refusal::RecordFull);
        }
        entries.push(entry);
        (self.budget)(entries.iter().map(Entry::usage).sum()).map_err(Refusal::Budget)
    }

    async fn ask(&self, route: &Route, request: Request<Body>) -> Result<Response<Body>, Refusal> {
        let request = request
            .map(|body| Limited::new(body, MAX_REQUEST_BYTES).map_err(io::Error::other).boxed());
        match &self.model {
            Model::Api(api) => api.forward(&route.path, request).await,
            Model::Script(script) => {
                script.answer(route, request, self.provider, &self.agents).await
            }
        }
    }
}
