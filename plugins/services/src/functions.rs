//! The functions `service.*`.

use saltern_local::program::Program;
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::{Function, Problem, Result, Spec, Writer};

use crate::init::Service;

/// Whether a service is so. `service.status` asks whether it runs.
#[derive(Spec)]
#[spec(function = "service.status", function = "service.available", function = "service.missing")]
#[spec(function = "service.enabled", function = "service.disabled")]
pub struct Ask {
    /// The service.
    name: String,
    /// A pattern for its process, which then tells whether it runs.
    sig: Option<String>,
}

impl Function for Ask {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let status = Service::new(host, &self.name, self.sig.as_deref())?.status()?;
        Ok(Returned::new(match host.kind() {
            "service.available" => status.is_some(),
            "service.missing" => status.is_none(),
            "service.enabled" => status.is_some_and(|it| it.is_enabled),
            "service.disabled" => !status.is_some_and(|it| it.is_enabled),
            _ => status.is_some_and(|it| it.is_running),
        }))
    }
}

/// The names of all services, sorted.
#[derive(Spec)]
#[spec(function = "service.get_all")]
pub struct All {}

impl Function for All {
    fn call(&self, host: &Writer) -> Result<Returned> {
        Ok(Returned::new(Vec::from_iter(crate::init::names(host)?)))
    }
}

/// Does this to a service.
#[derive(Spec)]
#[spec(function = "service.start", function = "service.stop", function = "service.restart")]
#[spec(function = "service.reload", function = "service.force_reload")]
#[spec(function = "service.enable", function = "service.disable", writes)]
pub struct Order {
    /// The service.
    name: String,
}

impl Function for Order {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let service = Service::new(host, &self.name, None)?;
        let missing = || Problem::new(format!("there is no service `{}`", self.name));
        let verb = host.kind().trim_start_matches("service.").replace('_', "-");
        service.order(&verb, service.find()?.ok_or_else(missing)?).map(|()| Returned::new(true))
    }
}

/// Has systemd read its units again.
#[derive(Spec)]
#[spec(function = "service.systemctl_reload", writes)]
pub struct ReloadUnits {}

impl Function for ReloadUnits {
    fn call(&self, host: &Writer) -> Result<Returned> {
        Program::new(&["systemctl", "daemon-reload"]).run(host).map(|_| Returned::new(true))
    }
}
