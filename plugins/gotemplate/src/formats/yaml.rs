//! The layout of Go's YAML writers. A chart may hash the result, so every byte counts.

use std::cmp::Ordering;

use super::yaml_scalar::{Lines, Quoting, is_break};
use super::{Shape, json, valid_text};
use crate::limits::{self, Walk};
use crate::{Result, Text, Value, printf};

/// A longer key is written after `?`.
const MAX_SIMPLE_KEY: usize = 128;

/// Which of Helm's two writers to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum YamlStyle {
    /// `toYaml`: by way of JSON, with lists not indented and long text folded.
    Plain,
    /// `toYamlPretty`.
    Pretty,
}

/// YAML with no final line break.
pub fn to_yaml(value: &Value, style: YamlStyle) -> Result<String> {
    let mut writer = Writer { lines: Lines::new(style), style, walk: Walk::default() };
    writer.node(value, None, false, 0)?;
    let mut text = writer.lines.out;
    text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
    Ok(text)
}

struct Writer {
    lines: Lines,
    style: YamlStyle,
    walk: Walk,
}

impl Writer {
    /// `outer` is the indentation of the list or map that holds it.
    fn node(
        &mut self,
        value: &Value,
        outer: Option<usize>,
        follows_key: bool,
        depth: usize,
    ) -> Result<()> {
        self.walk.visit(depth)?;
        limits::check_text(self.lines.out.len())?;
        let inner = outer.map_or(0, |it| it + 2);
        match Shape::of(value) {
            Shape::Scalar(Value::Text(text)) => self.text(&text, inner.max(2), false),
            Shape::Scalar(Value::Nil) => self.lines.word("null"),
            Shape::Scalar(Value::Float(number)) => self.lines.word(&self.float(number)?),
            Shape::Scalar(other) => self.lines.word(&other.to_text()?.lossy()),
            Shape::List(items) if items.is_empty() => self.lines.word("[]"),
            Shape::Members(members) if members.is_empty() => self.lines.word("{}"),
            Shape::List(items) => {
                let is_flush = follows_key && self.style == YamlStyle::Plain;
                let indent = outer.filter(|_| is_flush).unwrap_or(inner);
                for item in items.iter() {
                    self.lines.indicator("-", indent);
                    self.node(item, Some(indent), false, depth + 1)?;
                }
            }
            Shape::Members(mut members) => {
                sort(&mut members, self.style);
                for (key, member) in &members {
                    let is_simple = key.len() <= MAX_SIMPLE_KEY && !key.lossy().contains(is_break);
                    if is_simple {
                        self.lines.indent(inner);
                        self.text(key, inner + 2, true);
                        self.lines.colon();
                    } else {
                        self.lines.indicator("?", inner);
                        self.text(key, inner + 2, false);
                        self.lines.indicator(":", inner);
                    }
                    self.node(member, Some(inner), is_simple, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn float(&self, number: f64) -> Result<String> {
        if self.style == YamlStyle::Plain {
            let digits = json::float(number)?;
            let whole = digits.parse::<i128>().ok();
            if let Some(whole) = whole.filter(|it| (i64::MIN.into()..=u64::MAX.into()).contains(it))
            {
                return Ok(whole.to_string());
            }
        }
        Ok(printf::general(number, None)
            .replace("+Inf", ".inf")
            .replace("Inf", ".inf")
            .replace("NaN", ".nan"))
    }

    fn text(&mut self, text: &[u8], indent: usize, is_key: bool) {
        let text = valid_text(text);
        self.lines.scalar(&text, Quoting::of(&text, self.style), indent, is_key);
    }
}

/// By insertion, since the keys are nearly in order already, and Go's order is not a total one.
fn sort(members: &mut [(Text, Value)], style: YamlStyle) {
    for end in 1..members.len() {
        let key = members[end].0.clone();
        let is_before = |(other, _): &(Text, Value)| compare(other, &key, style).is_le();
        if !is_before(&members[end - 1]) {
            let place = members[..end].partition_point(is_before);
            members[place..=end].rotate_right(1);
        }
    }
}

/// Runs of digits count as numbers, and letters follow all else.
fn compare(left: &Text, right: &Text, style: YamlStyle) -> Ordering {
    let (left, right) = (left.lossy(), right.lossy());
    let Some(((at, a), b)) = left.char_indices().zip(right.chars()).find(|((_, a), b)| a != b)
    else {
        return left.len().cmp(&right.len());
    };
    let mut shared_digits = left[..at].bytes().rev().take_while(u8::is_ascii_digit);
    match (a.is_alphabetic(), b.is_alphabetic()) {
        (true, true) => a.cmp(&b),
        (false, false) => {
            let start = i64::from((a == '0' || b == '0') && shared_digits.any(|it| it != b'0'));
            let number = |text: &str| {
                let digits = text[at..].bytes().take_while(u8::is_ascii_digit);
                digits.fold((start, 0), |(sum, count), digit| {
                    (sum.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1)
                })
            };
            number(&left).cmp(&number(&right)).then(a.cmp(&b))
        }
        (a, b) if style == YamlStyle::Pretty && shared_digits.next().is_some() => b.cmp(&a),
        (a, b) => a.cmp(&b),
    }
}
