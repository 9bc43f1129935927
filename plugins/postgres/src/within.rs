//! What lies within a database: schemas and extensions.

use saltern_local::fields::Word;
use saltern_sdk::{Result, Value};

use crate::object::{Object, Work, absent, clause, kind};
use crate::server::{identifier, literal};

kind!(
    /// A schema. It stays on removal.
    Schema, "postgres_schema.present", in dbname {
        /// The role that owns a new one.
        owner: Option<String>,
    }
);
absent!(
    /// A schema that does not exist.
    NoSchema, "postgres_schema.absent", in dbname, "SCHEMA", schema_query
);
kind!(
    /// An extension. It stays on removal.
    Extension, "postgres_extension.present", in maintenance_db {
        /// The schema that holds its objects.
        schema: Option<String>,
        /// Its version.
        ext_version: Option<Word>,
    }
);
absent!(
    /// An extension that is not installed.
    NoExtension, "postgres_extension.absent", in maintenance_db, "EXTENSION", extension_query
);

fn schema_query(name: &str) -> String {
    format!("SELECT nspname FROM pg_namespace WHERE nspname = {}", literal(name))
}

fn extension_query(name: &str) -> String {
    format!(
        "SELECT nspname AS schema, extversion AS ext_version
        FROM pg_extension JOIN pg_namespace space ON extnamespace = space.oid WHERE extname = {}",
        literal(name)
    )
}

impl Object for Schema {
    fn query(&self) -> String {
        schema_query(&self.name)
    }

    fn work(&self, row: Option<&Value>) -> Result<Work> {
        let owner = clause("AUTHORIZATION", self.owner.as_deref(), identifier);
        let statement = format!("CREATE SCHEMA {}{owner}", identifier(&self.name));
        Ok(if row.is_some() { Work::default() } else { Work::once(&self.name, statement) })
    }
}

impl Object for Extension {
    fn query(&self) -> String {
        extension_query(&self.name)
    }

    fn work(&self, row: Option<&Value>) -> Result<Work> {
        let name = identifier(&self.name);
        let (schema, version) = (self.schema.as_deref(), self.ext_version.as_deref());
        let Some(row) = row else {
            let how = clause("SCHEMA", schema, identifier) + &clause("VERSION", version, literal);
            return Ok(Work::once(&self.name, format!("CREATE EXTENSION {name}{how}")));
        };
        let mut work = Work::default();
        let alter = |what, to| format!("ALTER EXTENSION {name} {what} {to}");
        work.set(row, "schema", schema, |it| alter("SET SCHEMA", identifier(it)));
        work.set(row, "ext_version", version, |it| alter("UPDATE TO", literal(it)));
        Ok(work)
    }
}
