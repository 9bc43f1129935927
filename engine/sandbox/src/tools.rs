//! The operator's own programs, which render a source outside the sandbox.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use saltern_model::protocol::calls::{self, ToolRun, steers_programs};
use saltern_model::protocol::launch::Surroundings;
use saltern_model::{Context, Limits, Problem, Result, from_path, to_path};

use crate::Settings;
use crate::process::{self, Ended, Job, Program};
use crate::roles::Errand;

/// How much of a failed step's standard error is shown.
const LINES_SHOWN: usize = 10;

/// A tool that the config lists.
#[derive(Clone, Debug, Default)]
pub struct Tool {
    /// What it is asked for by.
    pub name: String,
    /// Each step's argv, by its name.
    pub steps: BTreeMap<String, Vec<String>>,
    /// Patterns of the paths that mark a folder as one for it.
    pub marks: Vec<String>,
    /// Variables that outrank those that a generator gives.
    pub env: BTreeMap<String, String>,
    /// Its checkout holds the files as the filters show them, and not as they are stored.
    pub sees_filtered: bool,
}

impl Tool {
    /// What a generator is told of it.
    pub(crate) fn outline(&self) -> calls::Tool {
        let steps = self.steps.keys().cloned().collect();
        calls::Tool { name: self.name.clone(), steps, marks: self.marks.clone() }
    }
}

/// What the last step prints.
pub fn run(settings: &Settings, errand: &Errand, asked: &ToolRun) -> Result<Vec<u8>> {
    let name = &asked.tool;
    let tool = settings.tools.iter().find(|it| it.name == *name);
    let tool = tool.ok_or_else(|| Problem::new(format!("the config has no tool `{name}`")))?;
    if settings.pure {
        return Err(Problem::new(format!("`--pure` forbids running the tool `{name}`")));
    }
    if let Some((variable, _)) = asked.env.iter().find(|it| steers_programs(&it.0)) {
        return Err(Problem::new(format!("a tool cannot be given the variable `{variable}`")));
    }
    let folder = errand.tree.folder(&to_path(&asked.path))?;
    errand.check_reach(&folder)?;
    let top = errand.tree.source_of(&folder);
    let top = top.ok_or_else(|| Problem::new("a tool runs only on a source that was fetched"))?;

    let scratch = tempfile::Builder::new()
        .prefix("saltern-tool-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .context(|| "cannot make a folder for the checkout".into())?;
    let (to, home) = (scratch.path().join("source"), scratch.path().join("home"));
    let working_folder = to.join(folder.strip_prefix(&top)?);
    let room = settings.limits.download_size.0;
    Checkout { errand, top, to, is_filtered: tool.sees_filtered, room }.write()?;
    fs::create_dir(&home)?;

    let own = ["HOME", "TMPDIR"].map(|it| (it.to_owned(), from_path(&home)));
    let env = asked.env.iter().cloned().chain(own).chain(tool.env.clone()).collect();
    let around = Surroundings { env, clean_env: true, ..Surroundings::default() };
    let mut printed = Vec::new();
    for step in &asked.steps {
        let what = || format!("`{step}` of the tool `{name}`");
        let argv = tool.steps.get(step);
        let job = Job {
            program: Program::Argv(
                argv.ok_or_else(|| Problem::new(format!("there is no {}", what())))?,
            ),
            folder: working_folder.clone(),
            around: &around,
            account: None,
            stdin: None,
            timeout: Some(settings.limits.guard_time.0),
        };
        let is_ended = || settings.ends_commands.load(std::sync::atomic::Ordering::Relaxed);
        let ended =
            process::run(&job, settings.limits.file_size.bytes(), &settings.redactor, &is_ended);
        printed = ended.and_then(|it| output_of(it, &settings.limits)).context(what)?;
    }
    Ok(printed)
}

fn output_of(ended: Ended, limits: &Limits) -> Result<Vec<u8>> {
    if ended.timed_out {
        let problem = Problem::new(format!("it did not end within {}", limits.guard_time));
        return Err(problem.hint(Limits::hint("guard-time")));
    }
    if ended.code != 0 {
        let said = String::from_utf8_lossy(&ended.stderr);
        let lines = Vec::from_iter(said.trim().lines());
        let last = lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n");
        let problem = format!("it exited with {}: {last}", ended.code);
        return Err(Problem::new(problem.trim_end_matches([':', ' '])));
    }
    if ended.is_cut {
        let problem = Problem::new(format!("it printed more than {}", limits.file_size));
        return Err(problem.hint(Limits::hint("file-size")));
    }
    Ok(ended.stdout)
}

/// A copy of a source on the disk. It has no link that leads out of it.
struct Checkout<'a> {
    errand: &'a Errand,
    top: PathBuf,
    to: PathBuf,
    is_filtered: bool,
    /// How many more bytes it may take.
    room: u64,
}

impl Checkout<'_> {
    fn write(&mut self) -> Result<()> {
        let tree = &self.errand.tree;
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            fs::create_dir(self.to.join(&folder))?;
            for (name, is_folder) in tree.entries(&self.top.join(&folder), ".")? {
                let name = to_path(&name);
                // git makes no such commit, but a server can send one.
                let is_plain =
                    matches!(Vec::from_iter(name.components())[..], [Component::Normal(_)]);
                if !is_plain || name.as_os_str().eq_ignore_ascii_case(".git") {
                    continue;
                }
                let inside = folder.join(name);
                let real = match is_folder {
                    true => {
                        Some(tree.folder(&self.top.join(&inside))?.strip_prefix(&self.top)?.into())
                    }
                    false => tree.locate(&self.top.join(&inside)),
                };
                match real {
                    // A link to nothing, or to the outside.
                    None => {}
                    Some(real) if real != inside => {
                        symlink(self.to.join(real), self.to.join(inside))?
                    }
                    Some(_) if is_folder => pending.push(inside),
                    Some(_) => self.file(&inside)?,
                }
            }
        }
        Ok(())
    }

    fn file(&mut self, inside: &Path) -> Result<()> {
        let Errand { tree, filters, exposure, .. } = self.errand;
        let (path, name) = (self.top.join(inside), from_path(inside));
        let mut bytes = tree.read(&self.top, &name)?.unwrap_or_default();
        if self.is_filtered {
            let filtered = filters.apply(&path, &name, bytes)?;
            if filtered.is_sensitive {
                exposure.lock().see_file(&name, &filtered.bytes, true);
            }
            bytes = filtered.bytes;
        }
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or_else(|| {
            Problem::new("the source is too large to check out").hint(Limits::hint("download-size"))
        })?;
        let mode = if tree.is_executable(&path) { 0o700 } else { 0o600 };
        let file =
            fs::File::options().write(true).create_new(true).mode(mode).open(self.to.join(inside));
        file.and_then(|mut it| it.write_all(&bytes))
            .context(|| format!("cannot check `{name}` out"))
    }
}
