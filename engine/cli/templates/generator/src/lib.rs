//! A Saltern generator.

use saltern_sdk::prelude::*;

const FILE: &str = "greetings.txt";

/// What `--var`, or a nested stack's `params`, can set.
#[derive(Spec)]
struct Params {
    /// What to say. Default: Hello.
    greeting: Option<String>,
}

#[derive(Default)]
struct Greetings;

impl Generator for Greetings {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let greeting = source.params::<Params>()?.greeting.unwrap_or("Hello".into());
        let text = source.read_text(FILE)?.ok_or(Problem::new("there is no greetings.txt"))?;
        let mut expansion = Expansion::default();
        for (line, name) in (1..).zip(text.lines().map(str::trim)) {
            if name.contains('/') {
                let problem = Problem::new("a name cannot hold `/`");
                expansion.problems.push(problem.at(Origin::new(FILE, line)));
            } else if !name.is_empty() {
                let spec = json!({
                    "name": format!("out/{name}.txt"),
                    "contents": format!("{greeting}, {name}!\n"),
                    "makedirs": true,
                });
                let resource = Resource::new(name, "file.managed", spec);
                expansion.resources.push(resource.at(Origin::new(FILE, line)));
            }
        }
        Ok(expansion)
    }
}

export_generator!(Greetings);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn greets_each_name() -> Result<()> {
        let mut host = FakeHost::default();
        host.put(FILE, "world\n");
        let expansion = host.expand(&mut Greetings, json!({ "greeting": "Hi" }))?;
        assert_eq!(expansion.resources[0].spec["contents"], "Hi, world!\n");
        Ok(())
    }
}
