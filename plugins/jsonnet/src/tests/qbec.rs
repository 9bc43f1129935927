//! qbec apps. The expected values follow qbec's source.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::OnRemoval;
use saltern_sdk::protocol::generator::Setting;

use super::{Files, assert_fails, expand, expand_on, holding, host_with, outcome};

const DEV: &str = "environments: {dev: {context: local}}";

/// `spec` is some lines of YAML, which start at line 5.
fn app(spec: &str) -> String {
    let spec = spec.replace('\n', "\n  ");
    format!("apiVersion: qbec.io/v1alpha1\nkind: App\nmetadata: {{name: shop}}\nspec:\n  {spec}")
}

fn expand_app(spec: &str, files: Files<'_>, params: Value) -> Expansion {
    expand(&[&[("qbec.yaml", app(spec).as_str())], files].concat(), params)
}

fn value_in(spec: &str, code: &str, files: Files<'_>) -> Result<Value, String> {
    let main = holding(code);
    outcome(expand_app(
        spec,
        &[&[("components/a.jsonnet", main.as_str())], files].concat(),
        json!({}),
    ))
}

fn native(name: &str, arguments: Value) -> Result<Value, String> {
    let arguments = arguments.to_string();
    value_in(DEV, &format!("std.native('{name}')({})", &arguments[1..arguments.len() - 1]), &[])
}

fn manifest(kind: &str, name: &str, annotations: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, annotations: {{{annotations}}}}}}}\n"
    )
}

#[test]
fn an_environment_chooses_components_and_a_cluster() {
    let spec = "componentsDir: parts/*\nexcludes: [extra]\nenvFiles: [envs/*.yaml]\n\
                addComponentLabel: true\nenvironments: {dev: {context: local}, prod: {context: old}}";
    let prod = "apiVersion: qbec.io/v1alpha1\nkind: EnvironmentMap\nspec: {environments: {prod: \
                {server: 'https://p', defaultNamespace: live, includes: [extra], excludes: [debug]}}}";
    let pods = ["a", "b", "c", "d", "e"].map(|name| manifest("Pod", name, ""));
    let files = [
        ("envs/prod.yaml", prod),
        ("parts/one/debug.yaml", &pods[0]),
        ("parts/one/extra.yaml", &pods[1]),
        ("parts/one/unread.yml", &pods[2]),
        ("parts/two/no-index/c.yaml", &pods[2]),
        ("parts/two/static/index.yaml", &pods[3]),
        ("parts/two/static/more.yaml", &pods[4]),
    ];
    let [dev, prod] = ["dev", "prod"].map(|env| expand_app(spec, &files, json!({ "env": env })));
    let summary = |it: &Expansion| {
        json!([it.name, it.connection, Vec::from_iter(it.resources.iter().map(|it| &it.id))])
    };
    let local = json!({ "context": "local", "namespace": "default" });
    assert_eq!(summary(&dev), json!(["shop.dev", local, ["pod/a", "pod/d", "pod/e"]]));
    let live = json!({ "server": "https://p", "namespace": "live" });
    assert_eq!(summary(&prod), json!(["shop.prod", live, ["pod/b", "pod/d", "pod/e"]]));
    assert_eq!(prod.resources[2].spec["metadata"]["labels"]["qbec.io/component"], "static");
    assert_fails(outcome(expand_app(spec, &files, json!({}))), "`dev`, `prod`");
    assert_fails(outcome(expand_app(spec, &files, json!({ "env": "_" }))), "no environment `_`");
}

#[test]
fn variables_and_processors_see_what_came_before() {
    let spec = "baseProperties: {a: {b: 1, c: 2}, d: 3}\npreProcessor: pre.jsonnet\n\
        postProcessor: post.jsonnet:post.jsonnet\n\
        environments: {dev: {context: local, properties: {a: {b: null}}}}\nvars:\n  \
        topLevel: [{name: size, components: [a]}]\n  \
        computed: [{name: first, code: \"std.extVar('qbec.io/envProperties')\"}]";
    let main =
        "function(size) ".to_owned() + &holding("[size, std.extVar('computed.qbec.io/pre')]");
    let files = [
        ("pre.jsonnet", "std.extVar('first')"),
        ("post.jsonnet", "function(object) object { spec+: ['post'] }"),
        ("components/a.jsonnet", &main),
        ("components/b.jsonnet", "function() []"),
    ];
    let found = outcome(expand_app(spec, &files, json!({ "tla-code": { "size": "2" } })));
    assert_eq!(found, Ok(json!([2, { "a": { "b": null, "c": 2 }, "d": 3 }, "post", "post"])));
    let computed =
        "\nvars:\n  computed:\n  - name: x\n    code: |\n      1 +\n      std.extVar('x')";
    assert_fails(
        value_in(&[DEV, computed].concat(), "1", &[]),
        "qbec.yaml:11: the external variable `x`",
    );
}

