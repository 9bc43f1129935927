//! Draws a report, so that a plan reads like a code review.

use std::fmt::Write;
use std::time::Duration;

use anstyle::Style;
use saltern_model::protocol::names::printable;
use saltern_model::protocol::pointer;
use saltern_model::protocol::policy::{Severity, Violation};
use saltern_model::report::{Action, FieldChange, Item, Report, Summary};
use saltern_model::{MASK, counted};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, inline, paint};

pub const DIFF_INDENT: &str = "      ";
const MOST_DIFF_LINES: usize = 400;
/// After this, the diff is still right, but may not be the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(500);
/// One very long id must not push every other line's columns out.
const WIDEST_COLUMN: usize = 40;

/// What a report is of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Plan,
    Applied,
    /// An apply whose diffs were shown with its plan.
    AppliedAsShown,
}

pub fn draw(report: &Report, view: View) -> String {
    apart([changes(report, view), violations(&report.violations), closing_line(report, view)])
}

fn apart(sections: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n")
}

/// The resources and the outputs.
pub fn changes(report: &Report, view: View) -> String {
    let is_news = |item: &&Item| item.action != Action::Unchanged || !item.notes.is_empty();
    let items = Vec::from_iter(report.resources.iter().filter(is_news));
    let width = |cell: fn(&Item) -> &str| {
        items
            .iter()
            .map(|item| cell(item).chars().count())
            .filter(|it| *it <= WIDEST_COLUMN)
            .max()
            .unwrap_or(0)
    };
    let widths = (width(|item| &item.id), width(|item| &item.kind));
    let resources = String::from_iter(items.iter().map(|item| draw_item(item, widths, view)));
    apart([resources, outputs(report, view)])
}

fn draw_item(item: &Item, (id_width, kind_width): (usize, usize), view: View) -> String {
    let (sign, style) = match item.action {
        _ if item.runs && item.action.is_change() => ('>', CYAN),
        Action::Create => ('+', GREEN),
        Action::Update => ('~', YELLOW),
        Action::Replace => ('!', RED),
        Action::Delete => ('-', RED),
        Action::Failed => ('x', RED.bold()),
        Action::Release | Action::Skipped | Action::Unchanged => ('.', DIM),
    };
    let verb = if sign == '>' { "run".into() } else { item.action.to_string() };
    let origin = item.origin.as_ref().map(ToString::to_string);
    let trail = Vec::from_iter(origin.into_iter().chain(item.reason.clone())).join("  ");
    let (id, kind) = (inline(&item.id), inline(&item.kind));
    let mut text = format!(
        "{}  {}  {kind:kind_width$}  {}\n",
        paint(style, format!("{sign} {verb:7}")),
        paint(BOLD, format!("{id:id_width$}")),
        paint(DIM, inline(&trail)),
    );
    if view != View::AppliedAsShown {
        text.extend(item.changes.iter().map(draw_change));
    }
    let cause = item.error.as_ref().and_then(|problem| problem.message.lines().next());
    text.extend(cause.map(|cause| format!("    {}\n", paint(RED, inline(cause)))));
    text.extend(item.notes.iter().map(|note| format!("    {}\n", paint(DIM, inline(note)))));
    text
}

fn draw_change(change: &FieldChange) -> String {
    let FieldChange { before, after, .. } = change;
    let remark = match (change.replaces, change.drifted) {
        (true, _) => format!("  {}", paint(RED, "(cannot change in place)")),
        (_, true) => format!("  {}", paint(YELLOW, "(changed outside Saltern)")),
        _ => String::new(),
    };
    let field = inline(&pointer::dotted(&change.field));
    let text = |side: &'_ Value| {
        if side.is_null() { Some(String::new()) } else { side.as_str().map(str::to_owned) }
    };
    let show = |side: &Value| inline(&side.to_string());
    let values = match (text(before), text(after)) {
        _ if change.unknown => "(known after apply)".into(),
        _ if change.sensitive && before.is_null() => MASK.into(),
        _ if change.sensitive && after.is_null() => "(sensitive, removed)".into(),
        // Two different secrets may have been masked alike.
        _ if change.sensitive || before == after => "(sensitive, changed)".into(),
        (Some(old), Some(new)) if old.contains('\n') || new.contains('\n') => {
            return format!("    {field}:{remark}\n{}", unified_diff(&old, &new));
        }
        _ if before.is_null() => paint(GREEN, show(after)),
        _ => format!("{} -> {}", paint(RED, show(before)), paint(GREEN, show(after))),
    };
    format!("    {field}: {values}{remark}\n")
}

