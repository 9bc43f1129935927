//! Which objects a patch or a replacement is for.

use regex_lite::Regex;
use saltern_sdk::prelude::*;

use crate::node::Node;
use crate::object::{Id, Object};
use crate::setting::Setting;

/// A regular expression that must match the whole text. An empty one matches any.
pub enum Pattern {
    Any,
    Exact(String),
    Regex(Regex),
}

pub fn is_literal(pattern: &str) -> bool {
    !pattern.contains(|it| r"\.+*?()|[]{}^$".contains(it))
}

impl Pattern {
    fn read(setting: &Setting) -> Result<Self> {
        Ok(match setting.text()? {
            text if text.is_empty() => Self::Any,
            text if is_literal(&text) => Self::Exact(text),
            text => Self::Regex(
                Regex::new(&format!("^(?:{text})$"))
                    .map_err(|why| setting.fail(&format!("is not a regular expression: {why}")))?,
            ),
        })
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => exact == text,
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

pub struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: Vec<Requirement>,
    annotations: Vec<Requirement>,
}

impl Selector {
    pub fn read(setting: &Setting) -> Result<Self> {
        setting.allow("group version kind name namespace labelSelector annotationSelector")?;
        let pattern = |key| Pattern::read(&setting.get(key));
        let requirements = |key| {
            let field = setting.get(key);
            parse_requirements(&field.text()?).ok_or_else(|| {
                let problem = field.fail("is not a label selector");
                problem.hint("write it like `app=web,tier in (a,b),!legacy`")
            })
        };
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: requirements("labelSelector")?,
            annotations: requirements("annotationSelector")?,
        })
    }

    /// A patch's rule: the name and the namespace may each be the first or the present one.
    pub fn selects(&self, object: &Object) -> bool {
        let ids = [object.id(), object.first_id()];
        self.admits_type(object.id())
            && ids.iter().any(|id| self.name.matches(&id.name))
            && ids.iter().any(|id| self.namespace.matches(id.scope()))
            && self.admits_metadata(object)
    }

    /// A replacement's rule: any id that the object has had must match as a whole.
    pub fn admits_an_id(&self, object: &Object) -> bool {
        object.ids().any(|id| {
            self.admits_type(id)
                && self.name.matches(&id.name)
                && self.namespace.matches(&id.namespace)
        })
    }

    pub fn admits_metadata(&self, object: &Object) -> bool {
        let meets = |requirements: &[Requirement], field| {
            requirements.iter().all(|it| it.is_met(object.node().at(&["metadata", field, &it.key])))
        };
        meets(&self.labels, "labels") && meets(&self.annotations, "annotations")
    }

    /// Under `reject`, the id and the selectors each suffice.
    pub fn rejects(&self, object: &Object) -> bool {
        let parts = [&self.group, &self.version, &self.kind, &self.name, &self.namespace];
        let names_an_id = parts.iter().any(|it| !matches!(it, Pattern::Any));
        let has_selectors = !self.labels.is_empty() || !self.annotations.is_empty();
        names_an_id && self.admits_an_id(object) || has_selectors && self.admits_metadata(object)
    }

    fn admits_type(&self, Id { of, .. }: &Id) -> bool {
        self.kind.matches(&of.kind)
            && self.group.matches(&of.group)
            && self.version.matches(&of.version)
    }
}

#[derive(Debug, PartialEq)]
pub struct Requirement {
    key: String,
    test: Test,
}

#[derive(Debug, PartialEq)]
enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl Requirement {
    pub fn is_met(&self, found: Option<&Node>) -> bool {
        let found = found.map(Node::text);
        let is_in = |values: &[String]| values.iter().any(|it| Some(it.as_str()) == found);
        let number = || found.and_then(|it| it.parse::<i64>().ok());
        match &self.test {
            Test::Present => found.is_some(),
            Test::Absent => found.is_none(),
            Test::In(values) => is_in(values),
            Test::NotIn(values) => !is_in(values),
            Test::Above(bound) => number().is_some_and(|it| it > *bound),
            Test::Below(bound) => number().is_some_and(|it| it < *bound),
        }
    }
}

/// A Kubernetes label selector.
pub fn parse_requirements(text: &str) -> Option<Vec<Requirement>> {
    if text.trim().is_empty() {
        return Some(Vec::new());
    }
    let mut is_in_brackets = false;
    let is_separator = move |sign| {
        is_in_brackets = sign == '(' || is_in_brackets && sign != ')';
        sign == ',' && !is_in_brackets
    };
    text.split(is_separator).map(|it| parse_requirement(it.trim())).collect()
}

fn parse_requirement(text: &str) -> Option<Requirement> {
    let is_word = |sign: char| sign.is_ascii_alphanumeric() || "-_./".contains(sign);
    let word = |text: &str| Some(text.trim().to_owned()).filter(|it| it.chars().all(is_word));
    let set = |text: &str| {
        let inside = text.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        inside.split(',').map(word).collect::<Option<Vec<_>>>()
    };
    if let Some(key) = text.strip_prefix('!') {
        let key = word(key).filter(|it| !it.is_empty())?;
        return Some(Requirement { key, test: Test::Absent });
    }
    let (key, rest) = text.split_at(text.find(|it| !is_word(it)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let operators = ["==", "!=", "=", ">", "<", "in", "notin"];
    let test = match operators.into_iter().find_map(|it| Some((it, rest.strip_prefix(it)?))) {
        Some(("==" | "=", value)) => Test::In(vec![word(value)?]),
        Some(("!=", value)) => Test::NotIn(vec![word(value)?]),
        Some((">", bound)) => Test::Above(bound.trim().parse().ok()?),
        Some(("<", bound)) => Test::Below(bound.trim().parse().ok()?),
        Some(("in", values)) => Test::In(set(values)?),
        Some((_, values)) => Test::NotIn(set(values)?),
        None => rest.is_empty().then_some(Test::Present)?,
    };
    (!key.is_empty()).then(|| Requirement { key: key.into(), test })
}
