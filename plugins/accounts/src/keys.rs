//! `ssh_auth.*`.

use saltern_local::program::Program;
use saltern_local::{
    due, foretell_salt, may_come_later, nothing_to_delete, tell_salt, text_change,
};
use saltern_sdk::protocol::state::{Plan, Verdict};
use saltern_sdk::{Module, OneOrMany, Path, Problem, Reader, Result, Spec, Value, Writer};

use crate::database::{self, User};

/// Replaces the file `$1` in one step, under the umask `$2`. As in the manifest. No spec names
/// the file, so no grant reaches it.
const WRITE: &str = r#"umask "$2"; f=$(readlink -m "$1"); mkdir -p "${f%/*}"; t=$(mktemp -u "${f%/*}/.saltern-XXXXXX"); trap 'rm -f "$t"' EXIT; [ ! -e "$f" ] || cp -a "$f" "$t"; cat > "$t"; sync "$t"; mv "$t" "$f""#;

macro_rules! keys {
    ($($(#[$doc:meta])* $kind:ident = $name:literal, $is_wanted:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Spec)]
        #[spec(kind = $name, ownership = "part", traceless)]
        pub struct $kind {
            /// The key, or its whole line.
            name: String,
            /// The user. A file in its home is read and written as that user.
            user: String,
            /// The key's type. Default: `ssh-rsa`.
            enc: Option<String>,
            /// Its comment.
            #[spec(default)]
            comment: String,
            /// Its options.
            #[spec(default)]
            options: OneOrMany<String>,
            /// A file of keys on this machine, in place of `name`.
            #[spec(grant = "read")]
            source: Option<Path>,
            /// The file, from the user's home, with `%u` and `%h`. Default: `.ssh/authorized_keys`.
            config: Option<String>,
            /// Has no effect: keys are compared whole.
            fingerprint_hash_type: Option<String>,
        }

        impl $kind {
            fn edit(&self, host: &Reader) -> Result<Option<(KeyFile, String)>> {
                let (enc, options) = (self.enc.as_deref(), self.options.0.join(","));
                let keys = match &self.source {
                    Some(path) => Key::all_in(host, path, &options)?,
                    None => vec![Key::named(&self.name, enc, &self.comment, &options)?],
                };
                let file = KeyFile::read(host, &self.user, self.config.as_deref())?;
                Ok(file.map(|file| {
                    let new = keys.iter().fold(file.text.clone(), |it, key| key.put_in(&it, $is_wanted));
                    (file, new)
                }))
            }
        }
    )*};
}

macro_rules! modules {
    ($($kind:ty: $is_wanted:literal),+) => {$(
        impl Module for $kind {
            saltern_local::shares!("keys");

            fn plan(&self, host: &Reader) -> Result<Plan> {
                let plan = match self.edit(host)? {
                    Some((file, new)) if file.text != new => {
                        Plan::from_changes(vec![text_change("/contents", Some(&file.text), &new, true)])
                    }
                    None if $is_wanted && may_come_later(host) => due("/user", &self.user),
                    None if $is_wanted => return Err(no_user(&self.user)),
                    _ => Plan::new(Verdict::Unchanged),
                };
                let [due, met] = ["are set to be changed", "are in the correct state"];
                Ok(foretell_salt(host, plan, comment(&self.user, due), comment(&self.user, met)))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                let (file, new) = self.edit(host)?.ok_or_else(|| no_user(&self.user))?;
                let changes = difference(&file.text, &new);
                file.write(host, new)?;
                tell_salt(host, comment(&self.user, "were changed"), changes);
                Ok(())
            }

            nothing_to_delete!();
        }
    )+};
}

keys! {
    /// A key with which a user can log in. It stays on removal.
    Present = "ssh_auth.present", true;
    /// A key with which a user cannot.
    Absent = "ssh_auth.absent", false;
}

/// All the keys with which a user can log in. They stay on removal.
#[derive(Spec)]
#[spec(kind = "ssh_auth.manage", ownership = "part", traceless)]
pub struct Manage {
    /// Each key, or its whole line.
    ssh_keys: Vec<String>,
    /// The user. A file in its home is read and written as that user.
    user: String,
    /// As for `ssh_auth.present`.
    enc: Option<String>,
    /// Likewise.
    #[spec(default)]
    comment: String,
    /// Likewise.
    #[spec(default)]
    options: OneOrMany<String>,
    /// Likewise.
    config: Option<String>,
}

impl Manage {
    fn edit(&self, host: &Reader) -> Result<Option<(KeyFile, String)>> {
        let options = self.options.0.join(",");
        let named = |name: &String| Key::named(name, self.enc.as_deref(), &self.comment, &options);
        let keys = self.ssh_keys.iter().map(named).collect::<Result<Vec<_>>>();
        let keys = keys.map_err(|problem| problem.field("/ssh_keys"))?;
        Ok(KeyFile::read(host, &self.user, self.config.as_deref())?.map(|file| {
            let is_listed = |found: Key| keys.iter().any(|it| it.key == found.key);
            let kept =
                file.text.split_inclusive('\n').filter(|it| Key::parse(it).is_none_or(is_listed));
            let new = keys.iter().fold(kept.collect(), |text: String, key| key.put_in(&text, true));
            (file, new)
        }))
    }
}

modules!(Present: true, Absent: false, Manage: true);

fn comment(user: &str, fate: &str) -> String {
    format!("The authorized keys of user {user} {fate}")
}

/// What became of each key, in Salt's words.
fn difference(old: &str, new: &str) -> Value {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines().filter_map(Key::parse)));
    let has = |keys: &[Key], key: &Key| keys.iter().any(|it| it.key == key.key);
    let removed = old.iter().filter(|it| !has(&new, it)).map(|it| (&it.key, "Removed"));
    let put = new.iter().filter(|it| !old.contains(it));
    removed.chain(put.map(|it| (&it.key, if has(&old, it) { "Updated" } else { "New" }))).collect()
}

