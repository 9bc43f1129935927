//! `user.present` and `user.absent`.

use std::collections::BTreeSet;

use saltern_local::fields::Word;
use saltern_local::program::Program;
use saltern_local::{foretell_salt, may_come_later, nothing_to_delete, tell_salt};
use saltern_sdk::protocol::state::{Change, Description, Plan};
use saltern_sdk::{Module, OneOrMany, Problem, Reader, Result, Spec, Writer, json};

use crate::database::{self, Group, Secrets, User, check_name};
use crate::report;

/// A user. It stays on removal.
#[derive(Spec)]
#[spec(kind = "user.present", ownership = "part", traceless)]
pub struct Present {
    /// Its name.
    name: String,
    /// Its number.
    uid: Option<Word>,
    /// Its primary group, by name or number.
    gid: Option<Word>,
    /// Whether a new one gets a group of its own name. Default: as the machine is set up.
    usergroup: Option<bool>,
    /// Its other groups. Default: as they are.
    groups: Option<OneOrMany<Word>>,
    /// More, as far as they exist.
    #[spec(default)]
    optional_groups: OneOrMany<Word>,
    /// Take it out of all others. Default: true.
    remove_groups: Option<bool>,
    /// Its home.
    home: Option<String>,
    /// Make that if it is missing. Default: true.
    createhome: Option<bool>,
    /// Move its files when its home changes.
    #[spec(default)]
    persist_home: bool,
    /// Its shell.
    shell: Option<String>,
    /// Its password's hash.
    #[spec(sensitive)]
    password: Option<Word>,
    /// `password` is the password itself. Comparing that needs `openssl`.
    #[spec(default)]
    hash_password: bool,
    /// Set the password even if it has one. Default: true.
    enforce_password: Option<bool>,
    /// It logs in with no password.
    #[spec(default)]
    empty_password: bool,
    /// Whether its password is locked. Default: as it is.
    password_lock: Option<bool>,
    /// Give a new one a number from the system's range.
    #[spec(default)]
    system: bool,
    /// No other user may have its number. Default: true.
    unique: Option<bool>,
    /// Leave a new one out of `lastlog` and `faillog`.
    #[spec(default)]
    nologinit: bool,
    /// An existing user's number may change. Its files outside its home keep the old one.
    #[spec(default)]
    allow_uid_change: bool,
    /// Likewise for its primary group.
    #[spec(default)]
    allow_gid_change: bool,
    /// Its full name.
    fullname: Option<Word>,
    /// Its room.
    roomnumber: Option<Word>,
    /// Its phone at work.
    workphone: Option<Word>,
    /// And at home.
    homephone: Option<Word>,
    /// Anything else.
    other: Option<Word>,
    /// When its password last changed, in days since 1970.
    date: Option<i64>,
    /// The least days between changes of it.
    mindays: Option<i64>,
    /// The most.
    maxdays: Option<i64>,
    /// Days of warning before that.
    warndays: Option<i64>,
    /// Days after that until it is locked out.
    inactdays: Option<i64>,
    /// When it expires, in days since 1970.
    expire: Option<i64>,
}

/// A user that does not exist.
#[derive(Spec)]
#[spec(kind = "user.absent", ownership = "part", traceless)]
pub struct Absent {
    /// Its name.
    name: String,
    /// Remove its home and its mail too.
    #[spec(default)]
    purge: bool,
    /// Even if it is logged in.
    #[spec(default)]
    force: bool,
}

/// Changes, and the programs that make them.
#[derive(Default)]
struct Work {
    changes: Vec<Change>,
    programs: Vec<Program>,
}

impl Present {
    /// The groups that it must be in, if the spec says. One that is missing is an error.
    fn groups(&self, host: &Reader, is_lenient: bool) -> Result<Option<BTreeSet<String>>> {
        let mut groups = BTreeSet::new();
        for name in self.groups.iter().flat_map(|it| &it.0) {
            let found =
                Group::find(host, name)?.map(|it| it.name).or(is_lenient.then(|| name.0.clone()));
            groups.insert(found.ok_or_else(|| {
                Problem::new(format!("there is no group `{}`", name.0)).field("/groups")
            })?);
        }
        for name in &self.optional_groups.0 {
            groups.extend(Group::find(host, name)?.map(|it| it.name));
        }
        Ok((self.groups.is_some() || !groups.is_empty()).then_some(groups))
    }

    fn new_groups(
        &self,
        host: &Reader,
        user: &User,
        wanted: BTreeSet<String>,
    ) -> Result<Option<[String; 2]>> {
        let (mut old, mut new) = (BTreeSet::from_iter(user.groups(host)?), wanted);
        if self.remove_groups == Some(false) {
            new.extend(old.clone());
        }
        if let Some(primary) = Group::find(host, &user.gid)? {
            old.remove(&primary.name);
            new.remove(&primary.name);
        }
        Ok((old != new).then(|| [old, new].map(|names| Vec::from_iter(names).join(","))))
    }

