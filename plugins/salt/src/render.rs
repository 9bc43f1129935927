//! Salt's renderers, and what a template can see.

use std::cell::Cell;
use std::rc::Rc;

use saltern_jinja::{
    Args, Dict, Host, Options, Rendered, Source as Template, Value, json, sls_variables,
};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use crate::data::{Settings, repacked};
use crate::functions;
use crate::matching::Minion;
use crate::session::{Session, python_is_refused};
use crate::tree::{File, Tree};

/// How deeply `slsutil.renderer` and its like may call themselves.
const DEEPEST_RENDER: usize = 8;

/// Where a template is rendered or a function is called.
#[derive(Clone)]
pub struct Scope<'a> {
    pub session: &'a Session,
    pub tree: &'a Tree,
    pub environment: Rc<str>,
    /// While the pillar itself is rendered, what stands in for it.
    pub early_pillar: Option<Dict>,
    /// The answer is printed, so pillar values are masked.
    pub is_operator: bool,
    /// While a state's files are rendered ahead of its turn: set by what must wait for that turn.
    pub must_wait: Option<&'a Cell<bool>>,
    depth: usize,
}

/// What the renderers made of a file.
pub struct Document {
    pub value: Value,
    text: Rendered,
}

impl Document {
    /// Data that stands in no file.
    pub fn given(name: &str, value: Value) -> Self {
        Self { value, text: Rendered::verbatim(&Template::new(name, "")) }
    }

    /// Where a key of one of its mappings was written.
    pub fn origin(&self, mapping: &Dict, key: &Value) -> Origin {
        self.text.origin(mapping.line_of_key(key).unwrap_or(1))
    }

    /// What it holds, unless it is empty.
    pub fn mapping(&self, sls: &str) -> Result<Option<Dict>> {
        match &self.value {
            Value::Dict(body) => Ok(Some(body.clone())),
            other if !other.is_true() => Ok(None),
            _ => Err(Problem::new(format!("SLS `{sls}` does not render to a mapping"))
                .at(self.text.origin(1))),
        }
    }
}

impl<'a> Scope<'a> {
    /// For states.
    pub fn new(session: &'a Session) -> Self {
        let environment = session.config.text("saltenv").map_or("base".into(), Rc::from);
        let tree = &session.states;
        Self {
            session,
            tree,
            environment,
            early_pillar: None,
            is_operator: false,
            must_wait: None,
            depth: 0,
        }
    }

    /// For a function on the command line.
    pub fn for_operator(session: &'a Session) -> Self {
        Self { is_operator: true, ..Self::new(session) }
    }

    /// For the pillar's files.
    pub fn for_pillar(session: &'a Session, early_pillar: Dict) -> Self {
        Self { tree: &session.pillar_files, early_pillar: Some(early_pillar), ..Self::new(session) }
    }

    pub fn in_environment(&self, environment: &str) -> Self {
        Self { environment: environment.into(), ..self.clone() }
    }

    /// For a file that is rendered ahead of its state's turn.
    pub fn ahead(self, must_wait: &'a Cell<bool>) -> Self {
        Self { must_wait: Some(must_wait), ..self }
    }

    pub fn pillar(&self) -> Result<Dict> {
        match &self.early_pillar {
            Some(pillar) => Ok(pillar.clone()),
            None => self.session.pillar().map_err(first_problem),
        }
    }

    /// Whether a target means this machine, if it had this ID.
    pub fn is_targeted(
        &self,
        id: &str,
        matcher: &str,
        target: &str,
        delimiter: &str,
    ) -> Result<bool> {
        let Session { grains, config, .. } = self.session;
        let nodegroups = config.get("nodegroups").and_then(|it| it.as_dict().cloned());
        let minion = Minion { id, grains, pillar: &self.pillar()?, nodegroups };
        minion.matches(matcher, target, delimiter)
    }

    /// Call this before anything that an earlier state could affect.
    pub fn await_turn(&self) -> Result<()> {
        let Some(must_wait) = self.must_wait else { return Ok(()) };
        must_wait.set(true);
        Err(Problem::new("this is known only at the state's turn"))
    }

