//! From an empty folder outside the repository to an apply, as `docs/plugins.md` goes.

use super::courier;
use crate::support::{Ran, Site, repository};

/// A new project, in which `run` runs the binary.
struct Project {
    site: Site,
    name: &'static str,
}

impl Project {
    fn new(name: &'static str, role: &str) -> Self {
        let site = Site::new("");
        site.run(&format!("plugin new {name} --role {role}"))
            .succeeds()
            .says("saltern plugin build");
        Self { site, name }
    }

    fn run(&self, arguments: &str) -> Ran {
        self.site.sh(&format!("cd {}; $SALTERN {arguments}", self.name))
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let file = format!("{}/{file}", self.name);
        let text = self.site.read(&file);
        assert!(text.contains(old), "`{old}` is not in {file}");
        self.site.write(file, text.replace(old, new));
    }

    /// Builds it, and runs both kinds of test.
    fn passes(&self, role: &str) {
        let name = self.name;
        self.run("plugin build")
            .succeeds()
            .says(&format!("Wrote {name}.wasm"))
            .never_says("warning");
        self.run("plugin test").succeeds().says("0 failed");
        self.run(&format!("plugin inspect {name}.wasm"))
            .succeeds()
            .says(&format!("roles: {role}"))
            .says("It can touch nothing else.");
        let listed = self.run("plugin list --plugin . -o json").succeeds().json();
        let entry = listed.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        assert_eq!(entry["roles"][0], role);
        self.site.sh(&format!("cd {name}; cargo test")).succeeds().says("1 passed");
    }
}

/// The first block of code in the guide that is in this language.
fn from_guide(language: &str) -> String {
    let guide = std::fs::read_to_string(repository("docs/plugins.md")).unwrap();
    let (_, rest) = guide.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.into()
}

