//! `file.managed`.

use saltern_local::attributes::{self, Wanted};
use saltern_local::fields::Word;
use saltern_local::obstacle::{self, Place};
use saltern_local::source::{self, Sources};
use saltern_local::{checksum, follows_salt};
use saltern_sdk::protocol::launch::{Launch, Surroundings, Task};
use saltern_sdk::protocol::state::{Change, Description, Plan, Verdict};
use saltern_sdk::protocol::{names, pointer};
use saltern_sdk::{
    Attributes, Metadata, Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Writer,
};

use crate::shell;

/// A larger file is shown by its size and digest, and never enters the sandbox.
const MAX_DIFF_BYTES: u64 = 5 << 20;

/// A file with given contents, owner and mode. A symlink is followed, and stays.
#[derive(Spec)]
#[spec(kind = "file.managed")]
pub struct Managed {
    /// The file's path.
    #[spec(grant = "file", parents = "makedirs", force = "force", replace)]
    name: Path,
    /// Its text, or a list of its lines. With neither this nor `source`, the contents are left
    /// alone, and a new file is empty.
    contents: Option<OneOrMany<Word>>,
    /// End `contents` with a newline if it has none. Default: true.
    contents_newline: Option<bool>,
    /// A file on this machine or a URL to copy, byte for byte. Of a list, the first that exists.
    #[spec(grant = "read", download = "source_hash", default)]
    source: OneOrMany<Path>,
    /// The source's digest, as `sha256=HEX`, or the path or URL of a file that lists it.
    #[spec(grant = "read", download = "")]
    source_hash: Option<String>,
    /// The source's name in that file.
    source_hash_name: Option<String>,
    /// Take a URL that has no `source_hash`.
    #[spec(default)]
    skip_verify: bool,
    /// Make the file if it is missing. Default: true.
    create: Option<bool>,
    /// Accept empty `contents`. Default: true.
    allow_empty: Option<bool>,
    /// A shell command that must accept new contents. Their temporary file is its last word.
    #[spec(grant = "command")]
    check_cmd: Option<String>,
    /// How that file's name ends.
    #[spec(default)]
    tmp_ext: String,
    /// Where old contents are kept, under the file's name, `_` and the start of their SHA-256.
    #[spec(grant = "tree", parents)]
    backup_folder: Option<Path>,
    /// Its mode, in octal, or `keep` for the source's. Default: an existing file keeps its own.
    mode: Option<Word>,
    /// Its owner, by name or number. Default: an existing file keeps its own.
    user: Option<Word>,
    /// Its group, likewise.
    group: Option<Word>,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// The mode of those folders. Default: `mode` with search bits.
    dir_mode: Option<Word>,
    /// Change the contents of a file that exists. Default: true.
    replace: Option<bool>,
    /// Show the diff of its contents. Default: true.
    show_changes: Option<bool>,
    /// Remove a folder, FIFO, socket or device that is in the way.
    #[spec(default)]
    force: bool,
}

/// Where contents are.
enum Body<'a> {
    Text(String),
    File(&'a str, u64),
}

/// Contents, with their SHA-256.
struct Contents<'a> {
    body: Body<'a>,
    digest: String,
}

impl<'a> Contents<'a> {
    fn of_text(text: String) -> Self {
        let digest = checksum::sha256(&names::to_bytes(&text));
        Self { body: Body::Text(text), digest }
    }

    fn of_file(host: &Reader, path: &'a str, found: &Metadata) -> Result<Self> {
        Ok(Self { body: Body::File(path, found.size), digest: host.digest(path)? })
    }

    fn size(&self) -> u64 {
        match &self.body {
            Body::Text(text) => names::to_bytes(text).len() as u64,
            Body::File(_, size) => *size,
        }
    }

    /// The contents, if they are text and small enough to show.
    fn text(&self, host: &Reader) -> Option<String> {
        let text = match &self.body {
            _ if self.size() > MAX_DIFF_BYTES => None,
            Body::Text(text) => String::from_utf8(names::to_bytes(text)).ok(),
            // The operator may have set the limit on whole reads lower, which costs only the diff.
            Body::File(path, _) => host.read_text(path).ok().flatten(),
        };
        text.filter(|text| !text.contains('\0'))
    }

    fn summary(&self) -> String {
        format!("{} bytes, sha256 {}", self.size(), self.digest)
    }
}

