//! Seeded property tests of the parsers, the numbers and the encoders.

#![allow(clippy::unwrap_used)]

mod support;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use saltern_hcl::{Body, Child, Expr, Number, Type, Value, function_names, references};
use support::{World, evaluate};

const TOKENS: &[&str] = &[
    "a", "é", "1", "1e", "0.5", "-", "+", "!", "==", "&&", "?", ":", "=", "=>", "...", ".", "*",
    ",", "(", ")", "[", "]", "{", "}", "\"", "\\", "${", "%{", "~", "$", "for x in", "if", "endif",
    "<<E\n", "<<-E\n", "\nE\n", "\n", "\r\n", " ", "#", "/*", "*/", "null", "var.text",
];

const ARGUMENTS: &[&str] = &[
    "null",
    "0",
    "-1",
    "2",
    "0.5",
    "1e30",
    "1/0",
    "9223372036854775807",
    "-9223372036854775808",
    "true",
    r#""""#,
    r#""é%\\[{'""#,
    r#""::/0""#,
    r#""10.0.0.0/8""#,
    r#""2024-01-01T00:00:00Z""#,
    "[]",
    "[null]",
    r#"[1, "a"]"#,
    "[[1], {}]",
    "toset([1])",
    "{}",
    "tomap({ a = [1] })",
    "tolist(null)",
    "var.any",
    "var.list",
    "[var.text]",
    "sensitive([1])",
];

fn values() -> impl Strategy<Value = Value> {
    let text = || "[a-c é\n\t\"\\\\$%{}#:<-]{0,12}";
    let leaf = prop_oneof![
        Just(Value::null(Type::Any)),
        any::<bool>().prop_map(Value::from),
        "-?[1-9][0-9]{0,30}(\\.[0-9]{1,30})?".prop_map(|it| Number::parse(&it).unwrap().into()),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple),
            prop::collection::vec((text().prop_map(|it| it + "k"), inner), 0..4)
                .prop_map(Value::object),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_or_blamed(texts in prop::collection::vec(prop::collection::vec(select(TOKENS), 0..10), 20)) {
        for text in texts.iter().map(|it| it.concat()) {
            let body = Body::parse("a.tf", &format!("a = {text}\n")).and_then(|it| it.attributes());
            for parsed in [body.map(|it| it[0].value.clone()), Expr::parse("a.tf", &text), Expr::parse_template("a.tf", &text)] {
                let outcome = parsed.and_then(|it| {
                    references(&it);
                    it.evaluate(&World::default())
                });
                prop_assert!(outcome.err().is_none_or(|it| it.origin.is_some_and(|it| it.line > 0)), "{text}");
            }
        }
    }

    #[test]
    fn any_arguments_are_taken_or_blamed(arguments in prop::collection::vec(select(ARGUMENTS), 1..4)) {
        for name in function_names() {
            let outcome = evaluate(&format!("{name}({})", arguments.join(", ")));
            prop_assert!(outcome.err().is_none_or(|it| it.origin.is_some()));
        }
    }

    #[test]
    fn values_survive_each_format(value in values()) {
        let world = World::default();
        let scope = Child::new(&world).with("v", value.clone());
        for text in [&value.to_string(), "jsondecode(jsonencode(v))", "yamldecode(yamlencode([v]))[0]", "jsondecode(base64gunzip(base64gzip(jsonencode(v))))"] {
            let back = Expr::parse("a.tf", text).and_then(|it| it.evaluate(&scope));
            prop_assert_eq!(back, Ok(value.clone()), "{}", text);
        }
    }

    #[test]
    fn arithmetic_on_integers_is_exact(a: i64, b in 1..i64::MAX) {
        let (a, b) = (i128::from(a), i128::from(b));
        let answer = evaluate(&format!("[{a} + {b}, {a} * {b}, {a} % {b}, {a} * {b} / {b}]")).unwrap();
        prop_assert_eq!(answer.to_string(), format!("{:?}", [a + b, a * b, a % b, a]));
    }
}