#[test]
fn mistakes_in_an_app_name_their_line() {
    for (spec, words) in [
        ("libpaths: []", "qbec.yaml:6: `spec` has no field `libpaths` (did you mean `libPaths`?)"),
        ("excludes: a", "qbec.yaml:6: `spec.excludes` must be a list"),
        ("excludes: [b]", "qbec.yaml:6: there is no component `b`"),
        ("vars: {external: [{}]}", "`spec.vars.external.0` needs `name`"),
        ("vars: {external: [{name: x}], computed: [{name: x, code: '1'}]}", "declared twice"),
        (
            "dataSources: ['exec://vault?configVar=x']",
            "qbec.yaml:6: the data source `exec://vault`",
        ),
        ("envFiles: [gone.yaml]", "qbec.yaml:6: there is no file `gone.yaml`"),
        ("envFiles: ['https://example.org/e.yaml']", "a URL in `envFiles`"),
    ] {
        assert_fails(value_in(&format!("{DEV}\n{spec}"), "1", &[]), words);
    }
    assert_fails(value_in("environments: {dev: {}}", "1", &[]), "either `server` or `context`");
    assert_fails(value_in(DEV, "1", &[("components/a.yaml", "")]), "the component `a` is both");
    assert_fails(value_in(DEV, "1", &[("components/0.json", "{\"x\": [1]}")]), "`$.x[0]` is not");
}

#[test]
fn glob_imports_are_lazy_and_named_from_the_importing_file() {
    let files = [("data/a.json", "1"), ("data/deep/b.json", "error 'lazy'"), ("data/c.txt", "c")];
    let code = "local all = import 'glob-import:../data/**/*.json';
        [std.objectFields(all), all['../data/a.json'],
         import 'glob-importstr:../data/{[!a].txt,?.json}', import 'glob-import:none/*']";
    let texts = json!({ "../data/a.json": "1", "../data/c.txt": "c" });
    let wanted = json!([["../data/a.json", "../data/deep/b.json"], 1, texts, {}]);
    assert_eq!(value_in(DEV, code, &files), Ok(wanted));
}

#[test]
fn native_functions() {
    assert_eq!(native("parseJson", json!(["[1.5]"])), Ok(json!([1.5])));
    assert_eq!(
        native("parseYaml", json!(["a: yes\n---\n---\n- 010"])),
        Ok(json!([{ "a": true }, [8]]))
    );
    assert_eq!(native("escapeStringRegex", json!(["a-b.c"])), Ok(json!(r"a-b\.c")));
    assert_eq!(native("regexMatch", json!([r"^\w$", "é"])), Ok(json!(false)));
    assert_eq!(native("regexSubst", json!(["a(x*)b", "-ab-axxb-", "${1}W"])), Ok(json!("-W-xxW-")));
    assert_fails(native("regexMatch", json!(["(", ""])), "a.jsonnet:1: `regexMatch`: `(` is not");

    let matches = |it| native("labelsMatchSelector", json!([{ "env": "dev", "x.io/n": "3" }, it]));
    for selector in ["", "env", "!tier", "env == dev, x.io/n>2", "env in (a, dev),tier notin (b)"] {
        assert_eq!(matches(selector), Ok(json!(true)), "{selector}");
    }
    for selector in ["!env", "env!=dev", "env,tier=", "x.io/n<3", "env notin (dev)"] {
        assert_eq!(matches(selector), Ok(json!(false)), "{selector}");
    }
    for selector in ["env,", "!env=dev", "env in dev", "env=a b", "tier,env<x"] {
        assert_fails(matches(selector), "not a label selector");
    }

    let texts = ["yes", "1:30", "a: b", "", "x\n y\n", " x\ny", "tab\t"];
    let data = json!([{ "a10": [{ "b": {}, "c": 1e6 }, [0.5]], "a2": texts }, null, 7]);
    let yaml = "a2:\n  - \"yes\"\n  - \"1:30\"\n  - 'a: b'\n  - \"\"\n  - |\n    x\n     y\n  \
        - |2-\n     x\n    y\n  - \"tab\\t\"\na10:\n  - b: {}\n    c: 1e+06\n  - - 0.5\n---\n7\n";
    assert_eq!(native("renderYaml", json!([data])), Ok(json!(yaml)));
    assert_eq!(native("parseYaml", json!([yaml])).unwrap()[0]["a2"], json!(texts));
}

