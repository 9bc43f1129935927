//! What all kinds share: a row of the catalog, and the statements that make it as it should be.

use saltern_local::may_come_later;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{Reader, Result, Value, Writer};

use crate::server::Server;

/// The differences, and the statements that end them.
#[derive(Default)]
pub struct Work {
    pub changes: Vec<Change>,
    pub statements: Vec<String>,
}

impl Work {
    pub fn once(name: &str, statement: String) -> Self {
        Self { changes: vec![Change::new("/name", (), name)], statements: vec![statement] }
    }

    /// Adds the statement for `wanted`, unless the row's column of that name has it.
    pub fn set<T: Into<Value> + Copy>(
        &mut self,
        row: &Value,
        field: &str,
        wanted: Option<T>,
        statement: impl FnOnce(T) -> String,
    ) {
        if let Some(wanted) = wanted.filter(|it| row[field] != (*it).into()) {
            self.changes.push(Change::new(&format!("/{field}"), row[field].clone(), wanted.into()));
            self.statements.push(statement(wanted));
        }
    }
}

pub trait Object {
    /// Selects its row, with columns that are named like its fields.
    fn query(&self) -> String;

    fn work(&self, row: Option<&Value>) -> Result<Work>;
}

/// ` KEYWORD value`, or nothing.
pub fn clause(keyword: &str, value: Option<&str>, quote: fn(&str) -> String) -> String {
    value.map(|it| format!(" {keyword} {}", quote(it))).unwrap_or_default()
}

/// The work of a kind that says what must not exist.
pub fn removal(what: &str, name: &str, row: Option<&Value>) -> Work {
    let statement = format!("DROP {what} {}", crate::server::identifier(name));
    let work = Work { changes: vec![Change::new("/name", name, ())], statements: vec![statement] };
    if row.is_some() { work } else { Work::default() }
}

pub fn plan(object: &impl Object, server: &Server<'_>, host: &Reader) -> Result<Plan> {
    let row = match server.row(host, &object.query()) {
        Err(problem) if may_come_later(host) && !host.asked().applying => {
            host.note(format!("the server cannot be asked yet: {problem}"));
            None
        }
        answer => answer?,
    };
    let plan = Plan::from_changes(object.work(row.as_ref())?.changes);
    let is_new = row.is_none() && !plan.changes.is_empty();
    Ok(if is_new { Plan { action: Verdict::Create, ..plan } } else { plan })
}

pub fn apply(object: &impl Object, server: &Server<'_>, host: &Writer) -> Result<()> {
    let row = server.row(host, &object.query())?;
    server.execute(host, &object.work(row.as_ref())?.statements)
}

/// Defines a kind with a `name`, the given fields and those of a connection. `in` names the field
/// that holds the database to connect to.
macro_rules! kind {
    ($(#[$about:meta])* $type:ident, $kind:literal, in $database:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(saltern_sdk::Spec)]
        #[spec(kind = $kind, ownership = "part", traceless)]
        pub struct $type {
            /// Its name.
            name: String,
            $($fields)*
            /// The database to connect to. Default: `postgres`.
            $database: Option<String>,
            /// The user of this machine who runs `psql`. Default: `postgres`.
            user: Option<String>,
            /// The role to connect as. Its password may be in that user's `.pgpass`.
            db_user: Option<String>,
            /// The server's host, or the folder of its socket.
            db_host: Option<String>,
            /// Its port.
            db_port: Option<saltern_local::fields::Word>,
        }

        impl $type {
            fn server(&self) -> crate::server::Server<'_> {
                let settings = [
                    ("dbname", Some(self.$database.as_deref().unwrap_or("postgres"))),
                    ("user", self.db_user.as_deref()),
                    ("host", self.db_host.as_deref()),
                    ("port", self.db_port.as_deref()),
                ];
                crate::server::Server { system_user: self.user.as_deref(), settings }
            }
        }

        impl saltern_sdk::Module for $type {
            saltern_local::shares!("postgres");

            fn plan(
                &self,
                host: &saltern_sdk::Reader,
            ) -> saltern_sdk::Result<saltern_sdk::protocol::state::Plan> {
                crate::object::plan(self, &self.server(), host)
            }

            fn apply(&self, host: &saltern_sdk::Writer) -> saltern_sdk::Result<()> {
                crate::object::apply(self, &self.server(), host)
            }

            saltern_local::nothing_to_delete!();
        }
    };
}

/// Defines the kind for an object that must not exist, from its word in SQL and its query.
macro_rules! absent {
    ($(#[$about:meta])* $type:ident, $kind:literal, in $database:ident, $word:literal, $query:path) => {
        crate::object::kind!($(#[$about])* $type, $kind, in $database {});

        impl crate::object::Object for $type {
            fn query(&self) -> String {
                $query(&self.name)
            }

            fn work(
                &self,
                row: Option<&saltern_sdk::Value>,
            ) -> saltern_sdk::Result<crate::object::Work> {
                Ok(crate::object::removal($word, &self.name, row))
            }
        }
    };
}
pub(crate) use {absent, kind};
