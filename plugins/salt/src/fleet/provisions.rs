//! The pillar and the files: what a master gives a minion, and how that minion takes them.

use saltern_fleet_protocol::{Allotment, Provisions, Served, Yield};
use saltern_jinja::{Args, Dict, Value, yaml};
use saltern_sdk::protocol::invocation::Reply;
use saltern_sdk::{Problem, Result, Source, Value as Json, json, serde_json};
use serde::{Deserialize, Serialize};

use crate::compile::Problems;
use crate::data::{Settings, as_text, mapping, to_object};
use crate::session::{PILLAR_FAILURE, Session};

/// The settings that a job may choose, and that change what it gets.
const NEEDS: [&str; 2] = ["saltenv", "pillarenv"];
/// The master's outrank the minion's, as in Salt.
const SHARED: [&str; 13] = [
    "default_top",
    "env_order",
    "failhard",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

/// [`Allotment::data`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Data {
    /// In YAML, as its keys need not be texts.
    pillar: String,
    problems: Problems,
    secrets: Vec<String>,
    settings: saltern_sdk::protocol::Object,
    environments: Vec<String>,
}

/// What a minion has from its master for this call.
pub struct Supply {
    /// None until the engine has been told what is wanted.
    provisions: Option<Provisions>,
    data: Option<Data>,
}

impl Supply {
    /// Points the config at the master's files.
    pub fn take(source: &Source, config: &Dict) -> Result<Self> {
        let mut provisions: Option<Provisions> =
            serde_json::from_value(source.marked_params().value["provisions"].take())?;
        let data: Option<Data> = provisions
            .as_mut()
            .and_then(|it| it.data.take())
            .map(serde_json::from_value)
            .transpose()?;
        let roots = Dict::new();
        if let Some((data, folder)) =
            data.as_ref().zip(provisions.as_ref().and_then(|it| it.folder.as_ref()))
        {
            for name in &data.environments {
                roots.insert(name, vec![Value::from(format!("{folder}/{}", folder_of(name)))]);
            }
            let is_outranked = |key: &String| key != "failhard" || !config.flag(key);
            data.settings
                .iter()
                .filter(|it| is_outranked(it.0))
                .for_each(|(key, it)| config.insert(key, it));
        }
        config.insert("file_roots", roots);
        config.insert("fileserver_backend", vec![Value::from("roots")]);
        config.insert("pillar_roots", Dict::new());
        Ok(Self { provisions, data })
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_none()
    }

    /// A file that changes when the supply does.
    pub fn record(&self) -> Option<String> {
        Some(self.provisions.as_ref()?.record.clone())
    }

    /// `text`, with the master's names for its files in place of the copies' paths.
    pub fn with_urls(&self, text: &str) -> String {
        let Some(folder) = self.provisions.as_ref().and_then(|it| it.folder.as_ref()) else {
            return text.into();
        };
        text.replace(&format!("{folder}/{}/", folder_of("base")), "salt://")
            .replace(&format!("{folder}/{}", folder_of("")), "")
    }

    pub fn secrets(&self) -> Vec<String> {
        self.data.as_ref().map(|it| it.secrets.clone()).unwrap_or_default()
    }

    pub fn pillar(&self) -> Result<Dict, Problems> {
        let why = self.provisions.as_ref().and_then(|it| it.problem.as_deref());
        match &self.data {
            None => Err(vec![Problem::new(why.unwrap_or("the master has not been asked for it"))]),
            Some(Data { problems, .. }) if !problems.is_empty() => Err(problems.clone()),
            Some(Data { pillar, .. }) => yaml::load("pillar", pillar)
                .and_then(|it| mapping(&it, "the pillar"))
                .map_err(|it| vec![it]),
        }
    }
}