fn no_user(name: &str) -> Problem {
    Problem::new(format!("there is no user `{name}`")).field("/user")
}

#[derive(PartialEq, Eq)]
struct Key {
    options: String,
    kind: String,
    key: String,
    comment: String,
}

fn is_key(word: &str) -> bool {
    word.starts_with("AAAA")
        && word.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(&it))
}

fn first_word(text: &str) -> (&str, &str) {
    let (mut is_quoted, mut previous) = (false, ' ');
    let end = text.find(|letter: char| {
        is_quoted ^= letter == '"' && previous != '\\';
        previous = letter;
        letter.is_whitespace() && !is_quoted
    });
    end.map_or((text, ""), |at| (&text[..at], text[at..].trim()))
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let (first, rest) = first_word(line.trim());
        let (options, (kind, rest)) = if is_key(first_word(rest).0) {
            ("", (first, rest))
        } else {
            (first, first_word(rest))
        };
        let (key, comment) = first_word(rest);
        let [options, kind, key, comment] = [options, kind, key, comment].map(str::to_owned);
        (is_key(&key) && !first.starts_with('#')).then_some(Self { options, kind, key, comment })
    }

    /// What `name` says outranks the other fields.
    fn named(name: &str, enc: Option<&str>, comment: &str, options: &str) -> Result<Self> {
        let kind = match enc.unwrap_or("rsa") {
            "ecdsa" => "ecdsa-sha2-nistp256".into(),
            short @ ("rsa" | "dss" | "ed25519") => format!("ssh-{short}"),
            full => full.to_owned(),
        };
        let is_one_line = ![name.trim(), &kind, comment.trim(), options]
            .iter()
            .any(|it| it.contains(['\n', '\r']));
        let key = Self::parse(name)
            .or_else(|| Self::parse(&format!("{kind} {name}")))
            .filter(|_| is_one_line);
        let key = key.ok_or_else(|| Problem::new("it is not one public key").field("/name"))?;
        let or = |own: String, other: &str| if own.is_empty() { other.trim().into() } else { own };
        Ok(Self { options: or(key.options, options), comment: or(key.comment, comment), ..key })
    }

    fn all_in(host: &Reader, path: &str, options: &str) -> Result<Vec<Self>> {
        let mut keys = Vec::from_iter(
            host.read_text(path)?.unwrap_or_default().lines().filter_map(Self::parse),
        );
        if keys.is_empty() {
            return Err(Problem::new(format!("there is no key in `{path}`")).field("/source"));
        }
        keys.iter_mut()
            .filter(|_| !options.is_empty())
            .for_each(|key| key.options = options.into());
        Ok(keys)
    }

    /// `text` with this key once, or not at all.
    fn put_in(&self, text: &str, is_wanted: bool) -> String {
        let own =
            [&*self.options, &self.kind, &self.key, &self.comment].join(" ").trim().to_owned()
                + "\n";
        let (mut result, mut due) = (String::new(), is_wanted.then_some(own.as_str()));
        for line in text.split_inclusive('\n') {
            match Self::parse(line).filter(|found| found.key == self.key) {
                Some(found) => {
                    result.extend(due.take().map(|own| if found == *self { line } else { own }))
                }
                None => result += line,
            }
        }
        let is_open = !result.is_empty() && !result.ends_with('\n');
        result.extend(due.map(|own| [if is_open { "\n" } else { "" }, own].concat()));
        result
    }
}

struct KeyFile {
    path: String,
    /// Who reads and writes it, so that no link of theirs can lead root astray.
    user: Option<String>,
    text: String,
}

impl KeyFile {
    /// Nothing if there is no such user.
    fn read(host: &Reader, user: &str, config: Option<&str>) -> Result<Option<Self>> {
        let Some(User { name, home, .. }) = User::find(host, user)? else { return Ok(None) };
        let parts = config.unwrap_or(".ssh/authorized_keys").split("%%");
        let config =
            Vec::from_iter(parts.map(|it| it.replace("%u", &name).replace("%h", &home))).join("%");
        let path = std::path::Path::new("/").join(&home).join(config);
        let user = (home != "/" && path.starts_with(&home)).then_some(name);
        let path = path.to_string_lossy().into_owned();
        let mut text = String::new();
        if database::exists(host, &path, user.as_deref())? {
            text = Program::new(&["cat", &path]).as_user(user.as_deref()).run(host)?;
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Problem::new(format!("`{path}` is not UTF-8 text")));
        }
        Ok(Some(Self { path, user, text }))
    }

    fn write(&self, host: &Writer, text: String) -> Result<()> {
        // sshd reads it as the user.
        let umask = if self.user.is_some() { "077" } else { "022" };
        let write = Program::new(&["sh", "-ec", WRITE, "sh", &self.path, umask]);
        write.as_user(self.user.as_deref()).reading(text).run(host).map(drop)
    }
}
