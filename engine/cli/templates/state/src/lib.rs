//! A Saltern state module.

use saltern_sdk::prelude::*;

/// A file that holds one piece of text.
#[derive(Spec)]
#[spec(kind = "PLUGIN_NAME.present")]
struct Note {
    /// Where the note lives.
    #[spec(grant = "file", parents, replace)]
    path: Path,
    /// What it says.
    text: String,
}

impl State for Note {
    // The plan is the difference between the spec and what this finds.
    fn read(&self, host: &Reader) -> Result<Option<Self>> {
        let text = host.read_text(&self.path)?;
        Ok(text.map(|text| Note { path: self.path.clone(), text }))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.make_parents(&self.path)?;
        host.write(&self.path, &self.text)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        host.remove(&self.path)
    }
}

export_plugin!(Note);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn writes_the_note_once() -> Result<()> {
        let note = Note { path: "todo.txt".into(), text: "Buy milk\n".into() };
        let mut host = FakeHost::default();
        host.apply(&note)?;
        assert_eq!(host.text("todo.txt"), Some("Buy milk\n"));
        assert_eq!(host.plan(&note)?.changes, []);
        Ok(())
    }
}
