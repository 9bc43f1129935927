//! `cron.*`.

use saltern_local::fields::Word;
use saltern_local::program::{Program, check_name};
use saltern_local::{foretell_salt, may_come_later, nothing_to_delete, tell_salt};
use saltern_sdk::protocol::state::{Plan, Verdict};
use saltern_sdk::{Module, Problem, Reader, Result, Spec, Writer, json};

use crate::crontab::{Crontab, Job};

/// A job in a user's crontab. It stays on removal.
#[derive(Spec)]
#[spec(kind = "cron.present", ownership = "part", traceless)]
pub struct Present {
    /// The command.
    name: String,
    /// The user. Default: `root`.
    user: Option<String>,
    /// What tells it from other jobs when its command changes. Default: the command.
    identifier: Option<Word>,
    /// Its minute, or `random`. Default: `*`.
    minute: Option<Word>,
    /// Likewise its hour.
    hour: Option<Word>,
    /// Its day of the month.
    daymonth: Option<Word>,
    /// Its month.
    month: Option<Word>,
    /// Its day of the week.
    dayweek: Option<Word>,
    /// In place of those, a word like `@daily`.
    special: Option<String>,
    /// A comment above it. Default: as it is.
    comment: Option<String>,
    /// It is commented out.
    #[spec(default)]
    commented: bool,
}

/// A job that is not in a user's crontab.
#[derive(Spec)]
#[spec(kind = "cron.absent", ownership = "part", traceless)]
pub struct Absent {
    /// The command.
    name: String,
    /// The user. Default: `root`.
    user: Option<String>,
    /// As for `cron.present`.
    identifier: Option<Word>,
    /// Has no effect: the job goes whatever its times are.
    special: Option<String>,
}

/// A variable in a user's crontab. It stays on removal.
#[derive(Spec)]
#[spec(kind = "cron.env_present", ownership = "part", traceless)]
pub struct VariablePresent {
    /// Its name.
    name: String,
    /// Its value.
    #[spec(default)]
    value: Word,
    /// The user. Default: `root`.
    user: Option<String>,
}

/// A variable that is not in a user's crontab.
#[derive(Spec)]
#[spec(kind = "cron.env_absent", ownership = "part", traceless)]
pub struct VariableAbsent {
    /// Its name.
    name: String,
    /// The user. Default: `root`.
    user: Option<String>,
}

fn one_line<'a>(text: &'a str, field: &str) -> Result<&'a str> {
    if text.trim().contains(['\n', '\r']) {
        return Err(Problem::new("it must be one line").field(field));
    }
    Ok(text.trim())
}

/// Salt spells "none was given" as `False`.
fn identifier<'a>(given: Option<&'a str>, command: &'a str) -> Result<&'a str> {
    one_line(given.filter(|it| *it != "False").unwrap_or(command), "/identifier")
}

impl Present {
    fn times(&self, old: Option<&Job>) -> Result<Vec<String>> {
        if let Some(special) = &self.special {
            return check_name(special, "/special").map(|()| vec![special.clone()]);
        }
        let fields = [
            ("/minute", &self.minute, 0, 59),
            ("/hour", &self.hour, 0, 23),
            ("/daymonth", &self.daymonth, 1, 28),
            ("/month", &self.month, 1, 12),
            ("/dayweek", &self.dayweek, 0, 6),
        ];
        let mut times = Vec::new();
        for (index, (field, wanted, least, most)) in fields.into_iter().enumerate() {
            let wanted = wanted.as_deref().unwrap_or("*").to_lowercase();
            check_name(&wanted, field)?;
            let drawn =
                old.and_then(|job| job.times.get(index)).filter(|it| it.parse::<u8>().is_ok());
            times.push(match drawn {
                _ if wanted != "random" => wanted,
                Some(drawn) => drawn.clone(),
                None => {
                    let bytes = saltern_sdk::machine::random(2).into_iter();
                    let number = bytes.fold(0, |number, byte| number << 8 | u32::from(byte));
                    (least + number % (most - least + 1)).to_string()
                }
            });
        }
        Ok(times)
    }

