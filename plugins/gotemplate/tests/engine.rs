//! What the real Helm cannot be asked: seeded values, and any input at all.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_gotemplate::formats::{YamlStyle, to_yaml};
use saltern_gotemplate::{Engine, Map, Result, World};

fn render(seed: &str, template: &str) -> Result<String> {
    let mut engine = Engine::new(World { seed: seed.into(), ..World::default() });
    engine.add("file", template.into())?;
    let output = engine.render("file", &Map::from_iter([("a", "é b")]).into())?;
    Ok(String::from_utf8_lossy(&output.text).into())
}

#[test]
fn a_random_value_depends_on_the_seed_and_its_own_place() {
    let last =
        |seed, template: &str| render(seed, template).unwrap().lines().last().unwrap().to_owned();
    let line = "word: {{ randAlpha 12 }}";
    // A release that changes this changes every generated password.
    assert_eq!(last("s", line), "word: dhDruKaMgxgT");
    assert_eq!(last("s", &format!("other: {{{{ randAlpha 12 }}}}\n\n{line}")), last("s", line));
    assert_ne!(last("t", line), last("s", line));
    assert_ne!(last("s", &format!("{line}\n{line}")), last("s", line));
    let each = |keys| format!("{{{{ range dict {keys} }}}}\n{line}{{{{ end }}}}");
    assert_eq!(last("s", &each("1 1 2 2")), last("s", &each("2 2")));
    assert_ne!(last("s", &each("1 1")), last("s", &each("2 2")));
}

#[test]
fn what_is_not_supported_fails_by_name() {
    for (call, name) in [
        (r#"genPrivateKey "dsa""#, "`dsa`"),
        (r#"dateInZone "15" now "Asia/Tokyo""#, "`Asia/Tokyo`"),
        (r#"regexMatch "\\pL" "a""#, r"`\p`"),
        (r#"regexMatch (print (repeat 60 "(") (repeat 60 ")")) "a""#, "more than 50 deep"),
        (r#"regexMatch (repeat 1000 "a{1000}") "a""#, "more than 10 MiB"),
    ] {
        let error = render("", &format!("{{{{ {call} }}}}")).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains("not supported"), "{error}");
    }
}

const FUNCTIONS: &str = "printf|trunc|substr|abbrevboth|wrapWith|repeat|indent|splitn|seq|untilStep|slice|chunk|round|divf|regexSplit|regexFind|semverCompare|toDate|date|durationRound|urlParse|b64dec|decryptAES|snakecase|fromToml|index|randInt";
const ARGUMENT: &str =
    r#"-?[0-9]|-?9223372036854775807|1e300|nil|\.a|\(list 1\)|`[-%\[\]*.\\{:/^é 0-7dsvxQZ]{0,7}`"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_renders_or_fails_on_one_of_its_lines(text in r#"(\{\{|\}\}|\{\{- | -\}\}|if |range |else|end|define "a"|\$a|:=|\.a|/\*|\*/|[-.$|()"'`\\ \né1]){0,14}"#) {
        if let Err(error) = render("", &text) {
            prop_assert!((1..=text.lines().count()).contains(&error.trace()[0].line));
        }
    }

    #[test]
    fn any_call_gives_a_value_or_names_its_function(name in FUNCTIONS, arguments in prop::collection::vec(ARGUMENT, 1..4)) {
        if let Err(error) = render("", &format!("{{{{ {name} {} }}}}", arguments.join(" "))) {
            prop_assert!(error.to_string().contains(&name), "{error}");
        }
    }

    #[test]
    fn yaml_reads_back_as_the_same_text(text in "([-a0-1:#'\" .\n\té]|word word word word word word ){0,12}") {
        let yaml = to_yaml(&Map::from_iter([("key", text.as_str())]).into(), YamlStyle::Plain).unwrap();
        let read = saltern_manifests::documents("", &(yaml + "\nend: 1\n")).unwrap();
        prop_assert_eq!(read[0].value["key"].as_str(), Some(text.as_str()));
    }
}

#[test]
fn a_certificate_is_renewed_at_each_half_of_its_life_and_keeps_its_key() {
    let on_day = |day: i64| {
        let epoch = 1_767_225_600; // The start of 2026.
        let mut engine =
            Engine::new(World { epoch, clock: epoch + day * 86_400, ..World::default() });
        engine
            .add("file", r#"{{ $it := genCA "a" 10 }}{{ $it.Key }}|{{ $it.Cert }}"#.into())
            .unwrap();
        let text = engine.render("file", &Map::default().into()).unwrap().text;
        let text = String::from_utf8_lossy(&text);
        let (key, certificate) = text.split_once('|').unwrap();
        let encoded = String::from_iter(certificate.lines().filter(|it| !it.starts_with('-')));
        let bytes = data_encoding::BASE64.decode(encoded.as_bytes()).unwrap();
        (key.to_owned(), bytes)
    };
    let lasts = |bytes: &[u8], start: &str, end: &str| {
        String::from_utf8_lossy(bytes).contains(&format!("{start}000000Z\x17\r{end}000000Z"))
    };
    let [first, still, renewed, late] = [0, 4, 5, 43].map(on_day);
    assert!(first == still && lasts(&first.1, "260101", "260111"));
    assert!(lasts(&renewed.1, "260106", "260116") && lasts(&late.1, "260210", "260220"));
    assert_eq!(first.0, late.0);
}
