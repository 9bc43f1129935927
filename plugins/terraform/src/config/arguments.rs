//! A body that a provider's schema describes: how it is checked, and what its value is.

use saltern_hcl::{
    Attribute, Block, Child, Content, Expr, Name, Scope, Traversal, Type, Value, references,
};
use saltern_sdk::protocol::{Origin, pointer};
use saltern_sdk::{Problem, Result};

use super::fields::Fields;
use crate::providers::{Member, Nested, Schema};

#[derive(Default)]
pub struct Arguments {
    pub origin: Origin,
    attributes: Vec<Attribute>,
    blocks: Vec<Inner>,
}

struct Inner {
    name: String,
    /// For a `dynamic` block: its `for_each`, and the name of its iterator.
    dynamic: Option<(Expr, String)>,
    body: Arguments,
}

/// How many labels a name has, if it is that of a block.
pub fn labels(schema: &Schema, name: &str) -> Option<usize> {
    match schema.members.get(name) {
        Some(Member::Block(_)) => Some(0),
        _ => (name == "dynamic").then_some(1),
    }
}

fn unexpected(schema: &Schema, name: &str, what: &str) -> Problem {
    let problem = Problem::new(format!("there is no {what} `{name}` here"));
    let is_settable = |it: &Member| !matches!(it, Member::Attribute(it) if it.is_read_only);
    match schema.members.get(name) {
        Some(member) if !is_settable(member) => Problem::new(format!("`{name}` can only be read")),
        Some(Member::Attribute(_)) => {
            problem.hint(format!("it is an argument: write `{name} = …`"))
        }
        Some(Member::Block(_)) => problem.hint(format!("it is a block: write `{name} {{ … }}`")),
        None => problem
            .suggest(name, schema.members.iter().filter(|it| is_settable(it.1)).map(|it| &**it.0)),
    }
}

fn takes_argument(schema: &Schema, name: &str) -> bool {
    match schema.members.get(name) {
        Some(Member::Attribute(attribute)) => !attribute.is_read_only,
        Some(Member::Block(nested)) => nested.may_be_argument,
        None => false,
    }
}

fn missing(name: &str) -> Problem {
    Problem::new(format!("the argument `{name}` is required"))
}

impl Inner {
    fn check(block: &Block, schema: &Schema, problems: &mut Vec<Problem>) -> Result<Self> {
        let is_dynamic = block.kind == "dynamic";
        let name = block.labels.first().filter(|_| is_dynamic).unwrap_or(&block.kind).clone();
        let Some(Member::Block(nested)) = schema.members.get(name.as_str()) else {
            return Err(unexpected(schema, &name, "block").at(block.origin.clone()));
        };
        let (mut body, mut dynamic) = (block.body.clone(), None);
        if is_dynamic {
            let mut fields = Fields::of(block, &["content"])?;
            let iterator = fields.take("iterator").map(|it| {
                it.as_keyword()
                    .ok_or_else(|| Problem::new("`iterator` must be a bare name").at(it.origin()))
            });
            dynamic =
                Some((fields.require("for_each")?, iterator.transpose()?.unwrap_or(name.clone())));
            let [content] = &fields.blocks("content")[..] else {
                return Err(
                    Problem::new("a `dynamic` block has one `content` block").at(fields.origin)
                );
            };
            body = content.body.clone();
            fields.finish()?;
        }
        let content = body.content(&|name| labels(&nested.schema, name))?;
        Ok(Self {
            name,
            dynamic,
            body: Arguments::check(content, &block.origin, &nested.schema, problems),
        })
    }

    /// Its blocks, unless there is no telling how many there are.
    fn evaluate(&self, schema: &Schema, scope: &dyn Scope) -> Result<Option<Vec<Value>>> {
        let Some((for_each, iterator)) = &self.dynamic else {
            return Ok(Some(vec![self.body.evaluate(schema, scope)?]));
        };
        let collection = for_each.evaluate(scope)?;
        if collection.is_unknown()
            || collection.has_unknown() && matches!(collection.ty(), Type::Set(_))
        {
            return Ok(None);
        }
        let entries = collection.entries().ok_or_else(|| {
            Problem::new("`for_each` must be a collection, and not null").at(for_each.origin())
        })?;
        let block = |(key, value)| {
            let item = Value::object([("key", key), ("value", value)]);
            self.body.evaluate(schema, &Child::new(scope).with(iterator.as_str(), item))
        };
        entries.into_iter().map(block).collect::<Result<_>>().map(Some)
    }
}

