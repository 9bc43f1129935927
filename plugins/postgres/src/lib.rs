//! What a PostgreSQL server holds, kept with `psql`. Kinds and fields keep Salt's names.

mod database;
mod object;
mod password;
mod role;
mod server;
mod within;

saltern_sdk::export_plugin!(
    role::User,
    role::NoUser,
    role::Group,
    role::NoGroup,
    database::Database,
    database::NoDatabase,
    database::Tablespace,
    database::NoTablespace,
    within::Schema,
    within::NoSchema,
    within::Extension,
    within::NoExtension,
);
