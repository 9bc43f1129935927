//! What a state module can ask of the host. A [`Reader`] has no way to write.

use std::cell::RefCell;
use std::time::Duration;

use saltern_protocol::connection::{Connected, Offer};
use saltern_protocol::launch::Launch;
use saltern_protocol::state::{
    Applied, Dependency, Pending, Previous, Request as Call, Run, Supplier,
};

use crate::bindings::saltern::plugin::fs::Content;
use crate::bindings::to_problem;
use crate::imports::{exec, fs, http, secrets};
use crate::{
    Attributes, Field, Launched, Metadata, Outcome, Problem, Request, Response, Result,
    ShellOptions, Value,
};

impl Attributes {
    /// Changes nothing, and gives a new file the system's defaults.
    pub const KEEP: Self = Self { mode: None, uid: None, gid: None };
}

#[allow(clippy::derivable_impls, reason = "the struct is generated")]
impl Default for ShellOptions {
    fn default() -> Self {
        Self { cwd: None, env: Vec::new(), stdin: None, timeout_ms: None }
    }
}

/// The host during a plan.
pub struct Reader {
    call: Call<'static>,
    answer: RefCell<Applied>,
}

impl Reader {
    pub(crate) fn new(call: Call<'static>) -> Self {
        Self { call, answer: RefCell::default() }
    }

    pub(crate) fn finish(self) -> Applied {
        self.answer.into_inner()
    }

    /// The resource's id.
    pub fn id(&self) -> &str {
        &self.call.id
    }

    /// The resource's kind, which a pattern may have claimed.
    pub fn kind(&self) -> &str {
        &self.call.kind
    }

