//! What a master, a minion and their command lines ask.

mod provisions;
mod settings;
mod targeting;

use saltern_fleet_protocol::Question;
use saltern_jinja::Value;
use saltern_sdk::protocol::invocation::Reply;
use saltern_sdk::protocol::names::printable;
use saltern_sdk::{Problem, Result, json};

pub use self::provisions::{Supply, wants};
use crate::agenda::Job;
use crate::command::arguments;
use crate::data::to_object;
use crate::output::Printer;
use crate::session::Session;

/// `words` are those of the command line.
pub fn answer(
    session: &Session,
    printer: &Printer,
    question: Question,
    words: &[String],
) -> Result<Reply> {
    let shown = |output| Reply { output, ..Reply::default() };
    let answer = match question {
        Question::Settings => json!(settings::read(&session.config)?),
        Question::Facts => to_object(&session.grains)?.into(),
        Question::Order => {
            let (function, words) =
                words.split_first().ok_or_else(|| Problem::new("name a function"))?;
            if function.contains(',') {
                return Err(Problem::new("several functions in one job are not supported"));
            }
            json!(Job::new(function, &arguments::parse(words))?.for_minions()?)
        }
        Question::Select(target, members) => json!(targeting::select(session, &target, &members)?),
        Question::Allot(member, needs) => {
            json!(provisions::allot(&*session.on_behalf_of(&member)?, &needs)?)
        }
        Question::Files(environments) => json!(provisions::files(session, &environments)?),
        Question::ShowReturns(returns) => return Ok(shown(harmless(printer.returns(&returns)?))),
        Question::Show(value) => {
            return Ok(shown(harmless(printer.document(&Value::from(&value), false)?)));
        }
    };
    Ok(Reply { answer, ..Reply::default() })
}

/// A minion's text must not steer the operator's terminal. Colours may stay.
fn harmless(text: String) -> String {
    let mut pieces = text.split("\x1b[");
    let first = printable(pieces.next().unwrap_or_default());
    pieces.fold(first, |all, piece| {
        let is_colour =
            piece.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';').starts_with('m');
        match is_colour {
            true => all + "\x1b[" + &printable(piece),
            false => all + &printable(&format!("\x1b[{piece}")),
        }
    })
}
