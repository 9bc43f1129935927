//! Packages from apt, dnf and pip, and their repositories. Kinds and fields keep Salt's names.

mod apt;
mod apt_sources;
mod dnf;
mod functions;
mod goal;
mod manager;
mod pip;
mod pkg;
mod repository;
mod version;

saltern_sdk::export_plugin!(
    pkg::Installed,
    pkg::Latest,
    pkg::Removed,
    pkg::Purged,
    pkg::Held,
    pkg::Unheld,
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
    functions::Which,
);
