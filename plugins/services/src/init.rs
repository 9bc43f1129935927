//! One service, under whichever init system the machine has.

use saltern_local::program::{Program, check_name};
use saltern_sdk::{Problem, Reader, Result};

/// As in the manifest.
const PROPERTIES: &str = "--property=LoadState,ActiveState,NeedDaemonReload";

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub is_running: bool,
    pub is_enabled: bool,
    pub is_masked: bool,
    /// Its unit has changed since systemd read it.
    pub is_outdated: bool,
}

pub struct Service<'a> {
    host: &'a Reader,
    name: &'a str,
    /// A pattern for its process, which then tells whether it runs.
    signature: Option<&'a str>,
    has_systemd: bool,
}

impl<'a> Service<'a> {
    pub fn new(host: &'a Reader, name: &'a str, signature: Option<&'a str>) -> Result<Self> {
        Self::check(name, signature)?;
        Ok(Self { host, name, signature, has_systemd: host.stat("/run/systemd/system")?.is_some() })
    }

    pub fn check(name: &str, signature: Option<&str>) -> Result<()> {
        if name.contains(['/', '*']) || name.starts_with('.') {
            return Err(Problem::new(format!("`{name}` cannot name a service")).field("/name"));
        }
        if signature.is_some_and(|it| it.starts_with('-')) {
            return Err(Problem::new("`sig` cannot start with `-`").field("/sig"));
        }
        check_name(name, "/name")
    }

    /// systemd is installed and not running, as in a chroot or while an image is built.
    pub fn is_offline(&self) -> Result<bool> {
        Ok(!self.has_systemd && self.host.stat("/usr/bin/systemctl")?.is_some())
    }

    /// Nothing if there is no such service.
    pub fn status(&self) -> Result<Option<Status>> {
        let mut status = if self.has_systemd { self.of_unit() } else { self.of_script() }?;
        if let Some((status, signature)) = status.as_mut().zip(self.signature) {
            status.is_running = self.succeeds(&["pgrep", "--full", signature])?;
        }
        Ok(status)
    }

    fn succeeds(&self, argv: &[&str]) -> Result<bool> {
        Ok(Program::new(argv).answer(self.host)?.is_some())
    }

    fn of_unit(&self) -> Result<Option<Status>> {
        let shown = Program::new(&["systemctl", "show", PROPERTIES, self.name]).run(self.host)?;
        let has = |wanted: &[&str]| shown.lines().any(|line| wanted.contains(&line));
        if has(&["LoadState=not-found"]) {
            return Ok(None);
        }
        Ok(Some(Status {
            is_running: has(&["ActiveState=active", "ActiveState=reloading"]),
            // Only this command knows of the links of an init script.
            is_enabled: self.succeeds(&["systemctl", "is-enabled", self.name])?,
            is_masked: has(&["LoadState=masked"]),
            is_outdated: has(&["NeedDaemonReload=yes"]),
        }))
    }

    fn of_script(&self) -> Result<Option<Status>> {
        if self.host.stat(&format!("/etc/init.d/{}", self.name))?.is_none() {
            return Ok(None);
        }
        let level = "/etc/rc3.d";
        let links = self.host.stat(level)?.map_or(Ok(Vec::new()), |_| self.host.entries(level))?;
        Ok(Some(Status {
            is_running: self.succeeds(&["service", self.name, "status"])?,
            is_enabled: links
                .iter()
                .any(|it| it.starts_with('S') && it.get(3..) == Some(self.name)),
            ..Status::default()
        }))
    }

    /// `verb` is one of systemctl's.
    pub fn order(&self, verb: &str, status: Status) -> Result<()> {
        let run = |argv: &[&str]| Program::new(argv).run(self.host).map(drop);
        let name = self.name;
        if self.has_systemd {
            if status.is_outdated {
                run(&["systemctl", "daemon-reload"])?;
            }
            let hint = format!("`journalctl --unit {name}` may say why");
            return run(&["systemctl", verb, name]).map_err(|problem| problem.hint(hint));
        }
        match verb {
            "enable" | "disable" if self.host.stat("/usr/sbin/update-rc.d")?.is_some() => {
                run(&["update-rc.d", name, "defaults"])?;
                run(&["update-rc.d", name, verb])
            }
            "enable" => run(&["chkconfig", name, "on"]),
            "disable" => run(&["chkconfig", name, "off"]),
            _ => run(&["service", name, verb]),
        }
    }
}
