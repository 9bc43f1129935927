//! Kubernetes' label selectors, in their text form.

/// What a selector asks of one label.
#[derive(Debug, PartialEq)]
pub struct Requirement {
    /// The label's name.
    pub key: String,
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
    /// Whether the label may have this value, or be missing.
    pub fn is_met(&self, found: Option<&str>) -> bool {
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

/// All that a selector asks, or `None` if it is malformed.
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
    let value_in = |text: &str| word(text).filter(|it| !it.contains('/'));
    let set = |text: &str| {
        let inside = text.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        inside.split(',').map(value_in).collect::<Option<Vec<_>>>()
    };
    if let Some(key) = text.strip_prefix('!') {
        let key = word(key).filter(|it| !it.is_empty())?;
        return Some(Requirement { key, test: Test::Absent });
    }
    let (key, rest) = text.split_at(text.find(|it| !is_word(it)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let operators = ["==", "!=", "=", ">", "<", "in", "notin"];
    let test = match operators.into_iter().find_map(|it| Some((it, rest.strip_prefix(it)?))) {
        Some(("==" | "=", value)) => Test::In(vec![value_in(value)?]),
        Some(("!=", value)) => Test::NotIn(vec![value_in(value)?]),
        Some((">", bound)) => Test::Above(bound.trim().parse().ok()?),
        Some(("<", bound)) => Test::Below(bound.trim().parse().ok()?),
        Some(("in", values)) => Test::In(set(values)?),
        Some((_, values)) => Test::NotIn(set(values)?),
        None => rest.is_empty().then_some(Test::Present)?,
    };
    (!key.is_empty()).then(|| Requirement { key: key.into(), test })
}
