//! Named entries in a file of the minion's config: its beacons, and its schedule.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};

use crate::file::Grain;

/// One entry of a section in a YAML file, for `beacon.present`, `schedule.add` and their kin.
#[derive(Spec)]
#[spec(kind = "minion.entry", ownership = "part", function = "minion.save_entry", writes)]
pub struct Entry {
    /// The file.
    #[spec(grant = "file", parents)]
    file: Path,
    /// The top-level key.
    section: String,
    /// The entry's key.
    name: String,
    /// What it holds. Left out, there is no such entry.
    value: Option<Value>,
}

impl Entry {
    fn in_file<'a>(&'a self, host: &Reader) -> Result<Grain<'a>> {
        Grain::read(host, &self.file, vec![&self.section, &self.name], None)
    }

    fn save(&self, host: &Writer, value: Option<Value>) -> Result<()> {
        let mut entry = self.in_file(host)?;
        if entry.value() == value.as_ref() {
            return Ok(());
        }
        entry.set(value, true)?;
        host.make_parents(&self.file)?;
        entry.write(host)
    }
}

impl saltern_sdk::Module for Entry {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        let found = self.in_file(host)?.value().cloned();
        let verdict = match (&found, &self.value) {
            _ if found == self.value => return Ok(Plan::new(Verdict::Unchanged)),
            (None, _) => Verdict::Create,
            _ => Verdict::Update,
        };
        let change = Change::new(&pointer::child("", &self.name), found, self.value.clone());
        Ok(Plan { changes: vec![change], ..Plan::new(verdict) })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.save(host, self.value.clone())
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.save(host, None)
    }
}

impl Function for Entry {
    fn call(&self, host: &Writer) -> Result<Returned> {
        self.save(host, self.value.clone()).map(|()| Returned::new(true))
    }
}
