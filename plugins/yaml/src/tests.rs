#[path = "../../../tests/mutation/mod.rs"]
mod mutation;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;

use crate::Yaml;

fn expand(text: impl AsRef<[u8]>, params: Value) -> Expansion {
    let mut host = FakeHost::default();
    host.put("saltern.yaml", text);
    host.set_secret("token", "hunter2\n");
    host.expand(&mut Yaml::default(), params).unwrap()
}

fn spec_of(vars: &str, spec: &str, params: Value) -> Value {
    let expansion =
        expand(format!("vars: {vars}\nresources:\n  a: {{kind: k, spec: {spec}}}"), params);
    assert_eq!(expansion.problems, []);
    expansion.resources[0].spec.clone()
}

fn problems(text: &str) -> Vec<String> {
    let describe = |it: &Problem| format!("{}: {it}", it.origin.as_ref().unwrap());
    expand(text, json!({})).problems.iter().map(describe).collect()
}

#[test]
fn plain_scalars_keep_what_was_meant() {
    let spec =
        spec_of("{}", "[0644, 0o644, 644, no, true, ~, 1e3, 0x1f, 1.2.3, 22:22, .inf]", json!({}));
    let expected =
        json!(["0644", "0o644", 644, "no", true, null, 1000.0, 31, "1.2.3", "22:22", ".inf"]);
    assert_eq!(spec, expected);
}

#[test]
fn a_reference_alone_keeps_its_type_and_among_text_its_spelling() {
    let spec = r#"["${{ vars.port }}", "v${{vars.version}}", "${{ vars.list[1] }}", "$${{ x }}"]"#;
    let vars = "{port: 80, version: 1.10, list: [a, b]}";
    assert_eq!(spec_of(vars, spec, json!({})), json!([80, "v1.10", "b", "${{ x }}"]));
    let given = json!({"port": "81", "version": "2.0.1", "list": r#"["c", "${{ vars.port }}"]"#});
    assert_eq!(spec_of(vars, spec, given), json!([81, "v2.0.1", "${{ vars.port }}", "${{ x }}"]));
}

#[test]
fn secrets_and_resources_are_marked() {
    let text = r#"
resources:
  app.conf: {kind: k}
  b: {kind: k, spec: {x: "t=${{ secrets.token }}", y: ["${{ resources.app.conf.outputs.z }}"]}}
"#;
    let b = expand(text, json!({})).resources.remove(1);
    assert_eq!(b.spec, json!({"x": "t=hunter2", "y": [null]}));
    assert_eq!((b.sensitive, b.unknown), (vec!["/x".to_owned()], vec!["/y/0".to_owned()]));
    assert_eq!(b.edges[0].on, "app.conf");
}

#[test]
fn require_waits_for_readiness_and_a_reference_does_not() {
    let text = "resources:\n  a: {kind: k}\n  \
        b: {kind: k, require: a, spec: {x: '${{ resources.a.outputs.x }}'}}";
    let edges = expand(text, json!({})).resources.remove(1).edges;
    let conditions = Vec::from_iter(edges.iter().map(|edge| edge.condition));
    assert_eq!(conditions, [Condition::Ready, Condition::Succeeded]);
}

#[test]
fn merge_keys_yield_to_own_keys() {
    assert_eq!(
        spec_of("{d: &d {a: 1, b: 2}}", "{<<: *d, a: 3}", json!({})),
        json!({"a": 3, "b": 2})
    );
}

#[test]
fn a_key_may_have_an_anchor_or_be_an_alias() {
    let spec = spec_of("{&k a: &v b}", "{*k : {*v : [*k, {c: d}]}, e: f}", json!({}));
    assert_eq!(spec, json!({"a": {"b": ["a", {"c": "d"}]}, "e": "f"}));
}

#[test]
fn every_mistake_is_reported_with_its_line() {
    let text =
        "resource: 1\nresources:\n  a:\n    kind: k\n    requires: [b]\n    after: [c]\n  b: {}\n";
    let expected = [
        "saltern.yaml:1: a stack file has no key `resource`",
        "saltern.yaml:5: a resource has no key `requires`",
        "saltern.yaml:7: a resource needs a `kind`",
        "saltern.yaml:6: there is no resource `c`",
    ];
    assert_eq!(problems(text), expected);
    assert_eq!(problems("name: a\nname: b"), ["saltern.yaml:2: the key `name` appears twice"]);
    let many = String::from_iter((0..20).chain([7]).map(|number| format!("k{number}: a\n")));
    assert_eq!(problems(&many), ["saltern.yaml:21: the key `k7` appears twice"]);
    let text = "vars: {a: {b: [{c: 1}]}}\noutputs: {x: '${{ vars.a.b[0].d }}'}";
    assert_eq!(problems(text), ["saltern.yaml:2: `vars.a.b.0` has no `d`"]);
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let mut bomb = "vars:\n  l0: &l0 [x, x]\n".to_owned();
    (1..60).for_each(|n| bomb += &format!("  l{n}: &l{n} [*l{0}, *l{0}]\n", n - 1));
    assert!(problems(&bomb)[0].contains("more than 20 million nodes"));
    assert!(problems(&"- ".repeat(100_000))[0].contains("more than 100 levels"));
}

fn json_values() -> impl Strategy<Value = Value> {
    let text = "[a-z0-9 :#'\"\\\\\n{}é-]{0,12}";
    let leaf = prop_oneof![
        any::<i64>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn a_damaged_stack_file_gives_resources_or_problems() {
    let sample = r#"name: a
vars: {b: &c [1, {d: é}], e: "${{ secrets.token }}"}
resources:
  f: {kind: k, spec: {g: *c, h: "$${{ ${{ vars.b[1]['d'] }}"}, sensitive: true}
  i.j:
    kind: k
    spec: ${{ resources.f.spec.g }}
    require: [f]
    lifecycle: {prevent-destroy: true}
outputs: {k: "${{ resources.i.j.outputs.l }}"}
"#;
    mutation::of_bytes(&[sample], 2000, |bytes| {
        let mut host = FakeHost::default();
        host.put("saltern.yaml", bytes);
        host.set_secret("token", "hunter2");
        drop(host.expand(&mut Yaml::default(), json!({})));
    });
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn json_reads_back_however_it_is_saved(spec in json_values()) {
        let text = format!("{:#}", json!({"resources": {"a": {"kind": "k", "spec": spec}}}));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [text.into_bytes(), windows.into_bytes(), utf16] {
            prop_assert_eq!(&expand(saved, json!({})).resources[0].spec, &spec);
        }
    }

    #[test]
    fn any_template_gives_a_value_or_a_placed_problem(
        text in r#"(\$\{\{|\}\}|\$|vars|resources|outputs|\.|\[|\]|"|a|0|é| ){0,12}"#,
    ) {
        let file = json!({"vars": {"a": [1]}, "resources": {"a": {"kind": "k", "spec": text}}});
        let expansion = expand(file.to_string(), json!({}));
        prop_assert!(expansion.problems.iter().all(|problem| problem.origin.is_some()));
        if !text.contains("${{") {
            prop_assert_eq!(&expansion.resources[0].spec, &json!(text));
        }
    }
}
