//! `pkgrepo.managed` and `pkgrepo.absent`.

use saltern_local::fields::Word;
use saltern_local::program::{Program, check_name};
use saltern_local::{nothing_to_delete, tell_salt, text_change};
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Plan};
use saltern_sdk::{
    Attributes, Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Writer, json,
};

use crate::apt_sources::{self, Entry};
use crate::dnf_repos::{section, with_settings};
use crate::manager;

const MAIN_LIST: &str = "/etc/apt/sources.list";
const LISTS: &str = "/etc/apt/sources.list.d";
/// Prints the key `$2` from the key server `$1`. As in the manifest.
const RECEIVE: &str = r#"export GNUPGHOME="$(mktemp -d)"; trap 'gpgconf --kill all; rm -rf "$GNUPGHOME"' EXIT; gpg --batch --keyserver "$1" --recv-keys "$2" >&2; gpg --armor --export "$2""#;
const READABLE: Attributes = Attributes { mode: Some(0o644), ..Attributes::KEEP };

/// A repository of apt or dnf. It stays on removal.
#[derive(Spec)]
#[spec(kind = "pkgrepo.managed", ownership = "part", traceless)]
pub struct Managed {
    /// For apt, a line like `deb URL DIST COMPONENT`. For dnf, the repository's id.
    name: String,
    /// Whether it is used. Default: true.
    enabled: Option<Word>,
    /// The opposite.
    disabled: Option<bool>,
    /// apt: the `.list` file. Default: where it is already, else `/etc/apt/sources.list`.
    #[spec(grant = "file")]
    file: Option<Path>,
    /// apt: the file holds nothing else.
    #[spec(default)]
    clean_file: bool,
    /// apt: in place of the line's own.
    dist: Option<String>,
    /// apt: likewise, with commas between them.
    comps: Option<String>,
    /// apt: likewise.
    architectures: Option<String>,
    /// apt: the keyring that signs it, below `/etc/apt` or `/usr/share/keyrings`.
    signedby: Option<String>,
    /// apt: the path or URL of its key, which is fetched if the keyring is missing.
    #[spec(grant = "read", download = "")]
    key_url: Option<Path>,
    /// apt: or the key itself.
    key_text: Option<String>,
    /// apt: or the fingerprints of its keys, which `gpg` fetches if the keyring is missing.
    keyid: Option<OneOrMany<Word>>,
    /// apt: from there.
    keyserver: Option<String>,
    /// Has no effect: `apt-key` is never used.
    aptkey: Option<bool>,
    /// apt: fetch the lists of packages after a change. Default: true.
    refresh: Option<bool>,
    /// apt: its older name.
    refresh_db: Option<bool>,
    /// dnf: what people call it.
    humanname: Option<String>,
    /// dnf: its URLs.
    baseurl: Option<OneOrMany<String>>,
    /// dnf: or that of a list of mirrors.
    mirrorlist: Option<String>,
    /// dnf: or of a metalink.
    metalink: Option<String>,
    /// dnf: the URLs of its keys.
    gpgkey: Option<OneOrMany<String>>,
    /// dnf: check its packages' signatures.
    gpgcheck: Option<Word>,
    /// dnf: and those of its lists.
    repo_gpgcheck: Option<Word>,
    /// dnf: its priority.
    priority: Option<Word>,
    /// dnf: packages not to take from it.
    exclude: Option<String>,
    /// dnf: the only packages to take from it.
    includepkgs: Option<Word>,
    /// dnf: for how long its lists are trusted.
    metadata_expire: Option<Word>,
    /// dnf: its packages outrank a module's.
    module_hotfixes: Option<Word>,
    /// dnf: go on without it if it cannot be reached.
    skip_if_unavailable: Option<Word>,
    /// dnf: its cost, beside other repositories.
    cost: Option<Word>,
    /// dnf: a proxy's URL.
    proxy: Option<Word>,
    /// dnf: check its certificate.
    sslverify: Option<Word>,
    /// dnf: the file of the authority for that.
    sslcacert: Option<Word>,
    /// dnf: the file of this machine's certificate.
    sslclientcert: Option<Word>,
    /// dnf: and of its key.
    sslclientkey: Option<Word>,
    /// dnf: the user to sign in as.
    username: Option<Word>,
    /// dnf: its password.
    #[spec(sensitive)]
    password: Option<Word>,
}

/// A repository that neither apt nor dnf has.
#[derive(Spec)]
#[spec(kind = "pkgrepo.absent", ownership = "part", traceless)]
pub struct Absent {
    /// As for `pkgrepo.managed`.
    name: String,
}

