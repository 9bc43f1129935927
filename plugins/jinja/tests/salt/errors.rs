//! Where errors point, and the limits.

use std::cell::Cell;
use std::rc::Rc;

use saltern_jinja::{Dict, Options, Problem, Result, Source, Value, yaml};

use crate::Site;

fn shown<T>(outcome: Result<T>) -> String {
    match outcome {
        Ok(_) => "no error".into(),
        Err(Problem { origin, message, .. }) => {
            format!("{}: {message}", origin.unwrap_or_default())
        }
    }
}

#[test]
fn an_error_has_its_file_and_line() {
    let site = Site::with(&[
        ("m.jinja", "\n{% macro m() %}\n{{ {}.key }}{% endmacro %}"),
        ("d.yaml", "{% for n in [1, 2] %}\na{{ n }}: 1\n{% endfor %}\na1: 2\n"),
        ("bad.jinja", "\n\n{{ 1 1 }}"),
    ]);
    for (template, expected) in [
        ("a\r\n{{ [1,\r\n nope.x] }}", "main.sls:3: `nope` is undefined"),
        ("#jinja2: {}\n{{ nope }}", "main.sls:2: `nope` is undefined"),
        ("{% if false %}\n{% elif nope %}{% endif %}", "main.sls:2: `nope` is undefined"),
        ("{% from 'm.jinja' import m %}{{ m() }}", "m.jinja:3: the mapping has no key `key`"),
        ("{% import_yaml 'd.yaml' as d %}", "d.yaml:4: the key `a1` appears twice"),
        (
            "{% load_yaml as d %}\n\na: 1\na: 2{% endload %}",
            "main.sls:4: the key `a` appears twice",
        ),
        ("{% include 'bad.jinja' %}", "bad.jinja:3: bad Jinja: expected `}}`, not a number"),
        ("\n{% for a in b %}\n\n", "main.sls:2: bad Jinja: `endfor` is missing"),
        ("\n{{\n'a }}\n\n", "main.sls:3: bad Jinja: unexpected end of string"),
        ("\n{{ raise('stop') }}", "main.sls:2: stop"),
        ("\n{{ salt.a.b() }}", "main.sls:2: there is no function `a.b`"),
        ("{{ 1 | json_query('a') }}", "main.sls:1: the filter `json_query` is not supported"),
        ("{{ 'a' | indent(wide=1) }}", "main.sls:1: `indent`: there is no argument `wide`"),
        ("{% include '../x' %}", "main.sls:1: the template `../x` is outside the file root"),
        (
            "#jinja2: {\"block_start_string\": \"<%\"}\n",
            "main.sls:1: changing the Jinja setting `block_start_string` is not supported",
        ),
    ] {
        assert_eq!(shown(site.render(template)), expected);
    }
    let long = "\n".repeat(70_000) + "{{ nope }}";
    assert_eq!(shown(site.render(&long)), "main.sls:70001: `nope` is undefined");
}

#[test]
fn yaml_is_traced_to_the_template() {
    let site = Site::with(&[("part.sls", "{# a comment #}\nincluded: 1\n")]);
    let start = "{% for n in range(3) %}\nid{{ n }}:\n  - a\n{% endfor %}\n\
                 {% include 'part.sls' %}\n{{ 'x: 1\\ny: 2' }}\n{%- if true %}\nlast: 1{% endif %}\n";
    let rendered = site.render(start).unwrap();
    let Ok(Value::Dict(states)) = rendered.load_yaml() else { panic!("{}", rendered.text) };
    let origins = ["id2", "included", "y", "last"]
        .map(|key| rendered.origin(states.line_of(key).unwrap()).to_string());
    assert_eq!(origins, ["main.sls:2", "part.sls:2", "main.sls:6", "main.sls:8"]);
    let broken = site.render(&format!("{start}a: b: c\n")).unwrap();
    assert!(shown(broken.load_yaml()).starts_with("main.sls:9: bad YAML"));
}

