//! Every way to give a key, and what happens without one.

use insta::assert_snapshot;
use serde_json::json;

use super::*;

const RENDER: &str = "render -o json --show-secrets";

#[test]
fn each_file_opens_with_the_key_that_its_attribute_names() {
    let repository = Repository::new("*.secret.yaml filter=git-crypt diff=git-crypt\n");
    let site = &repository.site;
    site.write("app/.gitattributes", "b.* filter=git-crypt-prod\r\nc.* !filter\r\n");
    site.write("app/a.secret.yaml", config_map("a", "canary-a"));
    site.write("app/b.secret.yaml", config_map("b", "canary-b"));
    site.write("app/c.secret.yaml", config_map("c", "public"));
    site.write("app/empty.secret.yaml", "");
    site.write("public/c.yaml", config_map("c", "public"));
    repository.sh(
        "git-crypt init -k prod; mkdir ../keys; git-crypt export-key -k prod ../keys/prod
        cp ../default.key ../keys; echo 'the keys' > ../keys/README
        mkdir linked; ln -s ../app/b.secret.yaml linked/b.yaml",
    );

    // Unlocked, the files need no key and no filter, and are still sensitive.
    let mut cold = repository.command("render app -o json");
    cold.env("SALTERN_CACHE", site.root().join("cache")).env("SALTERN_LOG", "info");
    let ran =
        site.start(&mut cold).wait().says("compiling the plugin `yaml`").never_says("gitcrypt");
    assert_eq!(values(ran), "a=(sensitive) b=(sensitive) c=public");
    assert_eq!(values(repository.run("render linked -o json")), "b=(sensitive)");

    repository.lock();
    let all = "a=canary-a b=canary-b c=public";
    assert_eq!(values(repository.run(&format!("{RENDER} app --secret gitcrypt=../keys"))), all);
    assert_eq!(
        values(repository.run(&format!("{RENDER} linked --secret gitcrypt=../keys"))),
        "b=canary-b"
    );
    assert_eq!(values(repository.run(&format!("{RENDER} public"))), "c=public");
    assert_snapshot!(repository.run("render app --secret gitcrypt=../default.key"), @"
    exit: 1
    --- stderr
    error: cannot read `b.secret.yaml`: git-crypt has locked it, and the key `prod` is not at hand

    hint: `--secret gitcrypt=PATH` takes a key file, an exported GPG key, or a folder of them
    ");

    site.configure("stacks: { ours: { path: ../site/app, secrets: { gitcrypt: ../keys } } }");
    assert_eq!(values(repository.run(&format!("{RENDER} app"))), all);
    repository.run("render linked").exits(1).says("`b.yaml`: git-crypt has locked it");
    let named = format!("{RENDER} -f app/b.secret.yaml");
    assert_eq!(values(repository.run(&format!("{named} --stack ours"))), "b=canary-b");
    repository.run(&named).exits(1).says("`app/b.secret.yaml`: git-crypt has locked it");
    let named = "render -o json --stack ours -f app/b.secret.yaml -f public";
    assert_eq!(values(repository.run(named)), "b=(sensitive) c=public");

    repository.sh("cp app/a.secret.yaml ../stray.yaml; printf '#' >> app/a.secret.yaml");
    repository
        .run("render --stack ours -f ../stray.yaml")
        .exits(1)
        .says("is not in the stack's source");
    repository
        .run("render public --secret db=../stray.yaml")
        .exits(1)
        .says("secret `db` needs the filter");
    let ran = repository.run(&format!("{RENDER} app")).exits(1).never_says(CANARY);
    ran.says("`a.secret.yaml`: it fails git-crypt's integrity check");
}

#[test]
fn gpg_keys_open_it_when_exported_or_in_their_home() {
    let repository = Repository::new("*.yaml filter=git-crypt\n");
    let site = &repository.site;
    site.write("app/a.yaml", config_map("a", "canary-a"));
    site.write("../passphrase", "open sesame\r\n");
    site.write("../wrong", "shut sesame\n");
    // A short stretching of passphrases spares the agent its measurements.
    site.write("../gnupg/gpg-agent.conf", "s2k-count 70000\ndefault-cache-ttl 0\n");
    repository.sh(r#"
        key() {
          local gpg=(gpg --batch --quiet --pinentry-mode loopback --passphrase "$3")
          "${gpg[@]}" --quick-generate-key "$1@example.org" ed25519 cert
          local id=$(gpg --with-colons -K "<$1@example.org>" | awk -F: '/^fpr/ { print $10; exit }')
          "${gpg[@]}" --quick-add-key "$id" "$2" encr
          "${gpg[@]}" --export-secret-keys "$id" > "../$1.gpg"
          "${gpg[@]}" --export-secret-subkeys --armor "$id" | sed 's/$/\r/' > "../$1.asc"
          [[ $1 == stranger ]] || git-crypt add-gpg-user --trusted "$id"
          [[ $1 == curve-locked ]] || gpg --batch --yes --delete-secret-keys "$id"
        }
        key rsa rsa2048 ''; key rsa-locked rsa2048 'open sesame'
        key curve cv25519 ''; key curve-locked cv25519 'open sesame'
        key nist nistp256 ''; key stranger cv25519 ''
        gpg --export --armor > ../public.asc"#);
    repository.lock();
    let with = |key: &str, more: &str| {
        repository.run(&format!("{RENDER} app --secret gitcrypt=../{key} {more}"))
    };
    let passphrase = "--secret gitcrypt-passphrase=../passphrase";
    for form in ["gpg", "asc"] {
        for key in ["rsa", "curve"] {
            assert_eq!(values(with(&format!("{key}.{form}"), "")), "a=canary-a");
            assert_eq!(values(with(&format!("{key}-locked.{form}"), passphrase)), "a=canary-a");
        }
    }
    for (key, more, why) in [
        ("rsa-locked.gpg", "", "needs `--secret gitcrypt-passphrase=FILE`"),
        ("rsa-locked.gpg", "--secret gitcrypt-passphrase=../wrong", "GPG key is wrong"),
        ("stranger.gpg", "", "no exported GPG key is a collaborator's"),
        ("nist.gpg", "", "a curve other than Curve25519 is not supported"),
        ("public.asc", "", "it holds no secret key"),
        ("wrong", "", "neither git-crypt's format nor GPG's"),
    ] {
        with(key, more).exits(1).says("`a.yaml`: git-crypt has locked it").says(why);
    }

    let with_gpg = |more: &str| {
        let mut command = repository.command(&format!("{RENDER} app {more}"));
        site.start(command.env("PATH", std::env::var("PATH").unwrap())).wait()
    };
    assert_eq!(values(with_gpg(passphrase)), "a=canary-a");
    with_gpg(&format!("{passphrase} --pure")).exits(1).says("`--pure` forbids");
    with_gpg("--secret gitcrypt-passphrase=../wrong").exits(1).says("gpg: ");
    repository.sh("gpg --batch --import ../nist.gpg; gpg --batch --yes --delete-secret-keys \
        $(gpg --with-colons -K curve-locked | awk -F: '/^fpr/ { print $10; exit }')");
    assert_eq!(values(with_gpg("")), "a=canary-a");
}

#[test]
fn a_stack_cannot_read_the_key() {
    let repository = Repository::new("");
    let copy = "resources: { copy: { kind: file.managed, \
                spec: { name: out, contents: '${{ secrets.gitcrypt }}' } } }";
    repository.site.write("saltern.yaml", copy);
    let ran = repository.discreetly("apply --yes").exits(1);
    ran.says("the secret `gitcrypt`, which is outside its grant");
}

#[test]
fn keys_open_a_commit_that_is_the_source_and_none_that_is_a_download() {
    let repository = Repository::new("**/*secret* filter=git-crypt\n");
    let (site, url) = (&repository.site, format!("file://{}", repository.site.path("").display()));
    let url = url.trim_end_matches('/');
    site.write("app/secret.yaml", config_map("a", "canary-a"));
    let spec = json!({ "name": site.root().join("copy"), "source": "link" });
    let stack = json!({ "resources": { "copy": { "kind": "file.managed", "spec": spec } } });
    site.write("saltern.yaml", stack.to_string());
    site.write(
        "fetch/fetch.json",
        json!([[{ "git": { "url": url } }, "/app/secret.yaml"]]).to_string(),
    );
    repository.sh("ln -s app/secret.yaml link");
    repository.lock();

    repository.run(&format!("apply --yes {url}")).exits(1).says("`link`: git-crypt has locked it");
    assert_eq!(
        values(repository.discreetly(&format!("render -o json {url}//app"))),
        "a=(sensitive)"
    );
    repository.discreetly(&format!("plan {url}")).succeeds().says("contents: (sensitive)");
    repository.discreetly(&format!("apply --yes {url}")).succeeds();
    assert_eq!(site.read("../copy"), config_map("a", "canary-a"));
    repository.has_kept_no_plaintext();

    let fetcher = crate::support::plugin("tests/plugins/fetcher");
    let ran = repository.discreetly(&format!("render fetch --plugin {fetcher} --grant fetcher"));
    ran.exits(1).says("secret.yaml` needs the filter `gitcrypt`, and is not in the stack's source");
}
