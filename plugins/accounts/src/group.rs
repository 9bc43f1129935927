//! `group.present` and `group.absent`.

use std::collections::BTreeSet;

use saltern_local::program::Program;
use saltern_local::{foretell_salt, nothing_to_delete, tell_salt};
use saltern_sdk::protocol::state::{Change, Description, Plan};
use saltern_sdk::{Module, Problem, Reader, Result, Spec, Writer, json};

use crate::database::{Group, check_name};

/// A group. It stays on removal.
#[derive(Spec)]
#[spec(kind = "group.present", ownership = "part", traceless)]
pub struct Present {
    /// Its name.
    name: String,
    /// Its number.
    gid: Option<saltern_local::fields::Word>,
    /// Give a new one a number from the system's range.
    #[spec(default)]
    system: bool,
    /// Another group may have that number.
    #[spec(default)]
    non_unique: bool,
    /// All its members.
    members: Option<Vec<String>>,
    /// Or some that it has.
    #[spec(default)]
    addusers: Vec<String>,
    /// And some that it has not.
    #[spec(default)]
    delusers: Vec<String>,
}

/// A group that does not exist.
#[derive(Spec)]
#[spec(kind = "group.absent", ownership = "part", traceless)]
pub struct Absent {
    /// Its name.
    name: String,
}

impl Present {
    /// Its members, if they must change.
    fn new_members(&self, found: Option<&Group>) -> Option<String> {
        let old = BTreeSet::from_iter(found.iter().flat_map(|it| &it.members).map(String::as_str));
        let mut new =
            self.members.as_ref().map_or(old.clone(), |all| all.iter().map(|it| &**it).collect());
        new.extend(self.addusers.iter().map(String::as_str));
        new.retain(|name| !self.delusers.iter().any(|it| it == name));
        (new != old).then(|| Vec::from_iter(new).join(","))
    }

    fn new_gid(&self, found: Option<&Group>) -> Option<&str> {
        self.gid.as_deref().filter(|gid| found.is_none_or(|it| it.gid != *gid))
    }
}

impl Module for Present {
    fn describe(&self, _: &Reader) -> Result<Description> {
        if self.members.is_some() && !(self.addusers.is_empty() && self.delusers.is_empty()) {
            return Err(Problem::new("`members` leaves no room for `addusers` or `delusers`")
                .field("/members"));
        }
        if self.gid.as_ref().is_some_and(|gid| gid.parse::<u32>().is_err()) {
            return Err(Problem::new("`gid` must be a number").field("/gid"));
        }
        self.members
            .iter()
            .flatten()
            .chain(&self.addusers)
            .try_for_each(|it| check_name(it, "/members"))?;
        check_name(&self.name, "/name").map(|()| saltern_local::sharing("accounts"))
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let found = Group::find(host, &self.name)?;
        let found = found.as_ref();
        let changes = [
            found.is_none().then(|| Change::new("/name", (), &*self.name)),
            self.new_gid(found).map(|gid| Change::new("/gid", found.map(|it| &*it.gid), gid)),
            self.new_members(found)
                .map(|new| Change::new("/members", found.map(|it| it.members.join(",")), new)),
        ];
        let (name, plan) =
            (&self.name, Plan::from_changes(changes.into_iter().flatten().collect()));
        let due = match found {
            Some(_) => crate::report::attributes_due("group", &plan.changes),
            None => format!("Group {name} set to be added"),
        };
        Ok(foretell_salt(host, plan, due, format!("Group {name} is present and up to date")))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let found = Group::find(host, &self.name)?;
        let gid = self.new_gid(found.as_ref());
        let program = match found {
            None => Some(Program::new(&["groupadd"]).with_if(self.system, &["--system"])),
            Some(_) => gid.map(|_| Program::new(&["groupmod"])),
        };
        if let Some(program) = program {
            let program = program
                .option("--gid", gid)
                .with_if(self.non_unique && gid.is_some(), &["--non-unique"]);
            program.with([&self.name]).run(host)?;
        }
        if let Some(members) = self.new_members(found.as_ref()) {
            Program::new(&["gpasswd", "--members", &members, &self.name]).run(host)?;
        }
        let (comment, changes) = match (found, Group::find(host, &self.name)?) {
            (None, Some(new)) => (format!("New group {} created", new.name), new.info()),
            _ => (
                format!("Updated group {}", self.name),
                json!({ "Final": "All changes applied successfully" }),
            ),
        };
        tell_salt(host, comment, changes);
        Ok(())
    }

    nothing_to_delete!();
}

impl Module for Absent {
    saltern_local::shares!("accounts");

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let change = Group::find(host, &self.name)?.map(|it| Change::new("/name", it.name, ()));
        let plan = Plan::from_changes(Vec::from_iter(change));
        let due = format!("Group {} is set for removal", self.name);
        Ok(foretell_salt(host, plan, due, "Group not present".into()))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        Program::new(&["groupdel", &self.name]).run(host)?;
        tell_salt(host, format!("Removed group {}", self.name), json!({ &self.name: "" }));
        Ok(())
    }

    nothing_to_delete!();
}