    /// What the operator asked of this run.
    pub fn asked(&self) -> &Run<'static> {
        &self.call.run
    }

    /// A setting that the resource's generator gave for this module.
    pub fn option(&self, name: &str) -> Option<&Value> {
        self.call.options.get(name)
    }

    /// Pointers to the fields that must stay as the real thing has them, if that exists.
    pub fn ignored(&self) -> &[String] {
        &self.call.ignored
    }

    /// Whether the thing is another's, so that a plan should only give its outputs.
    pub fn observes_only(&self) -> bool {
        self.call.observe_only
    }

    /// Whether a resource that notifies this one has changed, or in a plan would.
    pub fn notified(&self) -> bool {
        self.call.notified
    }

    /// The connection that `describe` chose. The first `describe` has none.
    pub fn connection(&self) -> Option<&Connected> {
        self.call.connection.as_deref()
    }

    /// The resources that provide a key which `describe` said that this one needs.
    pub fn suppliers<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Supplier> {
        self.call.suppliers.iter().filter(move |it| it.keys.iter().any(|known| known == key))
    }

    /// What the last apply left on record.
    pub fn previous(&self) -> Option<&Previous<'static>> {
        self.call.previous.as_ref()
    }

    /// The resources that go directly before this one.
    pub fn dependencies(&self) -> &[Dependency] {
        &self.call.dependencies
    }

    /// Whether this is a plan, and something earlier has a change that it has not made.
    pub fn dependencies_unapplied(&self) -> bool {
        self.dependencies().iter().any(|dependency| dependency.unapplied)
    }

    /// What [`State::survey`](crate::State::survey) said of this resource, if that still holds.
    /// In an apply, the plan's `hint`.
    pub fn hint(&self) -> Option<&Value> {
        self.call.hint.as_deref()
    }

    /// The spec that was last applied, if it differs from this one.
    pub fn previous_spec<T: Field>(&self) -> Option<T> {
        T::from_json(self.call.previous.as_ref()?.spec.as_deref()?.clone()).ok()
    }

    /// What an earlier call gave to [`remember`](Self::remember) or [`output`](Self::output).
    pub fn recall<T: Field>(&self, key: &str) -> Option<T> {
        let previous = self.call.previous.as_ref()?;
        T::from_json(previous.private.get(key).or(previous.outputs.get(key))?.clone()).ok()
    }

    /// Keeps a value on record for later calls. It is never shown.
    pub fn remember(&self, key: &str, value: impl Into<Value>) {
        self.answer.borrow_mut().private.insert(key.into(), value.into());
    }

    /// Gives other resources a value to refer to. Set it in `read` and in `apply`.
    pub fn output(&self, key: &str, value: impl Into<Value>) {
        self.answer.borrow_mut().outputs.insert(key.into(), value.into());
    }

    /// Gives the operator a sensitive value, through `saltern output`.
    pub fn export(&self, name: &str, value: impl Into<Value>) {
        self.answer.borrow_mut().exports.insert(name.into(), value.into());
    }

    /// Gives other resources a connection.
    pub fn offer(&self, offer: Offer) {
        self.answer.borrow_mut().offer = Some(offer);
    }

    /// Shows the operator a remark beside this resource.
    pub fn note(&self, remark: impl Into<String>) {
        self.answer.borrow_mut().notes.push(remark.into());
    }

    /// What is at a path, if anything.
    pub fn stat(&self, path: &str) -> Result<Option<Metadata>> {
        fs::stat(path).map_err(to_problem)
    }

    /// A file's bytes, or `None` if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        fs::read(path).map_err(to_problem)
    }

    /// A file's text, or `None` if there is no such file.
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        let not_text = |_| Problem::new(format!("`{path}` is not UTF-8 text"));
        self.read(path)?.map(|bytes| String::from_utf8(bytes).map_err(not_text)).transpose()
    }

    /// At most `length` bytes of a file. Past its end there are none.
    pub fn read_range(&self, path: &str, offset: u64, length: u32) -> Result<Vec<u8>> {
        fs::read_range(path, offset, length).map_err(to_problem)
    }

    /// A file's SHA-256 in hex. The host reads it as a stream.
    pub fn digest(&self, path: &str) -> Result<String> {
        fs::digest(path).map_err(to_problem)
    }

    /// The names in a folder, sorted.
    pub fn entries(&self, path: &str) -> Result<Vec<String>> {
        fs::entries(path).map_err(to_problem)
    }

    /// How many entries [`Writer::remove_tree`] would remove.
    pub fn count_tree(&self, path: &str) -> Result<u64> {
        fs::count_tree(path).map_err(to_problem)
    }

    /// A user's number, or `None` if there is no such user.
    pub fn user_id(&self, name: &str) -> Result<Option<u32>> {
        fs::user_id(name).map_err(to_problem)
    }

    /// A group's number, or `None` if there is no such group.
    pub fn group_id(&self, name: &str) -> Result<Option<u32>> {
        fs::group_id(name).map_err(to_problem)
    }

    /// Runs a program that the manifest lists. A plan may run only the read-only ones.
    pub fn run(&self, argv: &[&str]) -> Result<Outcome> {
        self.run_with(argv, None, None)
    }

    /// Like [`run`](Self::run), with standard input and a time-out.
    pub fn run_with(
        &self,
        argv: &[&str],
        stdin: Option<&str>,
        timeout: Option<Duration>,
    ) -> Result<Outcome> {
        let argv: Vec<String> = argv.iter().map(|word| (*word).to_owned()).collect();
        exec::run(&argv, stdin, timeout.map(milliseconds)).map_err(to_problem)
    }

    /// Runs the text of a `guard` field or, in an apply, of a `command` field.
    pub fn shell(&self, script: &str, options: &ShellOptions) -> Result<Outcome> {
        exec::shell(script, options).map_err(to_problem)
    }

    /// Like [`run`](Self::run) or [`shell`](Self::shell), with more choices. `file` is put in a
    /// temporary file, whose path becomes the command's last word.
    pub fn launch(&self, launch: &Launch, file: Option<&[u8]>) -> Result<Launched> {
        exec::launch(&serde_json::to_string(launch)?, file).map_err(to_problem)
    }

    /// Sends a request to a declared endpoint. A plan may use only its read-only methods.
    pub fn send(&self, request: Request) -> Result<Response> {
        http::send(&request).map_err(to_problem)
    }

    /// A secret that the manifest lists.
    pub fn secret(&self, name: &str) -> Result<Vec<u8>> {
        secrets::get(name).map_err(to_problem)
    }
}

