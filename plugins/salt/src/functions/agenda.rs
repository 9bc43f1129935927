//! `beacons.*`, `schedule.*` and `event.*`. The daemon reads the files that these change.

use saltern_jinja::{Args, Dict, Value, yaml};
use saltern_sdk::protocol::beacon::Event;
use saltern_sdk::{Problem, Result};

use super::{Entry, is_set, required};
use crate::agenda::{BEACONS, SCHEDULE, Section, beacons, schedule};
use crate::data::{Settings, mapping, single};
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("beacons.add", set_beacon),
    ("beacons.delete", |scope, name, arguments| delete(BEACONS, scope, name, arguments)),
    ("beacons.list", |scope, name, arguments| list(BEACONS, scope, name, arguments)),
    ("beacons.modify", set_beacon),
    ("beacons.save", |scope, name, arguments| {
        arguments.bind(name, [])?;
        Ok(answer(
            true,
            format!("Beacons are in {}", BEACONS.file(scope.session)),
            Dict::new().into(),
        ))
    }),
    ("event.fire", fire),
    ("event.fire_master", fire),
    ("event.send", |scope, name, arguments| {
        let (named, others): (Vec<_>, Vec<_>) =
            arguments.named.into_iter().partition(|it| matches!(&*it.0, "tag" | "data"));
        let [tag, given] = Args { named, ..arguments }.bind(name, ["tag", "data"])?;
        let data = Dict::from_iter(others);
        let extras = ["preload", "with_env", "with_env_opts", "with_grains", "with_pillar"];
        if let Some(extra) = extras.into_iter().find(|it| is_set(&data.remove(it))) {
            return Err(Problem::new(format!(
                "the argument `{extra}` of `{name}` is not supported"
            )));
        }
        if let Some(given) = given.filter(|it| !it.is_none()) {
            data.update(&mapping(&given, "`data`")?);
        }
        send(scope, &required(name, "tag", tag)?, &data.into())
    }),
    ("schedule.add", set_job),
    ("schedule.delete", |scope, name, arguments| delete(SCHEDULE, scope, name, arguments)),
    ("schedule.disable_job", switch_job),
    ("schedule.enable_job", switch_job),
    ("schedule.list", |scope, name, arguments| list(SCHEDULE, scope, name, arguments)),
    ("schedule.modify", set_job),
];

fn fire(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [data, tag] = arguments.bind(name, ["data", "tag"])?;
    send(scope, &required(name, "tag", tag)?, &required(name, "data", data)?)
}

fn send(scope: &Scope, tag: &Value, data: &Value) -> Result<Value> {
    let session = scope.session;
    scope.await_turn()?;
    if session.source.invocation().is_none() {
        return Err(Problem::new("only `saltern call` and the daemon's jobs can send an event"));
    }
    session.events.borrow_mut().push(Event::new(tag.to_string(), data.to_json()?));
    Ok(true.into())
}

fn list(section: Section, scope: &Scope, function: &str, arguments: Args) -> Result<Value> {
    let [as_text, ..] = arguments.bind(function, ["return_yaml", "show_all", "offline"])?;
    let entries = section.entries(scope.session)?;
    Ok(match as_text.is_none_or(|it| it.is_true()) {
        true if entries.is_empty() => single(section.key, entries),
        true => yaml::dump(&single(section.key, entries), yaml::Style::BLOCK)?.into(),
        false => entries.into(),
    })
}

/// A call about one entry.
struct Order<'a> {
    section: Section,
    scope: &'a Scope<'a>,
    name: String,
    current: Option<Value>,
    is_test: bool,
    /// The arguments that are left.
    rest: Args,
}

impl<'a> Order<'a> {
    fn new(section: Section, scope: &'a Scope<'a>, function: &str, mut rest: Args) -> Result<Self> {
        let first = (!rest.positional.is_empty()).then(|| rest.positional.remove(0));
        let name =
            required(function, "name", first.or_else(|| rest.take_named("name")))?.to_string();
        let (current, is_test) =
            (section.entries(scope.session)?.get(&name), is_set(&rest.take_named("test")));
        rest.named.retain(|it| !matches!(&*it.0, "persist" | "offline"));
        Ok(Self { section, scope, name, current, is_test, rest })
    }

