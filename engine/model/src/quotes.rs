//! Finds where a message quotes a text of which any part may be secret, such as a decrypted file.
//!
//! Searching for each of its values would be slow, and would cut into ordinary words. So both sides
//! are split into words, and a word of the message is a quote if the text has it as a value of its
//! own, or beside the same neighbour, or if it is unlike any word of a language.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use saltern_protocol::secrets::MASK;

use crate::redact::SHORTEST;

/// A word this long is also known by its start and its end, should it be cut or joined to another.
const FRAGMENT: usize = 8;
/// A shorter one, such as `is not`, turns up in any message.
const SHORTEST_PHRASE: usize = 8;
/// From this length on, a mix of letters and digits may be a secret's digest or encoding.
const SHORTEST_CODE: usize = 16;
const PUNCTUATION: [char; 10] = ['"', '\'', '`', ',', '=', '{', '}', '[', ']', ':'];
const NO_SECRETS: &str = "true false null";

/// A text that messages must not quote. It is indexed only once there is a message.
#[derive(Debug, Default)]
pub struct Quotes {
    text: String,
    /// Words that are shown anyway, such as an object's name.
    readable: String,
    index: OnceLock<Index>,
}

impl Quotes {
    pub fn new(text: String, readable: String) -> Self {
        Self { text, readable, index: OnceLock::new() }
    }

    /// Adds the places in `message` that quote the text.
    pub fn find(&self, message: &str, found: &mut Vec<Range<usize>>) {
        let index = self.index.get_or_init(|| Index::of(&self.text, &self.readable));
        let mut before: Option<Range<usize>> = None;
        // Where the words start that have followed each other as they do in the text.
        let mut phrase = None;
        for at in words(message) {
            let word = &message[at.clone()];
            let mut fragments = word.as_bytes().windows(FRAGMENT);
            if index.is_whole(word) || fragments.any(|it| index.fragments.contains(&key(&[it]))) {
                found.push(at.clone());
            }
            let Some(first) = before.replace(at.clone()) else { continue };
            let Some(is_keyed) = index.pairs.get(&pair(&message[first.clone()], word)) else {
                phrase = None;
                continue;
            };
            let start = *phrase.get_or_insert(if *is_keyed { at.start } else { first.start });
            let shared = &message[start.min(first.start)..at.end];
            if shared.len() >= SHORTEST_PHRASE || shared.len() >= SHORTEST && !shared.contains(' ')
            {
                found.push(start..at.end);
            }
        }
        found.extend(chunks(message).filter(|at| index.is_whole(&message[at.clone()])));
    }
}

/// The places in `message` that look like a digest or like Base64.
pub fn codes(message: &str) -> impl Iterator<Item = Range<usize>> {
    words(message).filter(|at| {
        let word = &message[at.clone()];
        word.len() >= SHORTEST_CODE
            && word.contains(char::is_numeric)
            && word.contains(char::is_alphabetic)
    })
}

/// Hashes of words, whatever their case.
#[derive(Debug, Default)]
struct Index {
    wholes: HashSet<u64>,
    fragments: HashSet<u64>,
    /// With whether the first is a key, which may be shown.
    pairs: HashMap<u64, bool>,
}

impl Index {
    fn of(text: &str, readable: &str) -> Self {
        let mut index = Self::default();
        let is_type = |line: &&str| line.starts_with("apiVersion: ") || line.starts_with("kind: ");
        text.lines().filter(|line| !is_type(line)).for_each(|line| index.add_line(line));
        let mut spared = Self::default();
        readable.lines().chain(NO_SECRETS.split(' ')).for_each(|line| spared.add_line(line));
        index.wholes.retain(|it| !spared.wholes.contains(it));
        index.fragments.retain(|it| !spared.fragments.contains(it));
        index.pairs.retain(|it, _| !spared.pairs.contains_key(it));
        // A message may be masked twice.
        index.wholes.remove(&key(&[MASK.trim_matches(['(', ')']).as_bytes()]));
        index
    }

    fn is_whole(&self, word: &str) -> bool {
        self.wholes.contains(&key(&[word.as_bytes()]))
    }

