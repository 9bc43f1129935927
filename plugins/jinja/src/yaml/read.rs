//! Values from the events of a YAML parser.

use std::collections::HashMap;
use std::io::Read;

use libyaml_safer::{Error, Event, EventData, Parser, ScalarStyle};

use super::plain_scalar;
use crate::filters::decode_base64;
use crate::value::number::{parse_float, parse_int};
use crate::{Dict, Origin, Problem, Result, Value};

/// Below the depth at which JSON readers give up, with room for what wraps a spec.
const MAX_DEPTH: usize = 100;
const MAX_ALIASED_NODES: usize = 1_000_000;
/// Text weighs one node more for each so many bytes.
const BYTES_PER_NODE: usize = 16;

/// Reads one document. An empty one is `None`.
pub fn load(file: &str, text: &str) -> Result<Value> {
    load_as(file, text, false)
}

/// Like [`load`], with the choice of making each mapping an `OrderedDict`.
pub(crate) fn load_as(file: &str, text: &str, is_ordered: bool) -> Result<Value> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let reader =
        || Reader { file, is_ordered, open: Vec::new(), pending: Vec::new(), document: None };
    // The parser panics at a tag that touches a comma. With a space between, it is a bare tag.
    if let Some(spaced) = space_tags_from_commas(text) {
        reader().read(&spaced)?;
    }
    reader().read(text)
}

/// `None` if nothing in the text looks like such a tag.
fn space_tags_from_commas(text: &str) -> Option<String> {
    if !text.contains('!') {
        return None;
    }
    let (mut spaced, mut is_in_tag) = (String::with_capacity(text.len()), false);
    for letter in text.chars() {
        spaced.extend((is_in_tag && letter == ',').then_some(' '));
        is_in_tag = letter == '!' || is_in_tag && letter != ',' && !letter.is_whitespace();
        spaced.push(letter);
    }
    (spaced.len() > text.len()).then_some(spaced)
}

#[derive(Clone)]
struct Node {
    value: Value,
    line: usize,
    is_merge_key: bool,
    weight: usize,
    depth: usize,
}

/// A list or mapping whose end has not come yet.
struct Open {
    line: usize,
    anchor: Option<String>,
    /// Where its children start among the pending nodes.
    start: usize,
}

struct Reader<'a> {
    file: &'a str,
    is_ordered: bool,
    open: Vec<Open>,
    /// The children of all that is open.
    pending: Vec<Node>,
    document: Option<Value>,
}