    /// What `useradd` or `usermod` must do.
    fn account(&self, host: &Reader, found: Option<&User>, is_lenient: bool) -> Result<Work> {
        let (nobody, mut work, mut options) =
            (User::default(), Work::default(), Program::default());
        let user = found.unwrap_or(&nobody);
        let gid = self
            .gid
            .as_ref()
            .map(|it| Group::find(host, it))
            .transpose()?
            .flatten()
            .map(|it| it.gid);
        let details =
            [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other];
        let details =
            details.iter().zip(&user.details).map(|(new, old)| new.as_deref().unwrap_or(old));
        let [old_details, details] = [user.details.join(","), Vec::from_iter(details).join(",")];
        let groups = match self.groups(host, is_lenient)? {
            Some(wanted) if found.is_some() => self.new_groups(host, user, wanted)?,
            wanted => wanted.map(|names| [String::new(), Vec::from_iter(names).join(",")]),
        };
        let fields = [
            ("/uid", "--uid", &*user.uid, self.uid.as_deref(), self.allow_uid_change),
            (
                "/gid",
                "--gid",
                &user.gid,
                gid.as_deref().or(self.gid.as_deref()),
                self.allow_gid_change,
            ),
            ("/home", "--home", &user.home, self.home.as_deref(), true),
            ("/shell", "--shell", &user.shell, self.shell.as_deref(), true),
            (
                "/fullname",
                "--comment",
                old_details.trim_end_matches(','),
                Some(details.trim_end_matches(',')),
                true,
            ),
            (
                "/groups",
                "--groups",
                groups.as_ref().map_or("", |it| &it[0]),
                groups.as_ref().map(|it| &*it[1]),
                true,
            ),
        ];
        for (field, option, old, new, may_change) in fields {
            let Some(new) = new.filter(|new| *new != old) else { continue };
            if found.is_some() && !may_change {
                let name = &field[1..];
                return Err(Problem::new(format!(
                    "its {name} is {old}, and files would keep that"
                ))
                .field(field)
                .hint(format!("set `allow_{name}_change: true` to change it even so")));
            }
            work.changes.push(Change::new(field, found.map(|_| old), new));
            options = options
                .with([if option == "--home" { "-d" } else { option }, new])
                .with_if(option == "--uid" && self.unique == Some(false), &["--non-unique"])
                .with_if(
                    option == "--home" && self.persist_home && found.is_some(),
                    &["--move-home"],
                );
        }
        if found.is_none() {
            work.changes.insert(0, Change::new("/name", (), &*self.name));
            work.programs.push(self.useradd(host)?.with(options.argv).with([&self.name]));
            return Ok(work);
        }
        if !options.argv.is_empty() {
            work.programs.push(Program::new(&["usermod"]).with(options.argv).with([&self.name]));
        }
        let home = self.home.as_ref().unwrap_or(&user.home);
        if self.createhome != Some(false)
            && home.starts_with('/')
            && !database::exists(host, home, None)?
        {
            work.changes.push(Change::new("/createhome", (), &**home));
            let group = gid.as_ref().unwrap_or(&user.gid);
            let install =
                Program::new(&["install", "--directory", "--owner", &self.name, "--group", group]);
            work.programs.push(install.with(["--mode=0700", home]));
        }
        Ok(work)
    }

    fn useradd(&self, host: &Reader) -> Result<Program> {
        let has_namesake = self.gid.is_none() && Group::find(host, &self.name)?.is_some();
        let useradd = Program::new(&["useradd"])
            .with([if self.createhome == Some(false) {
                "--no-create-home"
            } else {
                "--create-home"
            }])
            .with_if(self.system, &["--system"])
            .with_if(self.nologinit, &["--no-log-init"]);
        Ok(match self.usergroup {
            Some(false) => useradd.with(["--no-user-group"]),
            _ if has_namesake => useradd.with(["--gid", &self.name]),
            Some(true) if self.gid.is_none() => useradd.with(["--user-group"]),
            _ => useradd,
        })
    }

    fn is_password(&self, host: &Reader, password: &str, hash: &str) -> Result<bool> {
        if !self.hash_password {
            return Ok(password == hash
                || self.password_lock == Some(true) && hash.strip_prefix('!') == Some(password));
        }
        let hash = hash.trim_start_matches('!');
        let Some((salt, _)) = hash.strip_prefix("$6$").and_then(|it| it.rsplit_once('$')) else {
            return Ok(false);
        };
        let openssl = Program::new(&["openssl", "passwd", "-6", "-salt", salt, "-stdin"]);
        Ok(openssl.reading(password).run(host)?.trim() == hash)
    }

