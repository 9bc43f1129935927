//! The expected texts have the layout that Salt 3008.4 prints.

use saltern_jinja::{Dict, Value, yaml};
use saltern_sdk::Result;

use super::{Printer, StateResult};
use crate::data::mapping;

fn dict(text: &str) -> Result<Dict> {
    mapping(&yaml::load("test", text)?, "the text")
}

fn printer(flags: &str, config: &str) -> Result<Printer> {
    Printer::new(&dict(flags)?, &dict(config)?, false)
}

fn states() -> Result<[StateResult; 3]> {
    let state = |id: &str, name: &str, result| StateResult {
        module: "cmd".into(),
        function: "run".into(),
        id: id.into(),
        name: name.into(),
        result,
        comment: "Done".into(),
        began: 67_776_827_025,
        took: 1500,
        ..StateResult::default()
    };
    Ok([
        state("true", "true", Some(true)),
        StateResult {
            changes: dict("{retcode: 3, stdout: \"a\\n\\e[2Jb\"}")?,
            ..state("bad", "exit 3", Some(false))
        },
        StateResult { comment: "Would\nrun".into(), ..state("due", "date", None) },
    ])
}

#[test]
fn highstate_gives_a_block_for_each_state_and_a_summary() -> Result<()> {
    let text = printer("{state-verbose: false}", "{}")?.states(&states()?)?;
    let expected = "local:
----------
          ID: bad
    Function: cmd.run
        Name: exit 3
      Result: False
     Comment: Done
     Started: 18:49:36.827025
    Duration: 1.5 ms
     Changes:  \x20
              ----------
              retcode:
                  3
              stdout:
                  a
                  ?[2Jb
----------
          ID: due
    Function: cmd.run
        Name: date
      Result: None
     Comment: Would
              run
     Started: 18:49:36.827025
    Duration: 1.5 ms
     Changes:  \x20

Summary for local
------------
Succeeded: 2 (unchanged=1, changed=1)
Failed:    1
------------
Total states run:     3
Total run time:   4.500 ms
";
    assert_eq!(text, expected);
    Ok(())
}

#[test]
fn the_flag_outranks_the_config_in_how_much_is_said() -> Result<()> {
    let config = "{state_output: full, state_output_profile: false}";
    let text = printer("{state-output: mixed_id}", config)?.states(&states()?)?;
    assert!(
        text.starts_with("local:\n  Name: true - Function: cmd.run - Result: Clean\n----------\n")
    );
    assert!(text.contains("\n  Name: due - Function: cmd.run - Result: Differs\n"));
    assert!(!text.contains("exit 3") && !text.contains("run time"));
    assert!(
        printer("{state-output: brief}", "{}").is_err() && printer("{}", "{output: xml}").is_err()
    );
    Ok(())
}

#[test]
fn each_format_prints_a_value() -> Result<()> {
    let value = Value::from(dict("{b: [x, [1], {k: null}], a: true}")?);
    let nested = "local:\n    ----------\n    a:\n        True\n    b:\n        - x\n        |_\n          - 1\n        |_\n          ----------\n          k:\n              None\n";
    for (flags, expected) in [
        ("{}", nested),
        (
            "{out: json, out-indent: -1}",
            "{\"local\": {\"b\": [\"x\", [1], {\"k\": null}], \"a\": true}}\n",
        ),
        ("{out: yaml}", "local:\n  a: true\n  b:\n  - x\n  - - 1\n  - k: null\n"),
        ("{out: txt}", "local: {'b': ['x', [1], {'k': None}], 'a': True}\n"),
        ("{out: quiet}", ""),
    ] {
        assert_eq!(printer(flags, "{}")?.value(&value, false)?, expected);
    }
    assert_eq!(printer("{out: txt}", "{}")?.value(&"a\nb".into(), false)?, "local: a\nlocal: b\n");
    assert_eq!(
        printer("{out: json}", "{}")?.value(&true.into(), false)?,
        "{\n    \"local\": true\n}\n"
    );
    Ok(())
}
