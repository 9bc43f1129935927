//! Config-management plugins.

use serde_json::{Value, json};

use super::{CANARY, Rig, note, object};

/// A step that prints a note, in whose text the shell fills in the variables.
fn printing(name: &str, text: &str) -> Value {
    json!({ "command": ["bash", "-ec"], "args": [format!("cat <<END\n{}\nEND", note(name, text))] })
}

#[test]
fn both_forms_run_in_a_checkout_of_their_own_with_the_environment_of_argo_cd() {
    let rig = Rig::new();
    rig.write("repo/named/word", "hello");
    rig.write("repo/found/deep/a.mark", "");
    rig.write("repo/asked/question", "");
    let commit = rig.commit();
    let prepare = format!(
        "cp word made; pwd > {0}/where; stat -c %a ../.. > {0}/mode",
        rig.path("out").display()
    );
    let old = json!([{
        "name": "old",
        "init": { "command": ["sh", "-ec", prepare] },
        "generate": printing("named", "$(cat made),$X,$ARGOCD_ENV_X,$ARGOCD_APP_REVISION,$PARAM_SIZE,${KUBECONFIG:-none},${LD_X:-none}"),
    }]);
    rig.put(
        "argocd-cm.yaml",
        &[object(
            "v1 ConfigMap",
            "argocd-cm",
            json!({ "data": { "configManagementPlugins": old.to_string() } }),
        )],
    );
    let sidecar = |name, discover| {
        let spec = json!({ "version": "v1", "discover": discover, "generate": printing(name, "$ARGOCD_APP_SOURCE_PATH") });
        object("argoproj.io/v1alpha1 ConfigManagementPlugin", name, json!({ "spec": spec }))
    };
    rig.set_config(json!({ "tools": [
        { "file": rig.path("argocd-cm.yaml") },
        sidecar("by-glob", json!({ "find": { "glob": "**/*.mark" } })),
        sidecar("by-command", json!({ "find": { "command": ["find", ".", "-name", "question"] } })),
    ] }));
    let plugin = json!({
        "name": "old",
        "env": [{ "name": "X", "value": "$ARGOCD_APP_NAME" }, { "name": "LD_X", "value": "1" }],
        "parameters": [{ "name": "size", "string": "3" }],
    });
    let named = rig.application("named", json!({ "source": { "plugin": plugin } }));
    rig.declare(&[named, rig.application("found", json!({})), rig.application("asked", json!({}))]);
    rig.saltern("plan apps --pure").exits(1).says("`--pure` forbids running the tool");
    rig.apply().succeeds();
    assert_eq!(
        rig.notes(),
        format!("by-command=asked by-glob=found named=hello,named,named,{commit},3,none,none")
    );
    assert_eq!(rig.read("out/mode"), "700\n");
    assert!(!rig.exists(rig.read("out/where").trim()));
}

#[test]
fn a_tool_sees_decrypted_files_only_if_the_config_says_so_and_its_failure_prunes_nothing() {
    let rig = Rig::new();
    rig.encrypt();
    rig.write("repo/vault/word", CANARY);
    rig.commit();
    rig.declare(&[rig.application("vault", json!({ "source": { "plugin": { "name": "tool" } } }))]);
    let apply = |generate: Value, decrypt: bool| {
        let tool = json!({ "name": "tool", "generate": generate, "decrypt": decrypt });
        rig.set_config(
            json!({ "tools": [tool], "secrets": { "gitcrypt": rig.root().join("key") } }),
        );
        rig.apply().never_says(CANARY)
    };
    apply(printing("word", "$(head -c 9 word | tail -c 8)"), false).succeeds();
    assert_eq!(rig.notes(), "word=GITCRYPT");
    apply(printing("word", "$(cat word)"), true).succeeds();
    apply(json!({ "command": ["sh", "-c", "cat word >&2; exit 3"] }), true).exits(1);
    apply(json!({ "command": ["sh", "-c", "echo no luck >&2; exit 3"] }), false)
        .exits(1)
        .says("exited with 3: no luck");
    assert_eq!(rig.notes(), format!("word={CANARY}"));
}
