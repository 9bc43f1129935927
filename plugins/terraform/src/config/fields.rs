//! Takes a block of the language itself apart, so that nothing in it goes unnoticed.

use saltern_hcl::{Attribute, Block, Body, Content, Expr, Traversal, Type, Value};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use super::Condition;

pub struct Fields {
    pub content: Content,
    pub origin: Origin,
    /// What was asked for, to suggest in place of what is left.
    known: Vec<&'static str>,
}

/// The name of the blocks that a block is, or generates.
fn generated(block: &Block) -> &str {
    block.labels.first().filter(|_| block.kind == "dynamic").unwrap_or(&block.kind)
}

impl Fields {
    /// `blocks` are the names of its nested blocks, none of which has a label.
    pub fn of(block: &Block, blocks: &[&str]) -> Result<Self> {
        Self::merged(std::slice::from_ref(&block.body), &block.origin, &|name| {
            blocks.contains(&name).then_some(0)
        })
    }

    /// A block and its overrides. Their `lifecycle` blocks are all kept, to be merged in turn.
    pub fn merged(
        layers: &[Body],
        origin: &Origin,
        labels: &dyn Fn(&str) -> Option<usize>,
    ) -> Result<Self> {
        let mut all = Content { attributes: Vec::new(), blocks: Vec::new() };
        for layer in layers {
            let Content { attributes, blocks } = layer.content(labels)?;
            if let Some(second) = blocks.iter().filter(|it| it.kind == "lifecycle").nth(1) {
                return Err(Problem::new("there can be only one `lifecycle` block")
                    .at(second.origin.clone()));
            }
            all.attributes.retain(|old| attributes.iter().all(|new| new.name != old.name));
            all.blocks.retain(|old| {
                old.kind == "lifecycle" || blocks.iter().all(|new| generated(new) != generated(old))
            });
            all.attributes.extend(attributes);
            all.blocks.extend(blocks);
        }
        Ok(Self { content: all, origin: origin.clone(), known: Vec::new() })
    }

    pub fn take(&mut self, name: &'static str) -> Option<Expr> {
        self.known.push(name);
        let at = self.content.attributes.iter().position(|it| it.name == name)?;
        Some(self.content.attributes.remove(at).value)
    }

    pub fn require(&mut self, name: &'static str) -> Result<Expr> {
        self.take(name).ok_or_else(|| {
            Problem::new(format!("the argument `{name}` is missing")).at(self.origin.clone())
        })
    }

    pub fn blocks(&mut self, kind: &'static str) -> Vec<Block> {
        self.known.push(kind);
        self.content.blocks.extract_if(.., |it| it.kind == kind).collect()
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        Ok(self
            .take(name)
            .map(|it| constant(name, &it, &Type::Bool))
            .transpose()?
            .and_then(|it| it.as_bool()))
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        self.take(name).map(|it| text(name, &it)).transpose()
    }

    /// Which of two bare words it is: whether it is the second.
    pub fn choice(&mut self, name: &'static str, [usual, other]: [&str; 2]) -> Result<bool> {
        let Some(expr) = self.take(name) else { return Ok(false) };
        match expr.as_keyword().or_else(|| text(name, &expr).ok()) {
            Some(word) if word == usual || word == other => Ok(word == other),
            _ => {
                Err(Problem::new(format!("`{name}` must be `{usual}` or `{other}`"))
                    .at(expr.origin()))
            }
        }
    }

    pub fn list(&mut self, name: &'static str) -> Result<Vec<Expr>> {
        self.take(name).map_or(Ok(Vec::new()), |it| list(name, &it))
    }

    pub fn depends_on(&mut self) -> Result<Vec<Traversal>> {
        self.list("depends_on")?.iter().map(traversal).collect()
    }

    pub fn conditions(&mut self, kind: &'static str) -> Result<Vec<Condition>> {
        let read = |block: &Block| {
            let mut fields = Self::of(block, &[])?;
            let (test, message) = (fields.require("condition")?, fields.require("error_message")?);
            fields.finish().map(|()| Condition { test, message })
        };
        self.blocks(kind).iter().map(read).collect()
    }

    /// Fails if one of these arguments or blocks is there.
    pub fn refuse(&self, names: &[&str]) -> Result<()> {
        let found = self.remaining().find(|(name, _)| names.contains(name));
        found.map_or(Ok(()), |(name, origin)| {
            Err(Problem::new(format!("`{name}` is not supported")).at(origin.clone()))
        })
    }

    fn remaining(&self) -> impl Iterator<Item = (&str, &Origin)> {
        let attributes =
            self.content.attributes.iter().map(|it: &Attribute| (it.name.as_str(), &it.origin));
        attributes.chain(self.content.blocks.iter().map(|it| (it.kind.as_str(), &it.origin)))
    }

    pub fn finish(self) -> Result<()> {
        let Some((name, origin)) = self.remaining().next() else { return Ok(()) };
        let problem = Problem::new(format!("`{name}` is not expected here")).at(origin.clone());
        Err(match self.known.contains(&name) {
            true => problem.hint("an argument has `=` after its name, and a block has none"),
            false => problem.suggest(name, self.known.iter().copied()),
        })
    }
}

fn constant(name: &str, expr: &Expr, ty: &Type) -> Result<Value> {
    let value = expr.constant().and_then(|it| it.convert(ty)).ok().filter(|it| !it.is_null());
    value.ok_or_else(|| Problem::new(format!("`{name}` must be a constant {ty}")).at(expr.origin()))
}

pub fn text(name: &str, expr: &Expr) -> Result<String> {
    Ok(constant(name, expr, &Type::String)?.as_str().unwrap_or_default().into())
}

pub fn list(name: &str, expr: &Expr) -> Result<Vec<Expr>> {
    expr.as_list().ok_or_else(|| {
        Problem::new(format!("`{name}` must be a list in brackets")).at(expr.origin())
    })
}

/// A reference with nothing to compute in it. Old configurations put it in quotes.
pub fn traversal(expr: &Expr) -> Result<Traversal> {
    let quoted = || Traversal::parse(expr.constant().ok()?.as_str()?).ok();
    let expected =
        || Problem::new("expected a plain reference, such as `local_file.a`").at(expr.origin());
    expr.as_traversal().or_else(quoted).ok_or_else(expected)
}

/// Such as `kubernetes` or `kubernetes.east`.
pub fn provider_name(expr: &Expr) -> Result<String> {
    // As an expression, the name of the `null` provider is a value.
    if expr.source().split('.').next() == Some("null") {
        return Ok(expr.source().into());
    }
    let name = traversal(expr)?;
    match (name.steps.len(), name.name(0)) {
        (0, _) => Ok(name.root.to_string()),
        (1, Some(alias)) => Ok(format!("{}.{alias}", name.root)),
        _ => {
            Err(Problem::new("expected a provider's name, and perhaps its alias").at(expr.origin()))
        }
    }
}