#[test]
fn a_chart_is_local_and_found_from_the_calling_file() {
    let run = |chart: &str, options: &str| {
        let call = format!("std.native('expandHelmTemplate')('{chart}', {{ n: 2 }}, {options})");
        let mut host =
            host_with(&[("qbec.yaml", &app(DEV)), ("components/a.jsonnet", &holding(&call))]);
        host.on_delegation(|asked| {
            let from = |file| Resource::new(file, "", json!(asked)).at(Origin::new(file, 1));
            let resources = vec![from("web/templates/a.yaml"), from("web/templates/b.yaml")];
            Ok(Expansion { resources, ..Expansion::default() })
        });
        outcome(expand_on(&mut host, json!({}), Setting::default()))
    };
    let options =
        "{ thisFile: std.thisFile, name: 'r', namespace: 'n', execute: ['templates/b.yaml'] }";
    let params = json!({ "chart": "../web", "values": { "n": 2 }, "name": "r", "skip-crds": true });
    let asked =
        json!({ "generator": "helm", "path": "components", "params": params, "namespace": "n" });
    assert_eq!(run("../web", options), Ok(json!([asked])));
    assert_fails(run("oci://example.org/web", options), "not a URL");
    assert_fails(run("../web", "{}"), "`thisFile`");
    assert_fails(run("../web", "{ nameTemplate: 'x' }"), "`nameTemplate` is not supported");
}

#[test]
fn directives_order_and_keep_objects() {
    let spec = "environments: {dev: {context: local, defaultNamespace: home}}";
    let objects = [
        manifest("ConfigMap", "late", "directives.qbec.io/apply-order: '105'"),
        manifest("Namespace", "home", ""),
        manifest("Secret", "kept", "directives.qbec.io/delete-policy: never"),
        manifest("Service", "web", ""),
    ];
    let found = expand_app(spec, &[("components/a.yaml", &objects.concat())], json!({}));
    let found = Value::from_iter(found.resources.iter().map(|it| {
        json!([
            it.lifecycle.on_removal == OnRemoval::Keep,
            Vec::from_iter(it.edges.iter().map(|it| &it.on))
        ])
    }));
    let first = ["namespace/home", "secret/kept"];
    assert_eq!(found, json!([[false, first], [true, []], [true, []], [false, ["configmap/late"]]]));
    let frozen = manifest("Secret", "a", "directives.qbec.io/update-policy: never");
    let found = expand_app(DEV, &[("components/a.yaml", &frozen)], json!({}));
    assert_fails(
        outcome(found),
        "a.yaml:2: `directives.qbec.io/update-policy: never` is not supported",
    );
}

#[test]
fn a_secret_variable_is_marked_in_objects_and_masked_in_errors() {
    let spec = [DEV, "\nvars: {external: [{name: key, secret: true}]}"].concat();
    let run = |code: &str| {
        let main = "local key = std.extVar('key'); ".to_owned() + &holding(code);
        expand_app(
            &spec,
            &[("components/a.jsonnet", &main)],
            json!({ "ext-str": { "key": "hunter2" } }),
        )
    };
    let marked = run("['x' + key, 'plain', std.base64(key)]");
    assert_eq!(marked.resources[0].sensitive, ["/spec/0", "/spec/2"]);
    assert_fails(outcome(run("error 'bad ' + key")), ": bad (sensitive)");
}
