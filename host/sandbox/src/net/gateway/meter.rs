//! Watching one request and its response go by. Each piece is read before it is passed on, so an
//! agent cannot ask again before its last answer has been counted.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::{Body as HttpBody, Bytes, Frame, SizeHint};
use hyper::header::CONTENT_TYPE;
use parking_lot::Mutex;

use super::answer::{Answer, MAX_INPUT_BYTES};
use super::offer::{full_name, tools};
use super::record::{Count, Ending, Exchange, Speaker, Usage};
use super::refusal::{MAX_REQUEST_BYTES, Refusal};
use super::routes::Protocol;
use super::skim::{EventLine, Object, Skimmer};
use crate::net::client::Body;

/// Of a request only names are wanted.
const MAX_NAME_BYTES: usize = 256;
/// What any entry is taken to weigh, so that a limit on bytes is one on entries too.
const ENTRY_BYTES: usize = 4096;

const BROKEN: &str = "the answer broke off, or is not in the provider's format";

/// A request's place in the record, which can be read at any moment.
#[derive(Clone)]
pub struct Entry(Arc<Mutex<State>>);

enum State {
    Open(Box<Reading>),
    Closed { exchange: Box<Exchange>, bytes: usize },
}

struct Reading {
    turn: u32,
    speaker: Speaker,
    conversation: Option<usize>,
    model_in_path: Option<String>,
    protocol: Protocol,
    sent: usize,
    request_skimmer: Skimmer,
    /// Parsed only when it is wanted, so as not to hold the request up.
    request: Option<Object>,
    status: Option<u16>,
    event_line: Option<EventLine>,
    answer_skimmer: Skimmer,
    answer: Answer,
    /// Whether the provider has sent all that it will.
    is_over: bool,
    refusal: Option<Refusal>,
}

/// Dropping it closes the entry, however the exchange ended.
pub struct Meter(Entry);

impl Meter {
    pub fn new(
        turn: u32,
        protocol: Protocol,
        speaker: Speaker,
        conversation: Option<usize>,
        model_in_path: Option<String>,
    ) -> Self {
        let mut answer = Answer::new(protocol);
        answer.text = conversation.map(|_| String::new());
        Self(Entry(Arc::new(Mutex::new(State::Open(Box::new(Reading {
            turn,
            speaker,
            conversation,
            model_in_path,
            protocol,
            sent: 0,
            request_skimmer: Skimmer::new(MAX_NAME_BYTES),
            request: None,
            status: None,
            event_line: None,
            answer_skimmer: Skimmer::new(MAX_INPUT_BYTES),
            answer,
            is_over: false,
            refusal: None,
        }))))))
    }

    pub fn entry(&self) -> Entry {
        self.0.clone()
    }

    pub fn watch_request(&self, body: Body) -> Body {
        let entry = self.entry();
        let see = move |bytes: &[u8], _| {
            entry.update(|reading| {
                reading.sent += bytes.len();
                reading.request_skimmer.feed(bytes, &mut |object| reading.request = Some(object));
            });
        };
        Watched { body, see }.boxed()
    }

    pub fn watch_response(self, response: Response<Body>) -> Response<Body> {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let is_events = kind.is_some_and(|it| it.to_lowercase().starts_with("text/event-stream"));
        self.0.update(|reading| {
            reading.status = Some(response.status().as_u16());
            reading.event_line = is_events.then(EventLine::default);
        });
        self.receive(&[], response.body().is_end_stream());
        let see = move |bytes: &[u8], is_last| self.receive(bytes, is_last);
        response.map(|body| Watched { body, see }.boxed())
    }

    pub fn refuse(self, mut refusal: Refusal) -> Refusal {
        self.0.update(|reading| {
            // A body of unknown length is cut off at the limit, which looks like a broken line.
            if reading.sent > MAX_REQUEST_BYTES {
                refusal = Refusal::TooLarge;
            }
            reading.status = Some(refusal.status(Some(reading.protocol)).as_u16());
            reading.refusal = Some(refusal.clone());
        });
        refusal
    }

