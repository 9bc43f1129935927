//! `sysctl.present`.

use saltern_local::fields::Word;
use saltern_local::program::check_name;
use saltern_local::{foretell_salt, may_come_later, nothing_to_delete, tell_salt};
use saltern_sdk::protocol::state::{Change, Plan};
use saltern_sdk::{Module, Path, Problem, Reader, Result, Spec, Value, Writer, json};

/// A parameter of the kernel, now and after a boot. It stays on removal.
#[derive(Spec)]
#[spec(kind = "sysctl.present", ownership = "part", traceless)]
pub struct Present {
    /// Its name, like `vm.swappiness`.
    name: String,
    /// Its value.
    value: Word,
    /// The file to keep it in. Default: `/etc/sysctl.d/99-salt.conf` under systemd, and otherwise
    /// `/etc/sysctl.conf`.
    #[spec(grant = "file", parents)]
    config: Option<Path>,
}

impl Present {
    fn path(&self) -> Result<String> {
        check_name(&self.name, "/name")?;
        // Whichever of the two comes first parts the names, and the other is part of one.
        let has_dots = self.name.chars().find(|it| "./".contains(*it)) == Some('.');
        let names = self.name.split(if has_dots { '.' } else { '/' });
        let names = Vec::from_iter(names.map(|name| name.replace('/', ".")));
        if names.iter().any(|name| name.trim_matches('.').is_empty()) {
            return Err(Problem::new(format!("`{}` names no parameter", self.name)).field("/name"));
        }
        Ok(format!("/proc/sys/{}", names.join("/")))
    }

    fn value(&self) -> String {
        Vec::from_iter(self.value.split_whitespace()).join(" ")
    }

    fn is(&self, value: &str) -> bool {
        value.split_whitespace().eq(self.value.split_whitespace())
    }

    fn missing(&self) -> Problem {
        Problem::new(format!("the kernel has no parameter `{}`", self.name)).field("/name")
    }

    /// The file and its new text, unless it says so already.
    fn kept(&self, host: &Reader) -> Result<Option<(&str, String)>> {
        let path = match &self.config {
            Some(path) => path,
            None if host.stat("/run/systemd/system")?.is_some() => "/etc/sysctl.d/99-salt.conf",
            None => "/etc/sysctl.conf",
        };
        let (old, own) = (
            host.read_text(path)?.unwrap_or_default(),
            format!("{} = {}", self.name, self.value()),
        );
        let value_in =
            |line| str::split_once(line, '=').filter(|it| it.0.trim() == self.name).map(|it| it.1);
        let mut lines = Vec::from_iter(old.lines().map(|line| match value_in(line) {
            Some(value) if !self.is(value) => &own,
            _ => line,
        }));
        lines.extend(old.lines().all(|line| value_in(line).is_none()).then_some(&*own));
        Ok((!old.lines().eq(lines.iter().copied())).then(|| (path, crate::joined(lines))))
    }
}

impl Module for Present {
    saltern_local::shares!("sysctl");

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let mut changes = match host.read_text(&self.path()?)? {
            Some(now) if self.is(&now) => Vec::new(),
            None if !may_come_later(host) => return Err(self.missing()),
            now => vec![Change::new("/value", now.as_deref().map(str::trim), self.value())],
        };
        changes.extend(self.kept(host)?.map(|(path, _)| Change::new("/config", (), path)));
        let (name, value) = (&self.name, self.value());
        let due = format!("Sysctl option {name} set to be changed to {value}");
        let met = format!("Sysctl value {name} = {value} is already set");
        Ok(foretell_salt(host, Plan::from_changes(changes), due, met))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        // First the kernel, so that a value which it refuses is not kept.
        let path = self.path()?;
        if !self.is(&host.read_text(&path)?.ok_or_else(|| self.missing())?) {
            host.write(&path, self.value() + "\n")?;
        }
        if let Some((path, text)) = self.kept(host)? {
            self.config.iter().try_for_each(|path| host.make_parents(path))?;
            host.write(path, text)?;
        }
        let (name, value) = (&self.name, self.value());
        let told = value.parse::<i64>().map_or_else(|_| Value::from(&*value), Value::from);
        tell_salt(host, format!("Updated sysctl value {name} = {value}"), json!({ name: told }));
        Ok(())
    }

    nothing_to_delete!();
}
