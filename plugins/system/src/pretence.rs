//! `test.*`: resources that only pretend, to try edges with or to say something.

use saltern_local::fields::Word;
use saltern_local::{due, nothing_to_delete};
use saltern_sdk::protocol::state::{Plan, Verdict};
use saltern_sdk::{Module, Problem, Reader, Result, Spec, Value, Writer, json};

/// What a resource pretends.
struct Pretence<'a> {
    comment: &'a str,
    /// False, true, or what to report as changed.
    changes: &'a Value,
    succeeds: bool,
    /// A failure shows only in an apply.
    fails_late: bool,
}

impl Pretence<'_> {
    fn changes(&self) -> Option<Value> {
        match self.changes {
            Value::Bool(true) => {
                let change = json!({ "old": "Unchanged", "new": "Something pretended to change" });
                Some(json!({ "testing": change }))
            }
            Value::Object(changes) if !changes.is_empty() => Some(self.changes.clone()),
            _ => None,
        }
    }

    /// With no changes of its own, a notification takes the place of what it pretends, as in Salt.
    fn reacts(&self, host: &Reader) -> bool {
        let reacts = host.notified() && self.changes().is_none();
        if reacts {
            host.output("comment", "Watch statement fired.");
            host.output("changes", json!({ "watch": "fired" }));
            host.output("is-certain", true);
        }
        reacts
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        if self.reacts(host) {
            return Ok(due("/changes", "pretended"));
        }
        host.output("comment", self.comment);
        if let Some(changes) = self.changes() {
            host.output("changes", changes);
            return Ok(due("/changes", "pretended"));
        }
        if self.succeeds || self.fails_late && !host.asked().applying {
            return Ok(Plan::new(Verdict::Unchanged));
        }
        Err(Problem::new(self.comment))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        if self.reacts(host) {
            return Ok(());
        }
        host.output("comment", self.comment);
        host.output("changes", self.changes().unwrap_or_else(|| json!({})));
        if self.succeeds { Ok(()) } else { host.fail(Problem::new(self.comment)) }
    }
}

macro_rules! module {
    ($kind:ident) => {
        impl Module for $kind {
            fn plan(&self, host: &Reader) -> Result<Plan> {
                self.pretence().plan(host)
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                self.pretence().apply(host)
            }

            nothing_to_delete!();
        }
    };
}

macro_rules! fixed {
    ($(#[$doc:meta] $kind:ident: $name:literal, $succeeds:literal, $changes:literal;)*) => {$(
        #[$doc]
        #[derive(Spec)]
        #[spec(kind = $name, traceless)]
        pub struct $kind {
            /// Any text.
            name: Option<Word>,
            /// What it says.
            comment: Option<Word>,
        }

        impl $kind {
            fn pretence(&self) -> Pretence<'_> {
                let usual = if $succeeds { "Success!" } else { "Failure!" };
                let (comment, changes) = (self.comment.as_deref().unwrap_or(usual), &Value::Bool($changes));
                Pretence { comment, changes, succeeds: $succeeds, fails_late: false }
            }
        }

        module!($kind);
    )*};
}

fixed! {
    /// Does nothing.
    Nop: "test.nop", true, false;
    /// Succeeds.
    SucceedWithoutChanges: "test.succeed_without_changes", true, false;
    /// Succeeds, and says that it changed something.
    SucceedWithChanges: "test.succeed_with_changes", true, true;
    /// Fails.
    FailWithoutChanges: "test.fail_without_changes", false, false;
    /// Fails in an apply, and says that it changed something.
    FailWithChanges: "test.fail_with_changes", false, true;
}

/// Ends as it is told to. A plan shows no failure.
#[derive(Spec)]
#[spec(kind = "test.configurable_test_state", traceless)]
pub struct Configurable {
    /// Any text.
    name: Option<Word>,
    /// Whether it changes something, or a mapping that says what. Default: true.
    changes: Option<Value>,
    /// Whether it succeeds. Default: true.
    result: Option<bool>,
    /// What it says.
    #[spec(default)]
    comment: Word,
    /// Fail in a plan too, unless it has changes.
    #[spec(default)]
    allow_test_mode_failure: bool,
}

impl Configurable {
    fn pretence(&self) -> Pretence<'_> {
        Pretence {
            comment: &self.comment,
            changes: self.changes.as_ref().unwrap_or(&Value::Bool(true)),
            succeeds: self.result != Some(false),
            fails_late: !self.allow_test_mode_failure,
        }
    }
}

module!(Configurable);

/// Shows a text.
#[derive(Spec)]
#[spec(kind = "test.show_notification", traceless)]
pub struct Notification {
    /// Any text.
    name: Option<Word>,
    /// What to show.
    text: Word,
}

impl Notification {
    fn pretence(&self) -> Pretence<'_> {
        let changes = &Value::Bool(false);
        Pretence { comment: &self.text, changes, succeeds: true, fails_late: false }
    }
}

module!(Notification);
