//! The answers that `record.py` got from Salt 3008.4.

use saltern_jinja::{Result, json, sls_variables};

use crate::{FOLDER, Site};

fn differences(table: &str) -> Result<String> {
    let table = std::fs::read_to_string(format!("{FOLDER}/answers/{table}.txt"))?;
    let lines: Vec<&str> = table.lines().collect();
    assert!(!lines.is_empty() && lines.len().is_multiple_of(2), "record the answers first");
    let (site, mut report) = (Site::default(), String::new());
    for [template, answer] in lines.as_chunks().0 {
        let variables = sls_variables("lib/init.sls", "lib");
        let given = json::load("variables.json", include_str!("variables.json"))?;
        given.as_dict().inspect(|given| variables.update(given));
        let ours = site.render_with(&template.replace('⏎', "\n"), &variables).map(|it| it.text);
        let theirs = answer.strip_prefix("= ").map(serde_json::from_str::<String>).transpose()?;
        if ours.as_ref().ok() != theirs.as_ref() {
            let ours = ours.map_err(|problem| problem.message);
            report += &format!("\n{template}\n  Salt: {answer}\n  here: {ours:?}\n");
        }
    }
    Ok(report)
}

macro_rules! tables {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let report = differences(stringify!($name)).unwrap();
            assert!(report.is_empty(), "{report}");
        }
    )*};
}

tables!(language, methods, filters, regex, yaml);
