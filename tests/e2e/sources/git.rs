//! Stacks from repositories: revisions, paths, transports, submodules and the cache.

use serde_json::json;

use super::Forge;

#[test]
fn a_stack_from_a_url_is_one_stack_at_every_commit() {
    let forge = Forge::start();
    forge.declare("site/apps/web", "one");
    let first = forge.push("site", "");
    let url = forge.url("open/site.git//apps/web");
    let applied = forge.saltern(&format!("apply --yes -o json {url}")).succeeds().says(&first);
    assert_eq!((forge.read("out/note"), &applied.json()["commit"]), ("one".into(), &json!(first)));

    forge.write("site/apps/web/note", "two");
    let second = forge.push("site", "git commit -q --amend -m rewritten");
    let flags = format!("{} --path apps/web --ref main", forge.url("open/site.git"));
    forge.saltern(&format!("plan --out saved {flags}")).succeeds().says(&first).says(&second);
    forge.push("site", "echo three > apps/web/note");
    forge.saltern("apply saved").succeeds();
    assert_eq!(forge.read("out/note"), "two", "a saved plan keeps to its commit");

    let status = forge.saltern("status -o json").succeeds().json();
    assert_eq!(status.as_array().unwrap().len(), 1);
    assert_eq!((&status[0]["url"], &status[0]["commit"]), (&json!(url), &json!(second)));
    forge.saltern(&format!("history {url} --run 1")).succeeds().says(&first);
    forge.saltern(&format!("output {url} kind --raw")).succeeds().says("fetched");

    let (name, moved) = (status[0]["name"].as_str().unwrap(), "served/site.git//apps/web");
    forge.saltern(&format!("plan --stack {name} {moved}")).exits(1).says("state rename");
    forge.saltern(&format!("state rename {name} {name} --folder {moved}")).succeeds();
    forge.saltern(&format!("apply --yes --stack {name} {moved}")).succeeds();
    forge.saltern(&format!("state rename {name} {name} --folder {url}")).succeeds();
    forge.requests();
    forge.saltern(&format!("destroy --yes {url}")).succeeds();
    assert!(!forge.exists("out/note") && forge.requests().is_empty());
}

#[test]
fn each_transport_finds_branches_tags_and_commits() {
    let forge = Forge::start();
    // Files that are nearly alike, so that packs hold deltas.
    let text = |last: &str| "a line that is long enough to be worth a copy\n".repeat(50) + last;
    forge.declare("site", &text("first"));
    let first = forge.push("site", "cp note copy; echo >> copy");
    forge.write("site/note", text("tagged"));
    forge.push("site", "");
    forge.write("site/note", text("latest"));
    forge.push("site", "git tag -am release v1; git branch release/1");
    forge.script("git -C served/site.git gc -q");
    // Runs what `ssh` would, and passes the protocol's version on only to the host `new`.
    forge.write("ssh", "[ \"$3\" = git@new ] || unset GIT_PROTOCOL\nexec sh -c \"$4\"\n");

    let bare = forge.path("served/site.git").display().to_string();
    for url in [forge.url("moved/site.git"), forge.url("old/site.git"), format!("file://{bare}")] {
        for (revision, note) in [("v1", "tagged"), (&first, "first"), ("HEAD", "latest")] {
            assert_eq!(forge.note_from(&format!("{url}?ref={revision}")), text(note), "{url}");
        }
    }
    for url in [forge.url("open/site.git"), bare.clone(), "site".into()] {
        assert_eq!(forge.note_from(&format!("{url} --ref {}", &first[..8])), text("first"));
        assert_eq!(forge.note_from(&format!("{url} --ref release/1")), text("tagged"));
    }
    let through_ssh = |url: &str| {
        forge.try_script(&format!("GIT_SSH_COMMAND=\"sh $PWD/ssh\" $SALTERN plan '{url}'"))
    };
    for url in [format!("git@new:{bare}?ref=v1"), format!("ssh://old{bare}?ref=v1")] {
        through_ssh(&url).succeeds().says("1 to create");
    }
    through_ssh(&format!("git@new:{bare}s"))
        .exits(1)
        .says("does not appear to be a git repository");
}

