//! Plays the cases in tests/salt, whose README describes them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use serde_json::{Map, Value, json};

use crate::support::{SALTERN, Site, repository};

const STATE_RUNS: [&str; 4] = ["state.apply", "state.sls", "state.sls_id", "state.single"];

struct Case {
    site: Site,
    settings: Value,
    steps: Map<String, Value>,
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|it| it.as_str().unwrap().to_owned()).collect()
}

fn overlaid(mut base: Value, more: &Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    base
}

impl Case {
    fn new(folder: &Path) -> Self {
        let (site, settings) = (Site::new(""), read_json(&folder.join("case.json")));
        let copy =
            format!("umask 022; cp -R '{}'/. .; mkdir -p root salt pillar", folder.display());
        site.sh(&copy).succeeds();
        let id = settings["id"].as_str().unwrap_or("web1");
        let grains = json!({
            "kernel": "Linux", "cpuarch": "x86_64", "num_cpus": 4, "os": "Debian", "os_family": "Debian",
            "osarch": "amd64", "oscodename": "bookworm", "osfinger": "Debian-12", "osmajorrelease": 12,
            "osrelease": "12", "id": id,
        });
        let config = json!({
            "id": id, "grains": overlaid(grains, &settings["grains"]), "root_dir": site.path("state"),
            "disable_grains": ["core", "disks", "lvm", "mdadm"], "fileserver_list_cache_time": 0,
            "enable_fqdns_grains": false, "metadata_server_grains": false,
        });
        site.write("config/minion", overlaid(config, &settings["config"]).to_string());
        Self { site, settings, steps: Map::new() }
    }

    fn play(mut self) -> Value {
        self.script("setup.sh");
        if self.settings["apply"].is_array() {
            let names = self.site.sh("id -un; id -gn").stdout;
            let (user, group) = names.trim().split_once('\n').unwrap();
            let pillar =
                json!({ "root": self.site.path("root"), "run_user": user, "run_group": group });
            let pillar = format!("pillar={}", overlaid(pillar, &self.settings["pillar"]));
            let apply =
                [vec!["state.apply".into()], words(&self.settings["apply"]), vec![pillar]].concat();
            self.step("test", &[&apply[..], &["test=True".into()]].concat());
            self.step("apply", &apply);
            self.step("apply again", &apply);
            if self.script("drift.sh") {
                self.step("apply after drift", &apply);
            }
        }
        let calls = self.settings["calls"].as_array().cloned().unwrap_or_default();
        for (at, call) in calls.iter().map(words).enumerate() {
            self.step(&format!("call {}: {}", at + 1, function_of(&call)), &call);
        }
        self.steps.into()
    }

    fn script(&self, name: &str) -> bool {
        let run = || self.site.sh(&format!("umask 022; cd root; sh -eu ../{name}")).succeeds();
        self.site.exists(name).then(run).is_some()
    }

    fn step(&mut self, name: &str, arguments: &[String]) {
        let (before, root) = (self.tree(), self.site.path("root"));
        let mut command = self.site.program("sh");
        command.args(["-c", "umask 022; exec \"$@\"", "sh"]);
        command.args(
            env::var("RECORD_WITH").map_or(vec![SALTERN.into(), "call".into()], |it| vec![it]),
        );
        for (flag, folder) in
            [("--config-dir", "config"), ("--file-root", "salt"), ("--pillar-root", "pillar")]
        {
            command.arg(flag).arg(self.site.path(folder));
        }
        command
            .args(["--local", "--out=json"])
            .env("HOME", self.site.root())
            .env("LC_ALL", "C.UTF-8");
        command.args(arguments.iter().map(|it| it.replace("$ROOT", root.to_str().unwrap())));
        let output = command.output().unwrap();
        let (stdout, stderr) = (self.portable(&output.stdout), self.portable(&output.stderr));
        for secret in words(&self.settings["secrets"]) {
            assert!(!stdout.contains(&secret) && !stderr.contains(&secret), "{stdout}{stderr}");
        }
        let document =
            serde_json::from_str(&stdout).unwrap_or_else(|_| json!({ "local": stdout + &stderr }));
        let (key, value) = match &document["local"] {
            answer if !STATE_RUNS.contains(&function_of(arguments)) => ("return", answer.clone()),
            Value::Object(results) => ("states", summary(results)),
            errors => {
                let mut mentioned = words(&self.settings["error_mentions"]);
                mentioned.retain(|it| errors.is_array() && errors.to_string().contains(it));
                ("error_mentions", mentioned.into())
            }
        };
        let tree = Some(self.tree()).filter(|it| *it != before).unwrap_or("unchanged".into());
        self.steps
            .insert(name.into(), json!({ "exit": output.status.code(), key: value, "tree": tree }));
    }

