//! Reads `resource` and `data` blocks.

use saltern_hcl::{Block, Expr, PathStep, Step, Type};
use saltern_sdk::{Problem, Result};

use super::arguments::labels;
use super::blocks::{Reader, lifecycle};
use super::fields::{Fields, list, provider_name, traversal};
use super::files::Layered;
use super::{Arguments, Declared, Lifecycle, Provisioner, Resource, Trigger};
use crate::providers::{Attribute, Member, Schema};

fn own_labels(name: &str) -> Option<usize> {
    [("lifecycle", 0), ("connection", 0), ("provisioner", 1)]
        .into_iter()
        .find(|it| it.0 == name)
        .map(|it| it.1)
}

impl Reader<'_> {
    pub fn resource(&mut self, Layered { name, block, layers }: &Layered) -> Result<Declared> {
        let (type_name, is_data) = (&block.labels[0], block.kind == "data");
        let provider = match Fields::merged(layers, &block.origin, &own_labels)?.take("provider") {
            Some(written) => provider_name(&written)?,
            None => type_name.split('_').next().unwrap_or_default().into(),
        };
        let address = self.module.settings.address_of(&provider);
        let (of_type, is_claimed) =
            self.catalog.find(&self.around.source, address, type_name, is_data)?;
        self.claimed.extend(is_claimed.then(|| address.into()));
        let schema = of_type.schema();
        let mut fields = Fields::merged(layers, &block.origin, &|name| {
            own_labels(name).or_else(|| labels(schema, name))
        })?;
        fields.take("provider");
        fields.refuse(&["connection"])?;
        let mut rules = lifecycle(&mut fields)?;
        self.repetition(name, &mut fields, &mut rules)?;
        let mut lifecycle = Lifecycle {
            preconditions: rules.conditions("precondition")?,
            postconditions: rules.conditions("postcondition")?,
            ..Lifecycle::default()
        };
        let mut provisioners = Vec::new();
        if !is_data {
            lifecycle.create_before_destroy = rules.flag("create_before_destroy")? == Some(true);
            lifecycle.prevent_destroy = rules.flag("prevent_destroy")? == Some(true);
            lifecycle.ignore_changes =
                rules.take("ignore_changes").map_or(Ok(Vec::new()), |it| ignored(&it, schema))?;
            lifecycle.replace_triggered_by = rules
                .list("replace_triggered_by")?
                .into_iter()
                .map(trigger)
                .collect::<Result<_>>()?;
            for block in fields.blocks("provisioner") {
                provisioners.push(provisioner(&block, self.problems)?);
            }
        }
        rules.finish()?;
        let arguments = Arguments::check(fields.content, &block.origin, schema, self.problems);
        Ok(Declared::Resource(Resource {
            is_data,
            of_type,
            provider,
            is_claimed,
            arguments,
            lifecycle,
            provisioners,
        }))
    }
}

fn ignored(expr: &Expr, schema: &Schema) -> Result<Vec<(Vec<Step>, usize)>> {
    if expr.as_keyword().is_some_and(|it| it == "all") {
        return Ok(vec![(Vec::new(), 0)]);
    }
    let read = |item: &Expr| {
        let written = traversal(item)?;
        let path = Vec::from_iter(
            [Step::Attribute(written.root.clone())]
                .into_iter()
                .chain(written.steps.iter().cloned()),
        );
        let reach = reach(schema, &path).map_err(|it| it.at(item.origin()))?;
        Ok((path, reach))
    };
    list("ignore_changes", expr)?.iter().map(read).collect()
}

/// How many steps of `path` lead through blocks to an attribute.
fn reach(mut schema: &Schema, path: &[Step]) -> Result<usize> {
    for (at, step) in path.iter().enumerate() {
        let name = match step {
            Step::Attribute(name) => &**name,
            Step::Index(key) => match key.as_str() {
                Some(name) => name,
                None => continue,
            },
        };
        match schema.members.get(name) {
            Some(Member::Attribute(_)) => return Ok(at + 1),
            Some(Member::Block(nested)) => schema = &nested.schema,
            None => {
                let problem = Problem::new(format!("there is no attribute `{name}` to ignore"));
                return Err(problem.suggest(name, schema.members.keys().map(|it| &**it)));
            }
        }
    }
    Ok(path.len())
}

fn trigger(expr: Expr) -> Result<Trigger> {
    let mut path = expr.as_path().unwrap_or_default().into_iter().peekable();
    let (
        Some(PathStep::Static(Step::Attribute(of_type))),
        Some(PathStep::Static(Step::Attribute(name))),
    ) = (path.next(), path.next())
    else {
        return Err(Problem::new("expected a resource, or one of its attributes").at(expr.origin()));
    };
    let key = path.next_if(|it| !matches!(it, PathStep::Static(Step::Attribute(_))));
    Ok(Trigger {
        resource: format!("{of_type}.{name}"),
        key,
        names_attribute: path.next().is_some(),
        expr,
    })
}

fn provisioner(block: &Block, problems: &mut Vec<Problem>) -> Result<Provisioner> {
    let name = &block.labels[0];
    if name != "local-exec" {
        let problem = Problem::new(format!("the provisioner `{name}` is not supported"));
        return Err(problem.at(block.origin.clone()).hint("only `local-exec` is"));
    }
    let schema = Schema::default()
        .with("command", Attribute::required(Type::String))
        .with("environment", Attribute::optional(Type::map(Type::String)))
        .with("interpreter", Attribute::optional(Type::list(Type::String)))
        .with("quiet", Attribute::optional(Type::Bool))
        .with("working_dir", Attribute::optional(Type::String));
    let mut fields = Fields::of(block, &["connection"])?;
    fields.refuse(&["connection"])?;
    let on_destroy = fields.choice("when", ["create", "destroy"])?;
    let may_fail = fields.choice("on_failure", ["fail", "continue"])?;
    let arguments = Arguments::check(fields.content, &block.origin, &schema, problems);
    for reference in arguments.references().iter().filter(|_| on_destroy) {
        match (&*reference.root, reference.name(0)) {
            ("self" | "count" | "path" | "terraform" | "tofu", _) | ("each", Some("key")) => {}
            _ => problems.push(
                Problem::new(format!(
                    "a provisioner that runs on destroy cannot use `{reference}`"
                ))
                .hint("it has only `self`, `count.index` and `each.key`")
                .at(reference.origin()),
            ),
        }
    }
    Ok(Provisioner { arguments, schema, on_destroy, may_fail })
}
