//! Objects as a stream of YAML documents that YAML 1.1 and 1.2 read alike. `serde_yaml` leaves `on`
//! and `0644` unquoted, and kubectl would take them for a boolean and a number.

use serde_json::Value;

const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

pub fn of(objects: &[Value]) -> String {
    let mut text = String::new();
    for object in objects {
        text += "---\n";
        block(object, 0, false, &mut text);
    }
    text
}

/// With `follows_dash`, the first line has its indentation already.
fn block(value: &Value, depth: usize, follows_dash: bool, text: &mut String) {
    let margin = |at: usize| " ".repeat(if at == 0 && follows_dash { 0 } else { depth });
    match value {
        Value::Object(members) if !members.is_empty() => {
            for (at, (key, member)) in members.iter().enumerate() {
                *text += &format!("{}{}:", margin(at), string(key));
                let is_nested = member.as_object().is_some_and(|it| !it.is_empty())
                    || member.as_array().is_some_and(|it| !it.is_empty());
                text.push(if is_nested { '\n' } else { ' ' });
                block(member, depth + 2, false, text);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (at, item) in items.iter().enumerate() {
                *text += &(margin(at) + "- ");
                block(item, depth + 2, true, text);
            }
        }
        Value::String(lines) if fits_block(lines) => {
            *text += if lines.ends_with('\n') { "|\n" } else { "|-\n" };
            let indent = |line: &str| " ".repeat(if line.is_empty() { 0 } else { depth });
            lines.lines().for_each(|line| *text += &format!("{}{line}\n", indent(line)));
        }
        Value::String(line) => *text += &(string(line) + "\n"),
        other => *text += &format!("{other}\n"),
    }
}

fn is_plain(letter: char) -> bool {
    !letter.is_control()
        && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with(' '))
        && text.chars().all(|it| it == '\n' || is_plain(it))
}

fn string(text: &str) -> String {
    let is_word = text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '/')
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it))
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_word {
        return text.into();
    }
    let escaped =
        |it: char| if is_plain(it) { it.into() } else { format!("\\u{:04x}", u32::from(it)) };
    Value::from(text).to_string().chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn random(rng: &mut fastrand::Rng, depth: usize) -> Value {
        const PIECES: [&str; 14] =
            ["a", "on", "0644", "\n", " ", ": ", "#", "-", "\"", "\t", "\u{85}", "é", "~", "\r"];
        let text = |rng: &mut fastrand::Rng| -> String {
            (0..rng.usize(..5)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
        };
        match rng.usize(..if depth == 0 { 4 } else { 6 }) {
            0 => json!([null, true, 7, 0.5])[rng.usize(..4)].clone(),
            1..4 => text(rng).into(),
            4 => (0..rng.usize(..3)).map(|_| random(rng, depth - 1)).collect(),
            _ => (0..rng.usize(..3)).map(|_| (text(rng), random(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn any_value_is_read_back_as_it_was() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let object = json!({ "it": random(&mut rng, 3) });
            let text = of(std::slice::from_ref(&object));
            assert_eq!(serde_yaml::from_str::<Value>(&text).unwrap(), object, "{text}");
        }
    }

    #[test]
    fn quotes_what_an_older_yaml_would_misread() {
        let text = of(&[json!({ "y": ["On", "0644", "1:30", "web"] })]);
        assert_eq!(text, "---\n\"y\":\n  - \"On\"\n  - \"0644\"\n  - \"1:30\"\n  - web\n");
    }
}
