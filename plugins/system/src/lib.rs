//! Files, folders, symlinks and commands on this machine. Kinds and fields keep Salt's names.

mod absent;
mod command;
mod directory;
mod functions;
mod managed;
mod presence;
mod pretence;
mod shell;
mod symlink;

saltern_sdk::export_plugin!(
    managed::Managed,
    directory::Directory,
    absent::Absent,
    symlink::Symlink,
    presence::Touch,
    presence::Exists,
    presence::Missing,
    command::Run,
    command::Wait,
    command::Script,
    command::WaitScript,
    pretence::Nop,
    pretence::SucceedWithoutChanges,
    pretence::SucceedWithChanges,
    pretence::FailWithoutChanges,
    pretence::FailWithChanges,
    pretence::Configurable,
    pretence::Notification,
);
