//! What ends an endless template.

use crate::Result;

/// Blocks and parentheses inside each other, in one file.
pub const MAX_SYNTAX_DEPTH: usize = 200;
/// Blocks, pipelines and template calls inside each other, as they run. A guest's stack holds
/// about half as many again.
pub const MAX_RUN_DEPTH: usize = 600;
/// The work of one engine. An action is a step, and so are [`BYTES_PER_STEP`] bytes of a result.
pub const MAX_STEPS: usize = 20_000_000;
pub const BYTES_PER_STEP: usize = 64;
const MAX_TEXT: usize = 64 << 20;
const MAX_ITEMS: usize = 2_000_000;
const MAX_VALUE_DEPTH: usize = 200;

pub fn check_text(length: usize) -> Result<()> {
    if length > MAX_TEXT { Err("a text would be longer than 64 MiB".into()) } else { Ok(()) }
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS { Err("a value has more than 2 million items".into()) } else { Ok(()) }
}

/// Bounds one walk through a value, which may hold itself, or one part very many times.
#[derive(Default)]
pub struct Walk {
    visited: usize,
}

impl Walk {
    pub fn visit(&mut self, depth: usize) -> Result<()> {
        self.visited += 1;
        if depth > MAX_VALUE_DEPTH {
            return Err("a value holds itself, or nests more than 200 levels deep".into());
        }
        check_items(self.visited)
    }
}