    fn add_line(&mut self, line: &str) {
        let mut before: Option<Range<usize>> = None;
        for at in words(line) {
            let Some(first) = before.replace(at.clone()) else { continue };
            let is_keyed = follows_key(&line[first.end..]);
            self.pairs.insert(pair(&line[first], &line[at]), is_keyed);
        }
        for at in runs(line, |it| !PUNCTUATION.contains(&it)) {
            let is_key = follows_key(&line[at.end..]);
            let piece = line[at].trim().trim_start_matches("- ");
            // What follows a ` #` may be a comment, or the rest of the value.
            self.add_piece(piece, is_key);
            piece.split_once(" #").into_iter().for_each(|it| self.add_piece(it.0.trim(), is_key));
        }
    }

    fn add_piece(&mut self, piece: &str, is_key: bool) {
        let is_value = !is_key && !piece.contains(char::is_whitespace);
        for word in words(piece).map(|at| &piece[at]).filter(|it| it.len() >= SHORTEST) {
            let is_plain = word.chars().all(char::is_alphabetic) && word.len() < SHORTEST_CODE;
            if is_value || !is_plain {
                self.wholes.insert(key(&[word.as_bytes()]));
            }
            if !is_plain {
                self.add_fragments(word);
            }
        }
        if !is_key && piece.len() >= SHORTEST {
            let encoded = BASE64_STANDARD_NO_PAD.encode(piece);
            self.wholes.extend([piece, &encoded].map(|it| key(&[it.as_bytes()])));
        }
    }

    fn add_fragments(&mut self, word: &str) {
        let mut all = word.as_bytes().windows(FRAGMENT);
        self.fragments.extend([all.next(), all.next_back()].iter().flatten().map(|it| key(&[it])));
    }
}

fn follows_key(rest: &str) -> bool {
    rest == ":" || rest.starts_with(": ") || rest.starts_with("\":")
}

fn key(parts: &[&[u8]]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for part in parts {
        hasher.write(&part.to_ascii_lowercase());
        hasher.write_u8(0);
    }
    hasher.finish()
}

fn pair(first: &str, second: &str) -> u64 {
    key(&[first.as_bytes(), second.as_bytes()])
}

/// Runs of letters and digits. The `n` of a quoted `\n` is none.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut is_escaped = false;
    runs(text, move |it| {
        let is_escape = std::mem::replace(&mut is_escaped, it == '\\') && "nrt".contains(it);
        it.is_alphanumeric() && !is_escape
    })
}

/// Runs between spaces and punctuation, for values that are made of signs.
fn chunks(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, |it| !it.is_whitespace() && !PUNCTUATION.contains(&it))
}

fn runs(text: &str, mut belongs: impl FnMut(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut letters = text.char_indices();
    std::iter::from_fn(move || {
        let (start, _) = letters.find(|(_, it)| belongs(*it))?;
        Some(start..letters.find(|(_, it)| !belongs(*it)).map_or(text.len(), |(at, _)| at))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn masked(text: &str, message: &str) -> String {
        let mut found = Vec::new();
        Quotes::new(text.into(), "web-app".into()).find(message, &mut found);
        saltern_protocol::secrets::masked(message, found).replace(MASK, "#")
    }

    #[test]
    fn masks_values_and_leaves_the_words_around_them() {
        let text = "# the name is not for the public\nname: web-app\nenabled: true\nport: 5432\n\
                    password: sesame # rotate it\nurl: postgres://admin:p@$$w0rd@db\n\
                    phrase: a horse in a mine\nsigns: '!%&*'\n{\"token\":\"a1b2c3d4e5f6\"}";
        for (message, expected) in [
            ("the password of web-app is not true", "the password of web-app is not true"),
            ("bad password \"sesame\", or SESAME, or c2VzYW1l", "bad password \"#\", or #, or #"),
            ("sesames at 5432, not 54321", "sesames at #, not 54321"),
            ("cannot reach p@$$w0rd@db", "cannot reach #"),
            (r#"got "x\na horse in a mine\n""#, r#"got "x\n#\n""#),
            ("got `!%&*`", "got `#`"),
            ("got a1b2c3d4e… and xa1b2c3d4e5f6y", "got #… and #"),
        ] {
            assert_eq!(masked(text, message), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_quoted_value_never_shows(value in "[g-zé0-9_@!/+-]{6,24}", around in r"\PC{0,12}") {
            let text = format!("{around}\nkey: {value}\n");
            let shown = masked(&text, &format!("{around} `{value}`"));
            prop_assert!(!shown.contains(&value));
        }
    }
}
