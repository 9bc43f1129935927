//! Trees of files, copies and moves. Kinds and fields keep Salt's names.

mod copy;
mod recurse;
mod rename;

saltern_sdk::export_plugin!(recurse::Recurse, copy::Copy, rename::Rename);
