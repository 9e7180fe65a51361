//! POSTs with the retries that the Anthropic and OpenAI client libraries both make: two, after a
//! dropped connection, a timeout, 408, 409, 429 or 5xx, waiting as long as the server asks.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use serde_json::Value;
use url::{Host, Url};

use crate::sandbox::confine::Cancel;

const RETRIES: u32 = 2;
const FIRST_DELAY: Duration = Duration::from_millis(500);
/// A server that wants a longer wait gets it from `--resume`, not from a run that seems to hang.
const LONGEST_DELAY: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    timeout: Duration,
    body_bytes: u64,
}

pub(super) struct Response {
    pub status: u16,
    pub body: String,
    headers: HeaderMap,
}

pub(super) enum Failure {
    Unreachable(String),
    TimedOut(Duration),
    TooLong(u64),
    Interrupted,
}

impl Endpoint {
    pub(super) fn new(
        url: Url,
        headers: HeaderMap,
        timeout: Duration,
        body_bytes: u64,
    ) -> Result<Self, String> {
        // This fails only if a provider is installed already, which serves as well.
        #[expect(deprecated, reason = "the post-quantum provider would add a long C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("redfirst/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would take the key to a host that the user never named.
            .redirect(Policy::none());
        if is_loopback(&url) {
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                // Otherwise a machine with no root certificates could not use a local server.
                builder = builder.tls_certs_only([]);
            }
        }
        let client = builder.build().map_err(|error| root_cause(&error))?;
        Ok(Self { client, url, timeout, body_bytes })
    }

    /// The address without any credentials that it may hold.
    pub(super) fn address(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    /// `timed_out` is called for each request that was given up on, and so may have been billed.
    pub(super) fn post(
        &self,
        body: &Value,
        cancel: &Cancel,
        mut timed_out: impl FnMut(),
    ) -> Result<Response, Failure> {
        let mut retries = 0;
        loop {
            let result = self.post_once(body, cancel);
            let delay = match &result {
                Ok(response) if response.is_transient() => response.delay(),
                Err(Failure::Unreachable(_)) => None,
                Err(Failure::TimedOut(_)) => {
                    timed_out();
                    None
                }
                _ => return result,
            };
            let delay = delay.unwrap_or_else(|| backoff(retries));
            if retries == RETRIES || delay > LONGEST_DELAY {
                return result;
            }
            let until = Instant::now() + delay;
            while Instant::now() < until && !cancel.is_cancelled() {
                thread::sleep(POLL);
            }
            retries += 1;
        }
    }

    /// A blocking request cannot be interrupted, so it gets a thread that can be left behind.
    fn post_once(&self, body: &Value, cancel: &Cancel) -> Result<Response, Failure> {
        if cancel.is_cancelled() {
            return Err(Failure::Interrupted);
        }
        let request = self.client.post(self.url.clone()).timeout(self.timeout).json(body);
        let (sender, receiver) = mpsc::channel();
        let (began, body_bytes) = (Instant::now(), self.body_bytes);
        thread::Builder::new()
            .spawn(move || drop(sender.send(exchange(request, body_bytes))))
            .map_err(|error| Failure::Unreachable(error.to_string()))?;
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(Ok(response)) => return Ok(response),
                _ if cancel.is_cancelled() => return Err(Failure::Interrupted),
                _ if began.elapsed() >= self.timeout => {
                    return Err(Failure::TimedOut(self.timeout));
                }
                Ok(Err(failure)) => return Err(failure),
                Err(RecvTimeoutError::Timeout) => {}
                Err(lost) => return Err(Failure::Unreachable(lost.to_string())),
            }
        }
    }
}

fn exchange(request: RequestBuilder, body_bytes: u64) -> Result<Response, Failure> {
    let unreachable = |error: &dyn Error| Failure::Unreachable(root_cause(error));
    let response = request.send().map_err(|error| unreachable(&error.without_url()))?;
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let mut body = Vec::new();
    let mut bounded = response.take(body_bytes.saturating_add(1));
    bounded.read_to_end(&mut body).map_err(|error| unreachable(&error))?;
    if body.len() as u64 > body_bytes {
        return Err(Failure::TooLong(body_bytes));
    }
    Ok(Response { status, headers, body: String::from_utf8_lossy(&body).into_owned() })
}

impl Response {
    /// OpenAI reports an empty account as a 429, and Anthropic as a 400; no wait mends either.
    pub(super) fn is_out_of_credit(&self) -> bool {
        let signs = ["insufficient_quota", "credit balance", "usage limits"];
        self.status == 402
            || (matches!(self.status, 400 | 429)
                && signs.iter().any(|sign| self.body.contains(sign)))
    }

    fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    fn is_transient(&self) -> bool {
        match self.header("x-should-retry") {
            _ if self.status < 400 || self.is_out_of_credit() => false,
            Some("true") => true,
            Some("false") => false,
            _ => matches!(self.status, 408 | 409 | 429 | 500..),
        }
    }

    /// How long the server asks us to wait: in milliseconds, in seconds or until a date.
    fn delay(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<f64>().ok();
        let until_date = || {
            let date = jiff::fmt::rfc2822::parse(self.header("retry-after")?).ok()?;
            Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
        };
        let milliseconds = number("retry-after-ms").map(|count| count / 1000.0);
        let seconds = milliseconds.or_else(|| number("retry-after")).or_else(until_date)?;
        Duration::try_from_secs_f64(seconds).ok()
    }
}

/// Doubles each time, less up to a quarter so that parallel trials do not retry in step.
fn backoff(retries: u32) -> Duration {
    let jitter = (RandomState::new().hash_one(retries) % 250) as f64 / 1000.0;
    (FIRST_DELAY * 2_u32.pow(retries)).mul_f64(1.0 - jitter)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(status: u16, headers: &[(&'static str, &str)]) -> Response {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Response { status, body: String::new(), headers: headers.collect() }
    }

    #[test]
    fn the_server_says_how_long_to_wait() {
        let delay = |headers| response(429, headers).delay();
        assert_eq!(delay(&[("retry-after", "2")]), Some(Duration::from_secs(2)));
        let both = [("retry-after", "2"), ("retry-after-ms", "250")];
        assert_eq!(delay(&both), Some(Duration::from_millis(250)));
        assert!(delay(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]) > Some(LONGEST_DELAY));
        for nonsense in ["-1", "NaN", "soon", "Sat, 01 Jan 2000 00:00:00 GMT"] {
            assert_eq!(response(429, &[("retry-after", nonsense)]).delay(), None);
        }
    }

    #[test]
    fn only_passing_troubles_are_retried() {
        let statuses = [200, 302, 400, 401, 408, 409, 413, 429, 500, 529];
        let retried = statuses.into_iter().filter(|status| response(*status, &[]).is_transient());
        assert_eq!(retried.collect::<Vec<_>>(), [408, 409, 429, 500, 529]);
        assert!(!response(500, &[("x-should-retry", "false")]).is_transient());
        assert!(
            !Response { body: "insufficient_quota".into(), ..response(429, &[]) }.is_transient()
        );
    }
}