#[test]
fn a_state_module_goes_from_nothing_to_an_apply_under_a_policy() {
    let project = Project::new("note", "state");
    let site = &project.site;
    let edit = from_guide("diff");
    let side = |left_out: char| {
        let lines = edit.lines().filter(|line| !line.starts_with(left_out));
        String::from_iter(lines.map(|line| format!("{}\n", &line[1..])))
    };
    project.edit("src/lib.rs", &side('+'), &side('-'));
    project.passes("state");
    project.run("plugin inspect note.wasm").says("the file at `path` of `note.present`");

    site.write("note/policy.rego", from_guide("rego"));
    let apply = || project.run("apply example --plugin note.wasm --policy policy.rego --yes");
    apply().succeeds().says("1 created");
    assert_eq!(site.read("note/example/out/todo.txt"), "Buy milk\n");
    project.run("state show todo example -o json").succeeds().says(r#""words": 2"#);
    project.edit("example/saltern.yaml", "Buy milk", "The password is swordfish");
    apply().exits(3).says("a note is no place for a password");
    assert_eq!(site.read("note/example/out/todo.txt"), "Buy milk\n");
    project.run("destroy example --yes").succeeds().says("1 deleted");
    assert!(!site.exists("note/example/out"));

    project.edit("src/lib.rs", "&self.path, &self.text)", "&self.path, self.text.trim())");
    project.run("plugin test").exits(1).says("it is not idempotent").says("0 passed, 1 failed");
}

#[test]
fn a_generator_goes_from_nothing_to_an_apply() {
    let project = Project::new("greeter", "generator");
    project.passes("generator");
    project.run("apply example --plugin greeter.wasm --var greeting=Hi --yes").succeeds();
    assert_eq!(project.site.read("greeter/example/out/moon.txt"), "Hi, moon!\n");

    project.edit("plugin-test.yaml", "[world, moon]", "[world]");
    project.run("plugin test").exits(1).says(r#"got ["world", "moon"]"#);
}

#[test]
fn a_function_goes_from_nothing_to_a_call() {
    let project = Project::new("words", "functions");
    project.passes("functions");
    let call = "call -c . --out txt --plugin words.wasm words.count";
    project.run(&format!("{call} example/poem.txt")).succeeds().says("local: 4");
    project.run(&format!("{call} shortest=1")).exits(1).says("needs the field `path`");

    project.edit("plugin-test.yaml", "returns: 2", "returns: 3");
    project.run("plugin test").exits(1).says("expected 3, and got 2");
}

#[test]
fn a_beacon_goes_from_nothing_to_a_daemon_which_outlives_its_traps() {
    let project = Project::new("tail", "beacon");
    project.passes("beacon");
    let misdeeds = r#"assert!(!text.contains("TRAP"), "it read a trap");
        if text.contains("STRAY") {
            let wake = Wake::Path(PathWake { path: "minion".into(), ..PathWake::default() });
            return Ok(Step { wakes: Some(vec![wake]), ..Step::default() });
        }
        let whole_lines"#;
    project.edit("src/lib.rs", "let whole_lines", misdeeds);
    project.edit("plugin-test.yaml", "line: ERROR new", "line: other");
    project.run("plugin test").exits(1).says(r#"expected {"line":"other"}, and got"#);

    let site = &project.site;
    let config = site.read("tail/example/minion") + "  inotify: [files: {SITE/other: {}}]\n";
    crate::daemon::minion::configure(site, &config);
    let mut minion = crate::daemon::minion::Minion::start(site, "--plugin tail/tail.wasm");
    site.write("etc/app.log", "ERROR one\n");
    assert_eq!(minion.next("salt/beacon/web1/tail/found")["line"], "ERROR one");
    site.sh("echo TRAP >> etc/app.log").succeeds();
    let error = minion.next("saltern/beacon/failed")["error"].to_string();
    assert!(error.contains("trapped in `step`") && error.contains("it read a trap"), "{error}");
    site.run("status").says("the beacon `tail` fails");
    site.write("other", "");
    minion.next("salt/beacon/web1/inotify/SITE/other");
    crate::daemon::minion::write(site, "etc/app.log", "STRAY\n");
    let is_refusal = |it: &serde_json::Value| it["error"].to_string().contains("outside its grant");
    minion.next_where("saltern/beacon/failed", is_refusal);
    crate::daemon::minion::write(site, "etc/app.log", "ERROR one\nERROR two\n");
    assert_eq!(minion.next("salt/beacon/web1/tail/found")["line"], "ERROR two");
    minion.stop();
}

#[test]
fn a_filter_goes_from_nothing_to_an_apply() {
    let project = Project::new("turn", "filter");
    project.passes("filter");
    project.run("plugin inspect turn.wasm").says(r#"claims files that start with "ROT13\n""#);
    project.run("apply example --plugin turn.wasm --yes").succeeds().says("1 created");
    assert_eq!(project.site.read("turn/example/out/greeting.txt"), "Hello, world!\n");

    // By attribute alone, it is also called for a file that has no header.
    project.edit("plugin.yaml", r#"magic: "ROT13\n""#, "attributes: [turn]");
    project.run("plugin test").exits(1).says(r#"expected "Hello\n", and got "ROT13\nUryyb\n""#);
    project.site.write("turn/.gitattributes", "*.yaml filter=turn");
    let ran = project.run("plan example --plugin turn.wasm").exits(1);
    ran.says("cannot read `saltern.yaml`: it has no header");
}

#[test]
fn a_policy_goes_from_nothing_to_a_denial() {
    let project = Project::new("strict", "policy");
    project.passes("policy");
    project.run("apply example --policy strict.wasm --var mode=0666 --yes").exits(3).says("0666");
    assert!(!project.site.exists("strict/example/out"));
    project.run("apply example --policy strict.wasm --yes").succeeds().says("1 created");

    project.edit("plugin-test.yaml", "expect: deny", "expect: allow");
    project.run("plugin test").exits(1).says("the verdict is `deny`").says("1 passed, 1 failed");
}

#[test]
fn new_overwrites_nothing_and_refuses_a_name_that_cannot_load() {
    let site = Site::new("");
    site.write("mine/notes.txt", "keep");
    site.run("plugin new mine").exits(1).says("is not an empty folder");
    site.run("plugin new My_Plugin").exits(1).says("cannot name a plugin");
    site.run("plugin new yaml").exits(1).says("a built-in plugin is named `yaml`");
    assert_eq!(site.tree("."), ["mine", "mine/notes.txt"]);
}

#[test]
fn pack_refuses_a_bad_manifest_with_its_line() {
    let site = courier::site();
    let manifest = site.read("plugin.yaml");
    let mistakes = [
        ("name: courier", "name: Courier", "cannot name a plugin", "plugin.yaml:1:"),
        ("methods:", "verbs:", "unknown field `verbs`", "plugin.yaml:9:"),
        ("PUT]", "TRACE]", "the method `TRACE` is not allowed", "plugin.yaml:9:"),
        ("[Idempotency-Key]", "[Host]", "only the host may set the header", "plugin.yaml:10:"),
        ("capabilities:", "policy: {}\ncapabilities:", "role is not exported", "plugin.yaml"),
    ];
    for (old, new, words, place) in mistakes {
        site.write("plugin.yaml", manifest.replace(old, new));
        site.run("plugin pack courier.wasm --out packed.wasm").exits(1).says(words).says(place);
    }
    site.write("plugin.yaml", manifest);
    site.run("plugin pack plugin.yaml --out packed.wasm")
        .exits(1)
        .says("not a WebAssembly component");
    assert!(!site.exists("packed.wasm"));
}