    /// What must change in `shadow`.
    fn secrets(&self, host: &Reader, exists: bool, work: &mut Work) -> Result<()> {
        let ageing = [
            ("/date", "--lastday", self.date),
            ("/mindays", "--mindays", self.mindays),
            ("/maxdays", "--maxdays", self.maxdays),
            ("/warndays", "--warndays", self.warndays),
            ("/inactdays", "--inactive", self.inactdays),
            ("/expire", "--expiredate", self.expire.filter(|days| *days != 0)),
        ];
        let password = self.password.as_deref().filter(|it| !it.is_empty() && !self.empty_password);
        let sets_password =
            password.is_some() || self.empty_password || self.password_lock.is_some();
        if !sets_password && ageing.iter().all(|it| it.2.is_none()) {
            return Ok(());
        }
        let unborn = Secrets { hash: "!".into(), ageing: [i64::MIN; 6] };
        let old = if exists { Secrets::find(host, &self.name)? } else { unborn };
        let may_set =
            self.enforce_password != Some(false) || old.hash.trim_matches(['!', '*']).is_empty();
        let mut is_locked = old.hash.starts_with('!');
        if let Some(password) = password.filter(|_| may_set)
            && !self.is_password(host, password, &old.hash)?
        {
            // By standard input, since anyone can see a program's arguments.
            let how = if self.hash_password { "--crypt-method=SHA512" } else { "--encrypted" };
            work.programs.push(
                Program::new(&["chpasswd", how]).reading(format!("{}:{password}\n", self.name)),
            );
            work.changes.push(Change { sensitive: true, ..Change::new("/password", "", "") });
            is_locked = !self.hash_password && password.starts_with('!');
        } else if self.empty_password && !old.hash.is_empty() {
            work.programs.push(Program::new(&["usermod", "--password", "", &self.name]));
            work.changes.push(Change::new("/empty_password", false, true));
            is_locked = false;
        }
        if let Some(lock) = self.password_lock.filter(|lock| *lock != is_locked) {
            work.programs.push(Program::new(&[
                "usermod",
                if lock { "--lock" } else { "--unlock" },
                &self.name,
            ]));
            work.changes.push(Change::new("/password_lock", is_locked, lock));
        }
        for ((field, option, new), old) in ageing.into_iter().zip(old.ageing) {
            if let Some(new) = new.filter(|new| *new != old) {
                work.programs.push(Program::new(&["chage", option, &new.to_string(), &self.name]));
                work.changes.push(Change::new(field, exists.then_some(old), new));
            }
        }
        Ok(())
    }

    /// The host hides all outputs where a spec has a secret. Without any, Salt's report shows the
    /// plan's changes, in which only the password is hidden.
    fn has_hidden_outputs(&self) -> bool {
        self.password.is_some()
    }

    fn work(&self, host: &Reader, found: Option<&User>, is_lenient: bool) -> Result<Work> {
        let mut work = self.account(host, found, is_lenient)?;
        self.secrets(host, found.is_some(), &mut work)?;
        Ok(work)
    }
}

impl Module for Present {
    fn describe(&self, _: &Reader) -> Result<Description> {
        if self.password.as_ref().is_some_and(|it| it.contains(['\n', '\r'])) {
            return Err(Problem::new("a password is one line").field("/password"));
        }
        let details = [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone];
        if details.into_iter().flatten().any(|it| it.contains(',')) {
            return Err(Problem::new("a full name, room or phone cannot hold a comma"));
        }
        check_name(&self.name, "/name").map(|()| saltern_local::sharing("accounts"))
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let (name, found) = (&self.name, User::find(host, &self.name)?);
        let changes = self.work(host, found.as_ref(), may_come_later(host))?.changes;
        if self.has_hidden_outputs() {
            return Ok(Plan::from_changes(changes));
        }
        let due = match found {
            Some(_) => report::attributes_due("user", &changes),
            None => format!("User {name} set to be added"),
        };
        let met = format!("User {name} is present and up to date");
        Ok(foretell_salt(host, Plan::from_changes(changes), due, met))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let found = User::find(host, &self.name)?;
        let before = found.as_ref().map(|it| it.info(host)).transpose()?;
        let work = self.work(host, found.as_ref(), false)?;
        work.programs.iter().try_for_each(|program| program.run(host).map(drop))?;
        if self.has_hidden_outputs() {
            return Ok(());
        }
        let unknown = || Problem::new("it was made, and the name service does not know it");
        let mut after = User::find(host, &self.name)?.ok_or_else(unknown)?.info(host)?;
        if found.is_none() && self.createhome == Some(false) {
            after["home"] = "".into();
        }
        report::user(host, &self.name, before, after, &work.changes);
        Ok(())
    }

    nothing_to_delete!();
}

impl Module for Absent {
    saltern_local::shares!("accounts");

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let found = User::find(host, &self.name)?;
        if let Some(user) = found.as_ref().filter(|_| self.purge) {
            host.note(format!("removes `{}` too", user.home));
        }
        let changes = Vec::from_iter(found.map(|it| Change::new("/name", it.name, ())));
        let [due, met] =
            ["set for removal", "is not present"].map(|it| format!("User {} {it}", self.name));
        Ok(foretell_salt(host, Plan::from_changes(changes), due, met))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let name = &self.name;
        let had_group = Group::find(host, name)?.is_some();
        let userdel = Program::new(&["userdel"]).with_if(self.purge, &["--remove"]);
        userdel.with_if(self.force, &["--force"]).with([name]).run(host)?;
        let mut changes = json!({ name: "removed" });
        if had_group && Group::find(host, name)?.is_none() {
            changes[format!("{name} group")] = "removed".into();
        }
        tell_salt(host, format!("Removed user {name}"), changes);
        Ok(())
    }

    nothing_to_delete!();
}