fn unified_diff(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.extend((!old.is_empty()).then(|| paint(CYAN, hunk.header())));
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            let line = change.value().strip_suffix('\n').unwrap_or(change.value());
            lines.push(paint(style, format!("{}{}", change.tag(), inline(line))));
            lines.extend(
                change.missing_newline().then(|| paint(DIM, "\\ No newline at end of file")),
            );
        }
    }
    let rest = lines.split_off(lines.len().min(MOST_DIFF_LINES)).len();
    lines.extend(
        (rest > 0).then(|| paint(DIM, format!("… {rest} more lines; `-o json` has them all"))),
    );
    lines.iter().map(|line| format!("{DIFF_INDENT}{line}\n")).collect()
}

/// A plan shows the outputs that change, and an apply all that there are.
fn outputs(report: &Report, view: View) -> String {
    let mut text = String::new();
    for (name, output) in report.outputs.iter().filter(|(_, it)| it.changed || view != View::Plan) {
        let value = match &output.value {
            _ if output.unknown => "(known after apply)".into(),
            Value::Null if output.changed => "(removed)".into(),
            value => show_value(value),
        };
        let _ = writeln!(text, "  {} = {value}", inline(name));
    }
    if text.is_empty() { text } else { format!("{}\n{text}", paint(BOLD, "Outputs:")) }
}

/// A value as JSON on one line. A mask is not quoted, as it is not the value.
pub fn show_value(value: &Value) -> String {
    if value == MASK { MASK.into() } else { inline(&value.to_string()) }
}

/// The counts that are not 0, as in "1 to update, 14 unchanged".
pub fn counts(summary: &Summary, is_plan: bool) -> String {
    let counts = [
        (summary.create, "to create", "created"),
        (summary.update, "to update", "updated"),
        (summary.replace, "to replace", "replaced"),
        (summary.delete, "to delete", "deleted"),
        (summary.release, "to release", "released"),
        (summary.unchanged, "unchanged", "unchanged"),
        (summary.failed, "failed", "failed"),
        (summary.skipped, "skipped", "skipped"),
    ];
    let words = counts.iter().filter(|(count, ..)| *count > 0);
    let words =
        Vec::from_iter(words.map(|(count, planned, done)| {
            format!("{count} {}", if is_plan { planned } else { done })
        }));
    if words.is_empty() { "no resources".into() } else { words.join(", ") }
}

/// The counts, and nobody else's text.
pub fn closing_line(report: &Report, view: View) -> String {
    let heading = match view {
        _ if !report.has_changes() && !report.has_failed() && report.summary.skipped == 0 => {
            "No changes:"
        }
        View::Plan => "Plan:",
        _ if report.has_failed() || report.is_denied() => "Not all applied:",
        _ => "Applied:",
    };
    let mut line =
        format!("{} {}", paint(BOLD, heading), counts(&report.summary, view == View::Plan));
    if report.incomplete {
        line += ", and more that is known after apply";
    }
    match report.violations.iter().filter(|violation| violation.severity == Severity::Deny).count()
    {
        0 => line + "\n",
        denials => format!(
            "{line}; {}\n",
            paint(RED.bold(), format!("denied by policy ({})", counted(denials, "violation")))
        ),
    }
}

/// Every violation, with the place of its resource.
pub fn violations(violations: &[Violation]) -> String {
    let line = |Violation { severity, message, resource, rule, origin }: &Violation| {
        let heading = match severity {
            Severity::Deny => paint(RED.bold(), "denied:"),
            Severity::Warn => paint(YELLOW.bold(), "warning:"),
        };
        let place = origin.as_ref().map(ToString::to_string).filter(|place| !place.is_empty());
        let resource = resource.as_ref().map(|id| format!("in resource `{id}`"));
        let words = Vec::from_iter(
            [place, resource, rule.as_ref().map(|it| format!("by `{it}`"))].into_iter().flatten(),
        );
        format!(
            "{heading} {}\n --> {}\n",
            printable(message).replace('\n', "\n  "),
            inline(&words.join(", "))
        )
    };
    violations.iter().map(line).collect()
}
