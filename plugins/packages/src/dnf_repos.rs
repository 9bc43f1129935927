//! dnf's `.repo` files.

/// The text before a section of a `.repo` file, the section, and the text after it.
pub fn section<'a>(text: &'a str, id: &str) -> Option<[&'a str; 3]> {
    let starts = text.match_indices('[').map(|it| it.0);
    let mut starts = starts.filter(|at| *at == 0 || text[..*at].ends_with('\n'));
    let start = starts.find(|at| text[*at..].starts_with(&format!("[{id}]")))?;
    let end = starts.next().unwrap_or(text.len());
    Some([&text[..start], &text[start..end], &text[end..]])
}

/// `text` with these settings in the section `id`, which is added if need be.
pub fn with_settings(text: &str, id: &str, settings: &[(&str, String)]) -> String {
    let heading = format!("\n[{id}]\n");
    let new_section = [text, &heading[usize::from(text.is_empty())..], ""];
    let [before, own, after] = section(text, id).unwrap_or(new_section);
    // A line that starts with a space continues the one before.
    let mut lines =
        Vec::from_iter(own.replace("\n ", "\r").lines().map(|it| it.replace('\r', "\n ")));
    for (key, value) in settings {
        let is_it = |line: &String| line.split_once('=').is_some_and(|it| it.0.trim() == *key);
        let says_it = |line: &str| {
            line.split_once('=')
                .is_some_and(|it| it.1.split_whitespace().eq(value.split_whitespace()))
        };
        match lines.iter().position(is_it) {
            Some(at) if says_it(&lines[at]) => {}
            Some(at) => lines[at] = format!("{key}={value}"),
            None => {
                let end = lines.iter().rposition(|it| !it.trim().is_empty()).map_or(0, |at| at + 1);
                lines.insert(end, format!("{key}={value}"));
            }
        }
    }
    format!("{before}{}\n{after}", lines.join("\n"))
}
