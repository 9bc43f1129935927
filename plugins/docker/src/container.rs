//! `docker_container.running`.

use saltern_local::follows_salt;
use saltern_sdk::Module;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Change, Observation, Plan, Readiness, Verdict};

pub use crate::container_settings::Running;
use crate::container_settings::{Inspected, SETTINGS};
use crate::engine::{self, Sort, items, members, send, text};
use crate::order::{Order, remove, state};
use crate::settings::Wanted;
use crate::spelling::word;
use crate::{attachment, image};

fn create(host: &Writer, name: &str, body: &Value) -> Result<Value> {
    let request = Sort::Container.request("POST", &["create"]).query("name", name).json(body);
    send(host, request, "make the container", &[])?.json()
}

/// Where it has volumes that the engine made for it alone. Its successor gets empty ones.
fn unnamed_volumes<'a>(container: &'a Value, wanted: &Wanted) -> impl Iterator<Item = &'a str> {
    let is_unnamed = |mount: &&Value| {
        let name = text(&mount["Name"]);
        let is_bound = |bind: &Value| text(bind).starts_with(name);
        name.len() == 64
            && name.bytes().all(|it| it.is_ascii_hexdigit())
            && !items(wanted.at("/HostConfig/Binds")).iter().any(is_bound)
            && items(wanted.at("/HostConfig/VolumesFrom")).is_empty()
    };
    items(&container["Mounts"]).iter().filter(is_unnamed).map(|it| text(&it["Destination"]))
}

/// Before a container is removed: fails if its successor cannot be made.
fn rehearse(host: &Writer, name: &str, successor: &Value) -> Result<()> {
    image::ensure(host, text(&successor["body"]["Image"]))?;
    for network in items(&successor["networks"]).iter().map(text) {
        if Sort::Network.inspect(host, network)?.is_none() {
            return Err(Problem::new(format!("there is no network `{network}`")));
        }
    }
    let name = format!("{name}-saltern-trial");
    let clear = || {
        // This takes along only the volumes that have no name and no other container.
        let request = Sort::Container.request("DELETE", &[&name]).query("v", "true");
        send(host, request, &format!("remove `{name}`"), &[404]).map(drop)
    };
    clear()?;
    create(host, &name, &successor["body"])?;
    clear()
}

impl Running {
    fn name(&self) -> &str {
        text(&self.0["name"])
    }

    fn image(&self) -> &str {
        text(&self.0["image"])
    }

    fn wanted(&self, host: &Reader) -> Result<Wanted> {
        Wanted::read(SETTINGS, &self.0, host)
    }

    fn watch_action(&self) -> String {
        word(&self.0["watch_action"]).unwrap_or_else(|_| "restart".into())
    }

    /// The request that makes it, in its first network.
    fn body(&self, wanted: &Wanted) -> Value {
        let mut body = wanted.body();
        body["Image"] = self.image().into();
        let variables = members(wanted.at("/Env"));
        body["Env"] = variables.map(|(key, it)| format!("{key}={}", text(it))).collect();
        for (port, _) in members(wanted.at("/HostConfig/PortBindings")) {
            body["ExposedPorts"][port] = json!({});
        }
        let first = text(wanted.at("/HostConfig/NetworkMode"));
        let networks = body.as_object_mut().and_then(|it| it.remove("Networks"));
        if let Some(endpoint) = networks.unwrap_or_default().get(first) {
            body["NetworkingConfig"]["EndpointsConfig"][first] = endpoint.clone();
        }
        // Up to API 1.43 an engine reads only the container's own, and from 1.52 only this one.
        if let Some(address) = wanted.at("/MacAddress").as_str() {
            let network = if first.is_empty() { "default" } else { first };
            body["NetworkingConfig"]["EndpointsConfig"][network]["MacAddress"] = address.into();
        }
        body
    }

