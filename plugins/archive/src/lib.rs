//! Tar and zip archives, unpacked inside the sandbox. The kind and its fields keep Salt's names.

mod extracted;
mod members;

saltern_sdk::export_plugin!(extracted::Extracted);