/// A file's path, what it holds, and what it should.
type Edit = (String, Option<String>, String);

/// Where a repository's key comes from.
enum Key<'a> {
    File(&'a str),
    Text(&'a str),
    Server(&'a str, &'a [Word]),
}

impl Key<'_> {
    fn name(&self) -> String {
        match self {
            Self::File(text) | Self::Text(text) => (*text).into(),
            Self::Server(_, ids) => ids.iter().map(|id| &**id).collect(),
        }
    }

    fn fetch(&self, host: &Writer) -> Result<Vec<u8>> {
        match *self {
            Self::File(path) => Ok(host.read(path)?.unwrap_or_default()),
            Self::Text(text) => Ok(text.into()),
            Self::Server(server, ids) => {
                let receive = |id: &Word| {
                    check_name(server, "/keyserver").and(check_name(id, "/keyid"))?;
                    Program::new(&["sh", "-ec", RECEIVE, "sh", server, id]).run(host)
                };
                Ok(ids.iter().map(receive).collect::<Result<String>>()?.into())
            }
        }
    }
}

/// The machine's files of repositories, with their texts.
fn files(host: &Reader, is_apt: bool) -> Result<Vec<(String, String)>> {
    match is_apt {
        true => read_all(host, Some(MAIN_LIST), LISTS, ".list"),
        false => read_all(host, None, "/etc/yum.repos.d", ".repo"),
    }
}

/// Fails if a `.sources` file has an entry that `clashes`. apt reads those too, and they are not edited.
fn check_stanzas(host: &Reader, how: &str, clashes: impl Fn(&Entry) -> bool) -> Result<()> {
    let all = read_all(host, None, LISTS, ".sources")?;
    match all.iter().find(|(_, text)| Entry::of_stanzas(text).iter().any(&clashes)) {
        Some((path, _)) => Err(Problem::new(format!("`{path}` has this repository {how}"))
            .field("/name")
            .hint("a `.sources` file is not supported; change it with `file.managed`")),
        None => Ok(()),
    }
}

fn read_all(
    host: &Reader,
    first: Option<&str>,
    folder: &str,
    ending: &str,
) -> Result<Vec<(String, String)>> {
    let names = host.stat(folder)?.map_or(Ok(Vec::new()), |_| host.entries(folder))?;
    let paths =
        names.iter().filter(|it| it.ends_with(ending)).map(|name| format!("{folder}/{name}"));
    let mut files = Vec::new();
    for path in first.map(str::to_owned).into_iter().chain(paths) {
        if host.stat(&path)?.is_some_and(|found| found.node_type == NodeType::File) {
            files.extend(host.read_text(&path)?.map(|text| (path, text)));
        }
    }
    Ok(files)
}

fn entry(line: &str) -> Result<Entry> {
    let not_a_line =
        || Problem::new("expected a line like `deb URL DIST COMPONENT`").field("/name");
    Entry::parse(line).filter(|_| !line.trim().contains('\n')).ok_or_else(not_a_line)
}

fn changes(edits: &[Edit]) -> Vec<Change> {
    let show = |(path, old, new): &Edit| {
        text_change(&pointer::child("/files", path), old.as_deref(), new, true)
    };
    edits.iter().map(show).collect()
}

fn write(host: &Writer, edits: &[Edit]) -> Result<()> {
    edits.iter().try_for_each(|(path, old, new)| match old {
        Some(_) if new.trim().is_empty() && path != MAIN_LIST => host.remove(path),
        Some(_) => host.write(path, new),
        None => host.write_with(path, new, READABLE),
    })
}

impl Managed {
    fn is_disabled(&self) -> bool {
        let is_off = |word: &Word| matches!(&*word.to_lowercase(), "0" | "false" | "no" | "off");
        self.disabled == Some(true) || self.enabled.as_ref().is_some_and(is_off)
    }

    fn entry(&self) -> Result<Entry> {
        let mut entry = entry(&self.name)?;
        entry.is_disabled = self.is_disabled();
        entry.dist = self.dist.clone().unwrap_or(entry.dist);
        if let Some(components) = &self.comps {
            entry.components = components.split(',').map(|it| it.trim().into()).collect();
        }
        entry.set_option("arch", self.architectures.as_deref());
        entry.set_option("signed-by", self.signedby.as_deref());
        Ok(entry)
    }

