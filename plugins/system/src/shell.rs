//! What the states and the functions of `cmd` share.

use std::collections::BTreeMap;

use saltern_local::attributes;
use saltern_local::fields::Word;
use saltern_sdk::protocol::Object;
use saltern_sdk::{Outcome, Problem, Result, Value};

/// Lines of output that a report shows, from the end. The outputs hold all that was kept.
const SHOWN_LINES: usize = 20;

/// Salt sets these to `C`. It leaves `LC_ALL` and `LANG`.
const LOCALE: [&str; 6] =
    ["LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES"];

pub fn variables(env: &[BTreeMap<String, Word>], is_salt: bool) -> Result<Vec<(String, String)>> {
    let locale = LOCALE.iter().filter(|_| is_salt).map(|name| Ok(((*name).into(), "C".into())));
    let own = env.iter().flatten().map(|(name, value)| {
        if name.is_empty() || name.contains('=') {
            return Err(Problem::new(format!("`{name}` cannot name a variable")).field("/env"));
        }
        Ok((name.clone(), value.0.clone()))
    });
    locale.chain(own).collect()
}

pub fn milliseconds(timeout: Option<f64>) -> Result<Option<u64>> {
    if timeout.is_some_and(|seconds| seconds <= 0.0) {
        return Err(Problem::new("`timeout` must be more than 0").field("/timeout"));
    }
    Ok(timeout.map(|seconds| (seconds * 1000.0).ceil() as u64))
}

pub fn umask(umask: Option<&Word>) -> Result<Option<u32>> {
    attributes::parse_mode(umask, "/umask")
}

pub fn last_lines(outcome: &Outcome) -> Vec<String> {
    let mut shown = Vec::new();
    for (stream, text) in [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)] {
        let earlier = text.lines().count().saturating_sub(SHOWN_LINES);
        if earlier > 0 {
            shown.push(format!("{stream}: … {earlier} earlier lines"));
        }
        shown.extend(text.lines().skip(earlier).map(|line| format!("{stream}: {line}")));
    }
    shown
}

/// What a `stateful` command says of itself: a JSON object, or a last line of `name=value` pairs.
pub struct Report {
    pub changed: bool,
    pub comment: Option<Value>,
    pub details: Object,
}

impl Report {
    pub fn read(stdout: &str) -> Result<Self> {
        let refuse = |message: &str| Problem::new(message).field("/stateful");
        let mut details = match saltern_sdk::serde_json::from_str(stdout) {
            Ok(Value::Object(details)) => Some(details),
            Ok(_) => None,
            Err(_) => shlex::split(stdout.lines().last().unwrap_or_default()).and_then(|words| {
                let pair = |word: &String| word.split_once('=').map(|(k, v)| (k.into(), v.into()));
                words.iter().map(pair).collect()
            }),
        }
        .ok_or_else(|| refuse("its output is no JSON object, and ends in no `name=value` line"))?;
        let said = details.get("changed").map(|it| it.as_str().map_or(it.to_string(), Into::into));
        let changed = match said.unwrap_or_default().to_lowercase().as_str() {
            "yes" | "true" | "1" => true,
            "no" | "false" | "0" | "" | "null" => false,
            _ => return Err(refuse("it printed a `changed` that is neither yes nor no")),
        };
        Ok(Self { changed, comment: details.shift_remove("comment"), details })
    }
}