/// With this option, modes are those of `open` and `mkdir`: masked, and no drift afterwards.
fn umask(host: &Reader) -> Option<u32> {
    host.option("umask")?.as_u64()?.try_into().ok()
}

impl Managed {
    fn wanted<'a>(&'a self, mode: Option<&'a Word>) -> Wanted<'a> {
        Wanted { mode, user: self.user.as_ref(), group: self.group.as_ref() }
    }

    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::File, force: self.force }
    }

    fn sources(&self) -> Sources<'_> {
        Sources {
            candidates: &self.source.0,
            hash: self.source_hash.as_deref(),
            hash_name: self.source_hash_name.as_deref(),
            skip_verify: self.skip_verify,
        }
    }

    fn text(&self, host: &Reader) -> Option<String> {
        let mut lines: Vec<&str> = self.contents.as_ref()?.0.iter().map(|line| &**line).collect();
        let adds_newline = self.contents_newline != Some(false);
        if adds_newline && follows_salt(host) {
            lines = lines.into_iter().flat_map(str::lines).flat_map(|it| [it, "\n"]).collect();
            return Some(lines.concat());
        }
        let mut text = lines.join("\n");
        if adds_newline && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Some(text)
    }

    /// The source's contents, unless its digest shows that the file has them with no download.
    fn fetch(&self, host: &Reader, exists: bool) -> Result<Option<Contents<'_>>> {
        let sources = self.sources();
        let checksum = sources.checksum(host)?;
        if let Some(checksum) = checksum.as_ref().filter(|_| exists)
            && self.source.0.iter().all(|it| source::is_url(it))
            && checksum.fits(host, &self.name)?
        {
            return Ok(None);
        }
        let (path, found) = sources.open(host, checksum.as_ref())?;
        Contents::of_file(host, path, &found).map(Some)
    }

    /// The mode that the spec gives, or with `keep` the source's.
    fn mode(&self, host: &Reader) -> Result<Option<Word>> {
        if !self.keeps_mode() {
            return Ok(self.mode.clone());
        }
        let found =
            self.source.0.iter().find_map(|path| host.stat(path).transpose()).transpose()?;
        Ok(found.map(|found| Word(format!("{:o}", found.mode))))
    }

    fn keeps_mode(&self) -> bool {
        self.mode.as_ref().is_some_and(|mode| mode.eq_ignore_ascii_case("keep"))
    }

    /// Has `check_cmd` judge the new contents.
    fn vet(&self, host: &Writer, new: &Contents<'_>) -> Result<()> {
        let Some(command) = &self.check_cmd else { return Ok(()) };
        let bytes = match &new.body {
            Body::Text(text) => names::to_bytes(text),
            Body::File(path, _) => host.read(path)?.unwrap_or_default(),
        };
        let around = Surroundings { suffix: self.tmp_ext.clone(), ..Surroundings::default() };
        let launch = Launch { around, ..Task::Shell(command.clone()).into() };
        let outcome = host.launch(&launch, Some(&bytes))?.outcome;
        if outcome.code == 0 {
            return Ok(());
        }
        let mut lines = vec!["`check_cmd` refused the new contents".to_owned()];
        // What it prints may quote them.
        lines.extend(shell::last_lines(&outcome).into_iter().filter(|_| self.shows_changes()));
        Err(Problem::new(lines.join("\n")).field("/check_cmd"))
    }

    fn back_up(&self, host: &Writer, old: &Contents<'_>, found: &Metadata) -> Result<()> {
        let Some(folder) = self.backup_folder.as_deref() else { return Ok(()) };
        if host.stat(folder)?.is_none() {
            let private = Attributes { mode: Some(0o700), uid: None, gid: None };
            host.make_parents_with(folder, private)?;
            host.make_directory(folder, private)?;
        }
        let name = self.name.rsplit('/').next().unwrap_or_default();
        host.copy(&self.name, &format!("{folder}/{name}_{:.16}", old.digest), attributes::of(found))
    }

    fn shows_changes(&self) -> bool {
        self.show_changes != Some(false)
    }

    /// What the file holds now, and what to write if that must change.
    fn compare(
        &self,
        host: &Reader,
        found: Option<&Metadata>,
    ) -> Result<(Option<Contents<'_>>, Option<Contents<'_>>)> {
        let old = found.map(|found| Contents::of_file(host, &self.name, found)).transpose()?;
        let is_ignored = |field: &&str| pointer::covered(host.ignored(), field);
        let stays = self.replace == Some(false) || ["/contents", "/source"].iter().any(is_ignored);
        let new = match self.text(host) {
            _ if old.is_some() && stays => None,
            Some(text) => Some(Contents::of_text(text)),
            None if !self.source.0.is_empty() => self.fetch(host, old.is_some())?,
            None => old.is_none().then(|| Contents::of_text(String::new())),
        };
        if let Some(result) = new.as_ref().or(old.as_ref()) {
            host.output("path", &*self.name);
            host.output("sha256", result.digest.as_str());
            host.output("size", result.size());
        }
        let new = new.filter(|new| old.as_ref().is_none_or(|old| old.digest != new.digest));
        Ok((old, new))
    }

    fn diff(&self, host: &Reader, old: Option<&Contents<'_>>, new: &Contents<'_>) -> Change {
        if !self.shows_changes() {
            return Change { sensitive: true, ..Change::new("/contents", old.map(|_| ""), "") };
        }
        match (old.map(|old| old.text(host)), new.text(host)) {
            (Some(None), _) | (_, None) => {
                Change::new("/contents", old.map(Contents::summary), new.summary())
            }
            (before, after) => Change::new("/contents", before.flatten(), after),
        }
    }
}

