//! Every case in `tests/terraform/cases`, against what OpenTofu 1.11 did.
//!
//! Before step N of `case.json`, the files in `N/` are laid over the site. The step then runs `init`,
//! its `before` commands, `plan`, `apply` and `plan` again. The case ends with `destroy`.
//!
//! | key of a step | meaning |
//! |---|---|
//! | `args`, `flags` | for every command; for the first plan and the apply |
//! | `env`, `remove` | variables to set; files to delete first |
//! | `shows` | words that must be printed. The case's `secrets` must not be |

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::render::difference;
use crate::support::{Ran, Site, repository};

const UUID: &str = "00000000-0000-0000-0000-000000000000";
const BAD_USAGE: i32 = 64;

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|it| it.as_str().unwrap()).collect()
}

fn read_json(path: &Path) -> Value {
    // A fraction is on record as the text `<number 0.5>`.
    let mut text = fs::read_to_string(path).unwrap();
    while let Some((before, rest)) = text.split_once("\"<number ") {
        text = before.to_owned() + &rest.replacen(">\"", "", 1);
    }
    serde_json::from_str(&text).unwrap()
}

/// The files below `folder`, from `top`.
fn files_in(top: &Path, folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let below = |path: std::path::PathBuf| match path.is_dir() {
        true => files_in(top, &path),
        false => vec![path.strip_prefix(top).unwrap().to_str().unwrap().to_owned()],
    };
    paths.flat_map(below).collect()
}

struct Player<'a> {
    site: Site,
    secrets: Vec<&'a str>,
    step: &'a Value,
    printed: String,
    /// Random ids, in the order in which they first appeared.
    ids: Vec<String>,
}

