//! `saltern events`.

use saltern_daemon::bus::{DROPPED, Event};
use saltern_daemon::client;
use saltern_model::protocol::manifest::matches;
use saltern_model::{Problem, Result};

use crate::args::EventsArgs;
use crate::failure::{Exit, Outcome};
use crate::{places, ui};

pub fn show(args: &EventsArgs) -> Outcome {
    let target = if args.follow { "/api/events?follow=1" } else { "/api/events" };
    let (mut left, mut outcome) = (args.count.map_or(usize::MAX, usize::from), Ok(()));
    client::follow(&places::home()?, target, |line| {
        outcome = print(line, args).map(|is_wanted| left -= usize::from(is_wanted));
        outcome.is_ok() && left > 0
    })?;
    outcome?;
    if args.follow && left > 0 {
        return Err(Problem::new("the daemon has stopped").into());
    }
    Ok(Exit::Done)
}

/// Says whether it is one of those that were asked for.
fn print(line: &str, args: &EventsArgs) -> Result<bool> {
    let Event { time, tag, data, .. } = serde_json::from_str(line)?;
    let is_wanted = args.tags.is_empty() || args.tags.iter().any(|it| matches(it, &tag));
    if tag == DROPPED && !is_wanted {
        ui::warn(&format!("this fell behind, and {} events were dropped", data["count"]));
    }
    match is_wanted {
        true if args.format.is_json() => ui::print_raw(format!("{line}\n")),
        true => {
            let (tag, data) =
                (ui::paint(ui::BOLD, ui::inline(&tag)), ui::inline(&data.to_string()));
            ui::print(&format!("{time} {tag} {data}\n"));
        }
        false => {}
    }
    Ok(is_wanted)
}
