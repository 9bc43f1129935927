//! `plan`, `apply` and `destroy`.

use std::path::Path;

use saltern_daemon::client;
use saltern_model::Problem;
use saltern_model::report::Report;
use saltern_reconcile::Plan;

use super::prepare::{Purpose, prepare};
use super::saved_plan;
use crate::app::App;
use crate::args::{ChangeArgs, Format, RunArgs};
use crate::failure::{Exit, Failure, Outcome};
use crate::ui::report::View;
use crate::{inputs, ui};

pub fn print(report: &Report, view: View, format: Format) -> Outcome {
    let problems = report.problems();
    ui::warnings(&report.warnings);
    ui::errors(&problems);
    if format.is_json() {
        ui::print_json(report)?;
    } else if format.is_markdown() {
        ui::print_raw(ui::markdown::of_plan(report));
    } else {
        ui::tell(if problems.is_empty() { "" } else { "\n" });
        ui::print(&ui::report::draw(report, view));
        name_places(report, view == View::Plan && ui::is_watched());
    }
    Ok(Exit::of(report))
}

/// A stack's first apply is the one time that nothing else would catch a wrong context.
fn name_places(report: &Report, is_wanted: bool) {
    let places = report.places.iter().filter(|_| is_wanted);
    places.for_each(|place| ui::note(&format!("this changes {place}")));
}

pub fn plan(
    app: &App,
    mut args: RunArgs,
    destroys: bool,
    out: Option<&Path>,
    detailed: bool,
    format: Format,
) -> Outcome {
    if out.is_some() && args.source.files.iter().any(|file| inputs::is_standard_input(file)) {
        return Err(Failure::usage(Problem::new("a plan of standard input cannot be saved")));
    }
    if let Some(path) = out {
        saved_plan::check_place(app, path)?;
        // Makes the key, from which a new stack's seed comes, before the plan and not after it.
        app.home.seal("plan", &())?;
    }
    let prepared = prepare(app, &mut args, Purpose { destroys, writes: false })?;
    let mut plan = prepared.plan()?;
    // A job's checkout is seldom the folder that was applied, and its reader sees only this.
    if format.is_markdown() && prepared.store.info().is_none() {
        let words = format!("the stack `{}` has no records here", prepared.name);
        plan.report.warnings.push(Problem::new(words + ", so this plan shows no deletion"));
    }
    match out {
        Some(path) if Exit::of(&plan.report) == Exit::Done => {
            saved_plan::save(app, path, args, destroys, &prepared, &plan)?
        }
        Some(path) => ui::note(&format!(
            "`{}` was not written, as this plan cannot be applied",
            path.display()
        )),
        None => {}
    }
    prepared.store.unlock();
    let exit = print(&plan.report, View::Plan, format)?;
    Ok(if exit == Exit::Done && detailed && plan.report.has_changes() {
        Exit::ChangesPending
    } else {
        exit
    })
}

pub fn change(
    app: &App,
    ChangeArgs { run: mut args, format }: ChangeArgs,
    destroys: bool,
) -> Outcome {
    let (verb, yes) = (if destroys { "destroy" } else { "apply" }, args.yes);
    if !yes && !ui::can_ask() {
        if !destroys && args.source.files.is_empty() {
            // A path that is mistyped is the first thing to hear of.
            app.root(&args)?;
        }
        return Err(Problem::new(format!(
            "`{verb}` asks first, and there is no terminal; nothing was changed"
        ))
        .hint("pass `--yes` to go ahead without asking")
        .into());
    }
    let prepared = prepare(app, &mut args, Purpose { destroys, writes: true })?;
    let kept = destroys.then(|| client::overview(&app.home).ok().flatten()).flatten();
    if kept.is_some_and(|it| it.stacks.iter().any(|stack| stack.name == prepared.name)) {
        let name = &prepared.name;
        ui::warn(&format!("a daemon keeps `{name}`, and makes it anew unless it is suspended"));
    }
    let plan = (!yes || prepared.run.needs_plan()).then(|| prepared.plan()).transpose()?;
    let mut view = View::Applied;
    if let Some(Plan { report, is_void, .. }) = &plan {
        if *is_void {
            let exit = print(report, View::Plan, format)?;
            ui::note("nothing was changed");
            return Ok(exit);
        }
        if !yes && report.has_changes() {
            let show = if format.is_json() { ui::tell } else { ui::print };
            show(&ui::report::draw(report, View::Plan));
            name_places(report, true);
            if !ui::confirm(if destroys { "Destroy all this?" } else { "Apply this plan?" }) {
                return Err(Problem::new("not approved; nothing was changed").into());
            }
            ui::tell("\n");
            view = View::AppliedAsShown;
        }
    }
    print(&prepared.apply(app, plan)?, view, format)
}
