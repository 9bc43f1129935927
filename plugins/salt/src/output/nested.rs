//! The `nested` format: each key and each value on a line of its own.

use saltern_jinja::Value;
use saltern_sdk::{Problem, Result};

use super::palette::{Colour, Palette};

/// A template can make a value hold itself.
const WIDEST_INDENT: usize = 1000;

/// Adds whole lines to `text`.
pub fn write(
    text: &mut String,
    value: &Value,
    indent: usize,
    palette: Palette,
    has_failed: bool,
) -> Result<()> {
    Writer { text, palette, has_failed }.value(value, indent, "")
}

struct Writer<'a> {
    text: &'a mut String,
    palette: Palette,
    has_failed: bool,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, indent: usize, mut prefix: &str) -> Result<()> {
        if indent > WIDEST_INDENT {
            return Err(Problem::new("the value nests too deeply to be printed"));
        }
        let (palette, has_failed) = (self.palette, self.has_failed);
        let frame = |usual| if has_failed { Colour::Red } else { usual };
        if let Some(words) = value.as_str() {
            for line in words.lines().flat_map(|it| it.split('\r')) {
                palette.line(self.text, indent, Colour::Green, format_args!("{prefix}{line}"));
                prefix = &"  "[..prefix.len()];
            }
        } else if let Some(items) = value.as_items() {
            for item in &items {
                let is_list = item.as_items().is_some();
                if is_list || item.as_dict().is_some() {
                    palette.line(self.text, indent, frame(Colour::Green), "|_");
                    self.value(item, indent + 2, "")?;
                } else {
                    self.value(item, indent, "- ")?;
                }
            }
        } else if let Some(dict) = value.as_dict() {
            if indent > 0 {
                palette.line(self.text, indent, frame(Colour::Cyan), "----------");
            }
            let mut entries = dict.entries();
            if entries.iter().all(|(key, _)| key.as_int().is_some()) {
                entries.sort_by_key(|(key, _)| key.as_int());
            } else {
                entries.sort_by_cached_key(|(key, _)| key.to_string());
            }
            for (key, inner) in &entries {
                self.text.extend(std::iter::repeat_n(' ', indent));
                palette.paint(self.text, frame(Colour::Cyan), key);
                *self.text += ":\n";
                self.value(inner, indent + 4, "")?;
            }
        } else {
            palette.line(self.text, indent, Colour::BrightYellow, format_args!("{prefix}{value}"));
        }
        Ok(())
    }
}
