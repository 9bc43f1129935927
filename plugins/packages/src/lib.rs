//! Packages from apt, dnf and pip, and their repositories. Kinds and fields keep Salt's names.

mod apt;
mod apt_sources;
mod dnf;
mod dnf_repos;
mod file;
mod functions;
mod goal;
mod manager;
mod pip;
mod pkg;
mod repository;
mod transaction;
mod upgrade;
mod version;

saltern_sdk::export_plugin!(
    pkg::Installed,
    pkg::Latest,
    pkg::Removed,
    pkg::Purged,
    pkg::Held,
    pkg::Unheld,
    upgrade::UpToDate,
    repository::Managed,
    repository::Absent,
    pip::Installed,
    pip::Removed,
);

saltern_sdk::export_functions!(
    functions::Version,
    functions::List,
    functions::Compare,
    functions::Refresh,
    functions::Change,
    functions::Upgrade,
    functions::Upgrades,
    functions::Which,
);
