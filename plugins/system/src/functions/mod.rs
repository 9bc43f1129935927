//! The functions `cmd.*` and `file.*`.

mod command;
mod file;

saltern_sdk::export_functions!(
    command::Run,
    file::Look,
    file::LookAtLink,
    file::Hash,
    file::Remove,
    file::MakeDirectory,
    crate::presence::Touch,
);
