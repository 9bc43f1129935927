//! The generated part of docs/salt.md.

use std::collections::BTreeMap;
use std::{env, fs};

use crate::support::{Site, repository};

const MARKER: &str = "by tests/e2e/salt/reference.rs. -->\n";

fn row(head: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words: Vec<String> = words.into_iter().map(|it| format!("`{}`", it.as_ref())).collect();
    format!("| `{head}` | {} |\n", words.join(", "))
}

/// `UPDATE_DOCS=1` writes the tables anew.
#[test]
fn the_tables_of_states_and_functions_are_what_the_manifests_say() {
    let (site, mut states) = (Site::new(""), BTreeMap::new());
    for plugin in site.run("plugin list -o json").succeeds().json().as_array().unwrap() {
        let name = plugin["name"].as_str().unwrap();
        let manifest = site.run(&format!("plugin inspect {name} -o json")).succeeds().json();
        let kinds = manifest["kinds"].as_object().into_iter().flatten();
        for (kind, about) in kinds.filter(|(it, _)| it.contains('.') && !it.contains(['/', '*'])) {
            let fields = about["schema"]["properties"].as_object().into_iter().flatten();
            states.insert(kind.clone(), row(kind, fields.map(|(name, _)| name)));
        }
    }
    let listed = site.run("call --local --config-dir . --id a --out=json sys.list_functions");
    let (listed, mut modules) = (listed.succeeds().json(), BTreeMap::<_, Vec<_>>::new());
    for name in listed["local"].as_array().unwrap() {
        let (module, function) = name.as_str().unwrap().split_once('.').unwrap();
        modules.entry(module).or_default().push(function);
    }
    let states = String::from_iter(states.into_values());
    let functions = String::from_iter(modules.iter().map(|(module, names)| row(module, names)));

    let path = repository("docs/salt.md");
    let written = fs::read_to_string(&path).unwrap();
    let (prose, _) = written.split_once(MARKER).unwrap();
    let page = format!(
        "{prose}{MARKER}\n| state | arguments |\n|---|---|\n{states}\n| module | functions |\n|---|---|\n{functions}"
    );
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), page, "run the tests with UPDATE_DOCS=1");
}
