//! Renders a Helm chart as `helm template --include-crds` does, and installs it as a release.
//!
//! [`render::render`] does all that Helm does before it touches a cluster, and [`lower`] turns its
//! result into resources.

mod archive;
mod capabilities;
mod chart;
mod cluster;
mod coalesce;
mod dependencies;
mod documents;
mod files;
mod folder;
mod glob;
mod history;
mod hooks;
mod lower;
mod metadata;
mod params;
mod render;
mod report;
mod repository;
mod schema;
mod set;
mod templates;
#[cfg(test)]
mod tests;
mod values;

use saltern_gotemplate::path;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{Marked, Output, ResolveRequest, Resolved};
use saltern_sdk::{Level, log};

use crate::history::History;
use crate::params::Params;
use crate::render::{Release, Rendered};

#[derive(Default)]
struct Helm {
    /// The output `release`.
    report: Value,
}

impl Generator for Helm {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let mut params = Params::read(source)?;
        let release = Release::first(source, &params)?;
        let setting = source.setting();
        if setting.renders_only {
            return Ok(lower::printed(render::render(source, &params, release)?, setting));
        }
        let history = History::read(source, &release)?;
        if params.as_helm && params.version.is_none() {
            let chart = params.chart.strip_prefix("oci://").map(path::base);
            let chart = chart.or(params.repository.as_ref().map(|_| &*params.chart));
            params.version = chart.and_then(|it| history.version_of(it));
        }
        let render = |revision, is_upgrade| {
            render::render(source, &params, Release { revision, is_upgrade, ..release.clone() })
        };
        // A template may print its revision, so only the deployed one can be compared.
        let deployed =
            history.deployed().map(|it| render(it, history.was_upgraded())).transpose()?;
        let (rendered, is_new) = match deployed.filter(|it| history.is_current(it)) {
            Some(same) => (same, false),
            None => (render(history.next(), history.deployed().is_some())?, true),
        };
        if let Some(name) = history.endangered_secret(&rendered) {
            return Err(Problem::new(format!(
                "this would change the Secret `{name}`, and the chart's `lookup` was not allowed to read it"
            ))
            .hint("pass `--allow-lookup`, with which a chart keeps its passwords as it does in Helm"));
        }
        if is_new && history.is_helms() {
            warn_of_takeover(&history, &rendered);
        }
        if params.report {
            self.report = report::of(source, &params, &rendered)?;
        }
        let output = || Output { name: "release".into(), ..Output::default() };
        let outputs = Vec::from_iter(params.report.then(output));
        let expansion = lower::release(rendered, history, is_new, &params, setting)?;
        Ok(Expansion { name: Self::stack_name(source)?, outputs, ..expansion })
    }

    fn resolve(&mut self, _: &ResolveRequest) -> Result<Resolved> {
        Ok(Marked::from(self.report.clone()).into())
    }

    /// Two releases of one chart are two stacks, or each would prune the other.
    fn stack_name(source: &Source) -> Result<Option<String>> {
        let namespace = source.setting().namespace.as_ref().map(|it| format!(".{it}"));
        Ok(Params::read(source)?.name.map(|name| name + &namespace.unwrap_or_default()))
    }
}

fn warn_of_takeover(history: &History, rendered: &Rendered) {
    let name = &rendered.release.name;
    let dropped = history.dropped_by(rendered).join("`, `");
    if !dropped.is_empty() {
        log(
            Level::Warn,
            format!(
                "`{name}` no longer has `{dropped}`; any of those that this stack has not applied stays"
            ),
        );
    }
}

export_generator!(Helm);
