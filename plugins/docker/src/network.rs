//! `docker_network.*`.

use saltern_local::nothing_to_delete;
use saltern_sdk::Module;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};

use crate::attachment::{self, connect, disconnect};
use crate::engine::{self, Sort, items, members, once_up, send, text};
use crate::settings::{Report, Wanted};
use crate::spelling::{flag, labels, listed, only, options, repacked, string, words};

crate::kind! {
    Present, "docker_network.present", "",
    "A network. Another setting makes it again, with the containers that were in it.", r#"["name"]"#;
    options {
        containers: "", "Containers to connect to it.";
        reconnect: r#""type":"boolean","#, "With false, or with `containers`, those that were in it are not connected again.";
        ignore_collisions: r#""type":"boolean","#, "Let a setting outrank its alias, where both are given.";
        check_duplicate: r#""type":"boolean","#, "Has no effect: a name is never used twice.";
    }
    settings {
        driver: "/Driver", string, "Its driver. Default: `bridge`.";
        driver_opts | driver_opt | options: "/Options", options, "The driver's options.";
        labels: "/Labels", labels, "A mapping, or `KEY=VALUE` items.";
        internal: "/Internal", flag, "Give it no way out.";
        enable_ipv6 | ipv6: "/EnableIPv6", flag, "Give it IPv6.";
        attachable: "/Attachable", flag, "Let lone containers join a swarm's network.";
        ingress: "/Ingress", flag, "Make it a swarm's routing mesh.";
        scope: "/Scope", string, "`local`, `global` or `swarm`.";
        ipam_driver: "/IPAM/Driver", string, "What gives out its addresses.";
        ipam_opts: "/IPAM/Options", options, "That driver's options.";
        subnet: "/Pool/Subnet", string, "Its addresses.";
        iprange: "/Pool/IPRange", string, "Those of them that are given out.";
        gateway: "/Pool/Gateway", string, "Its gateway.";
        aux_addresses: "/Pool/AuxiliaryAddresses", options, "Addresses to keep back, by name.";
        ipam_pools: "/IPAM/Config", pools, "In place of the last four: a list of mappings with them.";
    }
}

/// A network that does not exist. Its containers are disconnected first.
#[derive(Spec)]
#[spec(kind = "docker_network.absent", traceless)]
pub struct Absent {
    /// The network.
    name: String,
}

fn pools(value: &Value) -> Result<Value> {
    let member = |(key, value): (&String, &Value)| match &**key {
        "subnet" => Ok(("Subnet", string(value)?)),
        "iprange" => Ok(("IPRange", string(value)?)),
        "gateway" => Ok(("Gateway", string(value)?)),
        _ => Ok(("AuxiliaryAddresses", options(value)?)),
    };
    let pool = |given: &Value| -> Result<Value> {
        let given = repacked(given)?;
        only(&given, &["subnet", "iprange", "gateway", "aux_addresses"])?;
        given.iter().map(member).collect()
    };
    listed(value).iter().map(pool).collect()
}

struct Inspected<'a>(&'a Value);

impl Report for Inspected<'_> {
    fn at(&self, place: &str) -> Value {
        self.0.pointer(&place.replace("/Pool", "/IPAM/Config/0")).cloned().unwrap_or_default()
    }
}

/// Each container in the network, also a stopped one, with its endpoint there.
fn attached(host: &Reader, network: &str) -> Result<Vec<(String, Value)>> {
    let request = Sort::Container.request("GET", &["json"]).query("all", "true");
    let request = request.query("filters", &json!({ "network": [network] }).to_string());
    let mut all = Vec::new();
    for listed in items(&send(host, request, "list the containers", &[])?.json()?) {
        let found = Sort::Container.inspect(host, text(&listed["Id"]))?.unwrap_or_default();
        let name = text(&found["Name"]).trim_start_matches('/');
        all.extend(attachment::current(&found).get(network).map(|it| (name.into(), it.clone())));
    }
    Ok(all)
}

/// Removes a network, and returns the containers that were in it.
fn remove(host: &Writer, name: &str) -> Result<Vec<(String, Value)>> {
    let attached = attached(host, name)?;
    attached.iter().try_for_each(|(container, _)| disconnect(host, name, container))?;
    send(host, Sort::Network.request("DELETE", &[name]), "remove the network", &[404])?;
    Ok(attached)
}

impl Present {
    fn name(&self) -> &str {
        text(&self.0["name"])
    }

    fn containers(&self) -> Result<Vec<String>> {
        let given = self.0.get("containers").map(words).transpose();
        given.map(Option::unwrap_or_default).map_err(|it| it.field("/containers"))
    }

