//! Cron jobs, host names, kernel parameters and alternatives. Kinds and fields keep Salt's names.

mod alternatives;
mod cron;
mod crontab;
mod hosts;
mod sysctl;

saltern_sdk::export_plugin!(
    alternatives::Install,
    alternatives::Remove,
    alternatives::Set,
    alternatives::Auto,
    cron::Present,
    cron::Absent,
    cron::VariablePresent,
    cron::VariableAbsent,
    hosts::Present,
    hosts::Absent,
    hosts::Only,
    sysctl::Present,
);

saltern_sdk::export_functions!(alternatives::ShowCurrent, alternatives::Check);

use saltern_sdk::protocol::state::Plan;

/// The plan that turns one text into another.
fn rewrite(old: &str, new: &str) -> Plan {
    let change =
        (old != new).then(|| saltern_local::text_change("/contents", Some(old), new, true));
    Plan::from_changes(Vec::from_iter(change))
}

/// Lines as a text.
fn joined(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("{}\n", line.as_ref())).collect()
}
