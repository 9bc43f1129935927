//! The functions `user.*` and `group.*`.

use saltern_local::fields::Word;
use saltern_local::program::Program;
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::{Function, Result, Spec, Writer, json};

use crate::database::{Group, User};

/// What the name service knows of a user or a group. Of an unknown one, that is empty.
#[derive(Spec)]
#[spec(function = "user.info", function = "user.list_groups", function = "user.primary_group")]
#[spec(function = "group.info")]
pub struct Info {
    /// Its name.
    name: Word,
}

impl Function for Info {
    fn call(&self, host: &Writer) -> Result<Returned> {
        if host.kind() == "group.info" {
            return Ok(Returned::new(
                Group::find(host, &self.name)?.map_or(json!({}), |it| it.info()),
            ));
        }
        Ok(Returned::new(match (host.kind(), User::find(host, &self.name)?) {
            ("user.list_groups", None) => json!([]),
            (_, None) => json!({}),
            ("user.list_groups", Some(user)) => user.groups(host)?.into(),
            ("user.primary_group", Some(user)) => {
                Group::find(host, &user.gid)?.map(|it| it.name).into()
            }
            (_, Some(user)) => user.info(host)?,
        }))
    }
}

/// The names of all users, sorted.
#[derive(Spec)]
#[spec(function = "user.list_users")]
pub struct Users {}

impl Function for Users {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let listing = Program::new(&["getent", "passwd"]).run(host)?;
        let mut names = Vec::from_iter(listing.lines().filter_map(|line| line.split(':').next()));
        names.sort_unstable();
        Ok(Returned::new(names))
    }
}