impl Module for Managed {
    fn describe(&self, _: &Reader) -> Result<Description> {
        self.wanted(self.mode.as_ref().filter(|_| !self.keeps_mode())).mode()?;
        self.sources().check()?;
        attributes::parse_mode(self.dir_mode.as_ref(), "/dir_mode")?;
        let refuse = |message: &str, field: &str| Err(Problem::new(message).field(field));
        match &self.contents {
            Some(_) if !self.source.0.is_empty() => {
                refuse("give `contents` or `source`, not both", "/source")
            }
            Some(lines)
                if self.allow_empty == Some(false) && lines.0.iter().all(|it| it.is_empty()) =>
            {
                refuse("the contents are empty, and `allow_empty` is false", "/contents")
            }
            _ if self.keeps_mode() && self.source.0.is_empty() => {
                refuse("the mode `keep` needs a `source`", "/mode")
            }
            _ => Ok(Description::default()),
        }
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let (found, clearing) = self.place().survey(host)?;
        if found.is_none() && self.create == Some(false) {
            host.note("it is missing, and `create` is false");
            return Ok(Plan::new(Verdict::Unchanged));
        }
        let mut changes = self.wanted(self.mode(host)?.as_ref()).changes(host, found.as_ref())?;
        if found.is_some() && umask(host).is_some() {
            changes.retain(|change| change.field != "/mode");
        }
        if let Some(source) = self.source.0.first()
            && host.dependencies_unapplied()
            && !follows_salt(host)
            && self.sources().are_missing(host)?
        {
            host.note(format!("the source `{source}` does not exist yet"));
            changes.push(Change::new("/source", (), &**source));
        } else if let (old, Some(new)) = self.compare(host, found.as_ref())? {
            changes.push(self.diff(host, old.as_ref(), &new));
        }
        Ok(obstacle::plan(found.is_some(), clearing, changes))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let masked = |mode: Option<u32>| mode.map(|bits| bits & !umask(host).unwrap_or(0));
        let mut set = self.wanted(self.mode(host)?.as_ref()).resolve(host)?;
        set.mode = masked(set.mode);
        let found = self.place().clear(host)?;
        let (old, new) = self.compare(host, found.as_ref())?;
        new.iter().try_for_each(|new| self.vet(host, new))?;
        if let (Some(old), Some(found), Some(_)) = (&old, &found, &new) {
            self.back_up(host, old, found)?;
        }
        if self.makedirs && found.is_none() {
            let inherited = attributes::for_parents(set);
            let mode = attributes::parse_mode(self.dir_mode.as_ref(), "/dir_mode")?;
            host.make_parents_with(
                &self.name,
                Attributes { mode: masked(mode).or(inherited.mode), ..set },
            )?;
        }
        match new.map(|new| new.body) {
            Some(Body::Text(text)) => host.write_with(&self.name, names::to_bytes(&text), set),
            Some(Body::File(source, _)) => host.copy(source, &self.name, set),
            None => host.set_attributes(&self.name, set),
        }
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