    fn edit(&self, tab: &mut Crontab) -> Result<()> {
        let command = one_line(&self.name, "/name")?;
        let identifier = identifier(self.identifier.as_deref(), command)?;
        let at = tab.find(Some(identifier), command);
        let old = at.map(|at| &tab.jobs[at]);
        let job = Job {
            comment: self
                .comment
                .as_ref()
                .or(old.map(|it| &it.comment))
                .map_or("", |it| it.trim())
                .into(),
            identifier: Some(identifier.into()),
            is_disabled: self.commented,
            times: self.times(old)?,
            command: command.into(),
        };
        match at {
            Some(at) => tab.jobs[at] = job,
            None => tab.jobs.push(job),
        }
        Ok(())
    }
}

impl Absent {
    fn edit(&self, tab: &mut Crontab) -> Result<()> {
        let command = one_line(&self.name, "/name")?;
        while let Some(at) =
            tab.find(Some(identifier(self.identifier.as_deref(), command)?), command)
        {
            tab.jobs.remove(at);
        }
        Ok(())
    }
}

impl VariablePresent {
    fn edit(&self, tab: &mut Crontab) -> Result<()> {
        check_name(&self.name, "/name")?;
        let value = if self.value.is_empty() { r#""""# } else { one_line(&self.value, "/value")? };
        match tab.variables.iter_mut().find(|it| it.0 == self.name) {
            Some(variable) => variable.1 = value.into(),
            None => tab.variables.push((self.name.clone(), value.into())),
        }
        Ok(())
    }
}

impl VariableAbsent {
    fn edit(&self, tab: &mut Crontab) -> Result<()> {
        tab.variables.retain(|it| it.0 != self.name);
        check_name(&self.name, "/name")
    }
}

fn read(host: &Reader, user: &str) -> Result<String> {
    check_name(user, "/user")?;
    let list = Program::new(&["crontab", "-u", user, "-l"]);
    match list.outcome(host)? {
        outcome if outcome.stdout.contains(char::REPLACEMENT_CHARACTER) => {
            Err(Problem::new("the crontab is not UTF-8 text"))
        }
        outcome if outcome.code == 0 => Ok(outcome.stdout),
        outcome if outcome.stderr.contains("no crontab for") => Ok(String::new()),
        // To go on from an empty one would drop the user's jobs.
        outcome => Err(list.failure(&outcome)),
    }
}

macro_rules! modules {
    ($($kind:ty: $what:literal, $state:literal, $fate:literal);+) => {$(
        impl Module for $kind {
            saltern_local::shares!("crontabs");

            fn plan(&self, host: &Reader) -> Result<Plan> {
                let text = match read(host, self.user.as_deref().unwrap_or("root")) {
                    Err(problem) if may_come_later(host) && !host.asked().applying => {
                        host.note(format!("as things are now: {problem}"));
                        String::new()
                    }
                    other => other?,
                };
                let mut tab = Crontab::parse(&text);
                self.edit(&mut tab)?;
                let is_same = tab == Crontab::parse(&text);
                let plan = if is_same { Plan::new(Verdict::Unchanged) } else { crate::rewrite(&text, &tab.text()) };
                let due = format!("{} {} is set to be {}", $what, self.name, $fate);
                Ok(foretell_salt(host, plan, due, format!("{} {} already {}", $what, self.name, $state)))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                let user = self.user.as_deref().unwrap_or("root");
                let mut tab = Crontab::parse(&read(host, user)?);
                self.edit(&mut tab)?;
                Program::new(&["crontab", "-u", user, "-"]).reading(tab.text()).run(host)?;
                tell_salt(host, format!("{} {} {}", $what, self.name, $fate), json!({ user: self.name }));
                Ok(())
            }

            nothing_to_delete!();
        }
    )+};
}

modules! {
    Present: "Cron", "present", "updated";
    Absent: "Cron", "absent", "removed";
    VariablePresent: "Cron env", "present", "updated";
    VariableAbsent: "Cron env", "absent", "removed"
}
