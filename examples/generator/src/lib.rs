//! Lays the files in `overlay/` over a folder, and fills in each `{{ name }}` from the parameters.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Marked;
use saltern_sdk::protocol::pointer;

const FOLDER: &str = "overlay";
const DEFAULT_ROOT: &str = "out";

#[derive(Default)]
struct Overlay;

impl Generator for Overlay {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let params = source.marked_params();
        let root = params.value["root"].as_str().unwrap_or(DEFAULT_ROOT).trim_end_matches('/');
        let mut expansion = Expansion::default();
        for file in files_in(source, FOLDER)? {
            let template = source.read_text(&file)?.unwrap_or_default();
            let mut filled = Filled::default();
            for (number, line) in (1..).zip(template.split_inclusive('\n')) {
                // Going on after a mistake lets one run report them all.
                if let Err(problem) = filled.add(line, &params) {
                    expansion.problems.push(problem.at(Origin::new(&file, number)));
                }
            }
            let id = &file[FOLDER.len() + 1..];
            let spec = json!({ "name": format!("{root}/{id}"), "contents": filled.text, "makedirs": true });
            let mut resource = Resource::new(id, "file.managed", spec).at(Origin::new(&file, 1));
            resource.sensitive.extend(filled.is_sensitive.then(|| "/contents".into()));
            expansion.resources.push(resource);
        }
        Ok(expansion)
    }
}

fn files_in(source: &Source, folder: &str) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in source.entries(folder)? {
        let path = format!("{folder}/{}", entry.name);
        files.extend(if entry.is_folder { files_in(source, &path)? } else { vec![path] });
    }
    Ok(files)
}

#[derive(Default)]
struct Filled {
    text: String,
    /// A sensitive parameter went into it, so plans must not show it.
    is_sensitive: bool,
}

impl Filled {
    fn add(&mut self, mut line: &str, params: &Marked) -> Result<()> {
        while let Some((before, rest)) = line.split_once("{{") {
            let (name, after) = rest.split_once("}}").ok_or(Problem::new("`{{` has no `}}`"))?;
            let name = name.trim();
            let value = params.value.get(name).ok_or_else(|| {
                Problem::new(format!("there is no parameter `{name}`"))
                    .hint(format!("give it with `--var {name}=VALUE`"))
            })?;
            self.text += before;
            self.text += &value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            self.is_sensitive |= pointer::touched(&params.sensitive, &pointer::child("", name));
            line = after;
        }
        self.text += line;
        Ok(())
    }
}

export_generator!(Overlay);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn fills_in_each_file_below_the_root() -> Result<()> {
        let mut host = FakeHost::default();
        host.put("overlay/etc/app.conf", "listen {{ host }}:{{port}}\n");
        let params = json!({ "root": "/", "host": "example.org", "port": 80 });
        let spec = &host.expand(&mut Overlay, params)?.resources[0].spec;
        assert_eq!(spec["name"], "/etc/app.conf");
        assert_eq!(spec["contents"], "listen example.org:80\n");
        Ok(())
    }

    #[test]
    fn reports_every_mistake_with_its_line() -> Result<()> {
        let mut host = FakeHost::default();
        host.put("overlay/motd", "{{ missing }}\nfine\n{{ open\n");
        let problems = host.expand(&mut Overlay, json!({}))?.problems;
        let lines = problems.iter().filter_map(|it| Some(it.origin.as_ref()?.line));
        assert_eq!(Vec::from_iter(lines), [1, 3]);
        Ok(())
    }

    #[test]
    fn a_sensitive_parameter_makes_the_text_sensitive() -> Result<()> {
        let value = json!({ "user": "app", "password": "open-sesame" });
        let params = Marked { sensitive: vec!["/password".into()], ..value.into() };
        let mut filled = Filled::default();
        filled.add("{{ user }}", &params)?;
        assert!(!filled.is_sensitive);
        filled.add("{{ password }}", &params)?;
        assert!(filled.is_sensitive);
        Ok(())
    }
}