    fn portable(&self, text: &[u8]) -> String {
        let base = self.site.root().join("site").display().to_string();
        String::from_utf8_lossy(text)
            .replace(&format!("{base}/root"), "$ROOT")
            .replace(&base, "$TMP")
    }

    fn tree(&self) -> Value {
        let (root, mut entries) = (self.site.path("root"), Map::new());
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
                let entry = self.describe(&path);
                folders.extend(
                    (entry["type"] == "directory" && !path.ends_with(".git")).then(|| path.clone()),
                );
                entries.insert(path.strip_prefix(&root).unwrap().display().to_string(), entry);
            }
        }
        entries.into()
    }

    fn describe(&self, path: &Path) -> Value {
        if let Ok(target) = fs::read_link(path) {
            return json!({ "type": "symlink", "target": self.portable(target.as_os_str().as_encoded_bytes()) });
        }
        let mode = format!("{:04o}", path.metadata().unwrap().permissions().mode() & 0o7777);
        match fs::read_to_string(path) {
            _ if path.is_dir() => json!({ "type": "directory", "mode": mode }),
            Ok(text) => {
                json!({ "type": "file", "mode": mode, "content": self.portable(text.as_bytes()) })
            }
            Err(_) => {
                let digest =
                    self.site.sh(&format!("sha256sum < '{}'", path.display())).succeeds().stdout;
                json!({ "type": "file", "mode": mode, "sha256": digest[..64] })
            }
        }
    }
}

fn function_of(arguments: &[String]) -> &str {
    arguments.iter().find(|it| !it.starts_with('-')).unwrap()
}

fn summary(results: &Map<String, Value>) -> Value {
    let mut results = Vec::from_iter(results);
    results.sort_by_key(|(_, it)| it["__run_num__"].as_u64());
    let outcome = |(key, state): (&String, &Value)| match &state["result"] {
        Value::Null => json!({ "key": key, "result": null }),
        result => json!({ "key": key, "result": result, "changed": state["changes"] != json!({}) }),
    };
    results.into_iter().map(outcome).collect()
}

/// The steps that differ from Salt's.
fn difference(folder: &Path) -> Vec<String> {
    let (actual, file) = (Case::new(folder).play(), folder.join("expected.json"));
    if env::var_os("RECORD_WITH").is_some() {
        fs::write(&file, format!("{actual:#}\n")).unwrap();
    }
    let expected = read_json(&file);
    let steps = [&expected, &actual].into_iter().flat_map(|it| it.as_object().unwrap().keys());
    let differing =
        std::collections::BTreeSet::from_iter(steps.filter(|it| expected[it] != actual[it]));
    let tell = |step| {
        format!(
            "{}, {step}:\n  Salt: {}\n  ours: {}",
            folder.display(),
            expected[step],
            actual[step]
        )
    };
    differing.into_iter().map(tell).collect()
}

#[test]
fn each_case_gives_what_salt_gave() {
    let all = fs::read_dir(repository("tests/salt/cases")).unwrap().map(|it| it.unwrap().path());
    let is_chosen = |it: &PathBuf| env::var("SALT_CASE").map_or(true, |name| it.ends_with(name));
    let folders: Vec<PathBuf> = all.filter(|it| it.is_dir()).filter(is_chosen).collect();
    assert!(!folders.is_empty());
    // Alone, so that only one run compiles the components.
    let differences = Mutex::new(difference(&folders[0]));
    thread::scope(|scope| {
        for share in folders[1..].chunks(folders.len().div_ceil(4)) {
            scope.spawn(|| {
                let found: Vec<String> = share.iter().flat_map(|it| difference(it)).collect();
                differences.lock().unwrap().extend(found);
            });
        }
    });
    let differences = differences.into_inner().unwrap();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
