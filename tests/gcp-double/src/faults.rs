//! Rules that pick requests, and the faults that they inject.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::discovery::Discovery;
use crate::double::Entry;
use crate::error::{Cause, Error, Result, invalid, require};

/// Picks the requests that agree with every field that is given.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matcher {
    method: Option<String>,
    path: Option<String>,
    call: Option<String>,
    write: Option<bool>,
}

impl Matcher {
    /// A misspelt call would match nothing, and a test would pass without its fault.
    pub fn check(&self, discovery: &Discovery) -> Result<()> {
        if let Some(call) = &self.call {
            require!(discovery.knows_call(call), "No call is named '{call}'");
        }
        Ok(())
    }

    pub fn matches(&self, entry: &Entry) -> bool {
        self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&entry.method))
            && self.path.as_ref().map_or(entry.path != "/token", |part| entry.path.contains(part))
            && (self.call.is_none() || self.call == entry.call)
            && self.write.is_none_or(|write| write == entry.write)
    }
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum When {
    #[default]
    Before,
    After,
    Operation,
}

#[derive(Clone)]
pub enum Fault {
    Error(Error),
    Html502,
    Drop,
    NoEffect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    method: Option<String>,
    path: Option<String>,
    call: Option<String>,
    write: Option<bool>,
    fault: String,
    message: Option<String>,
    #[serde(default)]
    when: When,
    #[serde(default)]
    skip: u64,
    count: Option<u64>,
    probability: Option<f64>,
    #[serde(default)]
    seed: u64,
}

pub struct Rule {
    matcher: Matcher,
    name: String,
    fault: Fault,
    when: When,
    skip: u64,
    count: u64,
    probability: f64,
    random: fastrand::Rng,
    hits: u64,
}

impl Rule {
    pub fn parse(body: Value, discovery: &Discovery) -> Result<Self> {
        let order = Order::deserialize(body).map_err(|error| invalid(error.to_string()))?;
        let Order { method, path, call, write, fault: name, .. } = order;
        let matcher = Matcher { method, path, call, write };
        matcher.check(discovery)?;
        let (fault, when) = match name.as_str() {
            "drop" => (Fault::Drop, order.when),
            "html502" => (Fault::Html502, order.when),
            "noEffect" => (Fault::NoEffect, When::Operation),
            _ => {
                let cause = Cause::deserialize(json!(name))
                    .map_err(|error| invalid(format!("{error}, `drop`, `html502`, `noEffect`")))?;
                let message = order.message.unwrap_or_else(|| format!("Injected fault: {name}"));
                (Fault::Error(cause.because(message)), order.when)
            }
        };
        require!(
            when != When::Operation || !matches!(fault, Fault::Drop | Fault::Html502),
            "An operation cannot end with '{name}'"
        );
        let probability = order.probability.unwrap_or(1.0);
        require!((0.0..=1.0).contains(&probability), "probability must be from 0 to 1");
        let count = order.count.unwrap_or(if order.probability.is_some() { u64::MAX } else { 1 });
        let random = fastrand::Rng::with_seed(order.seed);
        Ok(Self {
            matcher,
            name,
            fault,
            when,
            skip: order.skip,
            count,
            probability,
            random,
            hits: 0,
        })
    }

    pub fn record(&self) -> Value {
        json!({"fault": self.name, "hits": self.hits})
    }

    fn fires(&mut self, entry: &Entry) -> bool {
        if self.hits >= self.count || !self.matcher.matches(entry) {
            return false;
        }
        if self.skip > 0 {
            self.skip -= 1;
            return false;
        }
        self.random.f64() < self.probability
    }
}

/// The fault of the first rule for this moment that fires, which is noted in the log entry.
pub fn draw(rules: &mut [Rule], when: When, entry: &mut Entry) -> Option<Fault> {
    let mut rules = rules.iter_mut().filter(|rule| rule.when == when);
    let rule = rules.find_map(|rule| rule.fires(entry).then_some(rule))?;
    rule.hits += 1;
    entry.fault = Some(rule.name.clone());
    Some(rule.fault.clone())
}