    fn tell(&self, host: &Reader, verb: &str) {
        let name = saltern_local::source::shown(&self.name);
        tell_salt(
            host,
            format!("Package repo '{name}' {verb} configured"),
            json!({ "repo": name }),
        );
    }

    fn key(&self) -> Result<Option<Key<'_>>> {
        match (self.key_url.as_deref(), &self.key_text, &self.keyid, &self.keyserver) {
            (None, None, None, _) => Ok(None),
            (Some(path), None, None, _) => Ok(Some(Key::File(path))),
            (None, Some(text), None, _) => Ok(Some(Key::Text(text))),
            (None, None, Some(ids), Some(server)) => Ok(Some(Key::Server(server, &ids.0))),
            _ => {
                Err(Problem::new("give one of `key_url`, `key_text`, and `keyid` with `keyserver`"))
            }
        }
    }

    /// The key and its place, if it is not there yet. Like Salt, dnf goes by `gpgkey` alone.
    fn missing_key(&self, host: &Reader) -> Result<Option<(Key<'_>, String)>> {
        let Some(key) = self.key()? else { return Ok(None) };
        if !manager::has_apt(host)? {
            host.note("dnf takes its keys from `gpgkey`");
            return Ok(None);
        }
        let name = &saltern_local::checksum::sha256(key.name().as_bytes())[..16];
        let trusted = format!("/etc/apt/trusted.gpg.d/saltern-{name}.gpg");
        let path = self.entry()?.option("signed-by").map_or(trusted, Into::into);
        if !["/etc/apt/", "/usr/share/keyrings/"].iter().any(|folder| path.starts_with(folder)) {
            return Err(Problem::new(
                "a keyring must be below `/etc/apt` or `/usr/share/keyrings`",
            ));
        }
        let is_there = match (host.read(&path)?, &key) {
            (Some(kept), Key::Text(text)) => kept == apt_sources::keyring(&path, (*text).into())?,
            (kept, _) => kept.is_some(),
        };
        Ok((!is_there).then_some((key, path)))
    }

    fn apt_edit(&self, host: &Reader) -> Result<Edit> {
        let entry = self.entry()?;
        let has_it =
            |text: &str| text.lines().filter_map(Entry::parse).any(|it| it.overlaps(&entry));
        let path = match &self.file {
            Some(path) if path.ends_with(".sources") => {
                return Err(Problem::new("a `.sources` file is not supported")
                    .field("/file")
                    .hint("write it with `file.managed`"));
            }
            Some(path) => path.to_string(),
            None => files(host, true)?
                .into_iter()
                .find(|it| has_it(&it.1))
                .map_or(MAIN_LIST.into(), |it| it.0),
        };
        // With two keyrings for one release, apt reads no source at all. Only the first may have none.
        let keyring = entry.option("signed-by");
        if entry.is_disabled {
            check_stanzas(host, "enabled", |it| it.overlaps(&entry))?;
        } else if keyring.is_some() || path != MAIN_LIST {
            let clashes =
                |it: &Entry| it.has_release_of(&entry) && it.option("signed-by") != keyring;
            check_stanzas(host, "with another `Signed-By`", clashes)?;
        }
        let old = host.read_text(&path)?;
        let new =
            entry.put_in(old.as_deref().filter(|_| !self.clean_file).unwrap_or_default(), true);
        Ok((path, old, new))
    }

    fn settings(&self) -> Vec<(&str, String)> {
        let switch = |word: &Word| {
            match &**word {
                "True" => "1",
                "False" => "0",
                other => other,
            }
            .to_owned()
        };
        let list = |urls: &OneOrMany<String>| urls.0.join(" ");
        let settings = [
            ("name", self.humanname.clone()),
            ("baseurl", self.baseurl.as_ref().map(list)),
            ("mirrorlist", self.mirrorlist.clone()),
            ("metalink", self.metalink.clone()),
            ("enabled", Some(u8::from(!self.is_disabled()).to_string())),
            ("gpgcheck", self.gpgcheck.as_ref().map(switch)),
            ("repo_gpgcheck", self.repo_gpgcheck.as_ref().map(switch)),
            ("gpgkey", self.gpgkey.as_ref().map(list)),
            ("priority", self.priority.as_ref().map(switch)),
            ("exclude", self.exclude.clone()),
            ("includepkgs", self.includepkgs.as_ref().map(switch)),
            ("metadata_expire", self.metadata_expire.as_ref().map(switch)),
            ("module_hotfixes", self.module_hotfixes.as_ref().map(switch)),
            ("skip_if_unavailable", self.skip_if_unavailable.as_ref().map(switch)),
            ("cost", self.cost.as_ref().map(switch)),
            ("proxy", self.proxy.as_ref().map(switch)),
            ("sslverify", self.sslverify.as_ref().map(switch)),
            ("sslcacert", self.sslcacert.as_ref().map(switch)),
            ("sslclientcert", self.sslclientcert.as_ref().map(switch)),
            ("sslclientkey", self.sslclientkey.as_ref().map(switch)),
            ("username", self.username.as_ref().map(switch)),
            ("password", self.password.as_ref().map(switch)),
        ];
        settings
            .into_iter()
            .filter_map(|(key, it)| Some((key, it?.trim().replace('\n', " "))))
            .collect()
    }

    fn dnf_edit(&self, host: &Reader) -> Result<Edit> {
        let id = &self.name;
        if id.is_empty() || !id.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:".contains(it))
        {
            return Err(Problem::new(format!("`{id}` cannot be a repository's id")).field("/name"));
        }
        let found = files(host, false)?.into_iter().find(|(_, text)| section(text, id).is_some());
        if found.is_none()
            && self.baseurl.is_none()
            && self.mirrorlist.is_none()
            && self.metalink.is_none()
        {
            return Err(Problem::new("give `baseurl`, `mirrorlist` or `metalink`"));
        }
        let path = found.map_or(format!("/etc/yum.repos.d/{id}.repo"), |it| it.0);
        let old = host.read_text(&path)?;
        let new = with_settings(old.as_deref().unwrap_or_default(), id, &self.settings());
        Ok((path, old, new))
    }

    fn edits(&self, host: &Reader) -> Result<Vec<Edit>> {
        let edit = if manager::has_apt(host)? { self.apt_edit(host) } else { self.dnf_edit(host) }?;
        Ok(Vec::from_iter((edit.1.as_ref() != Some(&edit.2)).then_some(edit)))
    }
}