    fn receive(&self, bytes: &[u8], is_last: bool) {
        self.0.update(|Reading { event_line, answer_skimmer, answer, is_over, .. }| {
            *is_over = is_last;
            let found = &mut |object: Object| answer.read(&object);
            match event_line {
                Some(line) => line.feed(bytes, answer_skimmer, found),
                None => answer_skimmer.feed(bytes, found),
            }
        });
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let exchange = self.0.exchange();
        let bytes = ENTRY_BYTES + format!("{exchange:?}").len();
        *self.0.0.lock() = State::Closed { exchange: exchange.into(), bytes };
    }
}

impl Entry {
    pub fn exchange(&self) -> Exchange {
        match &*self.0.lock() {
            State::Open(reading) => reading.exchange(),
            State::Closed { exchange, .. } => (**exchange).clone(),
        }
    }

    pub fn usage(&self) -> Usage {
        match &*self.0.lock() {
            State::Open(reading) => reading.usage().0,
            State::Closed { exchange, .. } => exchange.usage,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(&*self.0.lock(), State::Closed { .. })
    }

    /// Roughly, the memory that it will go on taking.
    pub fn bytes(&self) -> usize {
        match &*self.0.lock() {
            State::Open(_) => ENTRY_BYTES,
            State::Closed { bytes, .. } => *bytes,
        }
    }

    fn update(&self, change: impl FnOnce(&mut Reading)) {
        if let State::Open(reading) = &mut *self.0.lock() {
            change(reading);
        }
    }
}

impl Reading {
    fn usage(&self) -> (Usage, Count) {
        let may_be_billed = match (&self.refusal, self.status) {
            // A line that broke after the request went out may have left the model at work.
            (Some(Refusal::Unreachable { .. }), _) | (None, None) => self.sent > 0,
            (Some(_), _) => false,
            (None, Some(status)) => status < 300,
        };
        match may_be_billed {
            true => self.answer.usage(self.sent, self.answer_skimmer.unfinished()),
            false => Default::default(),
        }
    }

    fn exchange(&self) -> Exchange {
        let request = self.request.as_ref().and_then(Object::parse);
        let model = request.as_ref().and_then(|request| request["model"].as_str());
        let offered = request.as_ref().map(tools);
        let ending = match (&self.refusal, &self.answer.ending, self.status) {
            (Some(refusal), ..) => Ending::Refused(refusal.clone()),
            (_, Ending::Answered | Ending::Cut, Some(status @ 300..)) => {
                Ending::Failed(format!("the provider answered {status}"))
            }
            (_, Ending::Cut, _) if self.is_over => Ending::Failed(BROKEN.into()),
            (_, ending, _) => ending.clone(),
        };
        let (usage, count) = self.usage();
        Exchange {
            turn: self.turn,
            speaker: self.speaker,
            model_asked: self.model_in_path.clone().or(model.map(str::to_owned)),
            model_answering: self.answer.model.clone(),
            status: self.status,
            ending,
            usage,
            count,
            tools: offered
                .map(|all| all.iter().map(|it| full_name(it.namespace, it.name)).collect()),
            calls: self.answer.calls(),
            conversation: self.conversation,
            text: self.answer.text.clone().unwrap_or_default(),
        }
    }
}

/// `see` gets each piece, and whether it is the last.
struct Watched<F> {
    body: Body,
    see: F,
}

impl<F: Fn(&[u8], bool) + Unpin> HttpBody for Watched<F> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let next = ready!(Pin::new(&mut self.body).poll_frame(context));
        let frame = next.as_ref().and_then(|frame| frame.as_ref().ok());
        let bytes = frame.and_then(Frame::data_ref).map_or(&[][..], |bytes| bytes);
        (self.see)(bytes, frame.is_none() || self.body.is_end_stream());
        Poll::Ready(next)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
