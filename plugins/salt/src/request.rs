//! What the `state.*` functions ask for, from their arguments.

use saltern_jinja::{Args, Dict, Source as Template, Value};
use saltern_sdk::{Problem, Result};

use crate::compile::{High, LowState, Problems};
use crate::data::{Settings, comma_separated, mapping, single, texts};
use crate::render::{Document, Scope};
use crate::session::Session;
use crate::{config, lower, top};

/// The functions that apply states.
pub const RUNS: [&str; 9] = [
    "state.apply",
    "state.high",
    "state.highstate",
    "state.single",
    "state.sls",
    "state.sls_id",
    "state.template",
    "state.template_str",
    "state.test",
];

/// Arguments about Salt's own job queue and caches, which have nothing to act on here.
const WITHOUT_EFFECT: [&str; 5] = ["queue", "concurrent", "sync_mods", "cache", "state_events"];

/// The low state for one of [`RUNS`].
pub fn low_state(
    session: &Session,
    function: &str,
    mut arguments: Args,
) -> Result<LowState, Problems> {
    let mut only_id = None;
    if function == "state.sls_id" {
        let first = (!arguments.positional.is_empty()).then(|| arguments.positional.remove(0));
        only_id = Some(
            first.or(arguments.take_named("id_")).ok_or_else(|| vec![needs(function, "id_")])?,
        );
    }
    let mut high = high_state(session, function, arguments)?;
    high.apply_extensions()?;
    let mut low = high.compile(&texts(session.config.get("disabled_requisites")), |it| {
        lower::has_watcher(session, it)
    })?;
    if let Some(id) = only_id {
        low.narrow_to(&id.to_string());
        if low.steps.is_empty() {
            return Err(vec![Problem::new(format!("no state has the ID `{id}`"))]);
        }
    }
    Ok(low)
}

/// The high state for one of [`RUNS`], before `extend` is applied.
pub fn high_state(
    session: &Session,
    function: &str,
    mut arguments: Args,
) -> Result<High, Problems> {
    session.take_settings(&mut arguments).map_err(|it| vec![it])?;
    if function == "state.test" {
        session.config.insert("test", true);
    }
    session.pillar()?;
    let scope = Scope::new(session);
    let mut excluded = None;
    if function != "state.single" {
        arguments.named.retain(|(name, _)| !WITHOUT_EFFECT.contains(&&**name));
        excluded = arguments.take_named("exclude");
    }
    let mut high = match function {
        "state.high" | "state.single" | "state.template" | "state.template_str" => {
            High::from_document(
                &scope,
                &document(&scope, function, arguments).map_err(|it| vec![it])?,
            )
        }
        _ => High::render(&scope, &selection(&scope, function, arguments).map_err(|it| vec![it])?),
    }?;
    high.exclude(excluded);
    Ok(high)
}

fn needs(function: &str, argument: &str) -> Problem {
    Problem::new(format!("`{function}` needs the argument `{argument}`"))
}

fn selection(scope: &Scope, function: &str, arguments: Args) -> Result<top::Selection> {
    let [names] = arguments.bind(function, ["mods"])?;
    let names = comma_separated(names);
    match function {
        "state.highstate" if !names.is_empty() => {
            Err(Problem::new("`state.highstate` takes no SLS"))
        }
        _ if !names.is_empty() => Ok(vec![(scope.environment.to_string(), names)]),
        "state.sls" | "state.sls_id" => Err(needs(function, "mods")),
        _ => Some(top::select(scope)?).filter(|it| !it.is_empty()).ok_or_else(|| {
            let top = scope.session.config.text("state_top").unwrap_or_default();
            let problem = Problem::new(format!(
                "no `{top}` gives the minion `{}` any state",
                scope.session.id()
            ));
            match scope.tree.find(&scope.environment, &top) {
                Ok(Some(_)) => problem,
                _ => problem.hint(scope.tree.whereabouts(&scope.environment, &format!("`{top}`"))),
            }
        }),
    }
}

fn document(scope: &Scope, function: &str, mut arguments: Args) -> Result<Document> {
    let mut take = |name: &str| {
        let first = (!arguments.positional.is_empty()).then(|| arguments.positional.remove(0));
        first.or_else(|| arguments.take_named(name)).ok_or_else(|| needs(function, name))
    };
    let template = match function {
        "state.high" => {
            return Ok(Document::given(function, mapping(&take("data")?, "`data`")?.into()));
        }
        "state.single" => {
            let (kind, name) = (take("fun")?, take("name")?);
            let items = arguments.named.into_iter().map(|(name, value)| single(name, value));
            return Ok(Document::given(
                function,
                single(name.to_string(), single(kind, items.collect::<Value>())),
            ));
        }
        "state.template_str" => Template::new(function, take("tem")?.to_string()),
        _ => {
            let mut path = take("tem")?.to_string();
            if let Some(invocation) =
                scope.session.source.invocation().filter(|_| !path.starts_with('/'))
            {
                path = format!("{}/{path}", invocation.working_folder);
            }
            let text = config::read_text(&path)?
                .ok_or_else(|| Problem::new(format!("there is no file `{path}`")))?;
            Template::new(path, text)
        }
    };
    arguments.bind(function, [])?;
    scope.render(
        &template,
        &scope.session.config.text("renderer").unwrap_or_default(),
        &Dict::new(),
    )
}
