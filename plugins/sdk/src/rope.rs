//! Text joined at compile time, so that a schema lands in the component with no code run.

/// A tree of text, read from left to right.
#[derive(Clone, Copy, Debug)]
pub enum Rope {
    /// A piece of text.
    Text(&'static str),
    /// Pieces in a row.
    List(&'static [Rope]),
}

impl Rope {
    /// Its length in bytes.
    pub const fn size(self) -> usize {
        self.copy_to(&mut [], 0)
    }

    /// Its bytes, where `N` is its [`size`](Self::size).
    pub const fn to_array<const N: usize>(self) -> [u8; N] {
        let mut bytes = [0; N];
        self.copy_to(&mut bytes, 0);
        bytes
    }

    /// Copies what fits, and returns where the text ends.
    const fn copy_to(self, bytes: &mut [u8], mut at: usize) -> usize {
        match self {
            Self::Text(text) => {
                if at + text.len() <= bytes.len() {
                    let place = bytes.split_at_mut(at).1.split_at_mut(text.len()).0;
                    place.copy_from_slice(text.as_bytes());
                }
                at + text.len()
            }
            Self::List(mut pieces) => {
                while let [first, rest @ ..] = pieces {
                    at = first.copy_to(bytes, at);
                    pieces = rest;
                }
                at
            }
        }
    }
}

impl std::fmt::Display for Rope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::List(pieces) => pieces.iter().try_for_each(|piece| piece.fmt(f)),
        }
    }
}
