//! Builds a tree from the parser's events.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saltern_sdk::prelude::*;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::{Content, MAX_DEPTH, Member, Node, Position, Rules};
use crate::{go, loose, surrogates};

/// Among so few keys, to compare each pair is quicker than to hash them.
const FEW_KEYS: usize = 12;
const QUOTE_REFERENCES: &str =
    "inside `{ }` or `[ ]`, put quotes around a value with `${{ }}` in it";

impl Position {
    fn of(marker: &Marker) -> Self {
        let small = |number: usize| u32::try_from(number).unwrap_or(0);
        Self { line: small(marker.line()), column: small(marker.col() + 1) }
    }
}

/// A list or map whose end has not come yet.
struct Open {
    at: Position,
    anchor: usize,
    is_map: bool,
    /// Where its own start, among the keys and the values of all that are open.
    first_key: usize,
    first_value: usize,
}

impl Open {
    fn awaits_key(&self, keys: &[Node], values: &[Rc<Node>]) -> bool {
        self.is_map && keys.len() - self.first_key == values.len() - self.first_value
    }
}

/// The one document of `text`, or `None` if it is empty.
pub fn parse(file: &str, text: &str, rules: Rules) -> Result<Option<Rc<Node>>> {
    parse_within(file, text, rules, &mut rules.alias_limit().0)
}

/// Like [`parse`], and takes what aliases stand for out of `spare_nodes`.
pub(crate) fn parse_within(
    file: &str,
    text: &str,
    rules: Rules,
    spare_nodes: &mut usize,
) -> Result<Option<Rc<Node>>> {
    let spare_at_first = *spare_nodes;
    build(file, text, rules, spare_nodes, std::convert::identity).or_else(|problem| {
        let tightened = surrogates::join_in_json(text).or_else(|| {
            (rules != Rules::Stack && loose::can_tighten(text)).then(|| loose::tighten(text))
        });
        let tightened = tightened.filter(|it| it != text).ok_or(problem)?;
        *spare_nodes = spare_at_first;
        build(file, &tightened, rules, spare_nodes, loose::restore)
    })
}

fn build(
    file: &str,
    text: &str,
    rules: Rules,
    spare_nodes: &mut usize,
    restore: fn(String) -> String,
) -> Result<Option<Rc<Node>>> {
    let mut anchors: HashMap<usize, Rc<Node>> = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    let (mut keys, mut values) = (Vec::<Node>::new(), Vec::<Rc<Node>>::new());
    let mut document = None;
    let fail = |at: Position, message: &str| Problem::new(message).at(at.origin(file));
    let too_deep = |at| fail(at, &format!("the YAML nests more than {MAX_DEPTH} levels deep"));
    let open_end = matches!(rules, Rules::Go | Rules::Kustomize).then(|| open_end(text)).flatten();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            // The character may be part of a secret.
            let cause = match error.info() {
                // The scanner looks ahead, and so meets its own limit on brackets first.
                "recursion limit exceeded" => return too_deep(Position::of(error.marker())),
                cause if cause.starts_with("unexpected character") => "unexpected character",
                cause => cause,
            };
            let problem = fail(Position::of(error.marker()), &format!("bad YAML: {cause}"));
            match text.lines().nth(error.marker().line().saturating_sub(1)) {
                Some(line) if rules == Rules::Stack && line.contains(" ${{") => {
                    problem.hint(QUOTE_REFERENCES)
                }
                _ => problem,
            }
        })?;
        let at = Position::of(&span.start);
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let (mut text, plain) = (restore(text.into_owned()), style == ScalarStyle::Plain);
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                if is_block
                    && text.ends_with('\n')
                    && open_end == Some((span.end.line(), span.end.col()))
                {
                    text.pop();
                }
                let content = match (tag.as_deref(), rules) {
                    (None, _) => Ok(Content::Scalar { text, plain }),
                    (tag, Rules::Stack) => is_text_tag(tag)
                        .map(|is_text| Content::Scalar { text, plain: plain && !is_text }),
                    (Some(tag), _) => go::tagged(text, tag),
                };
                let node = Node::new(at, content.map_err(|why| fail(at, &why))?);
                // Half of all nodes are such keys, and nothing can share them.
                if anchor == 0 && open.last().is_some_and(|it| it.awaits_key(&keys, &values)) {
                    keys.push(node);
                    continue;
                }
                (Rc::new(node), anchor)
            }
            Event::SequenceStart(anchor, ref tag) | Event::MappingStart(anchor, ref tag) => {
                if rules == Rules::Stack {
                    is_text_tag(tag.as_deref()).map_err(|why| fail(at, &why))?;
                }
                if open.len() >= MAX_DEPTH {
                    return Err(too_deep(at));
                }
                let is_map = matches!(event, Event::MappingStart(..));
                let (first_key, first_value) = (keys.len(), values.len());
                open.push(Open { at, anchor, is_map, first_key, first_value });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { at, anchor, is_map, first_key, first_value }) = open.pop() else {
                    continue;
                };
                let (keys, values) = (keys.drain(first_key..), values.drain(first_value..));
                let content = match (is_map, rules) {
                    (true, Rules::Kubectl | Rules::Go) => {
                        Content::Map(go::members(keys.zip(values), file)?)
                    }
                    (true, _) => Content::Map(members(keys.zip(values), file)?),
                    (false, _) => Content::List(values.collect()),
                };
                (Rc::new(Node::new(at, content)), anchor)
            }
            Event::Alias(anchor) => {
                let node =
                    anchors.get(&anchor).ok_or_else(|| fail(at, "an alias refers to itself"))?;
                *spare_nodes = spare_nodes.checked_sub(node.weight).ok_or_else(|| {
                    let limit = rules.alias_limit().1;
                    fail(at, &format!("the YAML's aliases expand to more than {limit} nodes"))
                })?;
                (node.clone(), 0)
            }
            _ => continue,
        };
        if node.depth + open.len() > MAX_DEPTH {
            return Err(too_deep(at));
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last() {
            Some(it) if it.awaits_key(&keys, &values) => keys.push(Rc::unwrap_or_clone(node)),
            Some(_) => values.push(node),
            None if node.is_null() => {}
            None if document.is_none() => document = Some(node),
            None if rules == Rules::Stack => {
                return Err(fail(node.at, "a stack file holds one YAML document, not several"));
            }
            None => return Err(fail(node.at, "a second YAML document starts here, with no `---`")),
        }
    }
    Ok(document)
}

