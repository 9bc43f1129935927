//! What the system's name service knows.

use saltern_local::program::{self, Program};
use saltern_sdk::{Problem, Reader, Result, Value, json};

/// `getent`'s exit code for a name that it does not find.
const NOT_FOUND: i32 = 2;

/// The fields of an entry. A look-up that fails is an error, and not an absence.
fn entry<const N: usize>(host: &Reader, database: &str, key: &str) -> Result<Option<[String; N]>> {
    let getent = Program::new(&["getent", database, key]);
    let outcome = getent.outcome(host)?;
    let mut fields = outcome.stdout.lines().next().unwrap_or_default().split(':');
    match outcome.code {
        0 => Ok(Some(std::array::from_fn(|_| fields.next().unwrap_or_default().into()))),
        NOT_FOUND => Ok(None),
        _ => Err(getent.failure(&outcome)),
    }
}

pub fn check_name(name: &str, field: &str) -> Result<()> {
    if name.contains([':', ',']) {
        return Err(Problem::new(format!("`{name}` cannot name a user or a group")).field(field));
    }
    program::check_name(name, field)
}

#[derive(Default)]
pub struct User {
    pub name: String,
    pub uid: String,
    pub gid: String,
    /// Full name, room, work phone, home phone, and the rest.
    pub details: [String; 5],
    pub home: String,
    pub shell: String,
}

impl User {
    pub fn find(host: &Reader, name: &str) -> Result<Option<Self>> {
        check_name(name, "/name")?;
        Ok(entry(host, "passwd", name)?.map(|[name, _, uid, gid, gecos, home, shell]| {
            let mut details = gecos.splitn(5, ',');
            let details = std::array::from_fn(|_| details.next().unwrap_or_default().into());
            Self { name, uid, gid, details, home, shell }
        }))
    }

    /// The names of its groups, with its primary one, sorted.
    pub fn groups(&self, host: &Reader) -> Result<Vec<String>> {
        // It fails if one has no name, and prints them all even so.
        let said = Program::new(&["id", "--groups", "--name", &self.name]).outcome(host)?.stdout;
        let mut groups = Vec::from_iter(said.split_whitespace().map(str::to_owned));
        groups.sort();
        Ok(groups)
    }

    /// As Salt's `user.info` has it.
    pub fn info(&self, host: &Reader) -> Result<Value> {
        let [fullname, roomnumber, workphone, homephone, other] = &self.details;
        Ok(json!({
            "gid": number(&self.gid), "groups": self.groups(host)?, "home": self.home,
            "name": self.name, "passwd": "x", "shell": self.shell, "uid": number(&self.uid),
            "fullname": fullname, "roomnumber": roomnumber, "workphone": workphone,
            "homephone": homephone, "other": other,
        }))
    }
}

/// A user's entry in `shadow`.
#[derive(Default)]
pub struct Secrets {
    pub hash: String,
    /// Last change, least and most days, warning, inactivity and expiry; -1 for none.
    pub ageing: [i64; 6],
}

impl Secrets {
    pub fn find(host: &Reader, name: &str) -> Result<Self> {
        let unreadable = || Problem::new(format!("cannot read the `shadow` entry of `{name}`"));
        let found =
            entry(host, "shadow", name)?.ok_or_else(|| unreadable().hint("only root can"))?;
        let [_, hash, ageing @ ..]: [String; 8] = found;
        Ok(Self { hash, ageing: ageing.map(|days| days.parse().unwrap_or(-1)) })
    }
}

pub struct Group {
    pub name: String,
    pub gid: String,
    pub members: Vec<String>,
}

impl Group {
    /// By name or number.
    pub fn find(host: &Reader, key: &str) -> Result<Option<Self>> {
        check_name(key, "/name")?;
        Ok(entry(host, "group", key)?.map(|[name, _, gid, members]| Self {
            name,
            gid,
            members: members.split_terminator(',').map(Into::into).collect(),
        }))
    }

    /// As Salt's `group.info` has it.
    pub fn info(&self) -> Value {
        json!({ "name": self.name, "passwd": "x", "gid": number(&self.gid), "members": self.members })
    }
}

fn number(id: &str) -> Option<u32> {
    id.parse().ok()
}

pub fn exists(host: &Reader, path: &str, user: Option<&str>) -> Result<bool> {
    Ok(Program::new(&["test", "-e", path]).as_user(user).answer(host)?.is_some())
}
