//! Sends a request, and tries again where that is safe.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::{CACHE_CONTROL, LOCATION, RETRY_AFTER};
use http::{HeaderMap, Method};
use parking_lot::Mutex;
use saltern_model::cue::Tap;
use saltern_model::{Limits, MASK, Problem, Redactor, Result};
use url::Url;

use crate::connect::Channels;
use crate::transport::{Attempt, Lost, Transport};
use crate::{Address, Channel, Operator};

const TRIES: u32 = 6;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// One request.
pub struct Exchange<'a> {
    /// The endpoint.
    pub address: Address,
    /// The method.
    pub method: Method,
    /// Inside the endpoint.
    pub url: Url,
    /// With `Cache-Control: max-stale`, an earlier answer to the same GET will do.
    pub headers: HeaderMap,
    /// The body.
    pub body: Vec<u8>,
    /// It is not known to be read-only.
    pub changes: bool,
    /// Who signs it, if the host has a provider for that.
    pub channel: Option<&'a Channel>,
    /// Texts that mark an error as one that passes.
    pub passing_errors: &'a [String],
    /// Texts that mark an error as a plain refusal.
    pub lasting_errors: &'a [String],
    /// Takes the body of a 200 as it comes, in place of the reply.
    pub tap: Option<&'a Tap<'a>>,
}

impl Exchange<'_> {
    /// A read-only request with no body and no credentials.
    pub fn new(address: &Address, method: Method, url: Url) -> Self {
        Self {
            address: address.clone(),
            method,
            url,
            headers: HeaderMap::new(),
            body: Vec::new(),
            changes: false,
            channel: None,
            passing_errors: &[],
            lasting_errors: &[],
            tap: None,
        }
    }

    /// Whether to try again after this reply, and whether the server may have acted.
    fn judge(&self, reply: &Reply) -> (bool, bool) {
        let says = |texts: &[String]| {
            texts.iter().any(|it| memchr::memmem::find(&reply.body, it.as_bytes()).is_some())
        };
        match reply.status {
            ..400 => (false, false),
            _ if says(self.lasting_errors) => (false, false),
            429 => (true, false),
            503 => (true, retry_after(&reply.headers).is_none()),
            500 | 502 | 504 => (true, true),
            _ => (says(self.passing_errors), false),
        }
    }
}

/// Its answer.
#[derive(Clone)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// A server that echoes the request, as some error pages do, must not hand a secret over.
    pub fn hide(&mut self, secret: &str) {
        let mut echoes = Redactor::default();
        echoes.add(secret);
        for echo in echoes.spellings() {
            if let Some(clean) = masked(&self.body, echo) {
                self.body = clean;
            }
            for value in self.headers.values_mut() {
                let clean = masked(value.as_bytes(), echo).and_then(|it| it.try_into().ok());
                clean.into_iter().for_each(|clean| *value = clean);
            }
        }
    }
}

fn masked(bytes: &[u8], secret: &str) -> Option<Vec<u8>> {
    let (mut clean, mut copied) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(bytes, secret) {
        clean.extend([&bytes[copied..at], MASK.as_bytes()].concat());
        copied = at + secret.len();
    }
    (copied > 0).then(|| [&clean, &bytes[copied..]].concat())
}

/// By channel, URL and `Accept`: the last answer or denial of a GET that someone would have cached.
type Memory = HashMap<(usize, Url, Option<http::HeaderValue>), Arc<Mutex<Option<Reply>>>>;

/// The connections of one run. Nothing starts before the first request.
pub struct Network {
    pub(crate) operator: Operator,
    pub(crate) limits: Limits,
    pub(crate) transport: Transport,
    pub(crate) channels: Channels,
    memory: Mutex<Memory>,
}

impl Network {
    /// Reads no file, and starts no thread.
    pub fn new(operator: Operator, limits: Limits) -> Self {
        let (transport, channels, memory) = Default::default();
        Self { operator, limits, transport, channels, memory }
    }