#[test]
fn bombs_end_in_an_error() {
    let site = Site::with(&[
        ("include", "{% include 'include' %}"),
        ("import", "{% import 'import' as a %}"),
        ("extends", "{% extends 'extends' %}"),
    ]);
    let grow = |start: &str, step: &str, times: u32, then: &str| {
        format!(
            "{{% set ns = namespace(a={start}) %}}{{% for _ in range({times}) %}}\
             {{% set ns.a = {step} %}}{{% endfor %}}{{{{ {then} }}}}"
        )
    };
    for (template, expected) in [
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "too deeply"),
        ("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}".into(), "too deeply"),
        ("{% block a %}{{ self.a() }}{% endblock %}".into(), "too deeply"),
        ("{% include 'include' %}".into(), "too deeply"),
        ("{% include 'import' %}".into(), "too deeply"),
        ("{% include 'extends' %}".into(), "too deeply"),
        (format!("{{{{ {} }}}}", "(".repeat(5000)), "too deeply"),
        (format!("{{{{ {}1 }}}}", "-".repeat(5000)), "too deeply"),
        ("{% if 1 %}".repeat(5000), "too deeply"),
        (format!("{{{{ 1{} }}}}", "+1".repeat(5000)), "too long"),
        (grow("[]", "[ns.a]", 20_000, "ns.a"), "too deeply"),
        (grow("{}", "{1: ns.a}", 20_000, "ns.a | json"), "too deeply"),
        (grow("()", "(ns.a,)", 20_000, "1"), "too deeply"),
        (grow("'ab'", "ns.a ~ ns.a", 99, "1"), "64 MiB"),
        (grow("'a' * 999999", "[ns.a, ns.a]", 99, "ns.a"), "64 MiB"),
        (grow("'a' * 9999999", "ns.a ~ ''", 9999, "1"), "20 million steps"),
        ("{{ [1] * 10 ** 9 }}".into(), "2 million items"),
        ("{{ '%999999999999s' % 1 }}".into(), "64 MiB"),
        ("{{ 'a'.center(10 ** 12) }}".into(), "64 MiB"),
        ("{{ 9 ** 9999 }}".into(), "too large"),
    ] {
        let error = shown(site.render(&template));
        assert!(error.contains(expected), "{template:.80}: {error}");
        assert_eq!(site.render("{{ 1 }}").unwrap().text, "1");
    }
}

#[test]
fn yaml_has_limits() {
    let mut laughs = String::from("a0: &a0 [x, x]\n");
    for level in 1..40 {
        laughs += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    assert!(shown(yaml::load("f", &laughs)).contains("more than a million nodes"));
    assert!(shown(yaml::load("f", &"- ".repeat(5000))).contains("more than 100 levels"));
    assert_eq!(shown(yaml::load("f", "&a [*a]")), "f:1: an alias refers to itself, or to nothing");
}

#[test]
fn costly_things_happen_once_and_only_if_needed() {
    let (site, grains, runs) = (Site::with(&[("a", "a")]), Dict::new(), Rc::new(Cell::new(0)));
    let counter = runs.clone();
    grains.defer("fqdn", move || (counter.replace(counter.get() + 1) + 7).into());
    let variables = Dict::from_iter([("grains", grains)]);
    let text = |template| site.render_with(template, &variables).unwrap().text;
    assert_eq!(text("{{ 'fqdn' in grains }} {{ grains.copy() | list }}"), "True ['fqdn']");
    assert_eq!(runs.get(), 0);
    assert_eq!(text("{{ grains.copy().fqdn }} {{ grains }}"), "7 {'fqdn': 7}");
    assert_eq!(runs.get(), 1);
    assert_eq!(text("{% for _ in 'abc' %}{% include 'a' %}{% endfor %}"), "aaa");
    assert_eq!(site.loads.get(), 1);
}

#[test]
fn a_bom_and_crlf_change_nothing_and_undefined_can_be_allowed() {
    let site = Site::default();
    assert_eq!(site.render("\u{feff}a\r\n{{ 'b\r\nc' }}\r\n").unwrap().text, "a\nb\nc\n");
    let source = Source::new("f", "[{{ a }}{{ {}.b }}{% for c in d %}c{% endfor %}{{ not e }}]");
    let options = Options { allow_undefined: true, ..Options::default() };
    assert_eq!(site.engine.render(&site, &source, &Dict::new(), options).unwrap().text, "[True]");
}
