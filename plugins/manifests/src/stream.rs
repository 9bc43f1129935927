//! A file cut into documents, each of them YAML or JSON.

use std::ops::Range;
use std::rc::Rc;

use saltern_sdk::prelude::*;
use saltern_sdk::serde_json::Deserializer;

use crate::go;
use crate::tree::{self, MAX_DEPTH, Node, Rules};

/// One document of a file.
#[derive(Clone, Debug)]
pub struct Document {
    /// What it holds. Never null.
    pub value: Value,
    /// The line on which that starts.
    pub line: u32,
    pub(crate) part: Part,
}

/// Some bytes of a file.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub bytes: Range<usize>,
    pub lines_before: u32,
}

/// The documents of YAML or JSON text as kubectl reads them, without the empty ones.
pub fn documents(file: &str, text: &str) -> Result<Vec<Document>> {
    Reader::default().read(file, text).into_iter().collect()
}

/// The documents of YAML text as trees, without the empty ones. A tree counts its lines from its
/// document's start, so each comes with the number of lines before that.
pub fn trees(file: &str, text: &str, rules: Rules) -> Result<Vec<(u32, Rc<Node>)>> {
    each_tree(file, text, rules).collect()
}

/// The first document that is not empty, as Go's `yaml.Unmarshal` reads it, or else null. What
/// follows it is not read.
pub fn first_value(file: &str, text: &str) -> Result<Value> {
    let first = each_tree(file, text, Rules::Go).next().transpose()?;
    first.map_or(Ok(Value::Null), |(_, top)| go::into_value(top, file))
}

fn each_tree(
    file: &str,
    text: &str,
    rules: Rules,
) -> impl Iterator<Item = Result<(u32, Rc<Node>)>> {
    let mut spare_nodes = rules.alias_limit().0.saturating_add(text.len() / 4);
    parts(text).into_iter().filter_map(move |Part { bytes, lines_before }| {
        let top = tree::parse_within(file, &text[bytes], rules, &mut spare_nodes).transpose()?;
        Some(top.map(|top| (lines_before, top)).map_err(|problem| {
            let line = lines_before + problem.origin.as_ref().map_or(0, |it| it.line);
            problem.at(Origin { file: file.into(), line, column: 0 })
        }))
    })
}

/// Whether a line of `text` may be unfit to print.
pub(crate) fn may_hold_secret(text: &str) -> bool {
    let ends_a_kind = |rest: &str| {
        !rest.strip_prefix("List").unwrap_or(rest).starts_with(|it: char| it.is_alphanumeric())
    };
    text.contains("stringData") || text.split("Secret").skip(1).any(ends_a_kind)
}

/// Holds many documents to one limit on aliases, so that small bombs do not add up.
pub(crate) struct Reader {
    spare_nodes: usize,
}

impl Default for Reader {
    fn default() -> Self {
        Self { spare_nodes: Rules::Kubectl.alias_limit().0 }
    }
}

impl Reader {
    /// A mistake in one document does not hide those in the next.
    pub fn read(&mut self, file: &str, text: &str) -> Vec<Result<Document>> {
        let mut found = Vec::new();
        let mut is_secret = None;
        for part in parts(text) {
            match self.read_part(file, &text[part.bytes.clone()], &part) {
                Ok(documents) => found.extend(documents.into_iter().map(Ok)),
                Err(mut problem) => {
                    if let Some(origin) = &mut problem.origin {
                        origin.line += part.lines_before;
                        if *is_secret.get_or_insert_with(|| may_hold_secret(text)) {
                            origin.column = 0;
                        }
                    }
                    found.push(Err(problem));
                }
            }
        }
        found
    }

    fn read_part(&mut self, file: &str, text: &str, part: &Part) -> Result<Vec<Document>> {
        if !text.trim_start().starts_with('{') {
            return self.yaml(file, text, part);
        }
        let mut documents = Vec::new();
        let Err(not_json) = json(file, text, part, &mut documents) else { return Ok(documents) };
        let meant_json = !documents.is_empty() || file.ends_with(".json");
        self.yaml(file, text, part).map_err(|not_yaml| if meant_json { not_json } else { not_yaml })
    }

    fn yaml(&mut self, file: &str, text: &str, part: &Part) -> Result<Vec<Document>> {
        // A long file may repeat more.
        self.spare_nodes = self.spare_nodes.saturating_add(text.len() / 4);
        let Some(top) = tree::parse_within(file, text, Rules::Kubectl, &mut self.spare_nodes)?
        else {
            return Ok(Vec::new());
        };
        let line = part.lines_before + top.at.line;
        Ok(vec![Document { value: go::into_value(top, file)?, line, part: part.clone() }])
    }
}

/// What lies between the `---` lines.
fn parts(text: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut close = |bytes: Range<usize>, lines_before| {
        let start = bytes.end - text[bytes.clone()].trim_start_matches('\u{feff}').len();
        parts.push(Part { bytes: start..bytes.end, lines_before });
    };
    let (mut start, mut lines_before, mut at) = (0, 0, 0);
    let mut after_directive = false;
    for (index, line) in (0..).zip(text.split_inclusive('\n')) {
        let rest = line.trim_start_matches('\u{feff}').strip_prefix("---");
        let rest = rest.filter(|it| it.is_empty() || it.starts_with([' ', '\t', '\r', '\n', '#']));
        if let Some(rest) = rest.filter(|_| !after_directive).map(str::trim) {
            close(start..at, lines_before);
            let is_bare = rest.is_empty() || rest.starts_with('#');
            (start, lines_before) =
                if is_bare { (at + line.len(), index + 1) } else { (at, index) };
        }
        after_directive = line.starts_with("%YAML") || line.starts_with("%TAG");
        at += line.len();
    }
    close(start..at, lines_before);
    parts
}

/// JSON values, one after another.
fn json(file: &str, text: &str, whole: &Part, documents: &mut Vec<Document>) -> Result<()> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let (mut start, mut end, mut lines_before) = (0, 0, 0);
    let too_deep = || Problem::new(format!("the JSON nests more than {MAX_DEPTH} levels deep"));
    while let Some(value) = values.next() {
        let mut value = value.map_err(|error| {
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            let problem = match cause {
                "recursion limit exceeded" => too_deep(),
                cause => Problem::new(format!("bad JSON: {cause}")),
            };
            problem.at(Origin::new(file, error.line()))
        })?;
        let next_start = text.len() - text[end..].trim_start().len();
        lines_before +=
            text[start..next_start].bytes().map(|it| u32::from(it == b'\n')).sum::<u32>();
        (start, end) = (next_start, values.byte_offset());
        if !settle_numbers(&mut value, MAX_DEPTH) {
            return Err(too_deep().at(Origin::new(file, lines_before as usize + 1)));
        }
        if !value.is_null() {
            let bytes = whole.bytes.start + start..whole.bytes.start + end;
            let part = Part { bytes, lines_before: whole.lines_before + lines_before };
            documents.push(Document { value, line: part.lines_before + 1, part });
        }
    }
    Ok(())
}

/// Gives numbers the form that they have from YAML. False if the value nests past `levels`.
fn settle_numbers(value: &mut Value, levels: usize) -> bool {
    let inner = |inner| levels > 0 && settle_numbers(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter_mut().all(inner),
        Value::Object(members) => members.values_mut().all(inner),
        Value::Number(number) if !number.is_i64() => {
            *value = go::float_value(number.as_f64().unwrap_or_default());
            true
        }
        _ => true,
    }
}
