//! A Saltern beacon.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::wake::{PathWake, Wake};

/// Tells of each new line in a log that holds a word.
#[derive(Spec)]
#[spec(beacon = "PLUGIN_NAME")]
struct Log {
    /// The file.
    #[spec(grant = "read")]
    path: Path,
    /// What to look for.
    word: String,
}

/// The cursor is how much of the file has been seen.
impl Beacon for Log {
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step> {
        let text = host.read_text(&self.path)?.unwrap_or_default();
        let whole_lines = &text[..text.rfind('\n').map_or(0, |at| at + 1)];
        let seen = moment.cursor.as_u64().map_or(whole_lines.len(), |it| it as usize);
        // A file that has shrunk is a new one.
        let new = whole_lines.get(seen..).unwrap_or(whole_lines);
        let found = new.lines().filter(|line| line.contains(&self.word));
        Ok(Step {
            events: found.map(|line| Event::new("found", json!({ "line": line }))).collect(),
            cursor: whole_lines.len().into(),
            wakes: Some(vec![Wake::Path(PathWake {
                path: self.path.to_string(),
                ..PathWake::default()
            })]),
        })
    }
}

export_beacons!(Log);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn tells_only_of_what_is_new() -> Result<()> {
        let (mut host, log) = (FakeHost::default(), Log { path: "log".into(), word: "b".into() });
        host.put("log", "b1\n");
        let cursor = host.step(&log, Moment { is_first: true, ..Moment::default() })?.cursor;
        host.put("log", "b1\na\nb2\n");
        let events = host.step(&log, Moment { cursor, ..Moment::default() })?.events;
        assert_eq!(events, [Event::new("found", json!({ "line": "b2" }))]);
        Ok(())
    }
}