impl Reader<'_> {
    fn problem(&self, line: usize, message: impl Into<String>) -> Problem {
        Problem::new(message).at(Origin::new(self.file, line))
    }

    fn syntax_problem(&self, error: &Error, text: &str) -> Problem {
        let last = text.lines().count();
        // What is never closed is found only at the end, and best reported where it began.
        let found = error.problem_mark().map(|it| it.line as usize + 1).filter(|it| *it <= last);
        let began = error.context_mark().map(|it| it.line as usize + 1);
        let is_refused = |it: char| it.is_control() && !"\t\r\u{85}".contains(it);
        let control = || Some(text.lines().position(|it| it.contains(is_refused))? + 1);
        let is_key = error.context() == Some("while scanning a simple key");
        let line = found.filter(|_| !is_key).or(began).or_else(control).unwrap_or(last);
        let context = error.context().filter(|it| !it.is_empty()).map(|it| format!(" {it}"));
        let message = format!("bad YAML: {}{}", error.problem(), context.unwrap_or_default());
        self.problem(line.clamp(1, last.max(1)), message)
    }

    fn read(mut self, text: &str) -> Result<Value> {
        let mut anchors: HashMap<String, Node> = HashMap::new();
        let mut aliased = 0;
        // The parser needs the last line to be ended.
        let added: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes().chain(added));
        for event in parser {
            let Event { data: event, start_mark, end_mark, .. } =
                event.map_err(|error| self.syntax_problem(&error, text))?;
            let line = start_mark.line as usize + 1;
            let (node, anchor) = match event {
                EventData::DocumentStart { .. } if self.document.is_some() => {
                    return Err(self.problem(line, "a second YAML document starts here"));
                }
                EventData::Scalar { mut value, style, anchor, tag, .. } => {
                    let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                    let holds_added = is_block && end_mark.index > text.len() as u64;
                    if holds_added && value.ends_with('\n') && !ends_in_blank_line(text) {
                        value.pop();
                    }
                    (self.scalar(value, style, tag.as_deref(), line)?, anchor)
                }
                EventData::SequenceStart { anchor, tag, .. }
                | EventData::MappingStart { anchor, tag, .. } => {
                    if let Some(tag) = tag.filter(|it| !matches!(core_name(it), "map" | "seq")) {
                        return Err(self.problem(line, unsupported(&tag)));
                    }
                    self.check_depth(1, line)?;
                    self.open.push(Open { line, anchor, start: self.pending.len() });
                    continue;
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    let Some(Open { line, anchor, start }) = self.open.pop() else { continue };
                    let children = &self.pending[start..];
                    let weight = children.iter().map(|it| it.weight).sum::<usize>() + 1;
                    let depth = children.iter().map(|it| it.depth).max().unwrap_or(0) + 1;
                    let value = match event {
                        EventData::MappingEnd => self.mapping(children)?.into(),
                        _ => children.iter().map(|it| it.value.clone()).collect(),
                    };
                    self.pending.truncate(start);
                    (Node { value, line, is_merge_key: false, weight, depth }, anchor)
                }
                EventData::Alias { anchor } => {
                    let node = anchors.get(&anchor);
                    let node = node.ok_or_else(|| {
                        self.problem(line, "an alias refers to itself, or to nothing")
                    })?;
                    aliased += node.weight;
                    if aliased > MAX_ALIASED_NODES {
                        let message = "the YAML's aliases expand to more than a million nodes";
                        return Err(self.problem(line, message));
                    }
                    self.check_depth(node.depth, line)?;
                    (Node { line, ..node.clone() }, None)
                }
                _ => continue,
            };
            if let Some(anchor) = anchor {
                anchors.insert(anchor, node.clone());
            }
            match self.open.is_empty() {
                false => self.pending.push(node),
                true => self.document = Some(node.value),
            }
        }
        Ok(self.document.unwrap_or_default())
    }

    fn check_depth(&self, more: usize, line: usize) -> Result<()> {
        match self.open.len() + more {
            ..=MAX_DEPTH => Ok(()),
            _ => {
                Err(self.problem(line, format!("the YAML nests more than {MAX_DEPTH} levels deep")))
            }
        }
    }

    fn scalar(
        &self,
        text: String,
        style: ScalarStyle,
        tag: Option<&str>,
        line: usize,
    ) -> Result<Node> {
        let weight = 1 + text.len() / BYTES_PER_NODE;
        if tag.is_some() && style == ScalarStyle::Plain && text.is_empty() {
            return Err(self.problem(line, "a YAML tag has no value after it"));
        }
        let is_plain = style == ScalarStyle::Plain && tag.is_none();
        let is_merge_key = is_plain && text == "<<";
        let value = match tag {
            Some(tag) => tagged(&text, tag).map_err(|why| self.problem(line, why))?,
            None if is_plain => plain_scalar(&text).unwrap_or_else(|| text.into()),
            None => text.into(),
        };
        Ok(Node { value, line, is_merge_key, weight, depth: 0 })
    }

    /// Merged keys come first. As in Salt, one that two merged mappings bring is a conflict.
    fn mapping(&self, children: &[Node]) -> Result<Dict> {
        let (own, mut merged) = (Dict::with_capacity(children.len() / 2), None::<Dict>);
        let add = |dict: &Dict, key: &Value, value: Value, line: usize| {
            if !key.is_hashable() {
                let problem = self.problem(line, "a key cannot be a list or a mapping");
                return Err(problem.hint("put quotes around a value that starts with `{` or `[`"));
            }
            if dict.contains_key(key) {
                return Err(self.problem(line, format!("the key `{key}` appears twice")));
            }
            dict.insert_at_line(key.clone(), value, line.try_into().unwrap_or(0));
            Ok(())
        };
        let pairs = children.as_chunks::<2>().0;
        for [key, value] in pairs.iter().filter(|[key, _]| !key.is_merge_key) {
            add(&own, &key.value, value.value.clone(), key.line)?;
        }
        for [key, value] in pairs.iter().filter(|[key, _]| key.is_merge_key) {
            for other in value.value.as_items().unwrap_or(vec![value.value.clone()]).iter().rev() {
                let not_one = || self.problem(key.line, "`<<` merges only mappings");
                for (name, value) in other.as_dict().ok_or_else(not_one)?.entries() {
                    if !own.contains_key(&name) {
                        add(merged.get_or_insert_default(), &name, value, key.line)?;
                    }
                }
            }
        }
        let whole = merged.inspect(|it| it.update(&own)).unwrap_or(own);
        if self.is_ordered {
            whole.make_ordered();
        }
        Ok(whole)
    }
}

fn ends_in_blank_line(text: &str) -> bool {
    text.rsplit('\n').next().is_some_and(|it| it.trim().is_empty())
}

fn core_name(tag: &str) -> &str {
    tag.strip_prefix("tag:yaml.org,2002:").unwrap_or_default()
}

fn unsupported(tag: &str) -> String {
    format!("the YAML tag `{}` is not supported", tag.replace("tag:yaml.org,2002:", "!!"))
}

fn tagged(text: &str, tag: &str) -> std::result::Result<Value, String> {
    let value = match core_name(tag) {
        "str" | "timestamp" | "python/unicode" => Some(text.into()),
        "null" => Some(Value::None),
        "bool" => plain_scalar(&text.to_lowercase()).filter(|it| matches!(it, Value::Bool(_))),
        "int" => parse_int(text, 10).or_else(|| plain_scalar(text)?.as_int().map(Value::Int)),
        "float" => parse_float(text).or_else(|| plain_scalar(text)?.as_float()).map(Value::Float),
        "binary" => decode_base64(text).map(Value::from),
        _ => return Err(unsupported(tag)),
    };
    value.ok_or_else(|| format!("the value does not suit the tag `!!{}`", core_name(tag)))
}
