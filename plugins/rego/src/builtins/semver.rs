//! Semantic versions. As in OPA, one may start with `v`, and a number with a zero.

use super::{Table, text};

pub const TABLE: Table = &[
    ("semver.compare", 2, |it| Some((rank(text(it, 0)?)?.cmp(&rank(text(it, 1)?)?) as i64).into())),
    ("semver.is_valid", 1, |it| Some(text(it, 0).and_then(rank).is_some().into())),
];

/// What a version sorts by. A prerelease comes before its release, and its numbers before words.
fn rank(version: &str) -> Option<impl Ord> {
    let (rest, _build) = cut(version.strip_prefix('v').unwrap_or(version), '+')?;
    let (core, prerelease) = cut(rest, '-')?;
    let numbers = core.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<i64>>>()?;
    let parts = prerelease.split('.').map(|part| part.parse::<u64>().map_err(|_| part));
    Some((<[i64; 3]>::try_from(numbers).ok()?, prerelease.is_empty(), Vec::from_iter(parts)))
}

/// What stands before `mark`, and the identifiers after it. None if one of those is malformed.
fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
    let (before, after) = text.split_once(mark).unwrap_or((text, ""));
    let is_identifier = |part: &str| {
        !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    (after.is_empty() || after.split('.').all(is_identifier)).then_some((before, after))
}