    /// Those of `containers` that are not in it.
    fn outsiders(&self, host: &Reader) -> Result<Vec<String>> {
        let mut outsiders = Vec::new();
        for name in self.containers()? {
            let found = Sort::Container.inspect(host, &name)?.unwrap_or_default();
            outsiders
                .extend(attachment::current(&found).get(self.name()).is_none().then_some(name));
        }
        Ok(outsiders)
    }

    fn create(&self, host: &Writer, wanted: &Wanted) -> Result<()> {
        let mut body = wanted.body();
        if let Some(pool) = body.as_object_mut().and_then(|it| it.remove("Pool")) {
            body["IPAM"]["Config"] = json!([pool]);
        }
        if members(&body["IPAM"]).next().is_some() && body["IPAM"]["Driver"].is_null() {
            body["IPAM"]["Driver"] = "default".into();
        }
        (body["Name"], body["CheckDuplicate"]) = (self.name().into(), true.into());
        let request = Sort::Network.request("POST", &["create"]).json(&body);
        wanted.take_on(host, &send(host, request, "make the network", &[])?.json()?);
        Ok(())
    }

    fn plan_for(&self, host: &Reader, wanted: &Wanted, found: &Value) -> Result<Plan> {
        let mut changes = wanted.changes(host, &found["Id"], &Inspected(found));
        if changes.is_empty() {
            wanted.take_on(host, found);
        } else if attached(host, self.name())?.is_empty() {
            engine::take_on(host, found);
            changes.iter_mut().for_each(|it| it.replaces = true);
        } else {
            // A replacement's two halves share nothing, so one apply must do it all.
            host.note("it is made again, and its containers lose it meanwhile");
        }
        let outsiders = self.outsiders(host)?;
        if !outsiders.is_empty() {
            changes.push(Change::new("/containers", (), outsiders));
        }
        Ok(Plan::from_changes(changes))
    }
}

impl Module for Present {
    fn describe(&self, host: &Reader) -> Result<Description> {
        Wanted::read(SETTINGS, &self.0, host)?;
        let lone = ["subnet", "iprange", "gateway", "aux_addresses"];
        let clash =
            lone.into_iter().find(|it| self.0.get(it).and(self.0.get("ipam_pools")).is_some());
        if let Some(clash) = clash {
            let problem = Problem::new(format!("`ipam_pools` and `{clash}` exclude each other"));
            return Err(problem.field("/ipam_pools"));
        }
        let needs = self.containers()?.iter().map(|it| Sort::Container.key(it)).collect();
        Ok(Description { needs, ..Sort::Network.describe(self.name())? })
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let wanted = Wanted::read(SETTINGS, &self.0, host)?;
        once_up(host, || match Sort::Network.inspect(host, self.name())? {
            Some(found) => self.plan_for(host, &wanted, &found),
            None => Ok(Plan { changes: wanted.additions(), ..Plan::new(Verdict::Create) }),
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let (name, wanted) = (self.name(), Wanted::read(SETTINGS, &self.0, host)?);
        match Sort::Network.inspect(host, name)? {
            Some(found) if wanted.changes(host, &found["Id"], &Inspected(&found)).is_empty() => {}
            Some(_) => {
                let (mut former, listed) = (remove(host, name)?, self.containers()?);
                self.create(host, &wanted)?;
                let keeps_all = self.0["reconnect"] != false && self.0.get("containers").is_none();
                former.retain(|(container, _)| keeps_all || listed.contains(container));
                for (container, endpoint) in former {
                    // Its fixed address may lie outside the new subnet.
                    connect(host, name, &container, &endpoint).or_else(|_| {
                        connect(host, name, &container, &json!({ "Aliases": endpoint["Aliases"] }))
                    })?;
                }
            }
            None => self.create(host, &wanted)?,
        }
        self.outsiders(host)?.iter().try_for_each(|it| connect(host, name, it, &json!({})))
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        let Some(found) = Sort::Network.inspect(host, self.name())? else { return Ok(()) };
        if engine::keeps_stranger(host, &found) {
            return Ok(());
        }
        let own = self.containers()?;
        match attached(host, self.name())?.iter().find(|(name, _)| !own.contains(name)) {
            Some((name, _)) => host.keep(format!("the container `{name}` is still in it")),
            None => drop(remove(host, self.name())?),
        }
        Ok(())
    }
}

impl Module for Absent {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        once_up(host, || {
            let found = Sort::Network.inspect(host, &self.name)?;
            let change = found.map(|_| Change::new("/state", "present", "absent"));
            Ok(Plan::from_changes(Vec::from_iter(change)))
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        remove(host, &self.name).map(drop)
    }

    nothing_to_delete!();
}
