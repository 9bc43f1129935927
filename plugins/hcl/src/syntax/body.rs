//! Bodies: the attributes and blocks of a file or of a block.

use std::collections::HashSet;
use std::fmt;
use std::rc::Rc;

use super::json::{Node, Shape};
use super::{Expr, Source, native};
use crate::{Origin, Problem, Result};

/// A file, or the inside of a block. It is cheap to clone.
#[derive(Clone)]
pub struct Body(Form);

#[derive(Clone)]
enum Form {
    Native(Rc<(Content, Origin)>),
    /// JSON does not say what is a block until its reader does.
    Json(Rc<Source>, Node),
}

/// What is in a body, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Content {
    /// The attributes, no two with one name.
    pub attributes: Vec<Attribute>,
    /// The blocks.
    pub blocks: Vec<Block>,
}

/// `name = value`
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Expr,
    /// Where its name is.
    pub origin: Origin,
}

/// `kind "label" { body }`
#[derive(Clone, Debug)]
pub struct Block {
    /// Its first word.
    pub kind: String,
    /// The words after that.
    pub labels: Vec<String>,
    /// What is inside.
    pub body: Body,
    /// Where it starts.
    pub origin: Origin,
}

impl Body {
    /// Reads a file: as JSON if its name ends in `.json`, and otherwise in the native syntax.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let source = Source::new(file, text);
        if !file.ends_with(".json") {
            return native::body(&source);
        }
        let node = Node::parse(&source.text)
            .map_err(|(at, cause)| source.problem(at, format!("invalid JSON: {cause}")))?;
        if matches!(node.shape, Shape::Scalar(_)) {
            return Err(source.problem(node.span.start, "the file must hold a JSON object"));
        }
        Ok(Self(Form::Json(source, node)))
    }

    /// A body with this content.
    pub fn new(content: Content, origin: Origin) -> Self {
        Self(Form::Native(Rc::new((content, origin))))
    }

    /// Where it starts.
    pub fn origin(&self) -> Origin {
        match &self.0 {
            Form::Native(native) => native.1.clone(),
            Form::Json(source, node) => source.origin(node.span.start),
        }
    }

    /// Its attributes and blocks. `labels` says which names are blocks, and how many labels each
    /// has. The native syntax needs no telling, so there it only has the labels checked.
    pub fn content(&self, labels: &dyn Fn(&str) -> Option<usize>) -> Result<Content> {
        let (source, node) = match &self.0 {
            Form::Json(source, node) => (source, node),
            Form::Native(native) => {
                for block in &native.0.blocks {
                    check_labels(block, labels(&block.kind))?;
                }
                return Ok(native.0.clone());
            }
        };
        let (mut content, mut seen) = (Content::default(), HashSet::new());
        for (key, value) in members(source, node)? {
            let (name, origin) = (key.text(), source.origin(key.span.start));
            match labels(name) {
                _ if name == "//" => {}
                Some(count) => {
                    let block =
                        Block { kind: name.into(), labels: Vec::new(), body: self.clone(), origin };
                    add_blocks(source, value, block, count, &mut content.blocks)?;
                }
                None if !seen.insert(name) => {
                    return Err(Problem::new(format!("`{name}` is set twice")).at(origin));
                }
                None => {
                    let value = value.to_expr(source);
                    content.attributes.push(Attribute { name: name.into(), value, origin });
                }
            }
        }
        Ok(content)
    }

    /// Its attributes, where no block is allowed.
    pub fn attributes(&self) -> Result<Vec<Attribute>> {
        let content = self.content(&|_| None)?;
        match content.blocks.first() {
            None => Ok(content.attributes),
            Some(Block { kind, origin, .. }) => {
                Err(Problem::new(format!("a `{kind}` block is not allowed here"))
                    .hint(format!("to set a value, write `{kind} = {{ … }}`"))
                    .at(origin.clone()))
            }
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "body at {}", self.origin())
    }
}

fn check_labels(block: &Block, wanted: Option<usize>) -> Result<()> {
    let count = match wanted.filter(|it| *it != block.labels.len()) {
        None => return Ok(()),
        Some(0) => "no labels".into(),
        Some(1) => "one label".into(),
        Some(count) => format!("{count} labels"),
    };
    Err(Problem::new(format!("a `{}` block takes {count}", block.kind)).at(block.origin.clone()))
}

/// The members of an object, or of all the objects in an array.
fn members<'a>(source: &Source, node: &'a Node) -> Result<Vec<&'a (Node, Node)>> {
    let objects = match &node.shape {
        Shape::Array(items) => items,
        Shape::Scalar(value) if value.is_null() => &[][..],
        _ => std::slice::from_ref(node),
    };
    let mut all = Vec::new();
    for object in objects {
        let Shape::Object(members) = &object.shape else {
            return Err(source.problem(object.span.start, "a JSON object is required here"));
        };
        all.extend(members.iter());
    }
    Ok(all)
}

fn add_blocks(
    source: &Rc<Source>,
    node: &Node,
    head: Block,
    labels: usize,
    out: &mut Vec<Block>,
) -> Result<()> {
    let members = members(source, node)?;
    if head.labels.len() < labels {
        if members.is_empty() {
            let message = format!("a label of the `{}` block is missing", head.kind);
            return Err(source.problem(node.span.start, message));
        }
        for (key, value) in members {
            let mut head = Block { origin: source.origin(key.span.start), ..head.clone() };
            head.labels.push(key.text().into());
            add_blocks(source, value, head, labels, out)?;
        }
        return Ok(());
    }
    let bodies = match &node.shape {
        Shape::Array(items) => items,
        Shape::Object(_) => std::slice::from_ref(node),
        Shape::Scalar(_) => &[][..],
    };
    let block =
        |it: &Node| Block { body: Body(Form::Json(source.clone(), it.clone())), ..head.clone() };
    out.extend(bodies.iter().map(block));
    Ok(())
}
