//! What the plugins that manage this machine share.

#![allow(missing_docs, reason = "only the built-in plugins use it")]

pub mod attributes;
pub mod checksum;
pub mod fields;
pub mod obstacle;
pub mod pattern;
pub mod program;
pub mod source;
pub mod steps;
pub mod tree;

use saltern_sdk::protocol::state::{Change, Description, Plan, Verdict};
use saltern_sdk::{Problem, Reader, Result, Value, json};

/// Whether the resource comes from a Salt tree, whose dry runs and quirks it then follows.
pub fn follows_salt(host: &Reader) -> bool {
    host.option("salt") == Some(&Value::Bool(true))
}

/// Whether a plan must allow that something earlier in the run makes what is missing now.
pub fn may_come_later(host: &Reader) -> bool {
    follows_salt(host) || host.dependencies_unapplied()
}

/// Gives a Salt state the `comment` and `changes` that its users expect.
pub fn tell_salt(host: &Reader, comment: String, changes: Value) {
    if follows_salt(host) {
        host.output("comment", comment);
        host.output("changes", changes);
    }
}

/// Likewise for a plan whose `changes` Salt leaves empty: one comment if work is due, and one if not.
pub fn foretell_salt(host: &Reader, plan: Plan, if_due: String, if_met: String) -> Plan {
    let comment = if plan.action == Verdict::Unchanged { if_met } else { if_due };
    tell_salt(host, comment, json!({}));
    plan
}

/// A Salt tree has no folder at which a relative path could start.
pub fn check_absolute(host: &Reader, path: &str, field: &str) -> Result<()> {
    if follows_salt(host) && !path.starts_with('/') {
        return Err(Problem::new(format!("`{path}` is not an absolute path")).field(field));
    }
    Ok(())
}

/// Names what several resources change parts of, so that they take turns.
pub fn sharing(what: &str) -> Description {
    Description { identity: Some(what.into()), ..Description::default() }
}

/// Implements `Module::describe` for a kind that only has to take turns.
#[macro_export]
macro_rules! shares {
    ($what:literal) => {
        fn describe(
            &self,
            _: &::saltern_sdk::Reader,
        ) -> ::saltern_sdk::Result<::saltern_sdk::protocol::state::Description> {
            Ok($crate::sharing($what))
        }
    };
}

/// The plan of an act that is due.
pub fn due(field: &str, what: &str) -> Plan {
    Plan { changes: vec![Change::new(field, (), what)], ..Plan::new(Verdict::Run) }
}

/// A change of contents, which shows the texts only if that is wanted and they are not binary.
pub fn text_change(field: &str, before: Option<&str>, after: &str, show: bool) -> Change {
    if !show {
        return Change { sensitive: true, ..Change::new(field, before.map(|_| ""), "") };
    }
    if after.contains('\0') || before.is_some_and(|text| text.contains('\0')) {
        return Change::new(field, before.map(|_| "binary"), "other binary contents");
    }
    Change::new(field, before, after)
}

/// Implements `Module::delete` for a kind that leaves nothing to take back.
#[macro_export]
macro_rules! nothing_to_delete {
    () => {
        fn delete(&self, _: &::saltern_sdk::Writer) -> ::saltern_sdk::Result<()> {
            Ok(())
        }
    };
}
