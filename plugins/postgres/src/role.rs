//! Users and groups, which are both roles.

use saltern_local::fields::{Choice, Word};
use saltern_sdk::protocol::state::Change;
use saltern_sdk::{OneOrMany, Problem, Result, Value};

use crate::object::{Object, Work, absent, kind};
use crate::password;
use crate::server::{identifier, literal};

fn query(name: &str) -> String {
    format!(
        "SELECT rolcreatedb AS createdb, rolcreaterole AS createroles, rolsuper AS superuser,
            rolreplication AS replication, rolinherit AS inherit, rolcanlogin AS login,
            rolpassword AS password,
            ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = own.oid) AS groups
        FROM pg_authid own WHERE rolname = {}",
        literal(name)
    )
}

macro_rules! role {
    ($(#[$about:meta])* $type:ident, $kind:literal, $command:literal) => {
        kind!($(#[$about])* $type, $kind, in maintenance_db {
            /// It may make databases.
            createdb: Option<bool>,
            /// It may make roles.
            createroles: Option<bool>,
            /// It may do anything.
            superuser: Option<bool>,
            /// It may start replication.
            replication: Option<bool>,
            /// It has the rights of its groups.
            inherit: Option<bool>,
            /// It may log in. Default: a new user may, and a new group may not.
            login: Option<bool>,
            /// Its password, or the hash of it.
            #[spec(sensitive)]
            password: Option<Word>,
            /// The password of a new role that has no `password`.
            #[spec(sensitive)]
            default_password: Option<Word>,
            /// How a new password is hashed: `md5`, the default, or `scram-sha-256`.
            encrypted: Option<Choice>,
            /// Roles that it is a member of, as a list or with commas between them.
            #[spec(default)]
            groups: OneOrMany<String>,
        });

        impl Object for $type {
            fn query(&self) -> String {
                query(&self.name)
            }

            fn work(&self, row: Option<&Value>) -> Result<Work> {
                let rights = [
                    ("createdb", "CREATEDB", self.createdb),
                    ("createroles", "CREATEROLE", self.createroles),
                    ("superuser", "SUPERUSER", self.superuser),
                    ("replication", "REPLICATION", self.replication),
                    ("inherit", "INHERIT", self.inherit),
                    ("login", "LOGIN", self.login),
                ];
                let first = self.default_password.as_deref().filter(|_| row.is_none());
                let (password, hash) = (self.password.as_deref().or(first), self.encrypted.as_ref());
                let (name, groups) = (&self.name, &self.groups.0);
                Role { command: $command, name, rights, password, hash, groups }.work(row)
            }
        }
    };
}

role!(
    /// A role that logs in. It stays on removal.
    User, "postgres_user.present", "CREATE USER"
);
role!(
    /// A role that others are members of. It stays on removal.
    Group, "postgres_group.present", "CREATE ROLE"
);
absent!(
    /// A user that does not exist.
    NoUser, "postgres_user.absent", in maintenance_db, "ROLE", query
);
absent!(
    /// A group that does not exist.
    NoGroup, "postgres_group.absent", in maintenance_db, "ROLE", query
);

struct Role<'a> {
    command: &'a str,
    name: &'a str,
    /// Each with its field and its word in SQL.
    rights: [(&'a str, &'a str, Option<bool>); 6],
    password: Option<&'a str>,
    hash: Option<&'a Choice>,
    groups: &'a [String],
}

impl Role<'_> {
    fn method(&self) -> Result<&str> {
        match self.hash {
            None | Some(Choice::On) => Ok("md5"),
            Some(Choice::Named(it)) if it == "md5" || it == "scram-sha-256" => Ok(it),
            _ => Err(Problem::new("`encrypted` is `md5` or `scram-sha-256`").field("/encrypted")),
        }
    }

    fn work(&self, row: Option<&Value>) -> Result<Work> {
        let (role, method) = (identifier(self.name), self.method()?);
        let mut work = match row {
            Some(_) => Work::default(),
            None => Work::once(self.name, format!("{} {role}", self.command)),
        };
        let row = row.unwrap_or(&Value::Null);
        for (field, word, wanted) in self.rights {
            let statement =
                |has| format!("ALTER ROLE {role} {}{word}", if has { "" } else { "NO" });
            work.set(row, field, wanted, statement);
        }
        let stored = row["password"].as_str().unwrap_or_default();
        let is_outdated = method != "md5" && stored.starts_with("md5");
        let is_due = |it: &&str| is_outdated || !password::fits(stored, self.name, it);
        if let Some(password) = self.password.filter(|it| !it.is_empty()).filter(is_due) {
            work.changes.push(Change { sensitive: true, ..Change::new("/password", "", "") });
            work.statements.push(format!("SET password_encryption = {}", literal(method)));
            work.statements.push(format!("ALTER ROLE {role} PASSWORD {}", literal(password)));
        }
        let is_member =
            |it: &str| row["groups"].as_array().is_some_and(|all| all.contains(&it.into()));
        for group in self.groups.iter().flat_map(|it| it.split(',')).filter(|it| !is_member(it)) {
            work.changes.push(Change::new("/groups", (), group));
            work.statements.push(format!("GRANT {} TO {role}", identifier(group)));
        }
        // A role is never left with half of its rights.
        work.statements.insert(0, "BEGIN".into());
        work.statements.push("COMMIT".into());
        Ok(work)
    }
}
