//! Reactors: from an event, through SLS files, to jobs.
//!
//! Whoever can name a file can put text in an event. So the calls are picked out of a file while
//! its `{{ }}` are still marks, and the values go in last.

use saltern_fleet_protocol::{Reaction, Target};
use saltern_jinja::{Args, Dict, Held, Options, Source as Template, Value, sls_variables};
use saltern_sdk::protocol::beacon::Event;
use saltern_sdk::protocol::invocation::Reply;
use saltern_sdk::protocol::{Origin, agenda};
use saltern_sdk::{Problem, Result, json, machine};

use super::Job;
use crate::command::arguments;
use crate::data::{Settings, comma_separated, mapping, one_or_many, only_entry, repacked, texts};
use crate::lower::split_url;
use crate::output::in_words;
use crate::render::Scope;
use crate::session::Session;
use crate::tree::normalise;
use crate::{config, functions, glob};

/// One item of `reactor`.
pub struct Rule {
    pattern: String,
    files: Vec<String>,
}

impl Rule {
    /// A pattern with no sign but `*` that takes at least the same tags.
    pub fn widened(&self) -> String {
        match self.pattern.split_once(['?', '[']) {
            Some((start, _)) => format!("{start}*"),
            None => self.pattern.clone(),
        }
    }
}

/// What one reaction comes to.
enum Deed {
    Here(agenda::Job),
    InFleet(Reaction),
}

/// Those of its own config. With no fleet, those of the master's config go first.
pub fn rules(session: &Session) -> Result<Vec<Rule>> {
    let master = match config::is_master(&session.config) || session.config.flag(config::HAS_MASTER)
    {
        true => Dict::new(),
        false => config::of_master(&session.config.text("config_dir").unwrap_or_default())?,
    };
    let items = [&master, &session.config].map(|it| one_or_many(it.get("reactor")));
    let rule = |item: &Value| {
        let (pattern, files) = only_entry(item).ok_or_else(|| {
            Problem::new("`reactor` must be a list, and each item `TAG: [FILE, …]`")
        })?;
        Ok(Rule { pattern: pattern.to_string(), files: texts(Some(files)) })
    };
    items.iter().flatten().map(rule).collect()
}

/// The jobs that an event starts. A file that is wrong starts none, and stops no other file's.
pub fn react(session: &Session, event: &Event) -> Result<Reply> {
    let (scope, mut reply) = (Scope::new(session), Reply::default());
    let (rules, mut reactions) = (rules(session)?, Vec::new());
    let fitting = rules.iter().filter(|it| glob::matches(&it.pattern, &event.tag));
    for reference in fitting.flat_map(|it| &it.files) {
        let found = templates(&scope, reference).map_or_else(
            |it| vec![Err(it)],
            |all| all.iter().map(|(scope, path, file)| jobs_in(scope, path, file, event)).collect(),
        );
        for jobs in found {
            match jobs {
                Ok(deeds) => deeds.into_iter().for_each(|deed| match deed {
                    Deed::Here(job) => reply.jobs.push(job),
                    Deed::InFleet(reaction) => reactions.push(reaction),
                }),
                Err(problem) => {
                    (reply.errors, reply.code) = (reply.errors + &in_words(&problem) + "\n", 1)
                }
            }
        }
    }
    if !reactions.is_empty() {
        reply.answer = json!(reactions);
    }
    Ok(reply)
}

