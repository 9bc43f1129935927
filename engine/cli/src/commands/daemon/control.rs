//! The commands that talk to a running daemon. They read no config, which may be what is wrong.

use saltern_daemon::{Overview, Ran, client};
use saltern_model::{Problem, Result};
use saltern_store::Home;

use crate::args::{Kept, OrderArgs};
use crate::commands::reconcile::print;
use crate::failure::{Exit, Outcome};
use crate::ui::report::View;
use crate::{places, ui};

fn find(kept: &Kept) -> Result<(Home, String)> {
    let home = places::home()?;
    if let Some(name) = &kept.stack {
        return Ok((home, name.clone()));
    }
    let Overview { stacks, .. } = client::ask(&home, "GET", "status", &[])?;
    match Vec::from_iter(stacks.into_iter().map(|it| it.name)).as_slice() {
        [only] => Ok((home, only.clone())),
        [] => Err(Problem::new("the daemon keeps no stack")),
        several => Err(Problem::new(format!("the daemon keeps {} stacks", several.len()))
            .hint("name one; `saltern status` lists them")),
    }
}

fn show(ran: &Ran, name: &str, args: &OrderArgs) -> Outcome {
    let exit =
        print(&ran.report, if ran.has_applied { View::Applied } else { View::Plan }, args.format)?;
    if let Some(digest) = &ran.pending {
        ui::note(&format!("this plan awaits `saltern approve {name} --digest {digest:.12}`"));
    }
    Ok(exit)
}

/// Gives a command that starts a run, and prints that.
pub fn order(route: &str, args: &OrderArgs, detail: Option<(&str, &str)>) -> Outcome {
    let (home, name) = find(&args.kept)?;
    let wait = (!args.no_wait).then_some(("wait", "1"));
    let query = Vec::from_iter([Some(("stack", &*name)), wait, detail].into_iter().flatten());
    match client::ask::<Option<Ran>>(&home, "POST", route, &query)? {
        Some(ran) if route == "approve" && ran.pending.is_some() => {
            show(&ran, &name, args)?;
            Err(Problem::new("the plan has changed, so the approval is void; nothing was applied")
                .into())
        }
        Some(ran) => show(&ran, &name, args),
        None if args.no_wait => Ok(Exit::Done),
        None => {
            ui::note(&format!("the stack is suspended, so it runs on `saltern resume {name}`"));
            Ok(Exit::Done)
        }
    }
}

pub fn suspend(kept: &Kept) -> Outcome {
    let (home, name) = find(kept)?;
    client::ask::<()>(&home, "POST", "suspend", &[("stack", &name)])?;
    ui::print(&format!("Suspended `{name}`. `saltern resume {name}` lets it go on.\n"));
    Ok(Exit::Done)
}

/// With no digest, it shows the plan and asks.
pub fn approve(args: &OrderArgs, digest: Option<String>) -> Outcome {
    let ask = || -> Outcome<String> {
        let (home, name) = find(&args.kept)?;
        let last: Option<Ran> = client::ask(&home, "GET", "last", &[("stack", &name)])?;
        let none = || Problem::new(format!("no plan of the stack `{name}` awaits approval"));
        let (digest, ran) = last.and_then(|it| Some((it.pending.clone()?, it))).ok_or_else(none)?;
        show(&ran, &name, args)?;
        match ui::confirm("Apply this plan?") {
            true => Ok(digest),
            false => Err(Problem::new("not approved; nothing was changed").into()),
        }
    };
    order("approve", args, Some(("digest", &digest.map_or_else(ask, Ok)?)))
}
