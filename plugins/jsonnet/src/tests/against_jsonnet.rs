//! What this plugin adds to the library, compared with the real `jsonnet`.

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use saltern_sdk::{Value, serde_json};

use super::value_of;

/// Each case must give text, so that no reader of numbers comes between.
#[track_caller]
fn assert_same(cases: &[String]) {
    let code = format!("[{}]", cases.join(",\n"));
    let mut real = Command::new("jsonnet");
    real.arg("-").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut real = real.spawn().expect("these tests need `jsonnet`, which scripts/test installs");
    real.stdin.take().unwrap().write_all(code.as_bytes()).unwrap();
    let real: Vec<Value> =
        serde_json::from_slice(&real.wait_with_output().unwrap().stdout).unwrap();
    let ours = value_of(&code).unwrap();
    assert_eq!(real.len(), cases.len());
    for (index, case) in cases.iter().enumerate() {
        assert_eq!(ours[index], real[index], "{case}");
    }
}

fn samples(count: usize, strategy: impl Strategy<Value = String>) -> Vec<String> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

#[test]
fn numbers_are_spelt_alike_wherever_they_become_text() {
    let data = "{ a: [0.1, -0, 1e23, 1.5e-7, '0.1'], b: { c: 1 / 3, d: 'say \"x\"' } }";
    let calls = [
        "std.toString(@)",
        "'' + @",
        "local s = 's', v = @; v + s + v",
        "'%s' % [@]",
        "'%(a)s %(b)9s' % @",
        "std.format('%s', [@])",
        "std.manifestJson(@)",
        "std.manifestJsonMinified(@)",
        "std.manifestJsonEx(@, ' ', key_val_sep=' = ')",
        "std.manifestYamlDoc(@)",
        "std.manifestYamlDoc(@, true, quote_keys=false)",
        "std.manifestYamlStream([@, 0.1])",
        "std.manifestToml(@)",
        "std.manifestPython(@)",
        "std.manifestPythonVars(@)",
        "std.manifestIni({ main: @, sections:: { s: @ } })",
        "std.manifestXmlJsonml(['tag', { size: 0.1 }])",
        "std.escapeStringJson(@)",
        "{ a: 0.1, b: '%(a)s %(a).2f %(c)s' % self, c:: 'hidden' }.b",
    ];
    assert_same(&calls.map(|it| it.replace('@', data)));
}

#[test]
fn a_string_serves_as_an_array() {
    let calls = [
        "std.foldr(function(a, b) b + a, 'ab', '')",
        "std.foldl(function(a, b) b + a, 'ab', '')",
        "[std.set('bab'), std.uniq('aab'), std.sort('bab'), std.setInter('ab', ['b'])]",
        "[std.setMember('b', 'ab'), std.find(arr=[1], value=1)]",
        "[std.stripChars('aba', ['a']), std.lstripChars('aba', ['ab']), std.rstripChars('ab', 'b')]",
    ];
    assert_same(&calls.map(|it| format!("std.toString({it})")));
}

#[test]
fn format_codes_give_the_same_digits() {
    let code = "%[#0 +-]{0,3}([1-9][0-9]?)?(\\.[1-9])?[diuoxXeEfFgGs]";
    let number = "-?([1-9][0-9]{0,8}|[0-9]\\.[0-9]{0,2}[1-9]|[1-9]\\.[0-9]5e-?[0-9])";
    assert_same(&samples(400, (code, number).prop_map(|(code, it)| format!("'{code}' % {it}"))));
    let others = ["'%.0f %.1f' % [2.5, 0.25]", "'%*.*f|%-3c|%c%%' % [7, 2, 1, 'é', 65]"];
    assert_same(&others.map(String::from));
}

#[test]
fn rewritten_code_means_the_same() {
    let leaf = prop::sample::select(&["0.1", "7", "'s'", "x", "/* + */ 2", "o.n", "'%s'%0.3"][..]);
    let leaf = leaf.prop_map(String::from);
    let shapes = [
        "A+B",
        "A + // +\n B + A",
        "(A)+(B)",
        "A + if x > 0 then B else A",
        "A + local y = B; y",
        "'<%s>' % [A] + B",
        "'%s' % '%s' % (A)",
        "[y + B for y in [A] if 1+1 == 2][0]",
        "{ local y = A, assert 1+1 == 2, ['k'+1]: y + B }.k1",
        "{ [k+'']: A for k in ['k'] }.k",
        "({ f(y=A):: y } { g: super['f'+'']() + B }).g",
        "(function(y) y + B)(A) tailstrict",
        "[A, B][0+1:2%3][0]",
        "(-x+7%4*2) + A",
    ];
    let code = leaf.prop_recursive(4, 24, 2, move |inner| {
        (prop::sample::select(shapes.to_vec()), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('A', &a).replace('B', &b))
    });
    let whole = code.prop_map(|it| format!("local x = 0.7, o = {{ n: 3 }}; std.toString({it})"));
    assert_same(&samples(200, whole));
}
