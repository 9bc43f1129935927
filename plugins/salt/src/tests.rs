//! The compiler on trees in memory. tests/salt has whole runs, with Salt's own results.

#[path = "../../../tests/mutation/mod.rs"]
pub mod mutation;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;

use crate::Salt;

fn expand(files: &[(&str, &str)]) -> Expansion {
    let mut host = FakeHost::default();
    host.schemas.insert("test.nop".into(), json!({}));
    host.schemas.insert("file.managed".into(), json!({}));
    host.put("top.sls", "base: {'*': [main]}");
    files.iter().for_each(|(path, text)| host.put(path, text));
    host.expand(&mut Salt::default(), json!({ "id": "web1", "grains": { "roles": ["web"] } }))
        .unwrap()
}

fn ids(expansion: &Expansion) -> Vec<&str> {
    assert_eq!(expansion.problems, []);
    expansion.resources.iter().map(|it| &*it.id).collect()
}

#[test]
fn a_long_chain_needs_neither_a_deep_stack_nor_the_generator_at_each_turn() {
    let link = |n: usize| format!("s{n}:\n  test.nop:\n    - require: [{{test: s{}}}]\n", n + 1);
    let main = (0..10_000).map(link).collect::<String>() + "s10000: test.nop";
    let small = std::thread::Builder::new().stack_size(512 << 10);
    let expansion = small.spawn(move || expand(&[("main.sls", &main)])).unwrap().join().unwrap();
    assert_eq!(ids(&expansion)[9_999..], ["s1", "s0"]);
    assert!(expansion.resources.iter().all(|it| !it.handling.rechecks));
}

#[test]
fn states_that_share_a_template_each_render_it_with_their_own_variables() {
    let main = "{% for n in range(1000) %}\n/out/{{ n }}:\n  file.managed:\n    \
                - source: salt://page.j2\n    - template: jinja\n    - mode: 644\n    \
                - context: { number: {{ n }}, saltenv: mine }\n{% endfor %}";
    let page = "{{ number }} {{ name }} {{ mode }} {{ user }} {{ saltenv }} {{ grains.id }}";
    let expansion = expand(&[("main.sls", main), ("page.j2", page)]);
    assert_eq!(ids(&expansion).len(), 1000);
    for (n, resource) in expansion.resources.iter().enumerate() {
        assert_eq!(resource.spec["contents"], format!("{n} /out/{n} 0644 None mine web1"));
    }
}

#[test]
fn ids_are_unique_short_and_on_one_line() {
    let main = "a: {test.nop: [{names: [x, y, x]}]}\n'a[x]': test.nop\n\"two\\nlines\": test.nop";
    let expansion = expand(&[("main.sls", main)]);
    assert_eq!(ids(&expansion)[..3], ["a[x]", "a[y]", "a[x]'"]);
    assert!(ids(&expansion)[3].starts_with("two lines#"));
}

#[test]
fn a_source_cannot_leave_its_root() {
    assert_eq!(crate::tree::normalise("a/./b/../c").as_deref(), Some("a/c"));
    assert_eq!(crate::tree::normalise("a/../../c"), None);
}

#[test]
fn what_calls_itself_ends_in_an_error() {
    let main = "{{ salt.slsutil.renderer('salt://main.sls') }}";
    assert!(expand(&[("main.sls", main)]).problems[0].message.contains("deep"));
    let top = format!("base: {{'{}': [main]}}", "( ".repeat(100));
    assert!(expand(&[("top.sls", &top)]).problems[0].message.contains("deep"));
}

/// A compound target, and whether it means the minion.
fn target() -> impl Strategy<Value = (String, bool)> {
    let words = [
        ("web*", true),
        ("db1", false),
        ("G@roles:WEB", true),
        ("L@a,b", false),
        ("E@w.b", true),
        ("P|@roles|x", false),
    ];
    let word =
        prop::sample::select(words.to_vec()).prop_map(|(text, is_met)| (text.to_owned(), is_met));
    word.prop_recursive(4, 16, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|(a, x)| (format!("not {a}"), !x)),
            [inner.clone(), inner.clone(), inner].prop_map(|[(a, x), (b, y), (c, z)]| (
                format!("( {a} or {b} and {c} )"),
                x || y && z
            )),
        ]
    })
}

#[test]
fn a_damaged_tree_gives_states_or_problems() {
    let top = "base:\n  'G@roles:w[a-e]* and not ( L@a,b or S@10.0.0.0/8 )': [main]\n  \
               'w.+': [{match: pcre}, more]\n";
    let main = "include: [.more]\nextend: {c: {test: [{require_in: [a]}]}}\nexclude: [{id: d}]\n\
                a:\n  test.nop:\n    - names: [x, {y: [{order: last}]}]\n    - watch: [{sls: more}]\n\
                b: {test: [nop, {use: [a]}, {prereq: [{test: 'c*'}]}, {retry: {attempts: 2}}]}\n";
    let files = [("top.sls", top), ("main.sls", main), ("more.sls", "c: test.nop\nd: test.nop")];
    for (damaged, sample) in &files[..2] {
        mutation::of_text(&[sample], 500, |text| {
            expand(&[&files[..], &[(damaged, text)]].concat());
        });
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn a_compound_target_follows_boolean_logic((text, is_met) in target()) {
        let top = format!("base: {{'*': [main], '{text}': [more]}}");
        let expansion = expand(&[("top.sls", &top), ("main.sls", ""), ("more.sls", "a: test.nop")]);
        prop_assert_eq!(ids(&expansion).len(), usize::from(is_met));
    }

    #[test]
    fn any_graph_is_sorted_or_has_its_cycle_named(edges in prop::collection::vec((0..6, 0..5usize, 0..6), 0..8)) {
        let keywords = ["require", "watch_in", "prereq", "onfail", "listen"];
        let state = |n| {
            let own = edges.iter().filter(|it| it.0 == n).map(|(_, how, to)| format!("{{{}: [s{to}]}}", keywords[*how]));
            format!("s{n}: {{test.nop: [{}]}}\n", own.collect::<Vec<_>>().join(", "))
        };
        let expansion = expand(&[("main.sls", &(0..6).map(state).collect::<String>())]);
        prop_assert!(expansion.problems.iter().all(|it| it.message.contains("waits for itself")));
        prop_assert_eq!(expansion.problems.is_empty(), expansion.resources.len() >= 6);
        for (at, resource) in expansion.resources.iter().enumerate() {
            prop_assert!(resource.edges.iter().all(|edge| expansion.resources[..at].iter().any(|it| it.id == edge.on)));
        }
    }
}
