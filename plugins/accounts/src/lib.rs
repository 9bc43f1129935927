//! Users, groups and their SSH keys. Kinds and fields keep Salt's names.

mod database;
mod functions;
mod group;
mod keys;
mod report;
mod user;

saltern_sdk::export_plugin!(
    user::Present,
    user::Absent,
    group::Present,
    group::Absent,
    keys::Present,
    keys::Absent,
    keys::Manage,
);

saltern_sdk::export_functions!(functions::Info, functions::Users);
