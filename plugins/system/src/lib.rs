//! Files, folders, symlinks and commands on this machine. Kinds and fields keep Salt's names.

mod absent;
mod attributes;
mod command;
mod directory;
mod managed;
mod obstacle;
mod symlink;

saltern_sdk::export_plugin!(
    managed::Managed,
    directory::Directory,
    absent::Absent,
    symlink::Symlink,
    command::Run,
);
