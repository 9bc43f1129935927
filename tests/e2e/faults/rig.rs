//! Short ways to write a stack, and to put a run in an awkward place.

use std::fs;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::Value;

use crate::support::{Ran, Running, Site, wait_until};

/// A user with no name and no files.
pub const STRANGER: u32 = 54321;
/// Goes before a program's name in a script, with the calls to trace. The log is beside the site.
pub const STRACE: &str = "strace -f -qq -o ../trace";

/// One resource of a `saltern.yaml`.
#[derive(Clone)]
pub struct Resource {
    id: String,
    kind: &'static str,
    spec: String,
    keys: String,
}

impl Resource {
    /// Adds fields to its spec, as in `mode: 600, force: true`.
    pub fn spec(self, fields: &str) -> Self {
        Self { spec: format!("{}, {fields}", self.spec), ..self }
    }

    /// Adds a key beside its spec, as in `require: [motd]`.
    pub fn with(self, key: &str) -> Self {
        Self { keys: format!("{}, {key}", self.keys), ..self }
    }
}

pub fn resource(id: &str, kind: &'static str, name: &str) -> Resource {
    let spec = format!("name: {}", Value::from(name));
    Resource { id: id.into(), kind, spec, keys: String::new() }
}

/// A file that holds one line. Its id is its own name, without its folders.
pub fn file(path: &str, line: &str) -> Resource {
    let id = path.rsplit('/').next().unwrap();
    resource(id, "file.managed", path).spec(&format!("contents: {}", Value::from(line)))
}

pub fn command(id: &str, script: &str) -> Resource {
    resource(id, "cmd.run", script)
}

/// A command that makes the file `waiting`, and ends once there is a file `go` or no site.
pub fn gate() -> Resource {
    command("gate", "touch waiting; while [ ! -e go ] && [ -e waiting ]; do sleep 0.01; done")
}

pub fn yaml(resources: &[Resource]) -> String {
    let line = |Resource { id, kind, spec, keys }: &Resource| {
        format!("  {id}: {{ kind: {kind}, spec: {{ {spec} }}{keys} }}\n")
    };
    format!("resources:\n{}", String::from_iter(resources.iter().map(line)))
}

/// A site whose stack is named `site`.
pub fn site_with(resources: &[Resource]) -> Site {
    let site = Site::new("");
    site.declare(resources);
    site
}

#[track_caller]
pub fn require_root() {
    assert!(geteuid().is_root(), "this test needs root");
}

impl Site {
    pub fn declare(&self, resources: &[Resource]) {
        self.write("saltern.yaml", format!("name: site\n{}", yaml(resources)));
    }

    pub fn apply(&self) -> Ran {
        self.run("apply --yes")
    }

    /// What a script prints, which must succeed.
    #[track_caller]
    pub fn ask(&self, script: &str) -> String {
        self.sh(script).succeeds().stdout.trim_end().to_owned()
    }

    /// The ids that the site's stack has on record, joined by spaces.
    #[track_caller]
    pub fn recorded(&self) -> String {
        self.ask("$SALTERN state list --stack site").replace('\n', " ")
    }

    pub fn spawn_sh(&self, script: &str) -> Running {
        self.start(self.program("bash").args(["-ec", script]))
    }

    #[track_caller]
    pub fn wait_for(&self, path: &str) {
        wait_until(&format!("`{path}` exists"), || self.exists(path));
    }

    #[track_caller]
    pub fn wait_for_words(&self, path: &str, words: &str) {
        let holds = || fs::read_to_string(self.path(path)).is_ok_and(|text| text.contains(words));
        wait_until(&format!("`{path}` holds `{words}`"), holds);
    }

    /// Gives all of the scratch folder to [`STRANGER`], with a warm cache in `cache/`.
    pub fn give_to_stranger(&self) {
        require_root();
        self.ask(&format!(
            "mkdir -p ../cache/components; cp $SALTERN_CACHE/components/* ../cache/components
             chmod -R go-w ../cache; chown -R {STRANGER}:{STRANGER} .."
        ));
    }

    /// Applies while `meanwhile` runs in the middle of replacing a file, once the new one is
    /// written and before it is in place. It is given the folder of the process in `/proc`.
    pub fn apply_paused_in_write(&self, meanwhile: impl FnOnce(&str)) -> Ran {
        let run = self.spawn_sh(&format!(
            "exec {STRACE} -e trace=flistxattr -e inject=flistxattr:signal=STOP:when=1 \
             $SALTERN apply --yes"
        ));
        self.wait_for_words("../trace", "stopped by SIGSTOP");
        let thread = self.read("../trace").split_whitespace().next().unwrap().to_owned();
        let stopped = Stopped(Pid::from_raw(thread.parse().unwrap()).unwrap());
        meanwhile(&format!("/proc/{thread}"));
        drop(stopped);
        run.wait()
    }
}

/// Lets a process go on, even if the test fails.
struct Stopped(Pid);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}

/// A script that runs the binary as [`STRANGER`], who may not be able to reach it by its path.
pub fn as_stranger(arguments: &str) -> String {
    format!(
        "SALTERN_CACHE=$PWD/../cache setpriv --reuid {STRANGER} --regid {STRANGER} --clear-groups \
         /proc/self/fd/9 {arguments} 9<$SALTERN"
    )
}

/// Mounts and a host name that only this test sees, and that end with it.
pub struct Namespace<'a> {
    site: &'a Site,
    _holder: Running,
}

impl<'a> Namespace<'a> {
    /// Descriptors that `setup` opens stay open. It ends with the pipe, should the test be killed.
    pub fn new(site: &'a Site, setup: &str) -> Self {
        require_root();
        let script = format!("{setup}\necho $$ > ../holder; exec cat");
        let mut unshare = site.program("unshare");
        unshare.args(["--mount", "--uts", "bash", "-ec", &script]);
        let mut holder = site.start(unshare.stdin(std::process::Stdio::piped()));
        let is_ready = || fs::read(site.path("../holder")).is_ok_and(|pid| pid.ends_with(b"\n"));
        wait_until("the namespace is set up", || is_ready() || holder.has_ended());
        if !is_ready() {
            panic!("cannot set the namespace up: {}", holder.wait());
        }
        Self { site, _holder: holder }
    }

    pub fn sh(&self, script: &str) -> Ran {
        let script = format!("cd '{}'\n{script}", self.site.path("").display());
        let holder = self.site.read("../holder");
        let mut nsenter = self.site.program("nsenter");
        nsenter.args(["--target", holder.trim(), "--mount", "--uts", "bash", "-ec", &script]);
        self.site.start(&mut nsenter).wait()
    }

    #[track_caller]
    pub fn ask(&self, script: &str) -> String {
        self.sh(script).succeeds().stdout.trim_end().to_owned()
    }

    pub fn apply(&self) -> Ran {
        self.sh("$SALTERN apply --yes")
    }
}

/// A namespace's setup in which the only users are the lines of `../passwd`.
pub const OWN_USERS: &str = "echo 'passwd: files' > ../nsswitch.conf
    mount --bind ../nsswitch.conf /etc/nsswitch.conf; mount --bind ../passwd /etc/passwd";
