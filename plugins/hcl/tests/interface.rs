//! What a caller sees besides the answers: bodies, references, places, JSON, secrets and limits.

#![allow(clippy::unwrap_used)]

mod support;

use saltern_hcl::{Body, Child, Expr, PathStep, Problem, Traversal, Type, Value, references};
use serde_json::json;
use support::{World, evaluate};

fn located(problem: Problem) -> String {
    let origin = problem.origin.unwrap();
    format!("{origin}:{}: {}", origin.column, problem.message)
}

fn labels(name: &str) -> Option<usize> {
    [("resource", 2), ("lifecycle", 0)].into_iter().find(|it| it.0 == name).map(|it| it.1)
}

#[test]
fn both_syntaxes_read_alike() {
    let native = "\u{feff}resource a \"b\" {\r\n  text = \"x${1 + 1}\" # note\r\n  on = [a.c[0]]\r\n  \
        type = list(string)\r\n  lifecycle { big = 18446744073709551617 }\r\n}\r\n";
    let json = r#"{"//": "note", "resource": [{"a": {"b": {
        "text": "x${1 + 1}",
        "on": ["a.c[0]"], "type": "list(string)", "lifecycle": [{"big": 18446744073709551617}]}}}]}"#;
    for (file, text) in [("main.tf", native), ("main.tf.json", json)] {
        let top = Body::parse(file, text).unwrap().content(&labels).unwrap();
        assert!(top.attributes.is_empty());
        assert_eq!((top.blocks.len(), top.blocks[0].labels.join(".")), (1, "a.b".into()));
        let inside = top.blocks[0].body.content(&labels).unwrap();
        let [text, on, ty] = &inside.attributes[..] else { unreachable!("{inside:?}") };
        assert_eq!(text.origin.to_string(), format!("{file}:2"));
        assert_eq!(text.value.evaluate(&World::default()).unwrap(), "x2".into());
        assert_eq!(on.value.as_list().unwrap()[0].as_traversal().unwrap().to_string(), "a.c[0]");
        assert_eq!(Type::from_expr(&ty.value).unwrap(), Type::list(Type::String));
        let big = inside.blocks[0].body.attributes().unwrap()[0].value.constant().unwrap();
        assert_eq!(big.to_string(), "18446744073709551617");
    }
    let plain = Body::parse("a.tfvars.json", r#"{"a": "${"}"#).unwrap().attributes().unwrap();
    assert_eq!(plain[0].value.constant().unwrap(), "${".into());
    assert!(plain[0].value.evaluate(&World::default()).is_err());
}

