//! One request to a provider, and its stream of events.

use std::error::Error;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Certificate, Client, NoProxy, Proxy, RequestBuilder, Response, redirect};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::{Cause, Ending, Failure, Prompt, Reply, Target, list};
use crate::job::environment::Environment;

const SILENCE: Duration = Duration::from_secs(120);
const CONNECT_TIME: Duration = Duration::from_secs(15);
/// Between the reason for a reply's end and the end of its stream.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// Both are several times the longest reply that a model can write.
const MAX_TEXT: usize = 2 << 20;
const MAX_STREAM: usize = 128 << 20;
const MAX_DOCUMENT: usize = 8 << 20;

pub struct Http(Client);

impl Http {
    /// Proxies and certificates are those of the client's environment, as the daemon has none.
    pub async fn new(target: &Target, environment: &Environment) -> Result<Self, Failure> {
        let variable = |name: &str| {
            let value = environment.get(&name.to_lowercase()).or(environment.get(name));
            value.map(|value| value.to_string_lossy().into_owned())
        };
        let is_tls = target.base_url.starts_with("https:");
        let proxy =
            variable(if is_tls { "HTTPS_PROXY" } else { "HTTP_PROXY" }).or(variable("ALL_PROXY"));
        let direct =
            format!("localhost,127.0.0.0/8,::1,{}", variable("NO_PROXY").unwrap_or_default());
        let (certificates, silence) =
            (variable("SSL_CERT_FILE"), environment.test_time("SILENCE").unwrap_or(SILENCE));
        let build = move || -> Result<Client, Box<dyn Error + Send + Sync>> {
            // A redirect would take the key elsewhere, and an idle connection would wake the daemon.
            let mut builder = Client::builder()
                .redirect(redirect::Policy::none())
                .pool_max_idle_per_host(0)
                .no_proxy();
            builder = builder
                .connect_timeout(CONNECT_TIME)
                .read_timeout(silence)
                .user_agent(concat!("kward/", env!("CARGO_PKG_VERSION")));
            if let Some(proxy) = proxy {
                builder = builder.proxy(Proxy::all(proxy)?.no_proxy(NoProxy::from_string(&direct)));
            }
            Ok(match certificates {
                _ if !is_tls => builder.tls_certs_only([]),
                Some(file) => {
                    let bundle =
                        std::fs::read(file).map_err(|error| format!("SSL_CERT_FILE: {error}"))?;
                    builder.tls_certs_only(Certificate::from_pem_bundle(&bundle)?)
                }
                None => builder,
            }
            .build()?)
        };
        // Reading the system's certificates takes long enough to hold up keys.
        let built =
            tokio::task::spawn_blocking(build).await.unwrap_or_else(|panic| Err(panic.into()));
        built.map(Self).map_err(|error| Failure::new(Cause::Unreachable, root_cause(&*error)))
    }

    pub async fn models(&self, target: &Target) -> Result<Vec<String>, Failure> {
        let response = send(self.0.get(format!("{}/models", target.base_url)), target).await?;
        let listing: Value = serde_json::from_str(&document(response).await).unwrap_or_default();
        // Together's list has no object around it.
        let models = list(listing.get("data").unwrap_or(&listing));
        Ok(models.iter().filter_map(|model| Some(model["id"].as_str()?.into())).collect())
    }

    /// The request holds a copy of the prompt, so the conversation is free while it is under way.
    pub fn request(&self, prompt: &Prompt<'_>) -> RequestBuilder {
        let dialect = prompt.target.dialect();
        let request = self.0.post(format!("{}/{}", prompt.target.base_url, dialect.path()));
        request.header(CONTENT_TYPE, "application/json").body(dialect.body(prompt).to_string())
    }

    /// Fills in `reply`, and passes each new piece of its text to `show`.
    pub async fn stream(
        request: RequestBuilder,
        target: &Target,
        reply: &mut Reply,
        mut show: impl FnMut(&str),
    ) -> Result<(), Failure> {
        let response = send(request, target).await?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if kind.is_some_and(|kind| {
            kind.starts_with("application/json") || kind.starts_with("text/html")
        }) {
            let answer: Value = serde_json::from_str(&document(response).await).unwrap_or_default();
            let not_a_stream =
                || Failure::new(Cause::NotFound, "the answer is not a stream of events");
            return Err(answer
                .get("error")
                .map_or_else(not_a_stream, |_| Failure::in_stream(&answer)));
        }
        let mut received = 0;
        let mut events = SseByteStream::new(response.bytes_stream().take_while(move |piece| {
            received += piece.as_ref().map_or(0, |piece| piece.len());
            std::future::ready(received <= MAX_STREAM)
        }));
        while !reply.is_closed {
            let next = match reply.ending {
                Some(_) => {
                    timeout(CLOSING_TIME, events.next()).await.ok().flatten().filter(Result::is_ok)
                }
                None => events.next().await,
            };
            let Some(event) = next else { break };
            let data = event
                .map_err(|error| transport_failure(&error, Cause::Broken))?
                .data
                .unwrap_or_default();
            let shown = reply.text.len();
            match data.trim() {
                "" => {}
                "[DONE]" => {
                    (reply.ending, reply.is_closed) =
                        (reply.ending.or(Some(Ending::Complete)), true)
                }
                json => {
                    let event = serde_json::from_str(json)
                        .map_err(|_| Failure::new(Cause::Broken, "an event is not JSON"))?;
                    target.dialect().take(&event, reply)?;
                }
            }
            if reply.text.len() > MAX_TEXT {
                reply.text.truncate(shown);
                (reply.ending, reply.is_closed) = (Some(Ending::Length), true);
            } else if reply.text.len() > shown {
                show(&reply.text[shown..]);
            }
            // One read can hold thousands of events.
            tokio::task::coop::consume_budget().await;
        }
        reply
            .ending
            .map(drop)
            .ok_or_else(|| Failure::new(Cause::Broken, "it ended before the reply did"))
    }
}

async fn send(mut request: RequestBuilder, target: &Target) -> Result<Response, Failure> {
    if let Some(key) = &target.key {
        request = target.dialect().authorize(request, key);
    }
    let response =
        request.send().await.map_err(|error| transport_failure(&error, Cause::Unreachable))?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    if status.is_redirection() {
        return Err(Failure::new(
            Cause::NotFound,
            "it redirects, and a key goes only to its own address",
        ));
    }
    let retry_after =
        response.headers().get(RETRY_AFTER).and_then(|wait| pause(wait.to_str().ok()?));
    let mut failure = Failure::of_status(status.as_u16(), &document(response).await);
    failure.retry_after = retry_after;
    Err(failure)
}

/// Takes seconds or a date.
fn pause(header: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header).ok()?;
        Some(jiff::Timestamp::now().duration_until(date.timestamp()).try_into().unwrap_or_default())
    };
    header
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .or_else(until_date)
}

async fn document(mut response: Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_DOCUMENT
        && let Ok(Some(piece)) = response.chunk().await
    {
        bytes.extend_from_slice(&piece);
    }
    String::from_utf8_lossy(&bytes).into()
}

/// The outer errors only repeat the address, which may hold a password.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    anyhow::Chain::new(error).last().unwrap_or(error).to_string()
}

fn transport_failure(error: &(dyn Error + 'static), otherwise: Cause) -> Failure {
    let is_silence = |error: &reqwest::Error| error.is_timeout() && !error.is_connect();
    let is_silent =
        anyhow::Chain::new(error).find_map(|error| error.downcast_ref()).is_some_and(is_silence);
    Failure::new(if is_silent { Cause::Silent } else { otherwise }, root_cause(error))
}