    /// `add` needs there to be no such entry, and all others need one.
    fn refusal(&self, function: &str) -> Option<Value> {
        let words = match (function.ends_with(".add"), &self.current) {
            (true, Some(_)) => "already exists",
            (false, None) => "does not exist",
            _ => return None,
        };
        Some(answer(
            false,
            format!("{} {words} in {}", self.name, self.section.key),
            Dict::new().into(),
        ))
    }

    fn save(&self, value: Option<Value>, fate: &str) -> Result<Value> {
        let Self { section, scope, name, .. } = self;
        if value == self.current {
            return Ok(answer(true, format!("{name} is in the correct state"), Dict::new().into()));
        }
        let fields = section.change(scope.session, name, value.clone())?;
        if self.is_test {
            return Ok(answer(true, format!("{name} would be {fate}"), Dict::new().into()));
        }
        let arguments = Args { positional: Vec::new(), named: super::named(&fields) };
        super::call(scope, "minion.save_entry", arguments)?;
        // For the next function of this same run.
        let own = scope.session.config.given(section.key).and_then(|it| it.as_dict().cloned());
        let own = own.unwrap_or_default();
        own.remove(name);
        value.into_iter().for_each(|value| own.insert(name, value));
        scope.session.config.insert(section.key, own);
        Ok(answer(true, format!("{name} was {fate}"), single(name, fate)))
    }
}

fn answer(result: bool, comment: String, changes: Value) -> Value {
    Dict::from_iter([("result", result.into()), ("comment", comment.into()), ("changes", changes)])
        .into()
}

fn fate(function: &str) -> &'static str {
    if function.ends_with(".add") { "added" } else { "modified" }
}

fn set_beacon(scope: &Scope, function: &str, arguments: Args) -> Result<Value> {
    let mut order = Order::new(BEACONS, scope, function, arguments)?;
    let [entry] = std::mem::take(&mut order.rest).bind(function, ["beacon_data"])?;
    let entry = required(function, "beacon_data", entry)?;
    beacons::post(scope.session, &order.name, &entry)?;
    order.refusal(function).map_or_else(|| order.save(Some(entry), fate(function)), Ok)
}

fn set_job(scope: &Scope, function: &str, arguments: Args) -> Result<Value> {
    let mut order = Order::new(SCHEDULE, scope, function, arguments)?;
    let given = Dict::from_iter(std::mem::take(&mut order.rest.named));
    std::mem::take(&mut order.rest).bind(function, [])?;
    if let Some(refusal) = order.refusal(function) {
        return Ok(refusal);
    }
    if let Some(Value::Dict(current)) =
        order.current.as_ref().filter(|_| !given.contains("function"))
    {
        given.insert("function", current.get("function"));
    }
    order.save(Some(schedule::from_arguments(&order.name, &given)?), fate(function))
}

fn switch_job(scope: &Scope, function: &str, arguments: Args) -> Result<Value> {
    let mut order = Order::new(SCHEDULE, scope, function, arguments)?;
    std::mem::take(&mut order.rest).bind(function, [])?;
    if let Some(refusal) = order.refusal(function) {
        return Ok(refusal);
    }
    let entry = mapping(&order.current.clone().unwrap_or_default(), "a job")?.copy();
    let enables = function == "schedule.enable_job";
    entry.insert("enabled", enables);
    order.save(Some(entry.into()), if enables { "enabled" } else { "disabled" })
}

fn delete(section: Section, scope: &Scope, function: &str, arguments: Args) -> Result<Value> {
    let mut order = Order::new(section, scope, function, arguments)?;
    std::mem::take(&mut order.rest).bind(function, [])?;
    order.refusal(function).map_or_else(|| order.save(None, "removed"), Ok)
}
