//! A Saltern filter.

use saltern_sdk::prelude::*;

/// The `magic` of plugin.yaml.
const HEADER: &[u8] = b"ROT13\n";

#[derive(Default)]
struct Rot13;

impl Filter for Rot13 {
    fn rewrite(&mut self, _: &Stored, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let body = bytes.strip_prefix(HEADER).ok_or(Problem::new("it has no header"))?;
        let turn = |byte: &u8| match byte.to_ascii_lowercase() {
            b'a'..=b'm' => byte + 13,
            b'n'..=b'z' => byte - 13,
            _ => *byte,
        };
        Ok(body.iter().map(turn).collect())
    }
}

export_filter!(Rot13);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn turns_letters_back() -> Result<()> {
        let mut host = FakeHost::default();
        host.put("greeting.txt", "ROT13\nUryyb!");
        assert_eq!(host.rewrite(&mut Rot13, "greeting.txt", None)?, b"Hello!");
        Ok(())
    }
}