#[test]
fn errors_say_where() {
    let read = |file, text| {
        let content = Body::parse(file, text).and_then(|it| it.content(&labels))?;
        content.attributes.iter().try_for_each(|it| it.value.evaluate(&World::default()).map(drop))
    };
    for (file, text, expected) in [
        (
            "a.tf",
            "a = 1\nb = [\"é\", upper([])]\n",
            "a.tf:2:11: argument 1 of `upper`: a string is required",
        ),
        (
            "a.tf",
            "a = <<E\nx\n  ${var.object.b}\nE\n",
            "a.tf:3:5: in `var.object.b`: the object has no",
        ),
        ("a.tf", "a = 1\na = 2\n", "a.tf:2:1: syntax error"),
        ("a.tf", "a = \"x\nb = 2\n", "a.tf:1:7: a quoted string cannot span lines"),
        ("a.tf", "\nresource a b {\n", "a.tf:2:14: this bracket is never closed"),
        ("a.tf", "resource a {}", "a.tf:1:1: a `resource` block takes 2 labels"),
        (
            "a.tf",
            "a = try(provider::x::f(), 1)",
            "a.tf:1:9: `provider::x::f` is a provider's function",
        ),
        (
            "a.tf",
            "a = templatefile(\"files/list.tftpl\", { names = [[]] })",
            "files/list.tftpl:3:7: argument 1",
        ),
        ("a.json", "{\n \"a\": 1,\n}", "a.json:3:1: invalid JSON"),
        ("a.json", "{\n \"a\": 1, \"a\": 2}", "a.json:2:10: `a` is set twice"),
        ("a.json", "{\n \"a\": \"\\n${-[]}\"}", "a.json:2:7: `-` cannot take this"),
    ] {
        let message = located(read(file, text).unwrap_err());
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn references_leave_out_what_for_binds() {
    let text = r#"[for k, v in v.all : { k = a.b["c"][0].d[k].e, (x.y) = v.z } if "%{ for q in q.s }${q}%{ endfor }" == f.g[*].h]"#;
    let found = references(&Expr::parse("a.tf", text).unwrap());
    let names: Vec<_> = found.iter().map(Traversal::to_string).collect();
    assert_eq!(names, ["v.all", r#"a.b["c"][0].d"#, "x.y", "q.s", "f.g"]);
    assert_eq!(found[0].origin().column, 14);

    let path = Expr::parse("a.tf", "a.b[each.key].id").unwrap().as_path().unwrap();
    assert!(matches!(&path[..], [_, _, PathStep::Computed(key), _] if key.source() == "each.key"));
    assert!(Traversal::parse("a.b[c]").is_err());
}

#[test]
fn scopes_nest_and_keep_the_clock() {
    let text = "[each.key, timestamp(), plantimestamp(), uuid(), bcrypt(\"a\", 4)]";
    let at = |now| {
        let world = World { now };
        let scope = Child::new(&world).with("each", Value::object([("key", "k".into())]));
        Expr::parse("a.tf", text).unwrap().evaluate(&scope).unwrap()
    };
    assert_eq!(at(None).encode().unknown, ["/1", "/3", "/4"]);
    let applied = at(Some(60)).to_json();
    let expected = [
        "k",
        "1970-01-01T00:01:00Z",
        "1970-01-02T00:00:00Z",
        "00010203-0405-0607-0809-0a0b0c0d0e0f",
    ];
    assert_eq!(applied.as_array().unwrap()[..4], expected);
    // From the system's `crypt`, with the same salt.
    assert_eq!(applied[4], "$2a$04$..CA.uOD/eaGAOmJB.yMBunBitU1jIt2E6xX6kPhDtSnJIjNzugbS");
}

#[test]
fn json_keeps_what_it_can_and_lists_the_rest() {
    let value = evaluate(
        r#"{ "a/b" = [sensitive(1), var.text], big = 1e30 + 1, half = 0.1, set = toset(["x"]) }"#,
    )
    .unwrap();
    let mut encoded = value.encode();
    assert_eq!(encoded.json, json!({"a/b": [1, null], "big": 1e30, "half": 0.1, "set": ["x"]}));
    assert_eq!([&encoded.sensitive, &encoded.unknown], [&["/a~1b/0"], &["/a~1b/1"]]);
    assert_eq!(encoded.exact, [("/big".into(), "1000000000000000000000000000001".into())]);

    let ty = Type::from_json(&value.ty().to_json()).unwrap();
    encoded.json["big"] = encoded.exact[0].1.clone().into();
    let back = Value::from_json_as(&encoded.json, &ty)
        .unwrap()
        .sensitive_at("/a~1b/0")
        .unknown_at("/a~1b/1");
    assert_eq!(back, value);
    assert!(
        back.to_string()
            .starts_with(r#"{ "a/b" = [(sensitive value), (known after apply)], big = 1"#)
    );
}

#[test]
fn errors_keep_secrets() {
    for text in [
        "tonumber(S)",
        "{ a = 1 }[S]",
        "tomap({ a = 1 })[S]",
        "sensitive({ hunter2 = 1 }).hunter",
        "file(S)",
        "cidrhost(S, 1)",
        "parseint(S, 2)",
        "lookup({}, S)",
        "try(timeadd(S, S))",
        "{ for x in [S, S] : x => 1 }",
        "[for x in sensitive([\"hunter2\"]) : {}[x]]",
        "sensitive([{ hunter2 = 1 }])[*].hunter",
        "templatestring(\"$${{}[a]}\", { a = S })",
        "true ? { (S) = 1 } : []",
        "transpose({ (S) = 1 })",
        "sensitive({ hunter2 = [] }) + 1",
    ] {
        let problem = evaluate(&text.replace('S', "sensitive(\"hunter2\")")).unwrap_err();
        assert!(!format!("{problem:?}").contains("hunter2"), "{text}: {problem:?}");
    }
}

#[test]
fn what_is_too_large_or_unsupported_gets_past_try() {
    let doubled = (0..40).fold("[1]".to_owned(), |inner, _| format!("[for x in {inner} : [x, x]]"));
    for (text, cause) in [
        ("setproduct(range(1000), range(1000), range(1000))", "past the limit"),
        ("format(\"%999999999999s\", 1)", "past the limit"),
        ("format(\"%.999999999f\", 1)", "past the limit"),
        ("indent(99999999999, \"\\n\")", "past the limit"),
        ("replace(format(\"%9999d\", 1), \"\", format(\"%9999d\", 1))", "past the limit"),
        ("bcrypt(\"a\", 31)", "past the limit"),
        (
            "templatestring(\"$${templatestring(t, { t = t })}\", { t = \"$${templatestring(t, { t = t })}\" })",
            "past the limit",
        ),
        (&doubled, "past the limit"),
        ("regex(\"(?i)É\", \"é\")", "not supported"),
        ("regex(\"\\\\p{Greek}\", \"α\")", "not supported"),
    ] {
        let problem = evaluate(&format!("try({text}, 0)")).unwrap_err();
        assert!(problem.message.contains(cause), "{text}: {problem}");
    }
    for open in ["[", "(", "{a=", "\"${", "!", "f(", "1+", "a?b:", "a[*]."] {
        assert!(Expr::parse("a.tf", &format!("{}a", open.repeat(20_000))).is_err(), "{open}");
    }
    assert!(Body::parse("a.json", &"[".repeat(20_000)).is_err());
    assert!(evaluate("1e999999999").is_err());
}
