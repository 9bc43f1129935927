//! A plan as a comment for a pull request. All text from a source or a target is in one code block.

use anstream::adapter::strip_str;
use saltern_model::report::Report;
use saltern_model::{Problem, counted};

use super::report::{DIFF_INDENT, View, changes, closing_line};
use super::{inline, masked};

/// GitHub takes 65,536 characters in a comment. The rest is for the heading and the caller.
const MOST_BYTES: usize = 60_000;

pub fn of_plan(report: &Report) -> String {
    let heading = match report.resources.is_empty() && report.has_failed() {
        true => "No plan could be made\n".into(),
        false => strip_str(&closing_line(report, View::Plan)).to_string(),
    };
    // Errors and denials come first, as a long plan is cut at its end.
    let mut text = String::from_iter(report.errors.iter().map(|it| line("error", it)));
    text.extend(report.warnings.iter().map(|it| line("warning", it)));
    text += &super::report::violations(&report.violations);
    text += &changes(report, View::Plan);
    let text = strip_str(&text).to_string();
    let (mut lines, mut block) = (text.lines().map(for_block).peekable(), String::new());
    while let Some(line) = lines.next_if(|line| block.len() + line.len() < MOST_BYTES) {
        block += &(line + "\n");
    }
    let mut comment = format!("### {heading}");
    if !block.is_empty() {
        // Only a line of nothing but backticks could end it, and only one at least as long.
        let lengths = block.lines().map(str::trim).filter(|it| it.bytes().all(|it| it == b'`'));
        let fence = "`".repeat(lengths.map(str::len).max().unwrap_or(0).max(2) + 1);
        comment += &format!("\n{fence}diff\n{block}{fence}\n");
    }
    match lines.count() {
        0 => comment,
        rest => {
            format!("{comment}\nLeft out: {}. `saltern plan` prints all.\n", counted(rest, "line"))
        }
    }
}

fn line(heading: &str, problem: &Problem) -> String {
    let place = problem.origin.iter().map(|origin| format!("{origin}: "));
    let hint = problem.hint.iter().map(|hint| format!(" ({hint})"));
    let text = String::from_iter(place.chain([problem.message.clone()]).chain(hint));
    format!("{heading}: {}\n", inline(&masked(&text)))
}

/// A diff's line is coloured only if its sign comes first.
fn for_block(line: &str) -> String {
    match line.strip_prefix(DIFF_INDENT).and_then(|rest| rest.split_at_checked(1)) {
        Some((sign @ ("+" | "-"), rest)) => format!("{sign}{DIFF_INDENT}{rest}"),
        _ => line.into(),
    }
}
