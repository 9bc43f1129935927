//! Kubernetes' label selectors, in their text form.

use saltern_sdk::prelude::*;

pub fn matches(labels: &Value, selector: &str) -> Result<bool> {
    if labels.as_object().into_iter().flatten().any(|(_, it)| !it.is_string()) {
        return Err(Problem::new("each label must be a string"));
    }
    if selector.trim().is_empty() {
        return Ok(true);
    }
    let mut in_set = false;
    let mut requirements = selector.split(|letter| {
        in_set = letter == '(' || in_set && letter != ')';
        letter == ',' && !in_set
    });
    let all = requirements.try_fold(true, |all, it| Some(holds(labels, it.trim())? && all));
    all.ok_or_else(|| Problem::new(format!("`{selector:.200}` is not a label selector")))
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_.".contains(letter)
}

/// `None` if the requirement is malformed.
fn holds(labels: &Value, requirement: &str) -> Option<bool> {
    let (is_negated, rest) =
        requirement.strip_prefix('!').map_or((false, requirement), |it| (true, it.trim_start()));
    let (key, test) =
        rest.split_at(rest.find(|it| !is_in_name(it) && it != '/').unwrap_or(rest.len()));
    let (label, test) = (labels[key].as_str(), test.trim_start());
    if key.is_empty() || is_negated && !test.is_empty() {
        return None;
    } else if test.is_empty() {
        return Some(label.is_some() != is_negated);
    }
    let operators = ["==", "=", "!=", "notin", "in", "<", ">"];
    let (operator, operand) =
        operators.iter().find_map(|it| Some((*it, test.strip_prefix(it)?.trim())))?;
    let values = match operator {
        "in" | "notin" => {
            operand.strip_prefix('(')?.strip_suffix(')')?.split(',').map(str::trim).collect()
        }
        "<" | ">" => {
            let bound: i64 = operand.parse().ok()?;
            let number = label.and_then(|it| it.parse::<i64>().ok());
            return Some(
                number.is_some_and(|it| if operator == "<" { it < bound } else { it > bound }),
            );
        }
        _ => vec![operand],
    };
    let is_among = label.is_some_and(|it| values.contains(&it));
    let are_valid = values.iter().all(|it| it.chars().all(is_in_name));
    are_valid.then_some(is_among != matches!(operator, "!=" | "notin"))
}
