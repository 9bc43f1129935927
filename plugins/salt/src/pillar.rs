//! The pillar: data for this machine, from a tree of its own.

use std::collections::{HashMap, HashSet};

use saltern_jinja::{Dict, Value};
use saltern_sdk::{Problem, Result};

use crate::compile::Problems;
use crate::data::{Settings, detached, merge_into, only_entry, repacked, texts};
use crate::render::Scope;
use crate::session::Session;
use crate::top::{self, Selection};

const DEEPEST_INCLUDE: usize = 64;

struct Compiler<'a> {
    scope: Scope<'a>,
    /// Each SLS of the current environment that has been rendered, with its includes once it has them.
    rendered: HashMap<String, Option<Dict>>,
    optional: HashSet<(String, String)>,
}

/// Renders what the pillar's top files give this machine, or takes a master's, and lays `pillar=` over it.
pub fn compile(session: &Session) -> Result<Dict, Problems> {
    let given = session.pillar_override.borrow().clone();
    let pillar = detached(&given).map_err(|it| vec![it])?;
    let scope = Scope::for_pillar(session, Dict::new());
    let mut compiler = Compiler { scope, rendered: HashMap::new(), optional: HashSet::new() };
    let mut problems = Vec::new();
    let selection = match &session.supply {
        Some(supply) => compiler.merge(&pillar, &supply.pillar()?).map(|()| Selection::new()),
        None => compiler.select(),
    };
    for (environment, patterns) in selection.map_err(|it| vec![it])? {
        compiler.scope = compiler.scope.in_environment(&environment);
        compiler.rendered.clear();
        problems.extend(patterns.iter().filter_map(|it| compiler.add(&pillar, it).err()));
    }
    problems.extend(compiler.merge(&pillar, &given).err());
    if problems.is_empty() { Ok(pillar) } else { Err(problems) }
}

impl Compiler<'_> {
    fn select(&mut self) -> Result<Selection> {
        let config = &self.scope.session.config;
        let inherited = config.text("saltenv").filter(|_| config.flag("pillarenv_from_saltenv"));
        let only = config.text("pillarenv").or(inherited);
        let mut assignments = Vec::new();
        for home in only.clone().map_or_else(|| self.scope.tree.environments(), |it| vec![it]) {
            assignments.extend(top::read(&self.scope, &home)?);
        }
        let mut assignments = top::deduplicate(assignments, false);
        assignments.retain(|it| only.as_ref().is_none_or(|only| it.environment == *only));
        assignments.sort_by_cached_key(|it| {
            it.options().text("order").and_then(|it| it.parse().ok()).unwrap_or(0)
        });
        let (mut selection, mut seen) = (Selection::new(), HashSet::new());
        for assignment in assignments {
            let is_targeted = assignment.is_targeted(&self.scope)?;
            let is_optional = assignment.options().flag("ignore_missing");
            for name in assignment.items.iter().filter_map(Value::as_str) {
                let key = (assignment.environment.clone(), name.to_owned());
                self.optional.extend(is_optional.then(|| key.clone()));
                if is_targeted && seen.insert(key) {
                    top::add(&mut selection, &assignment.environment, name.into());
                }
            }
        }
        let order = texts(config.get("env_order"));
        selection
            .sort_by_key(|(name, _)| order.iter().position(|it| it == name).unwrap_or(usize::MAX));
        Ok(selection)
    }

    fn merge(&self, target: &Dict, source: &Dict) -> Result<()> {
        let config = &self.scope.session.config;
        let strategy = config.text("pillar_source_merging_strategy").unwrap_or_default();
        merge_into(target, &detached(source)?, &strategy, config.flag("pillar_merge_lists"))
    }

    fn add(&mut self, pillar: &Dict, pattern: &str) -> Result<()> {
        for name in self.scope.tree.expand_sls(&self.scope.environment, pattern)? {
            if let Some(data) = self.render(&name, &Dict::new(), 0)? {
                self.merge(pillar, &data)?;
            }
        }
        Ok(())
    }

    fn render(&mut self, name: &str, defaults: &Dict, depth: usize) -> Result<Option<Dict>> {
        let (tree, environment) = (self.scope.tree, self.scope.environment.clone());
        let Some(file) = tree.find_sls(&environment, name)? else {
            let is_optional = self.optional.contains(&(environment.to_string(), name.into()));
            let is_harmless = is_optional || !tree.has_environment(&environment)?;
            return if is_harmless { Ok(None) } else { Err(tree.missing_sls(&environment, name)) };
        };
        let document = self.scope.render_sls(&file, name, defaults)?;
        let own = document.mapping(name)?;
        self.rendered.insert(name.into(), own.clone());
        let Some(own) = own.as_ref().filter(|it| it.contains("include")) else { return Ok(own) };
        let origin = document.origin(own, &"include".into());
        let place = |it: Problem| if it.origin.is_some() { it } else { it.at(origin.clone()) };
        let items = own.remove("include").and_then(|it| it.as_items());
        let items = items.ok_or_else(|| place(Problem::new("`include` must hold a list")))?;
        if depth == DEEPEST_INCLUDE {
            return Err(place(Problem::new(format!(
                "includes nest more than {DEEPEST_INCLUDE} deep"
            ))));
        }
        let folder = file.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut layers = Vec::new();
        for item in items {
            layers.extend(self.include(item, folder, defaults, depth + 1).map_err(place)?);
        }
        let yields = self.scope.session.config.flag("pillar_includes_override_sls");
        layers.insert(if yields { 0 } else { layers.len() }, own.clone());
        let all = Dict::new();
        layers.iter().try_for_each(|it| self.merge(&all, it))?;
        self.rendered.insert(name.into(), Some(all.clone()));
        Ok(Some(all))
    }

    fn include(
        &mut self,
        item: Value,
        folder: &str,
        inherited: &Dict,
        depth: usize,
    ) -> Result<Vec<Dict>> {
        let (name, options) = only_entry(&item).unwrap_or((item, Value::None));
        let defaults = if options.is_none() {
            inherited.clone()
        } else {
            repacked(repacked(Some(options.clone())).get("defaults"))
        };
        let key = repacked(Some(options)).text("key");
        let pattern = match name.to_string() {
            relative if relative.starts_with('.') => [folder, &relative].concat(),
            absolute => absolute,
        };
        let pattern = pattern.trim_start_matches('.').replace('/', ".");
        let mut layers = Vec::new();
        for name in self.scope.tree.expand_sls(&self.scope.environment, &pattern)? {
            let data = match self.rendered.get(&name) {
                Some(known) => known.clone(),
                None => self.render(&name, &defaults, depth)?,
            };
            let parts = key.iter().flat_map(|it| it.rsplit(':'));
            let nest =
                |data| parts.fold(data, |inner: Dict, part| Dict::from_iter([(part, inner)]));
            layers.extend(data.filter(|it| !it.is_empty()).map(nest));
        }
        Ok(layers)
    }
}
