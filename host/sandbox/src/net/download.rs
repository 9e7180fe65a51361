//! Downloading one file. The request carries no key, so it is safe to follow redirects.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::header::{LOCATION, USER_AGENT};
use hyper::{Request, Response};
use tokio::time::timeout;
use url::Url;

use super::client::send;
use super::hosts::Target;
use super::message::{Body, full_body};
use super::runtime::runtime;

const MAX_REDIRECTS: usize = 10;
/// How long to wait for the response to start, and for each chunk of its body.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq)]
pub enum DownloadError {
    TooLarge,
    /// The address is not HTTPS, so the file could be changed in transit.
    PlainHttp,
    Failed(String),
}

fn failed(why: impl ToString) -> DownloadError {
    DownloadError::Failed(why.to_string())
}

/// Plain HTTP is accepted only for a loopback server, and never after a redirect.
pub fn download(address: &Url, max_bytes: u64) -> Result<Vec<u8>, DownloadError> {
    if !is_secure(address) {
        return Err(DownloadError::PlainHttp);
    }
    runtime().map_err(failed)?.block_on(async {
        let mut body = follow_redirects(address.clone()).await?.into_body();
        let mut bytes = Vec::new();
        // The size hint is the number of bytes that the server has declared and not yet sent.
        while (bytes.len() as u64).saturating_add(hyper::body::Body::size_hint(&body).lower())
            <= max_bytes
        {
            let Some(frame) = with_timeout(body.frame()).await? else { return Ok(bytes) };
            let frame = frame.map_err(|error| failed(format!("it broke off: {error}")))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        Err(DownloadError::TooLarge)
    })
}

fn is_secure(address: &Url) -> bool {
    let is_loopback =
        address.host().is_some_and(|it| Target { host: it.to_owned(), port: 80 }.is_loopback());
    address.scheme() == "https" || is_loopback
}

async fn follow_redirects(mut address: Url) -> Result<Response<Body>, DownloadError> {
    for _ in 0..=MAX_REDIRECTS {
        let request = Request::get(address.as_str())
            .header(USER_AGENT, concat!("redfirst/", env!("CARGO_PKG_VERSION")));
        let request = request.body(full_body("")).map_err(failed)?;
        let response = with_timeout(send(request)).await?.map_err(failed)?;
        let status = response.status();
        let location =
            if status.is_redirection() { response.headers().get(LOCATION) } else { None };
        address = match location.and_then(|it| address.join(it.to_str().ok()?).ok()) {
            Some(next) if next.scheme() == "https" => next,
            Some(next) => {
                return Err(failed(format!("it redirects to {next}, which is not HTTPS")));
            }
            None if status == hyper::StatusCode::OK => return Ok(response),
            None => return Err(failed(format!("the server answered {status}"))),
        };
    }
    Err(failed(format!("it redirects more than {MAX_REDIRECTS} times")))
}

async fn with_timeout<T>(work: impl Future<Output = T>) -> Result<T, DownloadError> {
    let silent = |_| failed(format!("the server was silent for {} s", IDLE_TIMEOUT.as_secs()));
    timeout(IDLE_TIMEOUT, work).await.map_err(silent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_this_machine() {
        for (allowed, refused) in [
            ("https://a.test/a.wasm", "http://a.test/a.wasm"),
            ("http://localhost:81/a.wasm", "http://localhost.a.test/a.wasm"),
            ("http://127.0.0.1/a.wasm", "http://192.0.2.1/a.wasm"),
        ] {
            assert!(is_secure(&allowed.parse().unwrap()), "{allowed}");
            assert!(!is_secure(&refused.parse().unwrap()), "{refused}");
        }
    }
}
