//! Regular expressions and version ranges.

use std::rc::Rc;

use super::{Call, Function, exactly};
use crate::limits::check_text;
use crate::regex::Regex;
use crate::semver::{Range, Version};
use crate::{List, Result, Type, Value};

const MATCHES: &Type = &Type { is_nil_if_empty: true, ..Type::plain(Type::TEXTS.name) };

pub const FUNCTIONS: &[Function] = &[
    exactly(2, "regexMatch", |c| {
        let (pattern, text) = (c.str(0)?, c.str(1)?);
        Ok(c.engine.patterns.compile(&pattern)?.is_some_and(|it| it.is_match(&text)).into())
    }),
    exactly(2, "mustRegexMatch", |c| Ok(regex(c)?.is_match(&c.str(1)?).into())),
    exactly(2, "regexFind", |c| Ok(regex(c)?.find(&c.str(1)?).map_or("", |it| it.as_str()).into())),
    exactly(3, "regexFindAll", |c| {
        let (regex, text) = (regex(c)?, c.str(1)?);
        Ok(List::typed(MATCHES, regex.find_iter(&text).take(most(c)?).map(|it| it.as_str())).into())
    }),
    exactly(3, "regexReplaceAll", |c| replace(c, &c.str(2)?)),
    exactly(3, "regexReplaceAllLiteral", |c| replace(c, &c.str(2)?.replace('$', "$$"))),
    exactly(3, "regexSplit", split),
    exactly(1, "regexQuoteMeta", |c| {
        let escape =
            |it: char| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]);
        Ok(c.str(0)?.chars().flat_map(escape).collect::<String>().into())
    }),
    exactly(1, "semver", |c| version(c, 0).map(Value::object)),
    exactly(2, "semverCompare", |c| {
        let range = Range::parse(&c.str(0)?).ok_or("argument 1 is not a range of versions")?;
        Ok(range.contains(&version(c, 1)?).into())
    }),
];

pub const SYNONYMS: &[(&str, &str)] = &[
    ("mustRegexFind", "regexFind"),
    ("mustRegexFindAll", "regexFindAll"),
    ("mustRegexReplaceAll", "regexReplaceAll"),
    ("mustRegexReplaceAllLiteral", "regexReplaceAllLiteral"),
    ("mustRegexSplit", "regexSplit"),
];

fn version(c: &Call, index: usize) -> Result<Version> {
    Version::parse(&c.str(index)?)
        .ok_or_else(|| format!("argument {} is not a semantic version", index + 1).into())
}

fn regex(c: &mut Call) -> Result<Rc<Regex>> {
    let pattern = c.str(0)?;
    c.engine.patterns.compile(&pattern)?.ok_or_else(|| "the regular expression is malformed".into())
}

fn most(c: &Call) -> Result<usize> {
    Ok(c.int(2)?.try_into().unwrap_or(usize::MAX))
}

fn replace(c: &mut Call, replacement: &str) -> Result {
    let (regex, text) = (regex(c)?, c.str(1)?);
    let (mut out, mut done) = (String::new(), 0);
    for groups in regex.captures_iter(&text) {
        let whole = groups.get(0).map_or(done..done, |it| it.range());
        out += &text[done..whole.start];
        groups.expand(replacement, &mut out);
        check_text(out.len())?;
        done = whole.end;
    }
    Ok((out + &text[done..]).into())
}

/// An empty match at either end cuts nothing off.
fn split(c: &mut Call) -> Result {
    let (regex, text, most) = (regex(c)?, c.str(1)?, most(c)?);
    let cuts = regex.find_iter(&text).filter(|it| it.end() > 0 && it.start() < text.len());
    let (mut parts, mut start) = (Vec::new(), 0);
    for cut in cuts.take(most.saturating_sub(1)) {
        parts.push(&text[start..cut.start()]);
        start = cut.end();
    }
    parts.extend((most > 0 && text.len() + regex.as_str().len() > 0).then(|| &text[start..]));
    Ok(List::typed(if most == 0 { MATCHES } else { Type::TEXTS }, parts).into())
}
