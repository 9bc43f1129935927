//! What the operator or an outer stack gives.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;

use crate::vm::Variable;

const NAMES: [&str; 7] = ["env", "files", "ext-str", "ext-code", "tla-str", "tla-code", "jpath"];

pub type Variables = BTreeMap<String, Variable>;

pub struct Params {
    pub env: Option<String>,
    pub external: Variables,
    pub top_level: Variables,
    /// Folders of libraries, of which the last wins.
    pub jpath: Vec<String>,
    /// The files to read, in place of all that the folder has.
    pub files: Option<Vec<String>>,
}

impl Params {
    pub fn of(source: &Source) -> Result<Self> {
        if let Some(name) = source.given_names().find(|name| !NAMES.contains(name)) {
            let problem = Problem::new(format!("Jsonnet has no use for `{name}`"));
            return Err(problem.suggest(name, NAMES));
        }
        let given = source.marked_params().value;
        let text = |name: &str, value: &Value| {
            value.as_str().map(str::to_owned).ok_or_else(|| must_be(name, "text"))
        };
        let texts = |name: &str| match &given[name] {
            Value::Null => Ok(None),
            Value::Array(all) => {
                all.iter().map(|it| text(name, it)).collect::<Result<_>>().map(Some)
            }
            one => Ok(Some(vec![text(name, one)?])),
        };
        Ok(Self {
            env: given.get("env").map(|it| text("env", it)).transpose()?,
            external: variables(&given, "ext")?,
            top_level: variables(&given, "tla")?,
            jpath: texts("jpath")?.unwrap_or_default(),
            files: texts("files")?,
        })
    }
}

fn must_be(name: &str, what: &str) -> Problem {
    Problem::new(format!("`{name}` must be {what}"))
}

fn variables(given: &Value, family: &str) -> Result<Variables> {
    let mut variables = Variables::new();
    for is_code in [false, true] {
        let param = [family, if is_code { "-code" } else { "-str" }].concat();
        let members = match &given[&param] {
            Value::Null => continue,
            Value::Object(members) => members,
            _ => return Err(must_be(&param, "a mapping")),
        };
        for (name, value) in members {
            let variable = match (is_code, value) {
                (true, Value::String(code)) => Variable::Code(code.clone()),
                (true, _) | (false, Value::String(_)) => Variable::Data(value.clone()),
                (false, _) => {
                    let hint = format!("put quotes around it, or move it to `{family}-code`");
                    return Err(must_be(&format!("{param}.{name}"), "text").hint(hint));
                }
            };
            if variables.insert(name.clone(), variable).is_some() {
                return Err(Problem::new(format!(
                    "`{name}` is given both in `{family}-str` and in `{family}-code`"
                )));
            }
        }
    }
    Ok(variables)
}