    /// Runs Jinja. `variables` get those that every template has, as far as they lack them.
    pub fn render_text(&self, template: &Template, variables: Dict) -> Result<Rendered> {
        let Session { config, grains, engine, .. } = self.session;
        if self.depth == DEEPEST_RENDER {
            return Err(Problem::new(format!(
                "renderers call each other more than {DEEPEST_RENDER} deep"
            )));
        }
        let shared: [(&str, Value); 4] = [
            ("grains", grains.clone().into()),
            ("pillar", self.pillar()?.into()),
            ("opts", config.clone().into()),
            ("saltenv", self.environment.clone().into()),
        ];
        for (name, value) in shared.into_iter().filter(|it| !variables.contains(it.0)) {
            variables.insert(name, value);
        }
        let mut options =
            Options { allow_undefined: config.flag("allow_undefined"), ..Options::default() };
        (options.trim_blocks, options.lstrip_blocks) =
            (config.flag("jinja_trim_blocks"), config.flag("jinja_lstrip_blocks"));
        let setting = if variables.flag("sls") { "jinja_sls_env" } else { "jinja_env" };
        for (name, value) in repacked(config.get(setting)).entries() {
            options.set(&name.to_string(), &value)?;
        }
        let inner = Self { is_operator: false, depth: self.depth + 1, ..self.clone() };
        engine.render(&inner, template, &variables, options)
    }

    /// Renders an SLS, or a top file, whose name is empty.
    pub fn render_sls(&self, file: &File, sls: &str, defaults: &Dict) -> Result<Document> {
        let missing = || Problem::new(format!("`{}` cannot be read", file.place));
        let template = self.tree.template(&self.environment, &file.path)?.ok_or_else(missing)?;
        let variables = sls_variables(&file.path, sls);
        variables.insert("sls", sls);
        variables.insert("tplpath", &file.place);
        variables.update(defaults);
        let pipeline = self.session.config.text("renderer").unwrap_or_default();
        self.render(&template, &pipeline, &variables).map_err(|problem| Problem {
            message: match sls {
                "" => problem.message,
                _ => format!("SLS `{sls}`: {}", problem.message),
            },
            ..problem
        })
    }

    /// Runs the renderers that the first line names, or else those of `pipeline`.
    pub fn render(
        &self,
        template: &Template,
        pipeline: &str,
        variables: &Dict,
    ) -> Result<Document> {
        let first_line = template.text.lines().next().unwrap_or_default();
        let named = first_line.strip_prefix("#!").filter(|it| !it.starts_with('/'));
        let pipeline = match named.unwrap_or(pipeline).trim() {
            "yaml_jinja" => "jinja|yaml",
            "json_jinja" => "jinja|json",
            other => other,
        };
        // The line stays, empty, so that the others keep their numbers.
        let skipped = named.map_or(0, |_| first_line.len());
        let template = Template::new(template.file.clone(), &template.text[skipped..]);
        let (mut text, mut value) = (Rendered::verbatim(&template), None);
        let mut is_rewritten = false;
        for renderer in pipeline.split('|').map(str::trim) {
            let current = || Template::new(template.file.clone(), text.text.as_str());
            match (renderer, &value) {
                ("jinja", None) if !is_rewritten => {
                    text = self.render_text(&template, variables.copy())?
                }
                ("jinja", None) => text = self.render_text(&current(), variables.copy())?,
                ("yaml", None) => value = Some(text.load_yaml()?),
                ("json", None) => value = Some(json::load(&template.file, &text.text)?),
                ("gpg", Some(data)) => value = Some(functions::gpg::decrypt(self, data)?),
                ("gpg", None) => {
                    let plain = functions::gpg::decrypt(self, &text.text.as_str().into())?;
                    text = Rendered::verbatim(&Template::new(
                        template.file.clone(),
                        plain.to_string(),
                    ));
                }
                _ => return Err(unsupported_renderer(renderer, &template.file)),
            }
            is_rewritten = true;
        }
        let value = match value {
            Some(Value::None) => Dict::new().into(),
            Some(value) => value,
            None => text
                .text
                .strip_prefix('\n')
                .filter(|_| named.is_some())
                .unwrap_or(&text.text)
                .into(),
        };
        Ok(Document { value, text })
    }
}

impl Host for Scope<'_> {
    fn load(&self, path: &str) -> Result<Option<Template>> {
        self.tree.template(&self.environment, path)
    }

    fn has_function(&self, name: &str) -> bool {
        functions::exists(self.session, name)
    }

    fn call(&self, name: &str, arguments: Args) -> Result<Value> {
        functions::call(self, name, arguments)
    }
}

/// For where only one can be reported.
pub fn first_problem(problems: Vec<Problem>) -> Problem {
    problems.into_iter().next().unwrap_or_default()
}

/// Refuses a renderer, or a `template`, by name.
pub fn unsupported_renderer(name: &str, file: &str) -> Problem {
    if matches!(name, "py" | "pydsl" | "pyobjects" | "mako") {
        return python_is_refused(format!("`{file}` needs the renderer `{name}`"), file);
    }
    Problem::new(format!("`{file}` needs the renderer `{name}`, which is not supported there"))
        .at(Origin::new(file, 1))
        .hint("use `jinja`, then `yaml` or `json`, and `gpg` anywhere")
}
