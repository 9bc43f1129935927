//! Approval of what a plugin asks for: the lock file, `--grant`, or a yes at the prompt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use parking_lot::Mutex;
use saltern_model::{Problem, Result};
use saltern_sandbox::{Approver, Plugin};
use saltern_store::Home;
use serde::{Deserialize, Serialize};

use crate::{inputs, ui};

const HEADER: &str =
    "# What the operator has granted to each plugin. Remove a line to take it back.\n";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LockFile {
    plugins: BTreeMap<String, Approval>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Approval {
    /// The build that last ran under these grants.
    digest: String,
    grants: BTreeSet<String>,
}

pub struct Consent {
    pub home: Home,
    pub lock_file: PathBuf,
    /// The plugins that `--grant` or the config names.
    pub granted: Vec<String>,
    /// What was refused in this run, so that nobody is asked twice.
    pub refused: Mutex<BTreeSet<(String, BTreeSet<String>)>>,
}

impl Consent {
    fn read(&self) -> Result<LockFile> {
        if self.lock_file.exists() {
            inputs::read_yaml(&self.lock_file)
        } else {
            Ok(LockFile::default())
        }
    }

    fn record(&self, plugin: &Plugin, asks: &BTreeSet<String>) -> Result<()> {
        self.home.exclusively(|| {
            let mut file = self.read()?;
            let approval = file.plugins.entry(plugin.manifest().name.clone()).or_default();
            approval.digest = plugin.digest().into();
            approval.grants.extend(asks.iter().cloned());
            saltern_store::replace_file(
                &self.lock_file,
                (HEADER.to_owned() + &serde_yaml::to_string(&file)?).as_bytes(),
            )
        })
    }
}

impl Approver for Consent {
    fn approve(&self, plugin: &Plugin, asks: &BTreeSet<String>) -> Result<()> {
        let (name, build) = (&plugin.manifest().name, &plugin.digest()[..12]);
        let known = self.read()?.plugins.remove(name).unwrap_or_default();
        let new: BTreeSet<String> = asks.difference(&known.grants).cloned().collect();
        if new.is_empty() && known.digest == plugin.digest() {
            return Ok(());
        }
        let shown = Vec::from_iter(new.iter().map(|ask| ui::inline(ask)));
        let more = if known.grants.is_empty() { "" } else { " also" };
        let opening = format!("plugin `{name}` (sha256 {build}){more} asks to");
        let request = format!("{opening}:\n  - {}", shown.join("\n  - "));
        let mut refused = self.refused.lock();
        if new.is_empty() {
            ui::note(&format!(
                "plugin `{name}` is another build ({build}), which asks for nothing more"
            ));
        } else if self.granted.contains(name) {
            ui::note(&format!("granted: {request}"));
        } else if refused.contains(&(name.clone(), new.clone()))
            || !ui::confirm(&format!("The {request}\nGrant this?"))
        {
            refused.insert((name.clone(), new));
            // On one line, as the place in the source is drawn below an error's first.
            let refusal = format!("not approved: {opening} {}", shown.join("; and to "));
            return Err(Problem::new(refusal).hint(format!(
                "approve it at a terminal, or with `--grant {name}`; `--yes` never grants"
            )));
        }
        self.record(plugin, &new)
    }
}
