//! Addresses of modules and resources, such as `module.site["east"].local_file.page[0]`.

use std::fmt::{self, Write};
use std::rc::Rc;

use saltern_hcl::{Expr, Step, Traversal, Value};
use saltern_sdk::{Problem, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    #[default]
    None,
    Index(usize),
    Name(Rc<str>),
    /// It stands for every instance, while the files are only checked.
    Any,
}

impl Key {
    pub fn of(value: &Value) -> Option<Self> {
        let index = || value.as_i64()?.try_into().ok().map(Self::Index);
        value.as_str().map(|name| Self::Name(name.into())).or_else(index)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::None | Self::Any => return Ok(()),
            Self::Index(index) => return write!(f, "[{index}]"),
            Self::Name(name) => name,
        };
        f.write_str("[\"")?;
        for (at, character) in name.char_indices() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", character.escape_default())?,
                '$' | '%' if name[at + 1..].starts_with('{') => {
                    write!(f, "{character}{character}")?
                }
                _ if character.is_control() || character.is_whitespace() && character != ' ' => {
                    write!(f, "\\u{:04x}", u32::from(character))?;
                }
                _ => f.write_char(character)?,
            }
        }
        f.write_str("\"]")
    }
}

/// A module call or a resource, such as `module.site` or `data.local_file.users`, with its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    pub name: Rc<str>,
    pub key: Key,
}

impl Segment {
    pub fn is_module(&self) -> bool {
        self.name.starts_with("module.")
    }
}

/// Module calls, and then perhaps a resource. The root module's is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address(pub Vec<Segment>);

impl Address {
    pub fn written(expr: &Expr) -> Result<Self> {
        let address = expr.as_traversal().and_then(|it| Self::of_traversal(&it));
        address.ok_or_else(|| {
            Problem::new("expected the address of a resource or a module").at(expr.origin())
        })
    }

    pub fn of_traversal(traversal: &Traversal) -> Option<Self> {
        let root = Step::Attribute(traversal.root.clone());
        Self::of_steps(&Vec::from_iter([root].into_iter().chain(traversal.steps.iter().cloned())))
    }

    pub fn of_steps(mut steps: &[Step]) -> Option<Self> {
        let mut segments: Vec<Segment> = Vec::new();
        while let [Step::Attribute(first), ..] = steps {
            let (names, rest) = steps.split_at_checked(if &**first == "data" { 3 } else { 2 })?;
            let name = |step: &Step| match step {
                Step::Attribute(name) => Some(name.to_string()),
                Step::Index(_) => None,
            };
            let name = names.iter().map(name).collect::<Option<Vec<_>>>()?.join(".").into();
            let key;
            (key, steps) = match rest {
                [Step::Index(value), rest @ ..] => (Key::of(value)?, rest),
                rest => (Key::None, rest),
            };
            segments.last().is_none_or(Segment::is_module).then_some(())?;
            segments.push(Segment { name, key });
        }
        steps.is_empty().then_some(Self(segments))
    }

    pub fn join(&self, name: &Rc<str>, key: &Key) -> Self {
        Self([&self.0[..], &[Segment { name: name.clone(), key: key.clone() }]].concat())
    }

    /// The full name of something that this module declares.
    pub fn inside(&self, name: &str) -> String {
        if self.0.is_empty() { name.into() } else { format!("{self}.{name}") }
    }

    pub fn without_keys(&self) -> String {
        Vec::from_iter(self.0.iter().map(|it| &*it.name)).join(".")
    }

    /// The other names of an instance: those of its resource and its modules, with and without keys.
    pub fn aliases(&self) -> Vec<String> {
        let (mut aliases, mut keyed, mut keyless) = (Vec::new(), String::new(), String::new());
        for Segment { name, key } in &self.0 {
            let dot = if keyed.is_empty() { "" } else { "." };
            keyless = format!("{keyless}{dot}{name}");
            aliases.extend([keyless.clone(), format!("{keyed}{dot}{name}")]);
            keyed = format!("{keyed}{dot}{name}{key}");
            aliases.extend(name.starts_with("module.").then(|| keyed.clone()));
        }
        aliases.dedup();
        aliases
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, Segment { name, key }) in self.0.iter().enumerate() {
            write!(f, "{}{name}{key}", if at == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}