impl Arguments {
    pub fn check(
        content: Content,
        origin: &Origin,
        schema: &Schema,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let Content { mut attributes, blocks } = content;
        let strays = attributes.extract_if(.., |it| !takes_argument(schema, &it.name));
        problems.extend(strays.map(|it| unexpected(schema, &it.name, "argument").at(it.origin)));
        for (name, member) in &schema.members {
            let is_required = matches!(member, Member::Attribute(it) if it.is_required);
            if is_required && attributes.iter().all(|it| it.name != **name) {
                problems.push(missing(name).at(origin.clone()));
            }
        }
        let mut arguments = Self { origin: origin.clone(), attributes, blocks: Vec::new() };
        for block in &blocks {
            match Inner::check(block, schema, problems) {
                Ok(inner) if arguments.attribute(&inner.name).is_some() => problems.push(
                    Problem::new(format!("`{}` is both an argument and a block", inner.name))
                        .at(block.origin.clone()),
                ),
                Ok(inner) => arguments.blocks.push(inner),
                Err(problem) => problems.push(problem),
            }
        }
        arguments
    }

    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty() && self.blocks.is_empty()
    }

    pub fn block_names(&self) -> Vec<String> {
        self.blocks.iter().map(|it| it.name.clone()).collect()
    }

    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| it.name == name)
    }

    pub fn references(&self) -> Vec<Traversal> {
        let mut all = Vec::from_iter(self.attributes.iter().flat_map(|it| references(&it.value)));
        for Inner { dynamic, body, .. } in &self.blocks {
            let is_free = |it: &Traversal| {
                dynamic.as_ref().is_none_or(|(_, iterator)| *it.root != **iterator)
            };
            all.extend(body.references().into_iter().filter(is_free));
            all.extend(dynamic.iter().flat_map(|(for_each, _)| references(for_each)));
        }
        all
    }

    /// Places a provider's problem, whose field is a pointer into the arguments.
    pub fn blame(&self, mut problem: Problem) -> Problem {
        match self.locate(problem.field.take().as_deref().unwrap_or_default()) {
            origin if origin.file.is_empty() => problem,
            origin => crate::placed(problem, &origin),
        }
    }

    /// Where the part of its value at `field` was written, or the nearest thing that holds it.
    fn locate(&self, field: &str) -> Origin {
        let (mut here, mut keys) = (self, pointer::keys(field));
        while let Some(name) = keys.next() {
            if let Some(attribute) = here.attribute(&name) {
                return attribute.origin.clone();
            }
            let index = keys.next().and_then(|it| it.parse().ok()).unwrap_or(0);
            let named = || here.blocks.iter().filter(|it| it.name == name);
            let Some(inner) = named().nth(index).or_else(|| named().next_back()) else { break };
            here = &inner.body;
        }
        here.origin.clone()
    }

    /// An object with all the names of `schema`.
    pub fn evaluate(&self, schema: &Schema, scope: &dyn Scope) -> Result<Value> {
        let mut members = Vec::with_capacity(schema.members.len());
        for (name, member) in &schema.members {
            let given = self.attribute(name);
            let value = match (member, given) {
                (Member::Block(nested), None) => self.blocks_named(name, nested, scope)?,
                _ => {
                    let value = given.map(|it| it.value.evaluate(scope)).transpose()?;
                    let origin =
                        || given.map_or_else(|| self.origin.clone(), |it| it.value.origin());
                    fit(name, member, value).map_err(|it| it.at(origin()))?
                }
            };
            members.push((name.clone(), value));
        }
        Ok(Value::object(members))
    }

    fn blocks_named(&self, name: &str, nested: &Nested, scope: &dyn Scope) -> Result<Value> {
        let mut all = Vec::new();
        for inner in self.blocks.iter().filter(|it| it.name == name) {
            let Some(blocks) = inner.evaluate(&nested.schema, scope)? else {
                return Ok(Value::unknown(Type::Any));
            };
            all.extend(blocks);
        }
        counted(name, nested, all).map_err(|it| it.at(self.origin.clone()))
    }
}

fn counted(name: &str, nested: &Nested, blocks: Vec<Value>) -> Result<Value> {
    let wrong = |bound: &str, count: usize| {
        Err(Problem::new(format!(
            "there must be at {bound} {count} `{name}` here, not {}",
            blocks.len()
        )))
    };
    match blocks.len() {
        count if count < nested.least => wrong("least", nested.least),
        count if count > nested.most => wrong("most", nested.most),
        _ => Ok(Value::tuple(blocks)),
    }
}

/// The value of an argument, as `member` wants it.
fn fit(name: &str, member: &Member, value: Option<Value>) -> Result<Value> {
    match (member, value.filter(|it| !it.is_null())) {
        (Member::Attribute(attribute), None) if attribute.is_required => Err(missing(name)),
        (Member::Attribute(attribute), None) => {
            Ok(attribute.default.clone().unwrap_or_else(|| Value::null(attribute.ty.plain())))
        }
        (Member::Attribute(attribute), Some(value)) => match value.convert(&attribute.ty) {
            Ok(value) => Ok(value.sensitive_if(attribute.is_sensitive)),
            Err(why) => Err(Problem { message: format!("`{name}`: {why}"), ..why }),
        },
        (Member::Block(nested), None) => counted(name, nested, Vec::new()),
        (Member::Block(_), Some(value)) if value.is_unknown() => Ok(value),
        (Member::Block(nested), Some(value)) => {
            let objects = match value.items().and(value.entries()) {
                Some(entries) => entries.into_iter().map(|it| it.1).collect(),
                None => vec![value],
            };
            let blocks = objects.iter().map(|it| fit_object(name, &nested.schema, it));
            counted(name, nested, blocks.collect::<Result<_>>()?)
        }
    }
}

/// A block that was written as an object.
fn fit_object(name: &str, schema: &Schema, object: &Value) -> Result<Value> {
    if object.is_unknown() {
        return Ok(object.clone());
    }
    let fields =
        object.fields().ok_or_else(|| Problem::new(format!("`{name}`: expected an object")))?;
    let is_stray =
        |(key, value): &(&Name, &Value)| !value.is_null() && !takes_argument(schema, key);
    if let Some((key, _)) = fields.iter().find(is_stray) {
        return Err(unexpected(schema, key, "argument"));
    }
    let fitted = |(key, member): (&Name, &Member)| {
        Ok((key.clone(), fit(key, member, object.attribute(key).ok())?))
    };
    Ok(Value::object(schema.members.iter().map(fitted).collect::<Result<Vec<_>>>()?))
}
