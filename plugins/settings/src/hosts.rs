//! `host.*`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use saltern_local::program::check_name;
use saltern_local::{nothing_to_delete, tell_salt};
use saltern_sdk::protocol::names;
use saltern_sdk::protocol::state::Plan;
use saltern_sdk::{Module, OneOrMany, Problem, Reader, Result, Spec, Value, Writer, json};

const HOSTS: &str = "/etc/hosts";

/// A name in `/etc/hosts`. It stays on removal.
#[derive(Spec)]
#[spec(kind = "host.present", ownership = "part", traceless)]
pub struct Present {
    /// The name.
    name: String,
    /// Its addresses.
    ip: OneOrMany<String>,
    /// A comment for their lines.
    comment: Option<String>,
    /// Take it from all other addresses.
    #[spec(default)]
    clean: bool,
}

/// A name that these addresses do not have in `/etc/hosts`.
#[derive(Spec)]
#[spec(kind = "host.absent", ownership = "part", traceless)]
pub struct Absent {
    /// The name.
    name: String,
    /// The addresses.
    ip: OneOrMany<String>,
}

/// All the names that an address has in `/etc/hosts`.
#[derive(Spec)]
#[spec(kind = "host.only", ownership = "part", traceless)]
pub struct Only {
    /// The address.
    name: String,
    /// Its names.
    hostnames: OneOrMany<String>,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Entry {
    address: String,
    names: Vec<String>,
    comment: String,
}

impl Entry {
    fn parse(line: &str) -> Self {
        let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut words = entry.split_whitespace().map(str::to_owned);
        let address = words.next().unwrap_or_default();
        Self { address, names: words.collect(), comment: comment.trim().into() }
    }

    fn line(&self) -> Option<String> {
        let comment = if self.comment.is_empty() { "" } else { "\t\t# " };
        let line = format!("{}\t\t{}{comment}{}", self.address, self.names.join(" "), self.comment);
        (!self.names.is_empty()).then_some(line)
    }
}

/// The first entry of an address, which is added if there is none.
fn entry_of<'a>(entries: &'a mut Vec<Entry>, address: &str, field: &str) -> Result<&'a mut Entry> {
    if address.split('%').next().unwrap_or(address).parse::<IpAddr>().is_err() {
        return Err(Problem::new(format!("`{address}` is not an IP address")).field(field));
    }
    check_name(address, field)?;
    let at = entries.iter().position(|it| it.address == address).unwrap_or(entries.len());
    entries.extend(
        (at == entries.len()).then(|| Entry { address: address.into(), ..Entry::default() }),
    );
    Ok(&mut entries[at])
}

/// The names that an address has in a text.
fn names_of(text: &str, address: &str) -> Vec<String> {
    text.lines()
        .map(Entry::parse)
        .filter(|it| it.address == address)
        .flat_map(|it| it.names)
        .collect()
}

impl Present {
    fn changes(&self, old: &str, new: &str, _: bool) -> Value {
        let mut changes = json!({});
        let [old, new] = [old, new].map(|text| {
            let named = text.lines().map(Entry::parse).filter(|it| it.names.contains(&self.name));
            BTreeMap::from_iter(named.map(|it| (it.address, it.comment)))
        });
        for (address, comment) in &new {
            if !old.contains_key(address) {
                changes["added"][address] = json!([self.name]);
            }
            if self.comment.is_some() && !comment.is_empty() && old.get(address) != Some(comment) {
                changes["comment_added"][address] = json!([comment]);
            }
        }
        for address in old.keys().filter(|it| !new.contains_key(*it)) {
            changes["removed"][address] = json!([self.name]);
        }
        changes
    }

    fn edit(&self, entries: &mut Vec<Entry>) -> Result<()> {
        check_name(&self.name, "/name")?;
        for address in &self.ip.0 {
            let is_there =
                entries.iter().any(|it| it.address == *address && it.names.contains(&self.name));
            let entry = entry_of(entries, address, "/ip")?;
            entry.names.extend((!is_there).then(|| self.name.clone()));
            if let Some(comment) = self.comment.as_ref().filter(|it| !it.is_empty()) {
                entry.comment = comment.trim().replace(['\n', '\r'], " ");
            }
        }
        let others = entries.iter_mut().filter(|it| self.clean && !self.ip.0.contains(&it.address));
        others.for_each(|entry| entry.names.retain(|name| *name != self.name));
        Ok(())
    }
}

impl Absent {
    fn changes(&self, _: &str, _: &str, is_done: bool) -> Value {
        if is_done { json!({ "host": self.name }) } else { json!({}) }
    }

    fn edit(&self, entries: &mut [Entry]) -> Result<()> {
        let named = entries.iter_mut().filter(|it| self.ip.0.contains(&it.address));
        named.for_each(|entry| entry.names.retain(|name| *name != self.name));
        check_name(&self.name, "/name")
    }
}

impl Only {
    fn changes(&self, old: &str, new: &str, is_done: bool) -> Value {
        let [old, new] = [old, new].map(|text| names_of(text, &self.name).join(" "));
        if is_done { json!({ &self.name: { "old": old, "new": new } }) } else { json!({}) }
    }

    fn edit(&self, entries: &mut Vec<Entry>) -> Result<()> {
        entries.iter_mut().filter(|it| it.address == self.name).for_each(|it| it.names.clear());
        let names = self.hostnames.0.iter().flat_map(|names| names.split_whitespace());
        entry_of(entries, &self.name, "/name")?.names = names.map(Into::into).collect();
        Ok(())
    }
}

/// The file's text before and after an edit. A line that it does not touch stays as it is.
fn edited(host: &Reader, edit: impl FnOnce(&mut Vec<Entry>) -> Result<()>) -> Result<[String; 2]> {
    let old = names::from_bytes(&host.read(HOSTS)?.unwrap_or_default());
    let before = Vec::from_iter(old.lines().map(Entry::parse));
    let mut entries = before.clone();
    edit(&mut entries)?;
    let mut lines = old.lines().zip(&before);
    let new = crate::joined(entries.iter().filter_map(|entry| match lines.next() {
        Some((line, before)) if before == entry => Some(line.into()),
        _ => entry.line(),
    }));
    let is_same = new.lines().eq(old.lines());
    Ok([old.clone(), if is_same { old } else { new }])
}

macro_rules! modules {
    ($($kind:ty),+) => {$(
        impl Module for $kind {
            saltern_local::shares!("hosts");

            fn plan(&self, host: &Reader) -> Result<Plan> {
                let [old, new] = edited(host, |entries| self.edit(entries))?;
                let fate = if old == new { "is in the correct state" } else { "is set to be changed" };
                tell_salt(host, format!("Host {} {fate}", self.name), self.changes(&old, &new, false));
                Ok(crate::rewrite(&old, &new))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                let [old, new] = edited(host, |entries| self.edit(entries))?;
                host.write(HOSTS, names::to_bytes(&new))?;
                tell_salt(host, format!("Host {} was changed", self.name), self.changes(&old, &new, true));
                Ok(())
            }

            nothing_to_delete!();
        }
    )+};
}

modules!(Present, Absent, Only);