/// The line and column at which `text` ends, if that is in the middle of a line.
fn open_end(text: &str) -> Option<(usize, usize)> {
    let last = text.rsplit('\n').next().filter(|it| !it.trim().is_empty())?;
    Some((text.split('\n').count(), last.chars().count()))
}

fn is_text_tag(tag: Option<&Tag>) -> Result<bool, String> {
    match tag.map(|tag| (tag.is_yaml_core_schema(), tag.suffix.as_str())) {
        None | Some((true, "map" | "seq")) => Ok(false),
        Some((true, "str")) => Ok(true),
        Some((_, name)) => Err(format!("the YAML tag `{name}` is not supported")),
    }
}

/// A map's own members, and then those that `<<` brings in.
fn members(
    pairs: impl ExactSizeIterator<Item = (Node, Rc<Node>)>,
    file: &str,
) -> Result<Vec<Member>> {
    let (mut members, mut merged) = (Vec::with_capacity(pairs.len()), Vec::new());
    let fail = |at: Position, message: &str| Problem::new(message).at(at.origin(file));
    for (Node { at, content, .. }, value) in pairs {
        match (content, &value.content) {
            (Content::Scalar { text, plain }, _) if !plain || text != "<<" => {
                members.push(Member { key: text, at, value });
            }
            (Content::Scalar { .. }, Content::List(maps)) => merged.extend_from_slice(maps),
            (Content::Scalar { .. }, _) => merged.push(value),
            _ => return Err(fail(at, "a key must be text").hint(QUOTE_REFERENCES)),
        }
    }
    if let Some(Member { key, at, .. }) = first_repeated(&members) {
        return Err(fail(*at, &format!("the key `{key}` appears twice")));
    }
    if merged.is_empty() {
        return Ok(members);
    }
    let mut keys: HashSet<&str> = members.iter().map(|it| it.key.as_str()).collect();
    let mut inherited = Vec::new();
    for map in &merged {
        let Content::Map(others) = &map.content else {
            return Err(fail(map.at, "`<<` merges only mappings"));
        };
        inherited.extend(others.iter().filter(|other| keys.insert(&other.key)).cloned());
    }
    members.append(&mut inherited);
    Ok(members)
}

fn first_repeated(members: &[Member]) -> Option<&Member> {
    if members.len() <= FEW_KEYS {
        let repeats = |at: &usize| members[..*at].iter().any(|it| it.key == members[*at].key);
        return members.get((1..members.len()).find(repeats)?);
    }
    let mut keys = HashSet::with_capacity(members.len());
    members.iter().find(|it| !keys.insert(it.key.as_str()))
}
