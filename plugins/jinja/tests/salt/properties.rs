//! What holds for any input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use saltern_jinja::regex::{self, Regex};
use saltern_jinja::{Dict, Value, json, yaml};
use serde_json::Value as Json;

use crate::Site;

/// Up to `most` of these pieces, which have a space between them, joined.
fn pieces(all: &'static str, most: usize) -> impl Strategy<Value = String> {
    let piece = select(all.split(' ').map(|it| it.replace('·', " ")).collect::<Vec<_>>());
    vec(piece, 0..most).prop_map(|pieces| pieces.concat())
}

fn text() -> impl Strategy<Value = String> {
    pieces("a é 😀 0 1 . : - # ' \" \\ , [ { * ? yes · · · \n \t \u{85} some·long·words·go·on", 24)
}

fn data() -> impl Strategy<Value = Json> {
    let scalar = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        text().prop_map(Json::from),
    ];
    scalar.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Json::from),
            vec((text(), inner), 0..4).prop_map(Json::from_iter),
        ]
    })
}

fn operand() -> impl Strategy<Value = &'static str> {
    let all = "0 1 -1 3 -9223372036854775808 (2**126) 1.5 1e308 none true nope '' 'é' 'a\\tb-c' \
               '%5.2s{:é^9}' '::1/0' [] [1,'a'] [[1,2]] () {} {'a':{}} range(3) {}.keys()";
    select(all.split_whitespace().collect::<Vec<_>>())
}

fn operation() -> impl Strategy<Value = &'static str> {
    let all = "|batch |slice |center |indent |truncate |wordwrap |round |int |format |replace |sum \
               |sort |groupby |join |traverse |flatten |json |yaml |pprint |strftime |path_join \
               |network_hosts |human_to_bytes |filesizeformat |set_dict_key_value |product |map \
               |regex_replace .split .rsplit .find .count .zfill .ljust .expandtabs .format .pop \
               .insert .index .update + - * // % ** ~ < in";
    select(all.split_whitespace().collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_reads_back(data in data(), flow in any::<Option<bool>>()) {
        let value = Value::from(&data);
        prop_assert_eq!(value.to_json().unwrap(), data);
        let written = yaml::dump(&value, yaml::Style { flow, ..yaml::Style::BLOCK }).unwrap();
        prop_assert_eq!(yaml::load("f", &written), Ok(value.clone()), "{}", written);
        let style = json::Style { ensure_ascii: flow.is_some(), ..json::Style::default() };
        prop_assert_eq!(json::load("f", &json::dump(&value, &style).unwrap()), Ok(value));
    }

    #[test]
    fn a_repr_is_a_literal_of_the_same_value(data in data()) {
        let value = Value::from(&data);
        let variables = Dict::from_iter([("value", value.clone())]);
        let template = format!("{{{{ {} == value }}}}", value.repr());
        prop_assert_eq!(Site::default().render_with(&template, &variables).unwrap().text, "True");
    }

    #[test]
    fn any_template_renders_or_fails_at_one_of_its_lines(
        template in pieces(
            "{{ }} {% %} {%- -%} {# #} {%·if·a·%} {%·endif·%} {%·for·a·in·'xy'·%} {%·endfor·%} \
             {%·raw·%} set· a é 1 ' \\ ( ) [ ] , . | : = - · \n",
            14,
        ),
    ) {
        if let Err(problem) = Site::default().render(&template) {
            let line = problem.origin.unwrap().line as usize;
            prop_assert!((1..=template.split('\n').count()).contains(&line));
        }
    }

    #[test]
    fn any_operation_gives_a_value_or_an_error(
        calls in vec((operand(), operation(), vec(operand(), 0..3)), 12),
    ) {
        for (subject, operation, arguments) in calls {
            let template = format!("{{{{ ({subject}) {operation}({}) }}}}", arguments.join(", "));
            if let Err(problem) = Site::default().render(&template) {
                prop_assert!(problem.origin.is_some() && !problem.message.starts_with("bad Jinja"));
            }
        }
    }

    #[test]
    fn any_yaml_reads_alike_with_crlf(
        text in pieces("a é 1 0x : :· -· ? [ ] { } , &a· *a ! !!str \\ % << | > ' \" # · ·· \n \n", 14),
    ) {
        let read = |text: &str| yaml::load("f", text).ok();
        prop_assert_eq!(read(&text), read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    }

    #[test]
    fn an_escaped_text_matches_itself(text in text(), is_verbose in any::<bool>()) {
        let flags = if is_verbose { regex::VERBOSE } else { 0 };
        let pattern = Regex::new(&regex::escape(&text), flags).unwrap();
        prop_assert!(pattern.full_match(&text).unwrap().is_some());
    }

    #[test]
    fn replacing_each_match_with_itself_changes_nothing(
        pattern in pieces("a é . * ? + | ( ) (?: (?= (?<! [ ] ^ $ \\ \\1 \\b { } , 1 -", 7),
        text in text(),
    ) {
        if let Ok(pattern) = Regex::new(&pattern, 0) {
            let (replaced, count) = pattern.subn("\\g<0>", &text, 0).unwrap();
            prop_assert_eq!((&replaced, count), (&text, pattern.find_all(&text).unwrap().len()));
        }
    }
}
