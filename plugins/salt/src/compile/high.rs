//! The high state: rendered SLS files with their includes followed.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use super::declaration::{Sls, State};
use super::{Problems, unless_any};
use crate::data::{Settings, only_entry, single};
use crate::render::{Document, Scope};
use crate::top::Selection;

const FIRST_AUTOMATIC_ORDER: i64 = 10_000;
const DEEPEST_INCLUDE: usize = 500;

/// States as they were declared, each SLS ahead of those that it includes.
#[derive(Default)]
pub struct High {
    pub(super) states: Vec<State>,
    pub(super) by_id: HashMap<Rc<str>, usize>,
    pub(super) extensions: Vec<State>,
    pub(super) excluded_ids: HashSet<String>,
    /// Globs.
    pub(super) excluded_files: Vec<String>,
}

/// An SLS to render.
struct Wanted {
    environment: Rc<str>,
    name: Rc<str>,
    includer: Option<(Rc<Sls>, Origin)>,
}

enum Task {
    Render(Wanted),
    /// Includes are numbered ahead of the states at these places.
    Number(Range<usize>),
}

struct Builder<'a> {
    scope: &'a Scope<'a>,
    high: High,
    /// A stack, so that a long chain of includes needs no recursion.
    tasks: Vec<Task>,
    seen: HashSet<(Rc<str>, Rc<str>)>,
    next_order: i64,
    problems: Problems,
}

impl High {
    /// Renders the selected SLS files and all that they include.
    pub fn render(scope: &Scope, selection: &Selection) -> Result<Self, Problems> {
        let mut builder = Builder::new(scope);
        for (environment, patterns) in selection.iter().rev() {
            for pattern in patterns.iter().rev() {
                builder.want(environment, pattern, None).map_err(|it| vec![it])?;
            }
        }
        builder.finish()
    }

    /// Takes states that come from no file, or from one outside the tree.
    pub fn from_document(scope: &Scope, document: &Document) -> Result<Self, Problems> {
        let mut builder = Builder::new(scope);
        let sls = Sls { environment: scope.environment.clone(), ..Sls::default() };
        builder.add_document(&Rc::new(sls), document, false).map_err(|it| vec![it])?;
        builder.finish()
    }

    /// As `state.show_sls` gives it.
    pub fn show(&self) -> Value {
        let shown: Dict = self.states.iter().map(|it| (it.id.clone(), it.show())).collect();
        if !self.extensions.is_empty() {
            let extension = |it: &State| {
                let body = it.show();
                body.remove("__sls_included_from__");
                single(it.id.clone(), body)
            };
            shown.insert("__extend__", self.extensions.iter().map(extension).collect::<Value>());
        }
        shown.into()
    }
}

impl<'a> Builder<'a> {
    fn new(scope: &'a Scope<'a>) -> Self {
        let (tasks, seen, problems) = Default::default();
        Self {
            scope,
            high: High::default(),
            tasks,
            seen,
            next_order: FIRST_AUTOMATIC_ORDER,
            problems,
        }
    }

