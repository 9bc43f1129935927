//! Databases, and the tablespaces that hold them.

use saltern_sdk::{Problem, Result, Value};

use crate::object::{Object, Work, absent, clause, kind};
use crate::server::{identifier, literal};

kind!(
    /// A database. It stays on removal.
    Database, "postgres_database.present", in maintenance_db {
        /// The role that owns it.
        owner: Option<String>,
        /// Where it is kept.
        tablespace: Option<String>,
        /// The database that a new one is copied from.
        template: Option<String>,
        /// Its character set, which cannot change.
        encoding: Option<String>,
        /// The locale that sorts its texts, which cannot change.
        lc_collate: Option<String>,
        /// The locale that classes its characters, which cannot change.
        lc_ctype: Option<String>,
    }
);
absent!(
    /// A database that does not exist.
    NoDatabase, "postgres_database.absent", in maintenance_db, "DATABASE", database_query
);
kind!(
    /// A tablespace. It stays on removal.
    Tablespace, "postgres_tablespace.present", in maintenance_db {
        /// Its folder, which cannot change.
        directory: String,
        /// The role that owns it.
        owner: Option<String>,
    }
);
absent!(
    /// A tablespace that does not exist.
    NoTablespace, "postgres_tablespace.absent", in maintenance_db, "TABLESPACE", tablespace_query
);

fn database_query(name: &str) -> String {
    format!(
        "SELECT pg_get_userbyid(datdba) AS owner, spcname AS tablespace, datctype AS lc_ctype,
            datcollate AS lc_collate, pg_encoding_to_char(encoding) AS encoding
        FROM pg_database JOIN pg_tablespace space ON dattablespace = space.oid WHERE datname = {}",
        literal(name)
    )
}

fn tablespace_query(name: &str) -> String {
    format!(
        "SELECT pg_get_userbyid(spcowner) AS owner, pg_tablespace_location(oid) AS directory
        FROM pg_tablespace WHERE spcname = {}",
        literal(name)
    )
}

/// Fails if the row has another value, as `plain` spells the two.
fn check_fixed(
    row: &Value,
    field: &str,
    wanted: Option<&str>,
    plain: fn(&str) -> String,
) -> Result<()> {
    let found = row[field].as_str().unwrap_or_default();
    if wanted.is_some_and(|it| plain(it) != plain(found)) {
        let message = format!("its `{field}` is `{found}`, which PostgreSQL cannot change");
        return Err(Problem::new(message).field(format!("/{field}")));
    }
    Ok(())
}

impl Object for Database {
    fn query(&self) -> String {
        database_query(&self.name)
    }

    fn work(&self, row: Option<&Value>) -> Result<Work> {
        let (name, owner) = (identifier(&self.name), self.owner.as_deref());
        let fixed = [
            ("encoding", self.encoding.as_deref()),
            ("lc_collate", self.lc_collate.as_deref()),
            ("lc_ctype", self.lc_ctype.as_deref()),
        ];
        let Some(row) = row else {
            let mut statement = format!("CREATE DATABASE {name}")
                + &clause("OWNER", owner, identifier)
                + &clause("TEMPLATE", self.template.as_deref(), identifier)
                + &clause("TABLESPACE", self.tablespace.as_deref(), identifier);
            statement.extend(fixed.map(|(keyword, value)| clause(keyword, value, literal)));
            return Ok(Work::once(&self.name, statement));
        };
        let plain = |text: &str| text.to_lowercase().replace('-', "");
        fixed.into_iter().try_for_each(|(field, wanted)| check_fixed(row, field, wanted, plain))?;
        let mut work = Work::default();
        let alter = |what, to| format!("ALTER DATABASE {name} {what} {}", identifier(to));
        work.set(row, "owner", owner, |it| alter("OWNER TO", it));
        work.set(row, "tablespace", self.tablespace.as_deref(), |it| alter("SET TABLESPACE", it));
        Ok(work)
    }
}

impl Object for Tablespace {
    fn query(&self) -> String {
        tablespace_query(&self.name)
    }

    fn work(&self, row: Option<&Value>) -> Result<Work> {
        let (name, owner) = (identifier(&self.name), self.owner.as_deref());
        let Some(row) = row else {
            let (owner, folder) = (clause("OWNER", owner, identifier), literal(&self.directory));
            let statement = format!("CREATE TABLESPACE {name}{owner} LOCATION {folder}");
            return Ok(Work::once(&self.name, statement));
        };
        check_fixed(row, "directory", Some(&self.directory), |it| it.trim_end_matches('/').into())?;
        let mut work = Work::default();
        let alter = |it| format!("ALTER TABLESPACE {name} OWNER TO {}", identifier(it));
        work.set(row, "owner", owner, alter);
        Ok(work)
    }
}