impl<'a> Player<'a> {
    fn call(&self, words: &[&str], typed: &str) -> Ran {
        let mut command = self.site.program("sh");
        command.args(["-c", r#"umask 022; printf %s "$0" | "$SALTERN" "$@""#, typed]).args(words);
        let variables = self.step["env"].as_object().into_iter().flatten();
        command.envs(variables.map(|(name, value)| (name, value.as_str().unwrap())));
        self.site.start(&mut command).wait()
    }

    fn status(&mut self, words: &[&[&str]], typed: &str) -> Value {
        let ran = self.call(&words.concat(), typed);
        self.printed += &(ran.stdout + &ran.stderr);
        ran.code.map(|code| if code == BAD_USAGE { 1 } else { code }).into()
    }

    fn files(&self) -> Value {
        let describe = |name: String| {
            let mode = fs::metadata(self.site.path(&name)).unwrap().permissions().mode() & 0o777;
            let file = json!({"mode": format!("{mode:04o}"), "text": self.site.read(&name)});
            (name, file)
        };
        files_in(&self.site.path(""), &self.site.path("out")).into_iter().map(describe).collect()
    }

    fn lay_out(&self, overlay: &Path) {
        texts(&self.step["remove"]).iter().for_each(|it| drop(fs::remove_file(self.site.path(it))));
        for name in files_in(overlay, overlay) {
            let is_new = !self.site.exists(&name);
            self.site.write(&name, fs::read(overlay.join(&name)).unwrap());
            if is_new {
                fs::set_permissions(self.site.path(&name), fs::Permissions::from_mode(0o644))
                    .unwrap();
            }
        }
    }

    fn take(&mut self, step: &'a Value, overlay: &Path) -> Value {
        (self.step, self.printed) = (step, String::new());
        self.lay_out(overlay);
        let (args, flags) = (&texts(&step["args"])[..], &texts(&step["flags"])[..]);
        let mut seen = json!({"init": self.status(&[&["init"]], "")});
        let extra = |command: &Value| {
            let (words, typed) = (texts(&command["args"]), command["stdin"].as_str().unwrap_or(""));
            if command["stdout"] == true {
                let ran = self.call(&words, typed);
                return json!({"exit": ran.code, "stdout": ran.stdout});
            }
            json!({"exit": self.status(&[&words], typed), "files": self.files()})
        };
        seen["before"] = step["before"].as_array().into_iter().flatten().map(extra).collect();
        let (plan, untouched) = (&["plan", "-detailed-exitcode", "-input=false"][..], self.files());
        seen["plan"] = self.status(&[plan, args, flags], "");
        seen["plan_touched_files"] = (self.files() != untouched).into();
        seen["apply"] =
            self.status(&[&["apply", "-auto-approve", "-input=false"], args, flags], "");
        seen["replan"] = self.status(&[plan, args], "");
        seen["shows"] =
            texts(&step["shows"]).into_iter().map(|it| (it, self.printed.contains(it))).collect();
        self.observe(seen)
    }

    fn destroy(&mut self) -> Value {
        let words = [&["destroy", "-auto-approve", "-input=false"], &texts(&self.step["args"])[..]];
        let seen = json!({"exit": self.status(&words, "")});
        self.observe(seen)
    }

    fn observe(&mut self, mut seen: Value) -> Value {
        let outputs = serde_json::from_str::<BTreeMap<String, Value>>(
            &self.call(&["output", "-json"], "").stdout,
        );
        let plain = |(name, it): (String, Value)| {
            (name, json!({"sensitive": it["sensitive"], "value": it["value"]}))
        };
        seen["outputs"] = outputs.map_or(Value::Null, |all| all.into_iter().map(plain).collect());
        let listed = self.call(&["state", "list"], "").stdout;
        seen["state"] = std::collections::BTreeSet::from_iter(listed.lines()).into_iter().collect();
        seen["files"] = self.files();
        seen["leaked"] =
            self.secrets.iter().filter(|it| self.printed.contains(**it)).copied().collect();
        seen.sort_all_objects();
        serde_json::from_str(&self.number_ids(seen.to_string())).unwrap()
    }

    fn number_ids(&mut self, text: String) -> String {
        let fits = |(byte, shape): (&u8, u8)| match shape {
            b'-' => *byte == b'-',
            _ => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
        };
        for id in
            text.as_bytes().windows(UUID.len()).filter(|it| it.iter().zip(UUID.bytes()).all(fits))
        {
            let id = String::from_utf8_lossy(id).into_owned();
            self.ids.extend((!self.ids.contains(&id)).then_some(id));
        }
        self.ids
            .iter()
            .zip(1..)
            .fold(text, |text, (id, number)| text.replace(id, &format!("<id {number}>")))
    }
}

/// The first way in which a case goes otherwise than it should.
fn play(folder: &Path) -> Option<String> {
    let (case, expected) =
        (read_json(&folder.join("case.json")), read_json(&folder.join("expected.json")));
    let (site, secrets) = (Site::new(""), texts(&case["secrets"]));
    let mut player =
        Player { site, secrets, step: &Value::Null, printed: String::new(), ids: Vec::new() };
    let steps = case["steps"].as_array().unwrap().iter().map(Some);
    steps.chain([None]).zip(1..).find_map(|(step, number)| {
        let (phase, seen) = match step {
            Some(step) => {
                (format!("step {number}"), player.take(step, &folder.join(number.to_string())))
            }
            None => ("destroy".into(), player.destroy()),
        };
        let mut facts = expected[&phase].as_object().unwrap().iter();
        let found = facts.find_map(|(fact, wanted)| difference(wanted, &seen[fact], fact))?;
        Some(format!("{}, {phase}: {found}\n{}", folder.display(), player.printed))
    })
}

#[test]
fn every_case_goes_as_it_did_with_opentofu() {
    let cases = fs::read_dir(repository("tests/terraform/cases")).unwrap();
    let cases = Vec::from_iter(cases.map(|it| it.unwrap().path()).filter(|it| it.is_dir()));
    assert!(!cases.is_empty());
    let failures = Vec::from_iter(cases.iter().filter_map(|it| play(it)));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
