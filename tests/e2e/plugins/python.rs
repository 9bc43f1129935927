//! `examples/python`. No two builds are the same, and each takes long to compile, so one test does
//! it all with one build.

use crate::support::Site;

/// Added to the example's code.
const SLEEPER: &str = r#"

import time

plan_awake = State.plan


def plan(self, request):
    if json.loads(request)["id"] == "sleeper":
        time.sleep(1)
    return plan_awake(self, request)


State.plan = plan
"#;

#[test]
fn runs_as_its_readme_says_and_cannot_sleep() {
    let site = Site::copy_of("examples/python");
    let is_installed = site.sh("command -v componentize-py").code == Some(0);
    assert!(is_installed, "`componentize-py` is not on PATH: `pip install componentize-py`");
    site.write("app.py", site.read("app.py") + SLEEPER);
    site.sh(r#"PATH="${SALTERN%/*}:$PATH" ./build"#).succeeds().says("Wrote ini.wasm");
    site.run("plugin test").succeeds().says("ok    drift").says("1 passed, 0 failed");

    let apply = || site.run("apply example --plugin ini.wasm --yes");
    apply().succeeds().says("1 created");
    let settings = site.read("example/out/app.ini");
    assert_eq!(settings, "[server]\nhost = app.example.org\nport = 8080\n\n");
    site.write("example/out/app.ini", format!("# A remark\n{settings}"));
    apply().succeeds().says("No changes");

    let stack = site.read("example/saltern.yaml");
    site.write("example/saltern.yaml", stack.replace("\"8080\"", "\" 8080\""));
    apply().exits(1).says("an INI file cannot hold this").says("saltern.yaml:");
    site.write("example/saltern.yaml", stack.replace("settings:", "sleeper:"));
    site.run("plan example --plugin ini.wasm").exits(1).says("plugin `ini` tried to sleep");

    site.run("destroy example --yes").succeeds().says("1 deleted");
    assert!(!site.exists("example/out"));
}