#[test]
fn the_cache_spares_requests_and_mends_itself() {
    let forge = Forge::start();
    forge.declare("site", "one");
    let first = forge.push("site", "head -c 300000 /dev/urandom > ballast");
    let url = forge.url("open/site.git");
    let bytes = || -> usize {
        forge
            .requests()
            .iter()
            .map(|it| it.split(' ').next().unwrap().parse::<usize>().unwrap())
            .sum()
    };
    forge.script(&format!("$SALTERN plan {url} & $SALTERN plan {url} --stack other; wait $!"));
    assert!(bytes() > 300_000);
    assert_eq!((forge.note_from(&format!("{url}?ref={first}")), bytes()), ("one".into(), 0));

    forge.push("site", "printf two > note; echo >> ballast");
    assert_eq!(forge.note_from(&url), "two");
    assert!(bytes() < 5000, "only what changed is fetched");

    let each_object = "find ../cache/sources/*/objects -type f";
    forge.script(&format!("{each_object} -size +100k -delete"));
    forge.push("site", "printf three > note; echo >> ballast");
    assert_eq!(forge.note_from(&url), "three");
    let blob = forge.script("git -C site rev-parse HEAD:note");
    forge.script(&format!("it=$({each_object} -name {}); rm -f $it; echo junk > $it", &blob[2..]));
    assert_eq!(forge.note_from(&url), "three");
    forge.script(&format!("{each_object} -exec chmod u+w {{}} + -exec truncate -s 9 {{}} +"));
    assert_eq!(forge.note_from(&format!("{url}?ref={first}")), "one");

    forge.set_config(json!({ "limits": { "cache-size": "100KiB" } }));
    forge.script("cp -r served/site.git served/other.git");
    forge.note_from(&forge.url("open/other.git"));
    assert_eq!(forge.script("ls ../cache/sources | wc -l"), "1");
    forge.script("rm -r ../cache/sources; touch ../cache/sources");
    assert_eq!(forge.note_from(&url), "three", "with no cache, it fetches into memory");
}

#[test]
fn submodules_and_links_are_followed_and_nothing_of_a_repository_runs() {
    let forge = Forge::start();
    forge.write("lib/texts/note", "from the library");
    let pinned = forge.push("lib", "");
    forge.push("lib", "echo later > texts/note");
    forge.declare("site/app", "");
    let with_module = |url: &str| {
        forge.write("site/.gitmodules", format!("[submodule \"x\"]\npath = lib\nurl = {url}\n"));
        forge.push("site", &format!("git update-index --add --cacheinfo 160000,{pinned},lib"));
    };
    forge.script("cd site; ln -s lib/texts texts; ln -sf ../texts/note app/note");
    with_module("../lib.git");
    let url = forge.url("open/site.git//app");
    assert_eq!(forge.note_from(&url), "from the library");

    forge.script(
        r#"cd served/site.git; ran="touch $PWD/../../ran"
           for key in core.fsmonitor filter.any.smudge uploadpack.packObjectsHook; do
             git config $key "$ran"
           done
           echo '* filter=any' > info/attributes"#,
    );
    forge.script("$SALTERN plan served/site.git//app");
    assert!(!forge.exists("ran"));

    with_module(&forge.path("served/lib.git").display().to_string());
    assert_eq!(forge.note_from("served/site.git//app"), "from the library");
    forge.saltern(&format!("plan {url}")).exits(1).says("cannot name the local repository");
    with_module("ext::touch ran");
    forge.saltern(&format!("plan {url}")).exits(1).says("transport `ext` is not supported");
    with_module("../gone.git");
    forge.saltern(&format!("plan {url}")).exits(1).says("the submodule `lib`").says("404");
}

#[test]
fn a_stack_from_a_url_has_no_folder_to_write_in() {
    let forge = Forge::start();
    let plan_of = |command: &str, kind: &str, spec| {
        let stack = json!({ "resources": { "it": { "kind": kind, "spec": spec } } });
        forge.write("site/app/saltern.yaml", format!("{stack:#}"));
        forge.push("site", "");
        forge.saltern(&format!("{command} {}", forge.url("open/site.git//app")))
    };
    plan_of("check", "file.managed", json!({ "name": "out/note", "contents": "" }))
        .exits(1)
        .says("`out/note` is a relative path, and a stack from a URL has no folder")
        .says("app/saltern.yaml:");
    plan_of("apply --yes", "cmd.run", json!({ "name": "true", "cwd": "bin" }))
        .exits(1)
        .says("`bin` is a relative path");
    let script = format!("echo * > {}", forge.path("out/listed").display());
    plan_of("apply --yes", "cmd.run", json!({ "name": script })).succeeds();
    assert_eq!(forge.read("out/listed"), "*\n", "a command starts in an empty folder");
}