    /// Those that someone must have made.
    fn networks(wanted: &Wanted) -> Vec<&str> {
        let all = members(wanted.at("/Networks")).map(|(name, _)| name.as_str());
        let all = all.chain(wanted.at("/HostConfig/NetworkMode").as_str());
        let is_built_in = |it: &str| ["bridge", "default", "host", "none", "private"].contains(&it);
        all.filter(|it| !is_built_in(it) && Sort::Network.check(it).is_ok()).collect()
    }

    fn image_change(&self, host: &Reader, found: &Value) -> Result<Option<Change>> {
        let image = Sort::Image.inspect(host, self.image())?.unwrap_or_default();
        let [old, new] = [&found["Image"], &image["Id"]].map(image::short_id);
        let (before, after) = (text(&found["Config"]["Image"]), self.image());
        Ok((old != new).then(|| match before == after && !new.is_empty() {
            true => Change::new("/image", format!("{before} ({old})"), format!("{after} ({new})")),
            false => Change::new("/image", before, after),
        }))
    }

    /// What is due for a container whose settings match.
    fn order<'a>(&self, host: &Reader, found: &Value, action: &'a str) -> Option<Order<'a>> {
        let starts = self.0["start"] != false;
        match state(found) {
            "stopped" if starts => Some(Order::Start),
            "paused" if starts => Some(Order::Unpause),
            "running" if host.notified() && action == "restart" => {
                Some(Order::Restart(self.0["shutdown_timeout"].as_u64()))
            }
            "running" if host.notified() => Some(Order::Signal(action)),
            _ => None,
        }
    }

    fn plan_for(&self, host: &Reader, wanted: &Wanted, found: &Value) -> Result<Plan> {
        let mut changes = Vec::from_iter(self.image_change(host, found)?);
        changes.extend(wanted.changes(host, &found["Id"], &Inspected(found)));
        let action = self.watch_action();
        let is_forced = self.0["force"] == true
            || host.asked().replace
            || (host.notified() && action == "force");
        if is_forced || !changes.is_empty() {
            engine::take_on(host, found);
            changes.iter_mut().for_each(|it| it.replaces = true);
            for path in unnamed_volumes(found, wanted) {
                host.note(format!("the data in `{path}` stays behind, as its volume has no name"));
            }
            let hint = json!({
                "body": self.body(wanted),
                "networks": Self::networks(wanted),
                "wait": self.0["shutdown_timeout"],
            });
            return Ok(Plan { changes, hint: Some(hint), ..Plan::new(Verdict::Replace) });
        }
        let awaits_image = |kind: &str| kind == "docker_image.present" && !follows_salt(host);
        if host.dependencies().iter().any(|it| it.unapplied && awaits_image(&it.kind)) {
            host.note("it is replaced if the pull brings another image");
            return Ok(Plan::new(Verdict::Deferred));
        }
        wanted.take_on(host, found);
        let Some(order) = self.order(host, found, &action) else {
            return Ok(Plan::new(Verdict::Unchanged));
        };
        report(host, found, order);
        Ok(Plan::new(Verdict::Update))
    }

    fn make(&self, host: &Writer, wanted: &Wanted) -> Result<Value> {
        image::ensure(host, self.image()).map_err(|it| it.field("/image"))?;
        let made = create(host, self.name(), &self.body(wanted))?;
        items(&made["Warnings"]).iter().for_each(|it| host.note(text(it)));
        wanted.take_on(host, &made);
        let first = wanted.at("/HostConfig/NetworkMode").as_str().unwrap_or("bridge");
        for (network, endpoint) in members(wanted.at("/Networks")).filter(|it| it.0 != first) {
            attachment::connect(host, network, self.name(), endpoint)
                .map_err(|it| it.field("/networks"))?;
        }
        Ok(made)
    }
}