    fn finish(mut self) -> Result<High, Problems> {
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Number(places) => self.number(places),
                Task::Render(wanted) => {
                    let outcome = self.render(wanted);
                    self.problems.extend(outcome.err());
                }
            }
        }
        unless_any(self.problems, self.high)
    }

    fn want(&mut self, environment: &str, glob: &str, by: Option<(Rc<Sls>, Origin)>) -> Result<()> {
        let environment = Rc::<str>::from(environment);
        for name in self.scope.tree.expand_sls(&environment, glob)?.into_iter().rev() {
            let (environment, includer) = (environment.clone(), by.clone());
            self.tasks.push(Task::Render(Wanted { environment, name: name.into(), includer }));
        }
        Ok(())
    }

    fn render(&mut self, Wanted { environment, name, includer }: Wanted) -> Result<()> {
        if !self.seen.insert((environment.clone(), name.clone())) {
            return Ok(());
        }
        let (includer, wanted_at) = includer.unzip();
        let place = |problem: Problem| Problem { origin: wanted_at.map(Box::new), ..problem };
        let sls = Rc::new(Sls { name, environment, includer });
        if sls.includers().count() > DEEPEST_INCLUDE {
            let problem = format!("includes nest more than {DEEPEST_INCLUDE} deep");
            return Err(place(Problem::new(problem)));
        }
        let scope = self.scope.in_environment(&sls.environment);
        let Some(file) = scope.tree.find_sls(&sls.environment, &sls.name)? else {
            return Err(place(scope.tree.missing_sls(&sls.environment, &sls.name)));
        };
        let document = scope.render_sls(&file, &sls.name, &Dict::new())?;
        self.add_document(&sls, &document, file.path.ends_with("/init.sls"))
    }

    fn add_document(&mut self, sls: &Rc<Sls>, document: &Document, is_init: bool) -> Result<()> {
        let Some(body) = document.mapping(&sls.name)? else { return Ok(()) };
        let start = self.high.states.len();
        for (id, value) in body.entries() {
            let origin = document.origin(&body, &id);
            let outcome = match id.as_str() {
                Some("include") => Ok(()),
                Some("extend") => self.add_extensions(sls, document, &value, origin),
                Some("exclude") => self.add_exclusions(&value).map_err(|it| it.at(origin)),
                Some(hidden) if hidden.starts_with("__") => Ok(()),
                _ => State::parse(&id, &value, sls, origin).and_then(|it| self.add_state(it)),
            };
            self.problems.extend(outcome.err());
        }
        self.tasks.push(Task::Number(start..self.high.states.len()));
        let Some(includes) = body.get("include") else { return Ok(()) };
        let origin = document.origin(&body, &"include".into());
        self.add_includes(sls, &includes, is_init, &origin).map_err(|it| it.at(origin))
    }

    fn add_state(&mut self, state: State) -> Result<()> {
        if let Some(first) = self.high.by_id.get(&state.id).map(|at| &self.high.states[*at]) {
            let problem =
                format!("has the same ID as one in SLS `{}` ({})", first.sls.name, first.origin);
            return Err(state
                .problem(&problem)
                .hint("rename one, or change the first with `extend`"));
        }
        self.high.by_id.insert(state.id.clone(), self.high.states.len());
        self.high.states.push(state);
        Ok(())
    }

    fn add_extensions(
        &mut self,
        sls: &Rc<Sls>,
        document: &Document,
        value: &Value,
        at: Origin,
    ) -> Result<()> {
        let all =
            value.as_dict().ok_or_else(|| Problem::new("`extend` must hold a mapping").at(at))?;
        for (id, body) in all.entries() {
            self.high.extensions.push(State::parse(&id, &body, sls, document.origin(all, &id))?);
        }
        Ok(())
    }

    fn add_exclusions(&mut self, value: &Value) -> Result<()> {
        for item in value.as_items().ok_or_else(|| Problem::new("`exclude` must hold a list"))? {
            let (kind, name) = only_entry(&item).unwrap_or(("sls".into(), item));
            match kind.as_str() {
                Some("sls") => self.high.excluded_files.push(name.to_string()),
                Some("id") => self.high.excluded_ids.extend([name.to_string()]),
                _ => {
                    return Err(Problem::new(format!(
                        "`exclude` takes `sls` and `id`, not `{kind}`"
                    )));
                }
            }
        }
        Ok(())
    }

    fn add_includes(
        &mut self,
        sls: &Rc<Sls>,
        value: &Value,
        is_init: bool,
        at: &Origin,
    ) -> Result<()> {
        let items = value.as_items().ok_or_else(|| Problem::new("`include` must hold a list"))?;
        for item in items.into_iter().rev() {
            let (environment, name) =
                only_entry(&item).unwrap_or((sls.environment.clone().into(), item));
            let name = absolute_name(&name.to_string(), &sls.name, is_init)?;
            self.want(&environment.to_string(), &name, Some((sls.clone(), at.clone())))?;
        }
        Ok(())
    }

    fn number(&mut self, places: Range<usize>) {
        if !self.scope.session.config.flag("state_auto_order") {
            return;
        }
        for declaration in self.high.states[places].iter().flat_map(|it| &it.declarations) {
            if !declaration.arguments.contains("order") {
                declaration.arguments.insert("order", self.next_order);
                self.next_order += 1;
            }
        }
    }
}

/// Resolves `.name` and `..name`.
fn absolute_name(name: &str, includer: &str, is_init: bool) -> Result<String> {
    let rest = name.trim_start_matches('.');
    let levels = name.len() - rest.len();
    if levels == 0 {
        return Ok(name.to_owned());
    }
    let mut parts: Vec<&str> = includer.split('.').chain(is_init.then_some("init")).collect();
    let kept = parts.len().checked_sub(levels).ok_or_else(|| {
        Problem::new(format!("the include `{name}` in SLS `{includer}` leads out of the tree"))
    })?;
    parts.truncate(kept);
    parts.extend(Some(rest).filter(|it| !it.is_empty()));
    Ok(parts.join("."))
}
