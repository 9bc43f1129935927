//! `file.managed`.

use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Description, Plan};
use saltern_sdk::{
    Attributes, Metadata, Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Writer,
};
use sha2::{Digest, Sha256};

use crate::attributes::{self, Wanted, Word};
use crate::obstacle::{self, Place};

/// A larger file is shown by its size and digest, and never enters the sandbox.
const MAX_DIFF_BYTES: u64 = 5 << 20;
/// In `contents`, this plus a byte is a character that stands for the byte.
const RAW_BYTES: u32 = 0x10_FE00;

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
    /// A file on this machine to copy, of any size, byte for byte.
    #[spec(grant = "read")]
    source: Option<Path>,
    /// Its mode, in octal. Default: an existing file keeps its own.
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
    Bytes(Vec<u8>),
    File(&'a str, u64),
}

/// Contents, with their SHA-256.
struct Contents<'a> {
    body: Body<'a>,
    digest: String,
}

impl<'a> Contents<'a> {
    fn of_text(text: String) -> Self {
        let bytes = bytes_of(text);
        let nibbles = Sha256::digest(&bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let digest = nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect();
        Self { body: Body::Bytes(bytes), digest }
    }

    fn of_file(host: &Reader, path: &'a str, found: &Metadata) -> Result<Self> {
        Ok(Self { body: Body::File(path, found.size), digest: host.digest(path)? })
    }

    fn of_source(host: &Reader, path: &'a str) -> Result<Self> {
        let fault = match host.stat(path)? {
            Some(found) if found.node_type == NodeType::File => {
                return Self::of_file(host, path, &found);
            }
            Some(found) => format!("is a {}, not a file", obstacle::in_words(found.node_type)),
            None => "does not exist".into(),
        };
        Err(Problem::new(format!("the source `{path}` {fault}")).field("/source"))
    }

    fn size(&self) -> u64 {
        match &self.body {
            Body::Bytes(bytes) => bytes.len() as u64,
            Body::File(_, size) => *size,
        }
    }

    /// The contents, if they are text and small enough to show.
    fn text(&self, host: &Reader) -> Option<String> {
        let text = match &self.body {
            _ if self.size() > MAX_DIFF_BYTES => None,
            Body::Bytes(bytes) => String::from_utf8(bytes.clone()).ok(),
            // The operator may have set the limit on whole reads lower, which costs only the diff.
            Body::File(path, _) => host.read_text(path).ok().flatten(),
        };
        text.filter(|text| !text.contains('\0'))
    }

    fn summary(&self) -> String {
        format!("{} bytes, sha256 {}", self.size(), self.digest)
    }
}

fn bytes_of(text: String) -> Vec<u8> {
    let raw = |it: char| u8::try_from(u32::from(it).checked_sub(RAW_BYTES)?).ok();
    if text.is_ascii() {
        return text.into_bytes();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match raw(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// With this option, modes are those of `open` and `mkdir`: masked, and no drift afterwards.
fn umask(host: &Reader) -> Option<u32> {
    host.option("umask")?.as_u64()?.try_into().ok()
}

impl Managed {
    fn wanted(&self) -> Wanted<'_> {
        Wanted { mode: self.mode.as_ref(), user: self.user.as_ref(), group: self.group.as_ref() }
    }

    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::File, force: self.force }
    }

    fn text(&self) -> Option<String> {
        let lines: Vec<&str> = self.contents.as_ref()?.0.iter().map(|line| &*line.0).collect();
        let mut text = lines.join("\n");
        if self.contents_newline != Some(false) && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Some(text)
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
        let new = match (self.text(), &self.source) {
            _ if old.is_some() && stays => None,
            (Some(text), _) => Some(Contents::of_text(text)),
            (None, Some(source)) => Some(Contents::of_source(host, source)?),
            (None, None) => old.is_none().then(|| Contents::of_text(String::new())),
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
        if self.show_changes == Some(false) {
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
        self.wanted().mode()?;
        attributes::parse_mode(self.dir_mode.as_ref(), "/dir_mode")?;
        let refuse = |message: &str| Err(Problem::new(message).field("/source"));
        match &self.source {
            Some(_) if self.contents.is_some() => refuse("give `contents` or `source`, not both"),
            Some(source) if source.contains("://") => refuse("a URL as `source` is not supported"),
            _ => Ok(Description::default()),
        }
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let (found, clearing) = self.place().survey(host)?;
        let mut changes = self.wanted().changes(host, found.as_ref())?;
        if found.is_some() && umask(host).is_some() {
            changes.retain(|change| change.field != "/mode");
        }
        if let Some(source) = &self.source
            && host.dependencies_unapplied()
            && host.stat(source)?.is_none()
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
        let mut set = self.wanted().resolve(host)?;
        set.mode = masked(set.mode);
        let found = self.place().clear(host)?;
        let (_, new) = self.compare(host, found.as_ref())?;
        if self.makedirs && found.is_none() {
            let inherited = attributes::for_parents(set);
            let mode = attributes::parse_mode(self.dir_mode.as_ref(), "/dir_mode")?;
            host.make_parents_with(
                &self.name,
                Attributes { mode: masked(mode).or(inherited.mode), ..set },
            )?;
        }
        match new.map(|new| new.body) {
            Some(Body::Bytes(bytes)) => host.write_with(&self.name, bytes, set),
            Some(Body::File(source, _)) => host.copy(source, &self.name, set),
            None => host.set_attributes(&self.name, set),
        }
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
