//! Fetching one file. The request carries no key, so here redirects can be followed.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::header::{LOCATION, USER_AGENT};
use hyper::{Request, Response};
use tokio::time::timeout;
use url::Url;

use super::client::{Body, send, whole};
use super::hosts::Target;
use super::runtime::runtime;

const MOST_REDIRECTS: usize = 10;
/// For the start of an answer, and for each piece of it.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq)]
pub enum DownloadError {
    TooLarge,
    /// Anyone on the way could have changed the file.
    PlainHttp,
    Failed(String),
}

fn failed(why: impl ToString) -> DownloadError {
    DownloadError::Failed(why.to_string())
}

/// Plain HTTP will do only for a server on this machine, and only if `address` itself names it.
pub fn download(address: &Url, most_bytes: u64) -> Result<Vec<u8>, DownloadError> {
    if !is_private(address) {
        return Err(DownloadError::PlainHttp);
    }
    runtime().map_err(failed)?.block_on(async {
        let mut body = follow(address.clone()).await?.into_body();
        let mut bytes = Vec::new();
        // The hint is what the server has said is still to come.
        while (bytes.len() as u64).saturating_add(hyper::body::Body::size_hint(&body).lower())
            <= most_bytes
        {
            let Some(frame) = patiently(body.frame()).await? else { return Ok(bytes) };
            let frame = frame.map_err(|error| failed(format!("it broke off: {error}")))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        Err(DownloadError::TooLarge)
    })
}

fn is_private(address: &Url) -> bool {
    let is_here =
        address.host().is_some_and(|it| Target { host: it.to_owned(), port: 80 }.is_loopback());
    address.scheme() == "https" || is_here
}

async fn follow(mut address: Url) -> Result<Response<Body>, DownloadError> {
    for _ in 0..=MOST_REDIRECTS {
        let request = Request::get(address.as_str())
            .header(USER_AGENT, concat!("redfirst/", env!("CARGO_PKG_VERSION")));
        let request = request.body(whole("")).map_err(failed)?;
        let response = patiently(send(request)).await?.map_err(failed)?;
        let status = response.status();
        let location = response.headers().get(LOCATION).filter(|_| status.is_redirection());
        address = match location.and_then(|it| address.join(it.to_str().ok()?).ok()) {
            Some(next) if next.scheme() == "https" => next,
            Some(next) => {
                return Err(failed(format!("it redirects to {next}, which is not HTTPS")));
            }
            None if status == hyper::StatusCode::OK => return Ok(response),
            None => return Err(failed(format!("the server answered {status}"))),
        };
    }
    Err(failed(format!("it redirects more than {MOST_REDIRECTS} times")))
}

async fn patiently<T>(work: impl Future<Output = T>) -> Result<T, DownloadError> {
    let silent = |_| failed(format!("the server was silent for {} s", PATIENCE.as_secs()));
    timeout(PATIENCE, work).await.map_err(silent)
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
            assert!(is_private(&allowed.parse().unwrap()), "{allowed}");
            assert!(!is_private(&refused.parse().unwrap()), "{refused}");
        }
    }
}
