//! A Salt tree as a stack, and what no recorded case covers.

use crate::support::{Ran, Site};

/// A tree whose top file names `main`, in which `OUT` is a folder to manage.
fn tree(main: &str) -> Site {
    let site = Site::new("");
    site.write("salt/top.sls", "base: {'*': [main]}");
    site.write("config/minion", "id: web1\n");
    site.write(
        "salt/main.sls",
        main.replace("OUT", site.path("").to_str().unwrap().trim_end_matches('/')),
    );
    site
}

fn stack(site: &Site, command: &str) -> Ran {
    site.run(&format!("{command} salt --var config-dir={}", site.path("config").display()))
}

fn call(site: &Site, arguments: &str) -> Ran {
    site.run(&format!("call --local --config-dir config --out=json {arguments}"))
}

#[test]
fn plan_and_apply_take_a_tree_with_the_pillar_beside_it() {
    let site = tree(
        "page:\n  file.managed:\n    - name: OUT/page\n    - source: salt://page.j2\n    - template: jinja\n    - makedir: true\n\
         key:\n  file.managed:\n    - name: OUT/key\n    - contents_pillar: key\n\
         late:\n  file.managed:\n    - name: OUT/late\n    - source: salt://late.j2\n    - template: jinja\n\
         logo:\n  file.managed:\n    - name: OUT/logo\n    - source: salt://logo\n    - mod: 600\n",
    );
    site.write(
        "salt/page.j2",
        "{{ pillar.greeting }} from {{ grains.id }} on {{ grains.kernel }}\n",
    );
    site.write("salt/late.j2", "{{ salt['file.file_exists'](name | replace('late', 'page')) }}\n");
    site.write("salt/logo", b"\xff\r\n\xf4\x8f\xb8\x80");
    site.write("pillar/top.sls", "base: {'G@kernel:linux': [site]}");
    site.write("pillar/site.sls", "greeting: Hello\nkey: hunter2\n");
    let plan = stack(&site, "plan --detailed-exitcode").exits(2).says("main.sls:7");
    plan.says("Hello from web1 on Linux").says("did you mean `mode`?").never_says("hunter2");
    stack(&site, "apply --yes").succeeds().never_says("hunter2");
    assert_eq!([site.read("key"), site.read("late")], ["hunter2\n", "True\n"]);
    site.sh("cmp logo salt/logo").succeeds();
    stack(&site, "plan --detailed-exitcode").succeeds();

    site.write("salt/main.sls", "idle: test.nop");
    stack(&site, "apply --yes").succeeds();
    assert!(site.exists("page"), "a state that leaves the tree leaves its file");
}

#[test]
fn a_mistake_is_reported_at_its_line_and_nothing_is_applied() {
    let site = tree("OUT/made: file.directory\ninclude: [other]\n");
    site.write("salt/_modules/mine.py", "");
    site.write("salt/_states/own.py", "");
    let mistakes = [
        ("a: test.nop\n{{ nothing }}", "other.sls:2", "nothing"),
        ("{% for n in [1, 2] %}\nn{{ n }}: test.nop\n{% endfor %}\nb: [}", "other.sls:4", "other"),
        ("\n\na:\n  test.nop:\n    - require: [{test: b}]", "other.sls:3", "names no state"),
        ("#!yaml\na:\n  test.nop:\n", "other.sls:2", "`test.nop: []`"),
        ("#!py\ndef run(): pass", "other.sls:1", "docs/plugins.md"),
        ("{{ salt.mine.version() }}", "_modules/mine.py", "docs/plugins.md"),
        ("a: own.present", "_states/own.py", "docs/plugins.md"),
        ("a:\n  file.managed: [{name: /a}, {selinux: {seuser: u}}]", "other.sls:1", "`selinux`"),
    ];
    for (text, place, cause) in mistakes {
        site.write("salt/other.sls", text);
        stack(&site, "apply --yes").exits(1).says(place).says(cause);
        assert!(!site.exists("made"), "{text}");
    }
}

#[test]
fn environments_come_from_folders_and_from_branches() {
    let site = tree(
        "OUT/a:\n  file.managed: [{source: 'salt://vendor/note?saltenv=dev'}]\ninclude: [vendor.lib]\n",
    );
    site.write("repository/states/lib.sls", "shared: test.nop");
    site.write("repository/states/note", "on dev\n");
    site.sh("cd repository; git init -qb main; git add .; git -c user.name=a -c user.email=a@b commit -qm a; git branch dev").succeeds();
    site.write("qa/top.sls", "qa: {'web*': [check]}\nbase: {'*': [ignored]}");
    site.write("qa/check.sls", "in-{{ saltenv }}: test.nop");
    let here = site.path("").display().to_string();
    site.write(
        "config/minion.d/roots.conf",
        format!("file_roots: {{base: [{here}salt], qa: [{here}q*]}}"),
    );
    let remote = format!(
        "'file://{here}repository': [{{base: main}}, {{root: states}}, {{mountpoint: 'salt://vendor'}}]"
    );
    site.write(
        "config/minion.d/git.conf",
        format!("fileserver_backend: [roots, gitfs]\ngitfs_remotes:\n- {remote}"),
    );
    call(&site, "state.apply").succeeds().says("test_|-shared_|-").says("test_|-in-qa_|-");
    assert_eq!(site.read("a"), "on dev\n");
    call(&site, "state.apply saltenv=qa").succeeds().never_says("shared");

    site.write("config/minion.d/more.conf", "ext_pillar: [{vault: x}]");
    call(&site, "test.ping").exits(1).says("`ext_pillar`");
}

#[test]
fn grains_describe_this_machine() {
    let site = tree("");
    let grains = &call(&site, "grains.items").succeeds().json()["local"];
    let told = site.sh("uname -r; uname -m; id -un; getconf _NPROCESSORS_ONLN; . /etc/os-release; echo $VERSION_ID");
    let names = ["kernelrelease", "cpuarch", "username", "num_cpus", "osrelease"];
    let found = names.map(|it| grains[it].to_string().replace('"', "") + "\n");
    assert_eq!(found.concat(), told.stdout);
    assert_eq!(grains["ip4_interfaces"]["lo"][0], "127.0.0.1");
}

#[test]
fn an_encrypted_pillar_reaches_its_file_and_no_output() {
    let site = tree("OUT/db:\n  file.managed: [{contents: 'password={{ pillar.password }}'}]\n");
    let script = "mkdir -pm 700 config/gpgkeys pillar; export GNUPGHOME=$PWD/config/gpgkeys
        gpg -q --batch --passphrase '' --quick-generate-key salt future-default
        { echo '#!yaml|gpg'; echo 'password: |'; printf hunter2 | gpg -ear salt | sed 's/^/  /'; } > pillar/db.sls
        echo \"base: {'*': [db]}\" > pillar/top.sls";
    site.sh(script).succeeds();
    let applied = stack(&site, "apply --yes");
    site.sh("gpgconf --homedir config/gpgkeys --kill all").succeeds();
    applied.succeeds().never_says("hunter2");
    assert_eq!(site.read("db"), "password=hunter2\n");
}

#[test]
fn the_example_is_the_same_to_apply_and_to_call() {
    let site = Site::copy_of("examples/salt");
    let run = |arguments| site.start(site.command(arguments).env("HOME", site.path(""))).wait();
    run("apply --yes").succeeds();
    assert!(site.read("saltern-site/about.html").contains("with no Python"));
    site.sh("cd saltern-site; sha256sum --check SHA256SUMS").succeeds().says("index.html: OK");
    run("call --local --file-root . --pillar-root pillar state.apply").says("Succeeded: 4\n");
}