    /// Sets `in_doubt` if a change went out and the server may or may not have made it.
    pub fn send(&self, mut exchange: Exchange<'_>, in_doubt: &mut bool) -> Result<Reply> {
        let takes_stale = exchange.headers.get(CACHE_CONTROL).is_some_and(|it| it == "max-stale");
        if takes_stale {
            exchange.headers.remove(CACHE_CONTROL);
        }
        let Some(slot) = self.slot(&exchange, takes_stale) else {
            return self.send_afresh(&exchange, in_doubt);
        };
        // Held meanwhile, so that of many who ask at once only one does.
        let mut slot = slot.lock();
        if let Some(known) = slot.as_ref().filter(|_| takes_stale) {
            return Ok(known.clone());
        }
        let reply = self.send_afresh(&exchange, in_doubt)?;
        *slot = matches!(reply.status, 200 | 403).then(|| reply.clone());
        Ok(reply)
    }

    /// Only a provider's answers are remembered, as its channel says who asked.
    fn slot(&self, exchange: &Exchange<'_>, makes: bool) -> Option<Arc<Mutex<Option<Reply>>>> {
        let channel = exchange.channel.filter(|_| exchange.method == Method::GET)?;
        let accept = exchange.headers.get(http::header::ACCEPT).cloned();
        let key = (std::ptr::from_ref(channel).addr(), exchange.url.clone(), accept);
        let mut memory = self.memory.lock();
        if makes { Some(memory.entry(key).or_default().clone()) } else { memory.get(&key).cloned() }
    }

    fn send_afresh(&self, exchange: &Exchange<'_>, in_doubt: &mut bool) -> Result<Reply> {
        let (address, reply) = (&exchange.address, self.keep_trying(exchange, in_doubt)?);
        let location = reply.headers.get(LOCATION).filter(|_| (300..400).contains(&reply.status));
        match location.and_then(|it| exchange.url.join(it.to_str().ok()?).ok()) {
            Some(target) if !address.holds(&target) => Err(Problem::new(format!(
                "`{address}` redirected the request out of the endpoint, to `{}`",
                target.origin().ascii_serialization()
            ))
            .hint("no redirect is followed; if the server has moved, change the endpoint's URL")),
            _ => Ok(reply),
        }
    }

    pub(crate) fn attempt(&self, exchange: &Exchange<'_>) -> Attempt {
        match exchange.channel {
            Some(channel) => channel.attempt(self, exchange),
            None => self.transport.attempt(exchange, None, &self.limits),
        }
    }

    pub(crate) fn keep_trying(
        &self,
        exchange: &Exchange<'_>,
        in_doubt: &mut bool,
    ) -> Result<Reply> {
        let Exchange { address, method, .. } = exchange;
        let may_repeat = !exchange.changes
            || method.is_idempotent()
            || exchange.headers.contains_key("idempotency-key");
        let mut tries = 0;
        loop {
            tries += 1;
            let result = self.attempt(exchange)?;
            let (is_passing, is_unclear) = match &result {
                Ok(reply) => exchange.judge(reply),
                Err(lost) => (lost.is_passing, lost.is_unclear),
            };
            *in_doubt |= is_unclear && exchange.changes;
            let asked_wait = result.as_ref().ok().and_then(|reply| retry_after(&reply.headers));
            let backoff = (FIRST_BACKOFF * (1 << (tries - 1))).mul_f64(0.5 + fastrand::f64() / 2.0);
            let wait = asked_wait.unwrap_or_default().saturating_add(backoff);
            if !is_passing
                || (is_unclear && !may_repeat)
                || tries == TRIES
                || wait > self.limits.read_time.0
            {
                return result.map_err(|Lost { problem, .. }| problem);
            }
            tracing::info!("trying {method} to `{address}` again in {wait:.1?}");
            std::thread::sleep(wait);
        }
    }
}

/// Seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
