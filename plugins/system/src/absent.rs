//! `file.absent`.

use saltern_local::{check_absolute, obstacle};
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{Module, Path, Reader, Result, Spec, Writer};

/// Nothing at a path. A folder goes with all that is in it; of a symlink, only the link goes.
#[derive(Spec)]
#[spec(kind = "file.absent", ownership = "same-kind", traceless)]
pub struct Absent {
    /// The path.
    #[spec(grant = "removal")]
    name: Path,
}

impl Module for Absent {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        check_absolute(host, &self.name, "/name")?;
        let Some(found) = host.stat(&self.name)? else { return Ok(Plan::new(Verdict::Unchanged)) };
        obstacle::note_size(host, &self.name, &found)?;
        let change = Change::new("/type", obstacle::in_words(found.node_type), "absent");
        Ok(Plan::from_changes(vec![change]))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.remove_tree(&self.name)
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}