/// The host during an apply or a delete. It is a [`Reader`] too.
pub struct Writer(pub(crate) Reader);

impl std::ops::Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.0
    }
}

impl Writer {
    /// A UUID for this change, the same after a crash. Send it as an idempotency key.
    pub fn attempt(&self) -> &str {
        self.call.attempt.as_deref().unwrap_or_default()
    }

    /// The token that the last call gave to [`pending`](Self::pending).
    pub fn token(&self) -> Option<&str> {
        self.call.token.as_deref()
    }

    /// Says that the target is still at work. The host makes this call again after `wait`, with
    /// the token, even if Saltern was restarted meanwhile.
    pub fn pending(&self, token: impl Into<String>, wait: Duration) -> Result<()> {
        let pending = Pending { token: token.into(), retry_after_ms: milliseconds(wait) };
        self.answer.borrow_mut().pending = Some(pending);
        Ok(())
    }

    /// In an apply, fails the resource and keeps its outputs, which an error would lose.
    pub fn fail(&self, problem: Problem) -> Result<()> {
        self.answer.borrow_mut().failure = Some(problem);
        Ok(())
    }

    /// In an apply, says that it turned out to change nothing.
    pub fn unchanged(&self) {
        self.answer.borrow_mut().unchanged = true;
    }

    /// In a delete, says why the thing is left in place.
    pub fn keep(&self, reason: impl Into<String>) {
        self.answer.borrow_mut().kept = Some(reason.into());
    }

    /// Replaces a file atomically. It keeps its owner and mode.
    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(path, bytes, Attributes::KEEP)
    }

    /// Replaces a file atomically, with this owner and mode.
    pub fn write_with(&self, path: &str, bytes: impl AsRef<[u8]>, set: Attributes) -> Result<()> {
        fs::write(path, &Content::Bytes(bytes.as_ref().into()), set).map_err(to_problem)
    }

    /// Replaces a file atomically with a copy of another, of any size.
    pub fn copy(&self, from: &str, to: &str, set: Attributes) -> Result<()> {
        fs::write(to, &Content::CopyOf(from.into()), set).map_err(to_problem)
    }

    /// Makes one folder.
    pub fn make_directory(&self, path: &str, set: Attributes) -> Result<()> {
        fs::make_directory(path, set).map_err(to_problem)
    }

    /// Makes the missing folders above a path. The host removes them once they are empty again.
    pub fn make_parents(&self, path: &str) -> Result<()> {
        self.make_parents_with(path, Attributes::KEEP)
    }

    /// Like [`make_parents`](Self::make_parents), with this owner and mode.
    pub fn make_parents_with(&self, path: &str, set: Attributes) -> Result<()> {
        fs::make_parents(path, set).map_err(to_problem)
    }

    /// Makes or replaces a symlink.
    pub fn make_symlink(&self, path: &str, target: &str) -> Result<()> {
        fs::make_symlink(path, target).map_err(to_problem)
    }

    /// Changes owner or mode.
    pub fn set_attributes(&self, path: &str, set: Attributes) -> Result<()> {
        fs::set_attributes(path, set).map_err(to_problem)
    }

    /// Sets when it was last read and changed, in seconds since 1970. What is left out is now.
    pub fn set_times(
        &self,
        path: &str,
        accessed: Option<i64>,
        modified: Option<i64>,
    ) -> Result<()> {
        fs::set_times(path, accessed, modified).map_err(to_problem)
    }

    /// Gives a file, link or folder a name at which nothing is.
    pub fn rename(&self, old: &str, new: &str) -> Result<()> {
        fs::rename(old, new).map_err(to_problem)
    }

    /// Removes a file, a link or an empty folder. A folder that holds something is kept.
    pub fn remove(&self, path: &str) -> Result<()> {
        if !fs::remove(path).map_err(to_problem)? {
            self.keep(format!("`{path}` holds other files"));
        }
        Ok(())
    }

    /// Removes a path and all below it.
    pub fn remove_tree(&self, path: &str) -> Result<()> {
        fs::remove_tree(path).map_err(to_problem)
    }
}

fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