impl Module for Managed {
    saltern_local::shares!("packages");

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let mut changes = changes(&self.edits(host)?);
        changes.extend(self.missing_key(host)?.map(|(_, path)| Change::new("/keyring", (), path)));
        self.tell(host, if changes.is_empty() { "is already" } else { "would be" });
        Ok(Plan::from_changes(changes))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.tell(host, "was");
        if let Some((key, path)) = self.missing_key(host)? {
            let keyring = apt_sources::keyring(&path, key.fetch(host)?)?;
            host.make_parents_with(&path, Attributes { mode: Some(0o755), ..READABLE })?;
            host.write_with(&path, keyring, READABLE)?;
        }
        write(host, &self.edits(host)?)?;
        if self.refresh.or(self.refresh_db) == Some(false) || !manager::has_apt(host)? {
            return Ok(());
        }
        manager::find(host)?
            .refresh(host)
            .map(drop)
            .or_else(|problem| manager::wait_or(host, problem))
    }

    nothing_to_delete!();
}

impl Absent {
    fn edits(&self, host: &Reader) -> Result<Vec<Edit>> {
        let entry = manager::has_apt(host)?.then(|| entry(&self.name)).transpose()?;
        if let Some(entry) = &entry {
            check_stanzas(host, "enabled", |it| it.overlaps(entry))?;
        }
        let without = |(path, text): (String, String)| {
            let new = match &entry {
                Some(entry) => entry.put_in(&text, false),
                None => {
                    section(&text, &self.name).map(|[before, _, after]| [before, after].concat())?
                }
            };
            (new != text).then_some((path, Some(text), new))
        };
        Ok(files(host, entry.is_some())?.into_iter().filter_map(without).collect())
    }
}

impl Module for Absent {
    saltern_local::shares!("packages");

    fn plan(&self, host: &Reader) -> Result<Plan> {
        Ok(Plan::from_changes(changes(&self.edits(host)?)))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        write(host, &self.edits(host)?)
    }

    nothing_to_delete!();
}

#[cfg(test)]
mod tests {
    use saltern_sdk::Field;

    use super::*;

    #[test]
    fn a_repository_is_disabled_by_a_quoted_word_too() {
        let is_disabled = |enabled| {
            Managed::from_json(json!({ "name": "a", "enabled": enabled })).unwrap().is_disabled()
        };
        assert_eq!(
            [json!(false), json!(0), json!("false"), json!("No")].map(is_disabled),
            [true; 4]
        );
        assert_eq!(
            [json!(true), json!(1), json!("true"), json!(null)].map(is_disabled),
            [false; 4]
        );
    }
}
