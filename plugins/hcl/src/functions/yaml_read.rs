//! `yamldecode`: one document, with the booleans of YAML 1.1 and the numbers of 1.2.

use std::collections::HashMap;

use num_bigint::BigInt;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::encodings::from_base64;
use super::{OrInvalid, convert, loose, patterns, time};
use crate::error::{Outcome, invalid};
use crate::{Number, Type, Value, limits};

pub fn read(text: &str) -> Outcome {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    document(text, std::convert::identity).or_else(|error| {
        let tightened = loose::can_tighten(text).then(|| loose::tighten(text));
        document(&tightened.filter(|it| it != text).ok_or(error)?, loose::restore)
    })
}

fn document(text: &str, restore: fn(String) -> String) -> Outcome {
    let last_line =
        (text.split('\n').count(), text.rsplit('\n').next().unwrap_or_default().trim_start());
    let parser = Parser::new_from_str(text);
    let mut reader = Reader { parser, last_line, restore, anchors: HashMap::new(), copied: 0 };
    reader.next()?;
    if !matches!(reader.next()?, Event::DocumentStart(_)) {
        return invalid("the text holds no document");
    }
    let first = reader.next()?;
    let value = reader.node(first, 0)?;
    match (reader.next()?, reader.next()?) {
        (Event::DocumentEnd, Event::StreamEnd) => Ok(value),
        _ => invalid("the text holds more than one document"),
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// The number and the text of the line that no line break ends.
    last_line: (usize, &'a str),
    restore: fn(String) -> String,
    anchors: HashMap<usize, Value>,
    /// The weight of all that aliases have stood for.
    copied: usize,
}

/// The name of a standard tag, or nothing.
fn tag_name(tag: Option<&Tag>) -> Outcome<&str> {
    match tag {
        None => Ok(""),
        Some(tag) if tag.is_yaml_core_schema() => Ok(&tag.suffix),
        Some(tag) => invalid(format!("the tag `{}{}` is not known", tag.handle, tag.suffix)),
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Outcome<Event<'a>> {
        match self.parser.next_event().or_invalid("the text ends too soon")? {
            Ok((Event::Scalar(text, style, anchor, tag), span)) => {
                let (mut text, (number, last)) =
                    ((self.restore)(text.into_owned()), self.last_line);
                // The parser ends a block with a line break even where the text has none.
                if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded)
                    && span.end.line() >= number
                    && !last.is_empty()
                    && text.strip_suffix('\n').is_some_and(|it| it.ends_with(last))
                {
                    text.pop();
                }
                Ok(Event::Scalar(text.into(), style, anchor, tag))
            }
            Ok((event, _)) => Ok(event),
            Err(error) => invalid(format!("line {}: {}", error.marker().line(), error.info())),
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Outcome {
        limits::check_depth(depth)?;
        let (anchor, value) = match event {
            Event::Alias(anchor) => {
                let value =
                    self.anchors.get(&anchor).or_invalid("an alias is inside its own anchor")?;
                self.copied = self.copied.saturating_add(value.weight());
                limits::check_weight(self.copied)?;
                return Ok(value.clone());
            }
            Event::Scalar(text, style, anchor, tag) => {
                (anchor, scalar(&text, style, tag_name(tag.as_deref())?)?)
            }
            Event::SequenceStart(anchor, tag)
                if matches!(tag_name(tag.as_deref())?, "" | "seq") =>
            {
                let mut items = Vec::new();
                while let Some(event) = Some(self.next()?).filter(|it| *it != Event::SequenceEnd) {
                    items.push(self.node(event, depth + 1)?);
                }
                (anchor, Value::tuple(items))
            }
            Event::MappingStart(anchor, tag) if matches!(tag_name(tag.as_deref())?, "" | "map") => {
                (anchor, self.mapping(depth + 1)?)
            }
            _ => return invalid("a tag does not fit its value"),
        };
        if anchor > 0 {
            self.anchors.insert(anchor, value.clone());
        }
        limits::checked(value)
    }

    fn mapping(&mut self, depth: usize) -> Outcome {
        let mut pairs = Vec::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(Value::object(pairs)),
                Event::Scalar(text, style, _, tag) => {
                    scalar(&text, style, tag_name(tag.as_deref())?)?
                }
                _ => return invalid("a key must be a string"),
            };
            let (key, event) = (convert(&key, &Type::String)?, self.next()?);
            let value = self.node(event, depth)?;
            match key.as_str().or_invalid("a key cannot be null")? {
                "<<" => {
                    pairs.extend(value.fields().or_invalid("only a mapping can be merged")?.clone())
                }
                key => pairs.push((key.into(), value)),
            }
        }
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: &str) -> Outcome {
    let may_be_typed =
        text.chars().next().is_none_or(|it| it.is_ascii_digit() || "+-.~yYnNtTfFoO".contains(it));
    if tag == "str" || may_be_typed && style != ScalarStyle::Plain {
        return Ok(text.into());
    }
    let value = match (text, tag) {
        (_, "binary") => from_base64(text).ok().map(|_| text.into()),
        ("y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON", _) => {
            Some(true.into())
        }
        (
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF",
            _,
        ) => Some(false.into()),
        ("" | "~" | "null" | "Null" | "NULL", _) | (_, "null") => Some(Value::null(Type::Any)),
        (".nan" | ".NaN" | ".NAN", _) => return invalid("NaN is not a number"),
        (_, "int" | "float") => number(&text.replace('_', "")),
        (_, "timestamp") => timestamp(text),
        (_, "") => Some(timestamp(text).or_else(|| number(text)).unwrap_or_else(|| text.into())),
        _ => None,
    };
    value.or_invalid(format!("a value does not fit the tag `!!{tag}`"))
}

fn number(text: &str) -> Option<Value> {
    let radix = |prefix, radix| {
        let digits = text
            .strip_prefix(prefix)
            .filter(|it| it.len() < 32 && it.chars().all(|it| it.is_digit(radix)))?;
        Some(Number::from_integer(&BigInt::parse_bytes(digits.as_bytes(), radix)?))
    };
    let number = match text.strip_prefix(['-', '+']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" => {
            Number::parse(if text.starts_with('-') { "-inf" } else { "inf" })
        }
        "inf" | "Inf" => None,
        _ => radix("0x", 16).or_else(|| radix("0o", 8)).or_else(|| Number::parse(text)),
    };
    number.map(Value::from)
}

fn timestamp(text: &str) -> Option<Value> {
    const SHAPE: &str = r"^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[-+]\d\d:\d\d)?)?$";
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let found = patterns::compile(SHAPE).ok()?.captures(text)?;
    let part = |at| found.get(at).map_or("", |it| it.as_str());
    if part(4).trim().is_empty() != part(8).is_empty() {
        return None;
    }
    let [month, day, hour, minute, second] = [2, 3, 5, 6, 7].map(|at| format!("{:0>2}", part(at)));
    let zone = found.get(8).map_or("Z", |it| it.as_str());
    time::parse(&format!("{}-{month}-{day}T{hour}:{minute}:{second}{zone}", part(1)))
        .and_then(time::to_value)
        .ok()
}
