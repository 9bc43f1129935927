//! Salt's colours.

use std::fmt::{Display, Write};

#[derive(Clone, Copy)]
pub enum Colour {
    Green,
    Cyan,
    Red,
    BrightRed,
    BrightYellow,
}

#[derive(Clone, Copy)]
pub struct Palette {
    pub has_colours: bool,
}

impl Palette {
    /// Adds `words` to `text`. They may be a command's output, so they cannot steer the terminal.
    pub fn paint(self, text: &mut String, colour: Colour, words: impl Display) {
        if self.has_colours {
            *text += match colour {
                Colour::Green => "\x1b[0;32m",
                Colour::Cyan => "\x1b[0;36m",
                Colour::Red => "\x1b[0;31m",
                Colour::BrightRed => "\x1b[0;1;31m",
                Colour::BrightYellow => "\x1b[0;1;33m",
            };
        }
        let start = text.len();
        let _ = write!(text, "{words}");
        if text[start..].contains('\x1b') {
            let safe = text.split_off(start).replace('\x1b', "?");
            *text += &safe;
        }
        if self.has_colours {
            *text += "\x1b[0;0m";
        }
    }

    /// The same, as a line of its own.
    pub fn line(self, text: &mut String, indent: usize, colour: Colour, words: impl Display) {
        text.extend(std::iter::repeat_n(' ', indent));
        self.paint(text, colour, words);
        text.push('\n');
    }
}