/// The files that a `salt://` URL or a path names, each with its path from the file root.
fn templates<'a>(scope: &Scope<'a>, reference: &str) -> Result<Vec<(Scope<'a>, String, Template)>> {
    let mut all = Vec::new();
    if let Some((path, environment)) = split_url(reference, &scope.environment) {
        let found = normalise(path).zip(scope.tree.template(environment, path)?);
        all.extend(found.map(|(path, it)| (scope.in_environment(environment), path, it)));
    } else if let Some((folder, pattern)) = reference.rsplit_once('/') {
        let entries = machine::entries(&format!("{folder}/"))?.unwrap_or_default();
        for entry in entries.iter().filter(|it| !it.is_folder && glob::matches(pattern, &it.name)) {
            let path = format!("{folder}/{}", entry.name);
            if !entry.name.starts_with('.') || pattern.starts_with('.') {
                let file = config::read_text(&path)?.map(|text| Template::new(path.as_str(), text));
                all.extend(file.map(|it| (scope.clone(), entry.name.clone(), it)));
            }
        }
    }
    if all.is_empty() {
        return Err(Problem::new(format!("there is no reactor file `{reference}`")));
    }
    Ok(all)
}

fn jobs_in(scope: &Scope, path: &str, file: &Template, event: &Event) -> Result<Vec<Deed>> {
    let session = scope.session;
    let renderers = file.text.lines().next().and_then(|it| it.strip_prefix("#!"));
    if renderers.is_some_and(|it| !matches!(&*it.replace(' ', ""), "jinja|yaml" | "yaml_jinja")) {
        let problem = Problem::new("a reactor's renderer must be `jinja|yaml`");
        return Err(problem.at(Origin::new(&*file.file, 1)));
    }
    let variables = sls_variables(path, "");
    let shared =
        [("grains", &session.grains), ("pillar", &scope.pillar()?), ("opts", &session.config)];
    shared.into_iter().for_each(|(name, it)| variables.insert(name, it.clone()));
    variables.insert("saltenv", scope.environment.clone());
    variables.insert("tag", &event.tag);
    variables.insert("data", &event.data);
    let options = Options { holds_values: true, ..Options::default() };
    let rendered = session.engine.render(scope, file, &variables, options)?;
    let reader = Reader { scope, held: &rendered.held.clone().unwrap_or_default() };
    let body = Some(rendered.load_yaml()?).filter(Value::is_true).unwrap_or(Dict::new().into());
    let body = mapping(&body, "a reactor file").map_err(|it| it.at(rendered.origin(1)))?;
    let mut jobs = Vec::new();
    for (id, calls) in body.entries() {
        let blame = |it: Problem| it.at(rendered.origin(body.line_of_key(&id).unwrap_or(1)));
        let calls = match calls {
            Value::Str(name) => vec![(Value::Str(name), Value::None)],
            other => mapping(&other, "a reaction").map_err(blame)?.entries(),
        };
        for (name, items) in calls {
            jobs.extend(reader.job(&name.to_string(), items).map_err(blame)?);
        }
    }
    Ok(jobs)
}

struct Reader<'a> {
    scope: &'a Scope<'a>,
    held: &'a Held,
}

