//! The scope that record.py gives OpenTofu.

use std::fs;
use std::io::ErrorKind;

use saltern_hcl::{Entry, Error, Expr, Problem, Result, Scope, Traversal, Type, Value};

/// Variables that are all unknown, and the files beside the tests.
#[derive(Default)]
pub struct World {
    pub now: Option<i64>,
}

fn beside_tests(path: &str) -> String {
    format!("{}/tests/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn evaluate(text: &str) -> Result<Value> {
    Expr::parse("main.tf", text)?.evaluate(&World::default())
}

impl Scope for World {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Error> {
        let ty = match traversal.name(0).filter(|_| &*traversal.root == "var") {
            Some("any") => Type::Any,
            Some("text") => Type::String,
            Some("number") => Type::Number,
            Some("flag") => Type::Bool,
            Some("list") => Type::list(Type::String),
            Some("map") => Type::map(Type::Number),
            Some("object") => Type::object([("a", Type::String)]),
            _ => return Err(Problem::new(format!("`{traversal}` is not declared")).into()),
        };
        Ok((Value::unknown(ty), 1))
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match fs::read(beside_tests(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let metadata = fs::metadata(beside_tests(path)).ok();
        Ok(metadata.map(|it| if it.is_dir() { Entry::Folder } else { Entry::File }))
    }

    fn list_folder(&self, path: &str) -> Result<Vec<(String, Entry)>> {
        let mut listing = Vec::new();
        for child in fs::read_dir(beside_tests(path))? {
            let name = child?.file_name().to_string_lossy().into_owned();
            listing.extend(self.entry(&format!("{path}/{name}"))?.map(|entry| (name, entry)));
        }
        Ok(listing)
    }

    fn home(&self) -> Result<String> {
        Ok("/home/user".into())
    }

    fn working_folder(&self) -> Result<String> {
        Ok("/project".into())
    }

    fn random(&self, bytes: &mut [u8]) -> Result<()> {
        bytes.iter_mut().zip(0..).for_each(|(byte, at)| *byte = at);
        Ok(())
    }

    fn now(&self) -> Option<i64> {
        self.now
    }

    fn plan_time(&self) -> Option<i64> {
        Some(86_400)
    }
}
