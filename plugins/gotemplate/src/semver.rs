//! Versions and ranges as Helm reads them, which is not as Cargo does.

use std::cmp::Ordering;

use crate::{Integer, Object, Result, Value};

/// A version. `v1.2` is one.
#[derive(Clone, Default)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: String,
    metadata: String,
    original: String,
}

impl Version {
    /// `None` if the text is no version.
    pub fn parse(text: &str) -> Option<Self> {
        let (core, prerelease, metadata) = split(text)?;
        let mut numbers = [0; 3];
        for (index, part) in core.split('.').enumerate() {
            *numbers.get_mut(index)? = part.parse().ok()?;
        }
        Some(Self { numbers, prerelease, metadata, original: text.into() })
    }

    /// Which is newer.
    pub fn compare(&self, other: &Self) -> Ordering {
        fn parts(version: &Version) -> impl Iterator<Item = std::result::Result<u64, &str>> {
            version.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let rank = |it: &Self| (it.numbers, it.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| parts(self).cmp(parts(other)))
    }

    fn raised(&self, index: usize) -> Value {
        let mut next = Self { numbers: self.numbers, ..Self::default() };
        if index < 2 || self.prerelease.is_empty() {
            next.numbers[index] = next.numbers[index].wrapping_add(1);
        }
        next.numbers[index + 1..].fill(0);
        let prefix = if self.original.starts_with('v') { "v" } else { "" };
        next.original = format!("{prefix}{}", next.text().unwrap_or_default());
        Value::object(next)
    }
}

fn split(text: &str) -> Option<(&str, String, String)> {
    fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
        let Some((rest, tail)) = text.split_once(mark) else { return Some((text, "")) };
        let is_valid = |part: &str| {
            let is_padded = part.len() > 1 && part.starts_with('0') && part.parse::<u64>().is_ok();
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
                && (mark == '+' || !is_padded)
        };
        tail.split('.').all(is_valid).then_some((rest, tail))
    }
    let (rest, metadata) = cut(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (core, prerelease) = cut(rest, '-')?;
    Some((core, prerelease.into(), metadata.into()))
}

impl Object for Version {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn method(&self, name: &str, arguments: &[Value]) -> Option<Result> {
        let number = |index: usize| Value::Int(self.numbers[index] as i64, Integer::Uint64);
        let order = |answer: fn(Ordering) -> Value| {
            let other = arguments.first().and_then(Value::as_object);
            Some(
                other.map(|it| answer(self.compare(it))).ok_or_else(|| "it takes a version".into()),
            )
        };
        Some(Ok(match name {
            "Major" => number(0),
            "Minor" => number(1),
            "Patch" => number(2),
            "Prerelease" => self.prerelease.as_str().into(),
            "Metadata" => self.metadata.as_str().into(),
            "Original" => self.original.as_str().into(),
            "String" => self.text()?.into(),
            "IncMajor" => self.raised(0),
            "IncMinor" => self.raised(1),
            "IncPatch" => self.raised(2),
            "Compare" => return order(|it| Value::int(it as i8)),
            "Equal" => return order(|it| it.is_eq().into()),
            "LessThan" => return order(|it| it.is_lt().into()),
            "LessThanEqual" => return order(|it| it.is_le().into()),
            "GreaterThan" => return order(|it| it.is_gt().into()),
            "GreaterThanEqual" => return order(|it| it.is_ge().into()),
            _ => return None,
        }))
    }

    fn text(&self) -> Option<String> {
        let [major, minor, patch] = self.numbers;
        let mut text = format!("{major}.{minor}.{patch}");
        for (mark, part) in [("-", &self.prerelease), ("+", &self.metadata)] {
            text.extend([mark, part].into_iter().filter(|_| !part.is_empty()));
        }
        Some(text)
    }

    fn marshal(&self) -> std::result::Result<Value, Vec<(&'static str, Value)>> {
        Ok(self.text().unwrap_or_default().into())
    }
}

/// Alternatives, each of bounds that must all hold.
pub struct Range(Vec<Vec<Bound>>);

struct Bound {
    operator: &'static str,
    version: Version,
    /// How many of its numbers are given, before an `x` or its end.
    given: usize,
}

const OPERATORS: [&str; 11] = ["!=", ">=", "=>", "<=", "=<", "~>", "=", ">", "<", "~", "^"];

impl Range {
    /// `None` if the text is no range.
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(bounds).collect::<Option<_>>().map(Self)
    }

    /// A prerelease is only in an alternative that names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| {
            (version.prerelease.is_empty()
                || bounds.iter().any(|it| !it.version.prerelease.is_empty()))
                && bounds.iter().all(|bound| bound.holds(version))
        })
    }

    /// Whether both texts are valid, and the version is in the range.
    pub fn admits(range: &str, version: &str) -> bool {
        Self::parse(range)
            .zip(Version::parse(version))
            .is_some_and(|(range, it)| range.contains(&it))
    }
}

fn bounds(text: &str) -> Option<Vec<Bound>> {
    let mut bounds: Vec<Bound> = Vec::new();
    let mut rest = text.trim_start();
    loop {
        let mut operator = OPERATORS.into_iter().find(|it| rest.starts_with(it)).unwrap_or("");
        rest = &rest[operator.len()..];
        if let (Some(upper), Some(lower)) = (rest.strip_prefix("- "), bounds.last_mut()) {
            (lower.operator, operator, rest) = (">=", "<=", upper);
        }
        rest = rest.trim_start();
        let word;
        (word, rest) = rest.split_at(rest.find([' ', '\t', '\r', '\n', ',']).unwrap_or(rest.len()));
        let (core, prerelease, _) = split(word)?;
        let mut version = Version { prerelease, ..Version::default() };
        let parts: Vec<&str> = core.split('.').collect();
        let given = parts.iter().take_while(|part| !["x", "X", "*"].contains(part)).count();
        for (index, part) in parts[..given].iter().enumerate() {
            *version.numbers.get_mut(index)? = part.parse().ok()?;
        }
        bounds.push(Bound { operator, version, given });
        rest = rest.trim_start();
        if rest.is_empty() {
            return Some(bounds);
        }
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    }
}

impl Bound {
    fn holds(&self, other: &Version) -> bool {
        let (order, own) = (other.compare(&self.version), self.version.numbers);
        let first = |count: usize| other.numbers[..count].cmp(&own[..count]);
        match (self.operator, self.given) {
            ("" | "=", 3) => order.is_eq(),
            ("!=", 0 | 3) => order.is_ne(),
            ("!=", 2) => first(2).is_ne() || other.prerelease != self.version.prerelease,
            ("!=", _) => first(1).is_ne(),
            (">", 0 | 3) => order.is_gt(),
            (">", given) => first(given).is_gt(),
            ("<", _) => order.is_lt(),
            (">=" | "=>", _) => order.is_ge(),
            ("<=" | "=<", 3) => order.is_le(),
            ("<=" | "=<", given) => first(if given == 1 { 1 } else { 2 }).is_le(),
            _ if order.is_lt() => false,
            ("^", given) if own[0] > 0 || given == 1 => first(1).is_eq(),
            ("^", given) if own[1] > 0 || given == 2 => first(2).is_eq(),
            ("^", _) => first(3).is_eq(),
            (_, 0 | 3) if own == [0; 3] => true,
            (_, given) => first(given.min(2)).is_eq(),
        }
    }
}
