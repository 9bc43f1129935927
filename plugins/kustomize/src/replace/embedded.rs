//! JSON or YAML inside a text value, which a replacement can reach into. It is written back as
//! Kustomize writes it, since a ConfigMap's hash depends on that.

use std::rc::Rc;

use saltern_manifests::tree::{self, Content, Position, Rules};
use saltern_sdk::prelude::*;

use crate::node::{Node, Scalar, Tag, go_json, looks_typed};

/// Returns whether `change` found something.
pub fn edit(text: &mut String, change: &mut dyn FnMut(&mut Node) -> Result<bool>) -> Result<bool> {
    let parsed = tree::parse("", text, Rules::Kustomize).map_err(|why| {
        Problem::new(format!("the text that the path leads into is not YAML: {why}"))
    })?;
    let Some(tree) = parsed.filter(|it| it.text().is_none()) else { return Ok(false) };
    let mut node = Node::from(Rc::clone(&tree));
    if !change(&mut node)? {
        return Ok(false);
    }
    *text = match text.trim_start().starts_with(['{', '[']) {
        true => go_json(node.into_value()?, text.contains('\n') && text.contains("  ")),
        false => {
            let lines = text.lines().map(|it| it.chars().collect()).collect();
            let mut writer = Writer { lines, next_line: 0, out: String::new() };
            writer.block(&node, Some(&tree), 0, false);
            writer.comments_before(usize::MAX, 0);
            writer.out.trim().to_owned()
        }
    };
    Ok(true)
}

/// Writes YAML with the quotes, brackets and comments of the text that it was read from.
struct Writer {
    lines: Vec<Vec<char>>,
    /// The first line whose comment is not yet written.
    next_line: usize,
    out: String,
}

type Old<'a> = Option<&'a tree::Node>;

fn line_of(at: Position) -> usize {
    (at.origin("").line as usize).saturating_sub(1)
}

impl Writer {
    /// What was written from the start of a node to the end of its line.
    fn written(&self, old: Old) -> &[char] {
        let rest = old.and_then(|old| {
            let column = old.at.origin("").column as usize;
            self.lines.get(line_of(old.at))?.get(column.checked_sub(1)?..)
        });
        rest.unwrap_or_default()
    }

    fn comments_before(&mut self, line: usize, indent: usize) {
        for text in self.lines.iter().take(line).skip(self.next_line) {
            let text = String::from_iter(text);
            if text.trim_start().starts_with('#') {
                self.out += &format!("{:indent$}{}\n", "", text.trim());
            }
        }
        self.next_line = self.next_line.max(line.saturating_add(1));
    }

    fn comment_on(&self, line: Option<usize>) -> String {
        let text = line.and_then(|it| self.lines.get(it)).map_or(&[][..], Vec::as_slice);
        let mut quote = None;
        for (at, pair) in text.windows(2).enumerate() {
            match (quote, pair[0], pair[1]) {
                (None, ' ', '#') => return String::from_iter(&text[at..]).trim_end().into(),
                (None, ' ' | '[' | '{' | ',', sign @ ('"' | '\'')) => quote = Some(sign),
                (Some(open), before, sign) if sign == open && before != '\\' => quote = None,
                _ => {}
            }
        }
        String::new()
    }

    /// The members or the items of `node`. After a dash, the first one shares its line.
    fn block(&mut self, node: &Node, old: Old, indent: usize, mut follows_dash: bool) {
        let members = node.members().map(|(key, it)| (key.clone(), it, true));
        let items = node.items().iter().enumerate().map(|(at, it)| (at.to_string(), it, false));
        for (key, inner, is_member) in members.chain(items) {
            let (at, old) = old.and_then(|it| it.child(&key)).unzip();
            let line = at.map(line_of);
            if !std::mem::take(&mut follows_dash) {
                line.inspect(|line| self.comments_before(*line, indent));
                self.out += &" ".repeat(indent);
            }
            self.out += &if is_member { quote_if_needed(&key, false) + ":" } else { "-".into() };
            let comment = self.comment_on(line);
            let is_bracketed = matches!(self.written(old).first(), Some('[' | '{'));
            match inner {
                Node::Scalar(scalar) if scalar.text.contains('\n') && !self.is_in_quotes(old) => {
                    self.literal(&scalar.text, old, indent + 2);
                }
                Node::List(_) | Node::Map(_) if !inner.is_empty() && !is_bracketed => {
                    self.out += &if is_member { comment + "\n" } else { " ".into() };
                    let is_flush = is_member && matches!(inner, Node::List(_));
                    self.block(inner, old, if is_flush { indent } else { indent + 2 }, !is_member);
                }
                _ => {
                    let text = self.inline(inner, old, false);
                    self.out.extend([
                        if text.is_empty() { "" } else { " " },
                        &text,
                        &comment,
                        "\n",
                    ]);
                }
            }
        }
    }

    fn is_in_quotes(&self, old: Old) -> bool {
        let is_one_line = old.and_then(tree::Node::text).is_some_and(|it| !it.contains('\n'));
        let start = self.written(old);
        start.first() == Some(&'"') && (is_one_line || start.contains(&'\\'))
    }

    fn literal(&mut self, text: &str, old: Old, indent: usize) {
        self.out += match text.len() - text.trim_end_matches('\n').len() {
            0 => " |-\n",
            1 => " |\n",
            _ => " |+\n",
        };
        for line in text.lines() {
            let indent = if line.is_empty() { 0 } else { indent };
            self.out += &format!("{:indent$}{line}\n", "");
        }
        // A `#` in the old text starts no comment.
        self.next_line += old.and_then(tree::Node::text).map_or(0, |it| it.lines().count());
    }

    fn inline(&self, node: &Node, old: Old, in_brackets: bool) -> String {
        let inner =
            |key: &str, it| self.inline(it, old.and_then(|old| Some(old.child(key)?.1)), true);
        match node {
            Node::List(items) => {
                let items = items.iter().enumerate().map(|(at, it)| inner(&at.to_string(), it));
                format!("[{}]", items.collect::<Vec<_>>().join(", "))
            }
            Node::Map(members) => {
                let pair = |(key, it): (&String, _)| {
                    format!("{}: {}", quote_if_needed(key, true), inner(key, it))
                };
                format!("{{{}}}", members.iter().map(pair).collect::<Vec<_>>().join(", "))
            }
            Node::Scalar(Scalar { text, tag, is_quoted }) => {
                let was_scalar = old.is_some_and(|it| matches!(it.content, Content::Scalar { .. }));
                match self.written(old).first() {
                    _ if *tag == Tag::Null => text.clone(),
                    Some('\'') if was_scalar && !text.contains('\n') => single_quoted(text),
                    _ if *is_quoted || *tag == Tag::Text && looks_typed(text) => {
                        json!(text).to_string()
                    }
                    _ => quote_if_needed(text, in_brackets),
                }
            }
        }
    }
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn quote_if_needed(text: &str, in_brackets: bool) -> String {
    let starts_with_sign = text.starts_with(|it| " #,[]{}&*!|>'\"%@`".contains(it))
        || ["-", "?"].contains(&text)
        || ["- ", "? ", "---", "..."].iter().any(|it| text.starts_with(it));
    let holds_sign = text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || in_brackets && text.contains([',', '?', ':', '[', ']', '{', '}']);
    match text {
        _ if text.contains(char::is_control) => json!(text).to_string(),
        _ if text.is_empty() || starts_with_sign || holds_sign => single_quoted(text),
        _ => text.into(),
    }
}
