//! Sends whatever request its spec describes to the stack's cluster, in a plan, allowed or not.

use std::collections::BTreeMap;

use saltern_sdk::Module;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Selector;
use saltern_sdk::protocol::state::{Plan, Verdict};

/// One request.
#[derive(Spec)]
#[spec(kind = "envoy.request", traceless)]
struct Errand {
    /// The method.
    method: String,
    /// Sent as it is, with nothing escaped.
    path: String,
    /// Request headers.
    #[spec(default)]
    headers: BTreeMap<String, String>,
}

impl Module for Errand {
    fn describe(&self, _: &Reader) -> Result<Description> {
        Ok(Description { connection: Some(Selector::default()), ..Description::default() })
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let response = host.send(Request {
            endpoint: "cluster".into(),
            method: self.method.clone(),
            path: self.path.clone(),
            headers: self.headers.clone().into_iter().collect(),
            body: "{}".into(),
        })?;
        host.note(format!("got {}", response.status));
        Ok(Plan::new(Verdict::Run))
    }

    fn apply(&self, _: &Writer) -> Result<()> {
        Ok(())
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

export_plugin!(Errand);
