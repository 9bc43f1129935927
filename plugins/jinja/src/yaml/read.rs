//! Values from the events of a YAML parser.

use std::collections::HashMap;

use saltern_manifests::loose;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, Tag};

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
    let read = |text: &str, restore: fn(String) -> String| {
        Reader { file, is_ordered, restore, open: Vec::new(), document: None }.read(text)
    };
    read(text, std::convert::identity).or_else(|problem| {
        // PyYAML lets brackets and quotes run on to lines that are not indented.
        let tightened = loose::can_tighten(text).then(|| loose::tighten(text));
        let tightened = tightened.filter(|it| it != text).ok_or(problem)?;
        read(&tightened, loose::restore)
    })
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
    anchor: usize,
    children: Vec<Node>,
}

struct Reader<'a> {
    file: &'a str,
    is_ordered: bool,
    restore: fn(String) -> String,
    open: Vec<Open>,
    document: Option<Value>,
}

impl Reader<'_> {
    fn problem(&self, line: usize, message: impl Into<String>) -> Problem {
        Problem::new(message).at(Origin::new(self.file, line))
    }

    fn read(mut self, text: &str) -> Result<Value> {
        let mut anchors: HashMap<usize, Node> = HashMap::new();
        let mut aliased = 0;
        let open_end = open_end(text);
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| {
                // The character may be part of a secret.
                let cause = match error.info() {
                    cause if cause.starts_with("unexpected character") => "unexpected character",
                    cause => cause,
                };
                self.problem(error.marker().line(), format!("bad YAML: {cause}"))
            })?;
            let line = span.start.line();
            let (node, anchor) = match event {
                Event::DocumentStart(..) if self.document.is_some() => {
                    return Err(self.problem(line, "a second YAML document starts here"));
                }
                Event::Scalar(text, style, anchor, tag) => {
                    let text = (self.restore)(text.into_owned());
                    (self.scalar(text, style, tag.as_deref(), span, open_end)?, anchor)
                }
                Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                    if let Some(tag) = tag.filter(|it| !matches!(core_name(it), "map" | "seq")) {
                        return Err(self.problem(line, unsupported(&tag)));
                    }
                    self.check_depth(1, line)?;
                    self.open.push(Open { line, anchor, children: Vec::new() });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some(Open { line, anchor, children }) = self.open.pop() else { continue };
                    let weight = children.iter().map(|it| it.weight).sum::<usize>() + 1;
                    let depth = children.iter().map(|it| it.depth).max().unwrap_or(0) + 1;
                    let value = match event {
                        Event::MappingEnd => self.mapping(&children)?.into(),
                        _ => children.into_iter().map(|it| it.value).collect(),
                    };
                    (Node { value, line, is_merge_key: false, weight, depth }, anchor)
                }
                Event::Alias(anchor) => {
                    let node = anchors.get(&anchor);
                    let node =
                        node.ok_or_else(|| self.problem(line, "an alias refers to itself"))?;
                    aliased += node.weight;
                    if aliased > MAX_ALIASED_NODES {
                        let message = "the YAML's aliases expand to more than a million nodes";
                        return Err(self.problem(line, message));
                    }
                    self.check_depth(node.depth, line)?;
                    (Node { line, ..node.clone() }, 0)
                }
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, node.clone());
            }
            match self.open.last_mut() {
                Some(parent) => parent.children.push(node),
                None => self.document = Some(node.value),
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
        mut text: String,
        style: ScalarStyle,
        tag: Option<&Tag>,
        span: Span,
        open_end: Option<(usize, usize)>,
    ) -> Result<Node> {
        // The parser gives `|` a last line break even where the text has none.
        if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded)
            && text.ends_with('\n')
            && open_end == Some((span.end.line(), span.end.col()))
        {
            text.pop();
        }
        let (line, weight) = (span.start.line(), 1 + text.len() / BYTES_PER_NODE);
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
        let (own, dict) = (Dict::new(), Dict::new());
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
                        add(&dict, &name, value, key.line)?;
                    }
                }
            }
        }
        let whole = if dict.is_empty() {
            own
        } else {
            dict.update(&own);
            dict
        };
        if self.is_ordered {
            whole.make_ordered();
        }
        Ok(whole)
    }
}

/// The line and column at which `text` ends, if that is in the middle of a line.
fn open_end(text: &str) -> Option<(usize, usize)> {
    let last = text.rsplit('\n').next().filter(|it| !it.trim().is_empty())?;
    Some((text.split('\n').count(), last.chars().count()))
}

fn core_name(tag: &Tag) -> &str {
    if tag.is_yaml_core_schema() { &tag.suffix } else { "" }
}

fn unsupported(tag: &Tag) -> String {
    format!("the YAML tag `{}` is not supported", tag.suffix)
}

fn tagged(text: &str, tag: &Tag) -> std::result::Result<Value, String> {
    let value = match core_name(tag) {
        "str" | "timestamp" | "python/unicode" => Some(text.into()),
        "null" => Some(Value::None),
        "bool" => plain_scalar(&text.to_lowercase()).filter(|it| matches!(it, Value::Bool(_))),
        "int" => parse_int(text, 10).or_else(|| plain_scalar(text)?.as_int().map(Value::Int)),
        "float" => parse_float(text).or_else(|| plain_scalar(text)?.as_float()).map(Value::Float),
        "binary" => decode_base64(text).map(Value::from),
        _ => return Err(unsupported(tag)),
    };
    value.ok_or_else(|| format!("the value does not suit the tag `!!{}`", tag.suffix))
}