/// The state is no field of the spec, and as a change it would be masked with the environment.
fn report(host: &Reader, found: &Value, order: Order<'_>) {
    let (change, note) = match order {
        Order::Signal(signal) => (json!({ "signal": signal }), format!("it is sent {signal}")),
        _ => {
            let change = json!({ "state": { "old": state(found), "new": "running" } });
            (change, format!("it is {}, and is told to {}", state(found), order.verb()))
        }
    };
    host.note(note);
    if follows_salt(host) {
        host.output("changes", change);
    }
}

impl Module for Running {
    fn describe(&self, host: &Reader) -> Result<Description> {
        let wanted = self.wanted(host)?;
        Sort::Image.check(self.image()).map_err(|it| it.field("/image"))?;
        let firsts =
            |place| items(wanted.at(place)).iter().filter_map(|it| text(it).split(':').next());
        let shared = text(wanted.at("/HostConfig/NetworkMode")).strip_prefix("container:");
        let others = firsts("/HostConfig/Links").chain(firsts("/HostConfig/VolumesFrom"));
        let mut needs = vec![Sort::Image.key(&image::tagged(self.image()))];
        needs.extend(Self::networks(&wanted).into_iter().map(|it| Sort::Network.key(it)));
        needs.extend(firsts("/HostConfig/Binds").map(|it| Sort::Volume.key(it)));
        needs.extend(others.chain(shared).map(|it| Sort::Container.key(it)));
        Ok(Description { needs, ..Sort::Container.describe(self.name())? })
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let wanted = self.wanted(host)?;
        engine::once_up(host, || match Sort::Container.inspect(host, self.name())? {
            Some(found) => self.plan_for(host, &wanted, &found),
            None => {
                let changes = [vec![Change::new("/image", (), self.image())], wanted.additions()];
                Ok(Plan { changes: changes.concat(), ..Plan::new(Verdict::Create) })
            }
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let (wanted, action) = (self.wanted(host)?, self.watch_action());
        let Some(found) = Sort::Container.inspect(host, self.name())? else {
            let made = self.make(host, &wanted)?;
            // The container is there, so its id must reach the record.
            return Order::Start.give(host, &made).or_else(|it| host.fail(it));
        };
        match self.order(host, &found, &action) {
            Some(order) => {
                report(host, &found, order);
                order.give(host, &found)
            }
            None => {
                host.unchanged();
                Ok(())
            }
        }
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        let Some(found) = Sort::Container.inspect(host, self.name())? else { return Ok(()) };
        let Some(successor) = host.hint() else {
            return match engine::keeps_stranger(host, &found) {
                true => Ok(()),
                false => remove(host, &found, self.0["shutdown_timeout"].as_u64()),
            };
        };
        rehearse(host, self.name(), successor)
            .map_err(|it| it.hint("the container that is there was left as it is"))?;
        remove(host, &found, successor["wait"].as_u64())
    }

    fn observe(&self, host: &Reader) -> Result<Observation> {
        let found = Sort::Container.inspect(host, self.name())?.unwrap_or_default();
        let (status, code) = (text(&found["State"]["Status"]), &found["State"]["ExitCode"]);
        let (readiness, reason) = match (status, text(&found["State"]["Health"]["Status"])) {
            ("", _) => (Readiness::Failed, "it does not exist".into()),
            ("running", "starting") => (Readiness::Waiting, "it is not healthy yet".into()),
            ("running", "unhealthy") => (Readiness::Failed, "it is unhealthy".into()),
            ("running", _) => (Readiness::Ready, String::new()),
            ("restarting", _) => (Readiness::Waiting, "it is restarting".into()),
            _ if self.0["start"] == false && *code == 0 => (Readiness::Ready, String::new()),
            _ => (Readiness::Failed, format!("it is {status}, with the code {code}")),
        };
        let columns = [("IMAGE", text(&found["Config"]["Image"])), ("STATUS", status)];
        let columns = columns.map(|(heading, it)| (heading.into(), it.into())).into();
        Ok(Observation { readiness, reason, columns })
    }
}
