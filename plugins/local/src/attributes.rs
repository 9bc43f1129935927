//! Owner, group and mode, which files and folders share.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Change;
use saltern_sdk::{Attributes, Metadata, NodeType};

use crate::fields::Word;

/// The number of an owner who does not exist yet. No file has it.
pub const UNBORN: u32 = u32::MAX;

/// A mode's digits are octal however it is written, as in Salt: `644`, `"0644"` or `0o644`.
pub fn parse_mode(mode: Option<&Word>, field: &str) -> Result<Option<u32>> {
    let Some(Word(text)) = mode else { return Ok(None) };
    let digits = text.strip_prefix("0o").unwrap_or(text);
    let bits = u32::from_str_radix(digits, 8).ok().filter(|bits| *bits <= 0o7777);
    let problem = || Problem::new(format!("`{text}` is not a file mode")).field(field);
    bits.map(Some).ok_or_else(|| problem().hint("write up to four octal digits, like \"0644\""))
}

/// What a spec asks for.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub mode: Option<&'a Word>,
    pub user: Option<&'a Word>,
    pub group: Option<&'a Word>,
}

impl Wanted<'_> {
    pub fn mode(&self) -> Result<Option<u32>> {
        parse_mode(self.mode, "/mode")
    }

    /// The numbers to set.
    pub fn resolve(&self, host: &Writer) -> Result<Attributes> {
        self.numbers(host, false)
    }

    /// The numbers for a plan, where a name that something earlier may yet make is [`UNBORN`].
    pub fn foresee(&self, host: &Reader) -> Result<Attributes> {
        self.numbers(host, crate::may_come_later(host))
    }

    fn numbers(&self, host: &Reader, is_lenient: bool) -> Result<Attributes> {
        let number =
            |name: Option<&Word>, what: &str, look_up: fn(&Reader, &str) -> Result<_>| {
                let Some(Word(name)) = name else { return Ok(None) };
                match name.parse().map_or_else(|_| look_up(host, name), |id| Ok(Some(id)))? {
                    None if is_lenient => Ok(Some(UNBORN)),
                    None => Err(Problem::new(format!("there is no {what} `{name}`"))
                        .field(format!("/{what}"))),
                    id => Ok(id),
                }
            };
        Ok(Attributes {
            mode: self.mode()?,
            uid: number(self.user, "user", Reader::user_id)?,
            gid: number(self.group, "group", Reader::group_id)?,
        })
    }

    /// How what was `found` differs.
    pub fn changes(&self, host: &Reader, found: Option<&Metadata>) -> Result<Vec<Change>> {
        let set = self.foresee(host)?;
        let octal = |mode: u32| format!("{mode:04o}");
        let mut changes = Vec::new();
        if let Some(mode) = set.mode.filter(|mode| found.is_none_or(|it| it.mode != *mode)) {
            changes.push(Change::new("/mode", found.map(|it| octal(it.mode)), octal(mode)));
        }
        let owners = [
            ("/user", self.user, set.uid, found.map(|it| it.uid)),
            ("/group", self.group, set.gid, found.map(|it| it.gid)),
        ];
        for (field, name, wanted, there) in owners {
            if let Some(Word(name)) = name.filter(|_| wanted != there) {
                changes.push(Change::new(field, there, name.as_str()));
            }
        }
        Ok(changes)
    }
}

/// What missing parents get: the same owner, and the mode with a search bit for each read bit.
pub fn for_parents(own: Attributes) -> Attributes {
    Attributes { mode: own.mode.map(|mode| (mode & 0o777) | 0o700 | ((mode & 0o444) >> 2)), ..own }
}

/// All that is `found`, to give to a copy.
pub fn of(found: &Metadata) -> Attributes {
    Attributes { mode: Some(found.mode), uid: Some(found.uid), gid: Some(found.gid) }
}

/// The part of `set` that what is `found` lacks, if any. A link has no mode.
pub fn lacking(set: Attributes, found: &Metadata) -> Option<Attributes> {
    let mode = set.mode.filter(|_| found.node_type != NodeType::Symlink);
    let pairs = [(mode, found.mode), (set.uid, found.uid), (set.gid, found.gid)];
    let differs = pairs.iter().any(|(wanted, there)| wanted.is_some_and(|it| it != *there));
    differs.then_some(Attributes { mode, ..set })
}
