//! A source that cannot be read is an error, and prunes nothing.

use serde_json::json;

use super::Forge;

#[test]
fn a_source_that_fails_changes_nothing() {
    let forge = Forge::start();
    forge.declare("site/app", "good");
    forge.push("site", "");
    forge.push("site", "git branch live");
    let url = forge.url("open/site.git//app");
    forge.saltern(&format!("apply --yes {url}?ref=live")).succeeds();
    let fails = |revision: &str, words: &str| {
        let ran = forge.saltern(&format!("apply --yes --allow-empty {url}?ref={revision}"));
        ran.exits(1).says(words);
        assert_eq!(forge.read("out/note"), "good");
    };

    forge.push("site", "git tag live");
    fails("live", "either of `refs/heads/live` and `refs/tags/live`");
    forge.push("site", "git branch -qD live; git tag -d live > /dev/null");
    fails("live", "no branch, tag or commit `live`");
    fails(&"1".repeat(40), "not our ref");
    fails("main&depth=1", "`depth`");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    forge.write("site/app/note", pointer);
    forge.push("site", "");
    fails("main", "`note` is a Git LFS pointer");
    for (target, words) in [
        (&*forge.path("out/note").display().to_string(), "leads out of the source"),
        ("../../out/note", "leads out of the source"),
        ("note", "too many symlinks"),
    ] {
        forge.push("site", &format!("ln -sf {target} app/note"));
        fails("main", words);
    }
    forge.push("site", "git rm -qr app");
    fails("main", "has no such folder");

    forge.declare("site/app", &"0".repeat(200_000));
    forge.push("site", "");
    for (manner, words) in [("login", "as a git server does"), ("cut", "was cut off")] {
        let mirrors = json!({ forge.url("open"): forge.url(manner) });
        forge.set_config(json!({ "mirrors": mirrors }));
        fails("main", words);
    }
    forge.set_config(json!({ "limits": { "download-size": "100KiB" } }));
    fails("main", "limits.download-size");
}
