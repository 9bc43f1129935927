//! Google's rules for names, labels and places, and the parts of a resource's path.

use std::iter;

use serde_json::Value;

use crate::error::{Result, require};
use crate::json::entries;

pub fn random_hex(digits: usize) -> String {
    iter::repeat_with(|| fastrand::digit(16)).take(digits).collect()
}

/// A label as RFC 1035 has it, in lower case.
pub fn check_name(field: &str, name: &str, longest: usize) -> Result<()> {
    require!(
        name.len() <= longest
            && name.starts_with(|first: char| first.is_ascii_lowercase())
            && !name.ends_with('-')
            && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-')),
        "Invalid value for '{field}': '{name}'. It must match [a-z]([-a-z0-9]*[a-z0-9])? and have \
         at most {longest} characters"
    );
    Ok(())
}

/// Google Cloud's labels, which are stricter than those of Kubernetes.
pub fn check_labels(labels: &Value) -> Result<()> {
    let fits = |text: &str| {
        let allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "-_".contains(c);
        text.chars().count() <= 63 && text.chars().all(allowed)
    };
    for (key, value) in entries(labels) {
        require!(
            key.starts_with(char::is_alphabetic) && fits(key) && value.as_str().is_none_or(fits),
            "Invalid label '{key}': {value}. Use lower-case letters, digits, '-' and '_'"
        );
    }
    Ok(())
}

/// Whether this has the form of `europe-west4`.
pub fn is_region(place: &str) -> bool {
    let stem = place.trim_end_matches(|last: char| last.is_ascii_digit());
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase());
    stem != place && stem.split_once('-').is_some_and(|(area, side)| is_word(area) && is_word(side))
}

/// The region of a zone such as `europe-west4-a`.
pub fn region_of_zone(zone: &str) -> Option<&str> {
    let (region, letter) = zone.rsplit_once('-')?;
    (is_region(region) && matches!(letter.as_bytes(), [b'a'..=b'f'])).then_some(region)
}

pub fn region_of(location: &str) -> &str {
    region_of_zone(location).unwrap_or(location)
}

pub fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The collection that a resource is in, such as `networks`.
pub fn collection_of(path: &str) -> &str {
    path.rsplit('/').nth(1).unwrap_or_default()
}

/// The region or zone in `projects/P/regions/R/…` or `projects/P/locations/L/…`.
pub fn location_of(path: &str) -> &str {
    path.split('/').nth(3).unwrap_or_default()
}

/// `projects/P/global`, `projects/P/regions/R` or `projects/P/locations/L`.
pub fn scope_of(path: &str) -> &str {
    leading(path, if path.split('/').nth(2) == Some("global") { 3 } else { 4 })
}

/// The path of a pool's cluster. Any other resource's path is returned whole.
pub fn cluster_of(path: &str) -> &str {
    leading(path, 6)
}

fn leading(path: &str, segments: usize) -> &str {
    path.match_indices('/').nth(segments - 1).map_or(path, |(end, _)| &path[..end])
}
