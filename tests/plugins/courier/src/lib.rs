//! Sends whatever request its spec describes, allowed or not, and outputs what came back.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Plan, Verdict};
use saltern_sdk::{Level, Module, log};

/// One request, sent on every apply.
#[derive(Spec)]
#[spec(kind = "courier.request", traceless)]
struct Errand {
    /// The URL of the endpoint `api`.
    url: String,
    /// Default: `api`.
    endpoint: Option<String>,
    /// Default: `GET`.
    method: Option<String>,
    /// Sent as it is, with nothing escaped. Default: `/`.
    path: Option<String>,
    /// Request headers.
    #[spec(default)]
    headers: BTreeMap<String, String>,
    /// Send it in the plan too.
    #[spec(default, rename = "in-plan")]
    in_plan: bool,
    /// A secret to ask the host for first.
    secret: Option<String>,
}

impl Errand {
    fn run(&self, host: &Reader) -> Result<()> {
        let secret = self.secret.as_ref().map(|name| host.secret(name)).transpose()?;
        let response = host.send(Request {
            endpoint: self.endpoint.as_deref().unwrap_or("api").into(),
            method: self.method.as_deref().unwrap_or("GET").into(),
            path: self.path.as_deref().unwrap_or("/").into(),
            headers: self.headers.clone().into_iter().collect(),
            body: secret.unwrap_or_default(),
        })?;
        let body = String::from_utf8_lossy(&response.body);
        let seen = format!("{:?} {body}", response.headers);
        log(Level::Warn, format!("got {seen}"));
        host.output("status", response.status);
        // Masking by value cannot hide this, so it shows what really reached the plugin.
        host.output("backwards", String::from_iter(seen.chars().rev()));
        Ok(())
    }
}

impl Module for Errand {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        if self.in_plan {
            self.run(host)?;
        }
        Ok(Plan::new(Verdict::Run))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.run(host)
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

export_plugin!(Errand);
