//! Top files: which SLS files this machine gets.

use std::collections::{HashSet, VecDeque};

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use crate::data::{Settings, mapping, one_or_many, only_entry, repacked, texts};
use crate::render::Scope;

/// Environments, each with the names or globs of its SLS files.
pub type Selection = Vec<(String, Vec<String>)>;

/// One target of a top file, and what stands under it.
pub struct Assignment {
    /// The environment whose top file it is in.
    home: String,
    pub environment: String,
    target: String,
    pub items: Vec<Value>,
    origin: Origin,
}

impl Assignment {
    /// Items such as `match: grain`.
    pub fn options(&self) -> Dict {
        repacked(Some(self.items.clone().into()))
    }

    pub fn is_targeted(&self, scope: &Scope) -> Result<bool> {
        let matcher = self.options().text("match").unwrap_or_else(|| "compound".into());
        scope
            .is_targeted(&scope.session.id(), &matcher, &self.target, ":")
            .map_err(|it| it.at(self.origin.clone()))
    }
}

/// Reads an environment's top file, and the files that it includes.
pub fn read(scope: &Scope, home: &str) -> Result<Vec<Assignment>> {
    let scope = scope.in_environment(home);
    let name = scope.session.config.text("state_top").unwrap_or_default();
    let mut files = VecDeque::from_iter(scope.tree.find(home, name.trim_start_matches("salt://"))?);
    let (mut assignments, mut seen) = (Vec::new(), HashSet::new());
    while let Some(file) = files.pop_front() {
        if !seen.insert(file.path.clone()) {
            continue;
        }
        let document = scope.render_sls(&file, "", &Dict::new())?;
        let body = document.mapping(&file.path)?.unwrap_or_default();
        for pattern in texts(body.remove("include")) {
            for name in scope.tree.expand_sls(home, &pattern)? {
                files.extend(scope.tree.find_sls(home, &name)?);
            }
        }
        for (environment, targets) in body.entries().into_iter().filter(|(_, it)| !it.is_none()) {
            let targets =
                mapping(&targets, &format!("the environment `{environment}` of a top file"))
                    .map_err(|it| it.at(document.origin(&body, &environment)))?;
            assignments.extend(targets.entries().into_iter().map(|(target, items)| Assignment {
                home: home.into(),
                environment: environment.to_string(),
                target: target.to_string(),
                items: one_or_many(Some(items)),
                origin: document.origin(&targets, &target),
            }));
        }
    }
    Ok(assignments)
}

/// Of two with the same target, the later takes the place of the earlier, or is added to it.
pub fn deduplicate(assignments: Vec<Assignment>, combines: bool) -> Vec<Assignment> {
    let (mut kept, mut places) = (Vec::<Assignment>::new(), std::collections::HashMap::new());
    for assignment in assignments {
        let key = (assignment.environment.clone(), assignment.target.clone());
        let at = *places.entry(key).or_insert(kept.len());
        match kept.get_mut(at) {
            Some(earlier) if combines => earlier.items.extend(assignment.items),
            Some(earlier) => *earlier = assignment,
            None => kept.push(assignment),
        }
    }
    kept
}

/// Adds a name to a selection.
pub fn add(selection: &mut Selection, environment: &str, name: String) {
    match selection.iter_mut().find(|(known, _)| known == environment) {
        Some((_, names)) => names.push(name),
        None => selection.push((environment.into(), vec![name])),
    }
}

/// What the states' top files give this machine.
pub fn select(scope: &Scope) -> Result<Selection> {
    let config = &scope.session.config;
    let only = config.text("saltenv");
    let mut selection = Selection::new();
    for assignment in merged(scope)? {
        if only.as_ref().is_some_and(|it| *it != assignment.environment)
            || !assignment.is_targeted(scope)?
        {
            continue;
        }
        for item in &assignment.items {
            match only_entry(item).map(|(key, value)| (key.to_string(), value)) {
                None => add(&mut selection, &assignment.environment, item.to_string()),
                Some((key, _)) if key == "subfilter" => {
                    return Err(Problem::new("`subfilter` is not supported").at(assignment.origin));
                }
                Some((key, name)) if scope.tree.environments().contains(&key) => {
                    add(&mut selection, &key, name.to_string())
                }
                Some(_) => {}
            }
        }
    }
    Ok(selection)
}

/// The top files of all environments, by `top_file_merging_strategy`.
fn merged(scope: &Scope) -> Result<Vec<Assignment>> {
    let config = &scope.session.config;
    let mut homes = texts(config.given("saltenv").or(config.given("state_top_saltenv")));
    if homes.is_empty() {
        homes = scope.tree.environments();
        let order = texts(config.get("env_order"));
        if !order.is_empty() {
            homes = order.into_iter().filter(|it| homes.contains(it)).collect();
        }
    }
    let strategy = config.text("top_file_merging_strategy").unwrap_or_default();
    let mut all: Vec<Assignment> = Vec::new();
    for home in &homes {
        let mut own = read(scope, home)?;
        match &*strategy {
            "merge_all" => {}
            "same" => {
                if own.is_empty() {
                    own = read(scope, &config.text("default_top").unwrap_or_default())?;
                }
                own.retain(|it| it.environment == *home);
            }
            _ => own.retain(|it| home == "base" || it.environment == *home),
        }
        all.append(&mut own);
    }
    if !matches!(&*strategy, "merge_all" | "same") {
        // What the top file of `base` says about an environment is all that counts.
        let claimed = all.iter().filter(|it| it.home == "base").map(|it| it.environment.clone());
        let claimed: HashSet<String> = claimed.collect();
        all.retain(|it| it.home == "base" || !claimed.contains(&it.environment));
    }
    Ok(deduplicate(all, strategy == "merge_all"))
}
