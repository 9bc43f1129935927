//! Checkouts, kept with the machine's own `git`. The kind and its fields keep Salt's names.

mod latest;
mod repository;

saltern_sdk::export_plugin!(latest::Latest);
