//! Saltern functions.

use saltern_sdk::prelude::*;

/// How many words a file holds.
#[derive(Spec)]
#[spec(function = "PLUGIN_NAME.count")]
struct Count {
    /// The file.
    #[spec(grant = "read")]
    path: Path,
    /// Only words of at least this many letters count.
    #[spec(default)]
    shortest: usize,
}

impl Function for Count {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let missing = || Problem::new(format!("there is no file `{}`", self.path));
        let text = host.read_text(&self.path)?.ok_or_else(missing)?;
        let words = text.split_whitespace().filter(|it| it.chars().count() >= self.shortest);
        Ok(Returned::new(words.count()))
    }
}

export_functions!(Count);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn counts_the_long_words() -> Result<()> {
        let mut host = FakeHost::default();
        host.put("poem.txt", "the quick brown fox");
        let count = Count { path: "poem.txt".into(), shortest: 4 };
        assert_eq!(host.call("PLUGIN_NAME.count", &count)?.value, 2);
        Ok(())
    }
}
