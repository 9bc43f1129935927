//! From the config and the flags to what the daemon keeps and serves.

use std::path::PathBuf;
use std::sync::Arc;

use saltern_daemon::{Cadence, Daemon, Services, Setup, StackSetup};
use saltern_model::{Context, Problem, Result, Seconds, credential_text};

use super::renderer::StackRenderer;
use crate::app::App;
use crate::args::{DaemonArgs, KeepingArgs, LogFormat, RunArgs};
use crate::config::Config;
use crate::failure::Outcome;
use crate::session::Session;
use crate::{inputs, places, stacks, ui};

/// `running` is the daemon, on a reload.
pub fn of(app: &App, args: &DaemonArgs, running: Option<&Daemon>) -> Outcome<Setup> {
    let services = services(app, args)?;
    let sources: Vec<(String, PathBuf)> = match &args.run.source.path {
        Some(path) => {
            // The files may be broken by now, and could then not tell its name.
            let kept = running.iter().flat_map(|it| it.stacks()).next();
            let name = kept.map_or_else(|| name_of(app, &args.run), |it| Ok(it.name.clone()))?;
            vec![(name, path.clone())]
        }
        None => {
            let sections = app.config.stacks.iter();
            sections.filter_map(|(name, it)| Some((name.clone(), it.path.clone()?))).collect()
        }
    };
    if sources.is_empty() && !args.keeping.is_in_fleet {
        tracing::info!("no stack is kept, as the config gives none a `path`");
    }
    let stack = |(name, path): (String, PathBuf)| {
        let mut run = args.run.clone();
        (run.source.stack, run.source.path) = (Some(name.clone()), Some(path.clone()));
        app.home.folder(&name)?;
        let location = run.source.location().context(|| format!("the stack `{name}`"))?;
        let folder = || places::without_links(&path).display().to_string();
        let cadence = cadence(&app.config_for(&run, Some(&name)), &args.keeping);
        Ok(StackSetup {
            name,
            source: location.as_ref().map_or_else(folder, ToString::to_string),
            location,
            cadence,
            renderer: Arc::new(StackRenderer::new(app, run)),
        })
    };
    Ok(Setup {
        stacks: sources.into_iter().map(stack).collect::<Result<_>>()?,
        machine: super::machine::of(app, args),
        services,
    })
}

/// The name that `apply` would use or, if the source cannot tell now, the one that it did use.
fn name_of(app: &App, args: &RunArgs) -> Outcome<String> {
    if let Some(name) = &args.source.stack {
        return Ok(name.clone());
    }
    let declared = || -> Outcome<String> {
        let session = Session::start(app, args, Some(app.root(args)?))?;
        Ok(session.name.clone().map_or_else(|| session.declared_name(), Ok)?)
    };
    declared().or_else(|failure| stacks::name_of(app, &args.source).map_err(|_| failure))
}

fn cadence(config: &Config, flags: &KeepingArgs) -> Cadence {
    let (usual, time) = (Cadence::default(), |it: Option<Seconds>| it.map(|it| it.0));
    Cadence {
        mode: flags.mode.or(config.mode).unwrap_or(usual.mode),
        interval: time(flags.interval.or(config.interval)).unwrap_or(usual.interval),
        poll: time(flags.poll.or(config.poll)).unwrap_or(usual.poll),
        self_heal: !flags.no_self_heal && config.self_heal.unwrap_or(usual.self_heal),
        supersede_after: time(config.supersede_after).unwrap_or(usual.supersede_after),
    }
}

pub fn services(app: &App, DaemonArgs { run, keeping }: &DaemonArgs) -> Result<Services> {
    let section = app.config.daemon.clone().unwrap_or_default();
    ui::become_service(keeping.log_format.or(section.log_format) == Some(LogFormat::Json));
    let secret = |name: &String| {
        let given = run.source.loading.secrets.iter().find(|it| it.0 == *name);
        let file = given.map(|it| it.1.clone().into()).or(app.config.secrets.get(name).cloned());
        let file: PathBuf = file.ok_or_else(|| {
            Problem::new(format!("the secret `{name}` was not given"))
                .hint("list it under `secrets` at the top of the config")
        })?;
        let bytes = inputs::read(&file)
            .map_err(|_| Problem::new(format!("cannot read the file of the secret `{name}`")))?;
        Ok::<_, Problem>(credential_text(&bytes).trim().into())
    };
    Ok(Services {
        listen: keeping.listen.or(section.listen).map(|it| it.0),
        web: keeping.web.or(section.web).map(|it| it.0),
        webhook_secret: section.webhook_secret.as_ref().map(secret).transpose()?,
        token: section.token_secret.as_ref().map(secret).transpose()?,
        tls: section.tls,
        notify: section.notify,
    })
}
