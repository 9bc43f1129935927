//! `source_hash`: a digest, or a file of them.

use saltern_sdk::{Problem, Reader, Result};
use sha2::Digest;

/// How much of a file is in memory while it is hashed.
const PIECE: u32 = 4 << 20;

/// The algorithms, by the length of their digests in hex.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub algorithm: &'static str,
    pub hex: String,
}

impl Checksum {
    /// Reads `HEX` or `ALGORITHM=HEX`.
    fn parse(text: &str) -> Option<Self> {
        let (named, hex) = text.split_once('=').map_or((None, text), |(a, b)| (Some(a.trim()), b));
        let hex = hex.trim().to_ascii_lowercase();
        let (algorithm, _) = ALGORITHMS.into_iter().find(|(_, length)| *length == hex.len())?;
        let fits = named.is_none_or(|it| it == algorithm);
        (fits && hex.bytes().all(|it| it.is_ascii_hexdigit())).then_some(Self { algorithm, hex })
    }

    /// The digest that `text` gives. In a file of digests, it is that of the first of `names` there.
    pub fn wanted(host: &Reader, text: &str, names: &[&str]) -> Result<Self> {
        let found = if text.starts_with('/') || crate::source::is_url(text) {
            host.read_text(text)?.and_then(|listing| Self::in_listing(&listing, names))
        } else {
            Self::parse(text)
        };
        found.ok_or_else(|| {
            Problem::new(format!("`{}` gives no digest", crate::source::shown(text)))
                .field("/source_hash")
                .hint("write `sha256=HEX`, or the path or URL of a file that lists digests")
        })
    }

    fn in_listing(listing: &str, names: &[&str]) -> Option<Self> {
        let words = |line| str::split(line, [' ', '\t', '(', ')', '*', '=']);
        let digest = |line| words(line).find_map(Self::parse);
        let is_about = |line, name| words(line).any(|word| base_name(word) == base_name(name));
        let named = names
            .iter()
            .find_map(|name| listing.lines().filter(|line| is_about(line, name)).find_map(digest));
        // Another file's digest would only end in a mismatch.
        let mut all = listing.lines().filter_map(digest);
        named.or_else(|| all.next().filter(|_| all.next().is_none()))
    }

    pub fn fits(&self, host: &Reader, path: &str) -> Result<bool> {
        Ok(of_file(host, path, self.algorithm)? == self.hex)
    }

    pub fn verify(&self, host: &Reader, path: &str) -> Result<()> {
        let (found, Self { algorithm, hex }) = (of_file(host, path, self.algorithm)?, self);
        if found == *hex {
            return Ok(());
        }
        let path = crate::source::shown(path);
        Err(Problem::new(format!("the {algorithm} of `{path}` is {found}, not {hex}"))
            .field("/source_hash"))
    }
}

fn base_name(path: &str) -> &str {
    let path = path.split('?').next().unwrap_or(path);
    path.rsplit('/').next().unwrap_or(path)
}

fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&sha2::Sha256::digest(bytes))
}

/// A file's digest in hex.
pub fn of_file(host: &Reader, path: &str, algorithm: &str) -> Result<String> {
    match algorithm {
        "md5" => stream::<md5::Md5>(host, path),
        "sha1" => stream::<sha1::Sha1>(host, path),
        "sha224" => stream::<sha2::Sha224>(host, path),
        "sha256" => host.digest(path),
        "sha384" => stream::<sha2::Sha384>(host, path),
        "sha512" => stream::<sha2::Sha512>(host, path),
        other => Err(Problem::new(format!("the hash `{other}` is not supported"))),
    }
}

fn stream<D: Digest>(host: &Reader, path: &str) -> Result<String> {
    let (mut digest, mut offset) = (D::new(), 0);
    loop {
        let piece = host.read_range(path, offset, PIECE)?;
        if piece.is_empty() {
            return Ok(hex(&digest.finalize()));
        }
        offset += piece.len() as u64;
        digest.update(piece);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gives_the_digest_of_the_named_file_or_its_only_one() {
        let (a, b) = ("a".repeat(64), "B".repeat(32));
        let listing = format!("{a} *dist/app.tgz\r\nMD5 (tool.zip) = {b}\n");
        let find = |listing: &str, name| Checksum::in_listing(listing, &[name]).map(|it| it.hex);
        assert_eq!(find(&listing, "https://example.org/app.tgz?raw=1"), Some(a.clone()));
        assert_eq!(find(&listing, "/opt/tool.zip"), Some(b.to_lowercase()));
        assert_eq!(find(&listing, "other"), None);
        assert_eq!(find(&format!("{a}\n"), "other"), Some(a.clone()));
        assert_eq!(Checksum::parse(&format!("md5={a}")), None);
    }
}
