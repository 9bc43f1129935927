//! Talks to the server, and quotes what it is told.

use saltern_local::program::Program;
use saltern_sdk::{Problem, Reader, Result, Value, Writer};

/// Where to connect, and as whom.
pub struct Server<'a> {
    pub system_user: Option<&'a str>,
    /// By libpq's keywords.
    pub settings: [(&'static str, Option<&'a str>); 4],
}

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// In the form that no setting of the server reads differently.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

impl Server<'_> {
    fn psql(&self, statements: &str) -> Result<Program> {
        if statements.contains('\0') {
            return Err(Problem::new("PostgreSQL takes no NUL character"));
        }
        let quoted = |(key, value): &(&str, Option<&str>)| {
            Some(format!(" {key}='{}'", (*value)?.replace('\\', "\\\\").replace('\'', "\\'")))
        };
        let address = self.settings.iter().filter_map(quoted);
        let address = "client_encoding=UTF8".to_owned() + &address.collect::<String>();
        let options = ["-XAtqw", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", "--dbname"];
        // As in Salt, the server's own account is the default.
        let user = self.system_user.unwrap_or("postgres");
        let program = Program::new(&["psql"]).with(options).with([address]);
        Ok(program.as_user(Some(user)).reading(statements))
    }

    /// The one row of a query, by column.
    pub fn row(&self, host: &Reader, query: &str) -> Result<Option<Value>> {
        let program = self.psql(&format!("SELECT to_json(found) FROM ({query}) found;"))?;
        let read_only = ["--command=SET default_transaction_read_only = on", "--file=-"];
        let text = program.with(read_only).run(host)?;
        if text.trim().is_empty() { Ok(None) } else { Ok(Some(serde_json::from_str(&text)?)) }
    }

    pub fn execute(&self, host: &Writer, statements: &[String]) -> Result<()> {
        self.psql(&statements.join(";\n"))?.run(host).map(drop)
    }
}