impl Reader<'_> {
    /// Nothing if its target is another machine, and this is no master.
    fn job(&self, name: &str, items: Value) -> Result<Option<Deed>> {
        let name = self.held.fill_text(name);
        let (client, function) = name.split_once('.').unwrap_or((&name, ""));
        if one_or_many(Some(items.clone())).iter().any(|it| it.as_dict().is_none()) {
            return Err(Problem::new(format!("`{name}` must hold a list of mappings")));
        }
        let settings = repacked(Some(items));
        let mut arguments = self.arguments(&settings)?;
        let mut function = function.to_owned();
        let is_master = config::is_master(&self.scope.session.config);
        let target = match client {
            "local" | "cmd" => Some(self.target(&name, &settings)?),
            "caller" => None,
            "runner" => {
                let others = self.held.fill(&settings.copy().into())?;
                arguments.named.extend(functions::named(&repacked(Some(others))));
                settings.clear();
                if function == "stack.sync" {
                    let [stack] = arguments.bind(&name, ["name"])?;
                    let missing = || Problem::new(format!("`{name}` needs the stack's `name`"));
                    let job = agenda::Job::Sync(stack.ok_or_else(missing)?.to_string());
                    return Ok(Some(Deed::Here(job)));
                }
                if function == "fileserver.update" && is_master {
                    return arguments
                        .bind(&name, [])
                        .map(|_| Some(Deed::InFleet(Reaction::UpdateFiles)));
                }
                function = for_runner(&function, &mut arguments)?;
                None
            }
            _ => {
                return Err(Problem::new(format!("the reaction `{name}` is not supported"))
                    .hint("its name must start with `local.`, `caller.` or `runner.`"));
            }
        };
        if let Some(key) = settings.keys().first() {
            let key = self.held.fill_text(&key.to_string());
            return Err(Problem::new(format!("the setting `{key}` of `{name}` is not supported"))
                .hint("the function's own arguments go under `args`"));
        }
        let job = Job::new(&function, &arguments)?;
        let is_here = |it: &Target| {
            self.scope.is_targeted(&self.scope.session.id(), &it.matcher, &it.expression, ":")
        };
        Ok(match target {
            Some(target) if is_master => {
                Some(Deed::InFleet(Reaction::Send(target, job.for_minions()?)))
            }
            Some(target) if !is_here(&target)? => None,
            _ => Some(Deed::Here(job.for_the_daemon()?)),
        })
    }

    /// Takes `args`, and the older `arg` and `kwarg`.
    fn arguments(&self, settings: &Dict) -> Result<Args> {
        let mut all = Args::default();
        for key in ["arg", "kwarg", "args"] {
            let given = settings.remove(key).unwrap_or_default();
            // A mark for the whole of them: the author wants them all from one value.
            let whole = self.held.fill(&given)?;
            if given.as_str().is_some() && whole.as_str().is_none() {
                match whole {
                    Value::Dict(named) => all.named.extend(functions::named(&named)),
                    other => all.positional.extend(one_or_many(Some(other))),
                }
                continue;
            }
            for item in one_or_many(Some(given)) {
                let Args { positional, named } = match (key, item) {
                    ("arg", Value::Str(word)) => arguments::parse(&[word.to_string()]),
                    ("kwarg" | "args", Value::Dict(named)) => {
                        Args { positional: Vec::new(), named: functions::named(&named) }
                    }
                    ("kwarg", _) => return Err(Problem::new("`kwarg` must be a mapping")),
                    (_, other) => vec![other].into(),
                };
                for value in positional {
                    all.positional.push(self.held.fill(&value)?);
                }
                for (name, value) in named {
                    all.named.push((self.held.fill_text(&name).into(), self.held.fill(&value)?));
                }
            }
        }
        Ok(all)
    }

    fn target(&self, name: &str, settings: &Dict) -> Result<Target> {
        let take = |key| settings.remove(key).map(|it| self.held.fill(&it)).transpose();
        let target = take("tgt")?.ok_or_else(|| Problem::new(format!("`{name}` needs a `tgt`")))?;
        let matcher = take("tgt_type")?.or(take("expr_form")?).unwrap_or("glob".into());
        let expression = match target.as_items() {
            Some(_) => comma_separated(Some(target)).join(","),
            None => target.to_string(),
        };
        Ok(Target { matcher: matcher.to_string(), expression, delimiter: ":".into() })
    }
}

/// The function that does on this machine what a runner does on a master.
fn for_runner(runner: &str, arguments: &mut Args) -> Result<String> {
    match runner {
        "event.send" => Ok(runner.into()),
        "state.orchestrate" | "state.orch" | "state.sls" => Ok("state.sls".into()),
        "salt.cmd" => {
            let first = (!arguments.positional.is_empty()).then(|| arguments.positional.remove(0));
            let function = first.or_else(|| arguments.take_named("fun"));
            Ok(function.ok_or_else(|| Problem::new("`salt.cmd` needs a `fun`"))?.to_string())
        }
        _ => Err(Problem::new(format!("the runner `{runner}` is not supported"))
            .hint("there are `event.send`, `salt.cmd`, `stack.sync`, `state.orchestrate` and, on a master, `fileserver.update`")),
    }
}