/// The reply that asks for provisions, if this is a minion that has none yet.
pub fn wants(session: &Session, arguments: &Args) -> Result<Option<Reply>> {
    if session.supply.as_ref().is_none_or(|it| it.provisions.is_some()) {
        return Ok(None);
    }
    let given = Dict::from_iter(arguments.named.iter().cloned());
    let needs = NEEDS
        .into_iter()
        .filter_map(|key| Some((key, given.text(key).or(session.config.text(key))?)));
    let needs = Some(to_object(&needs.collect())?).filter(|it| !it.is_empty());
    Ok(Some(Reply { answer: json!(Yield::Wants(json!(needs))), ..Reply::default() }))
}

/// `session` is the master's, on behalf of the minion.
pub fn allot(session: &Session, needs: &Json) -> Result<Allotment> {
    for key in NEEDS {
        if let Some(name) = needs[key].as_str() {
            session.config.insert(key, checked(name)?);
        }
    }
    let environments = environments(session)?;
    let mut data = Data { environments: environments.clone(), ..Data::default() };
    match session.pillar().and_then(|it| as_text(it).map_err(|it| vec![it])) {
        Ok(pillar) => data.pillar = pillar,
        Err(problems) => data.problems = for_the_minion(session, problems),
    }
    data.secrets = session.secrets.take();
    let shared = SHARED.into_iter().filter_map(|key| Some((key, session.config.given(key)?)));
    data.settings = to_object(&shared.collect())?;
    Ok(Allotment { has_failed: !data.problems.is_empty(), data: json!(data), environments })
}

/// An error may quote a file that holds other minions' secrets, so only its place is told.
fn for_the_minion(session: &Session, problems: Problems) -> Problems {
    let is_safe = session.config.given("pillar_safe_render_error").is_none_or(|it| it.is_true());
    let tell = |problem: Problem| {
        let text = format!("for `{}`: {}", session.id(), crate::output::in_words(&problem));
        saltern_sdk::log(saltern_sdk::Level::Warn, text);
        let own = problem.message.trim_start_matches(PILLAR_FAILURE).trim_start_matches(": ");
        let words = if is_safe { "the master's log has the cause" } else { own };
        Problem { origin: problem.origin.clone(), ..Problem::new(words) }
    };
    problems.into_iter().map(tell).collect()
}

/// A minion chooses it, and `__env__` puts it into the master's paths.
fn checked(name: &str) -> Result<&str> {
    let is_plain = |it: char| it.is_alphanumeric() || "._-/+@".contains(it);
    match name.chars().all(is_plain)
        && name.split('/').all(|it| !it.is_empty() && !it.starts_with(['.', '-']))
    {
        true => Ok(name),
        false => Err(Problem::new(format!("{name:?} cannot be an environment's name"))),
    }
}

/// Those of the config, the one that the job names, and the branches that the top file names.
fn environments(session: &Session) -> Result<Vec<String>> {
    let (tree, mut all) = (&session.states, session.states.environments());
    let top = session.config.text("state_top").unwrap_or_default();
    // It is not rendered: that would run the repository's templates on the master.
    let top = tree.template("base", top.trim_start_matches("salt://"))?.map(|it| it.text);
    let named = top
        .iter()
        .flat_map(|it| it.lines())
        .filter_map(|it| checked(it.trim_end().strip_suffix(':')?.trim_matches(['"', '\''])).ok());
    for name in
        named.filter(|it| *it != "include").map(str::to_owned).chain(session.config.text("saltenv"))
    {
        if !all.contains(&name) && tree.has_environment(&name).unwrap_or(false) {
            all.push(name);
        }
    }
    Ok(all)
}

fn folder_of(environment: &str) -> String {
    format!("files/{}", environment.replace('%', "%25").replace('/', "%2F"))
}

pub fn files(session: &Session, environments: &[String]) -> Result<Vec<Served>> {
    let mut all = Vec::new();
    for environment in environments {
        let (listing, folder) = (session.states.list(environment, "")?, folder_of(environment));
        all.extend(
            listing.folders.iter().map(|it| Served { path: format!("{folder}/{it}"), place: None }),
        );
        for path in &listing.files {
            let file = session.states.find(environment, path)?;
            all.extend(
                file.map(|it| Served { path: format!("{folder}/{path}"), place: Some(it.place) }),
            );
        }
    }
    Ok(all)
}
