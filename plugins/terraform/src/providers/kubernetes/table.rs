//! The typed resources, from the table that `scripts/kubernetes_blocks.py` makes.
//!
//! Each paragraph is a block: its name, and then a line for each field with its name here, its name
//! in the API, its form, its flags, and any default. The first lists the resource types.

use saltern_hcl::{Type, Value};

use crate::providers::{Attribute, Member, Nested, Schema};

const TABLE: &str = include_str!("blocks.txt");

/// A resource type.
#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub block: Block,
}

/// The lines of a block's fields.
#[derive(Clone, Copy)]
pub struct Block(&'static str);

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// `-` is not sent, and the fields of `.` go in the block around it.
    pub api_name: &'static str,
    pub form: Form,
    flags: &'static str,
    default: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Bool,
    Number,
    /// Text here, and a number in the API.
    Digits,
    /// Likewise, in base 8.
    Octal,
    /// Text here, and in the API a number if it looks like one.
    Port,
    Map,
    List {
        of_numbers: bool,
    },
    Set {
        of_numbers: bool,
    },
    /// The addresses that a load balancer has given.
    Status,
    Block(&'static str),
}

/// The type whose name is `kubernetes_` and `name`.
pub fn find(name: &str) -> Option<Kind> {
    let mut types = TABLE.lines().take_while(|line| !line.is_empty());
    let mut words = types.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?.split(' ');
    Some(Kind {
        api_version: words.next()?,
        name: words.next()?,
        block: Block::named(words.next()?),
    })
}

impl Block {
    pub fn named(name: &str) -> Self {
        thread_local! {
            /// Sorted by name.
            static BLOCKS: Vec<(&'static str, &'static str)> =
                TABLE.split("\n\n").skip(1).filter_map(|it| it.split_once('\n')).collect();
        }
        BLOCKS
            .with(|all| Self(all.binary_search_by_key(&name, |it| it.0).map_or("", |at| all[at].1)))
    }

    pub fn fields(self) -> impl Iterator<Item = Field> {
        self.0.lines().filter_map(Field::read)
    }

    pub fn field(self, name: &str) -> Option<Field> {
        self.fields().find(|it| it.name == name)
    }

    pub fn schema(self) -> Schema {
        self.fields().fold(Schema::default(), |schema, it| schema.with(it.name, it.member()))
    }
}

impl Field {
    fn read(line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        let (name, api_name) = (words.next()?, words.next()?);
        let form = match words.next()? {
            "string" => Form::Text,
            "bool" => Form::Bool,
            "number" => Form::Number,
            "digits" => Form::Digits,
            "octal" => Form::Octal,
            "port" => Form::Port,
            "map" => Form::Map,
            "status" => Form::Status,
            word @ ("list" | "list-of-numbers") => Form::List { of_numbers: word != "list" },
            word @ ("set" | "set-of-numbers") => Form::Set { of_numbers: word != "set" },
            word => Form::Block(word.strip_prefix('@')?),
        };
        Some(Self { name, api_name, form, flags: words.next()?, default: words.next() })
    }

    pub fn is_sent(&self) -> bool {
        self.api_name != "-" && !self.flags.contains('o')
    }

    pub fn is_required(&self) -> bool {
        self.flags.contains('r')
    }

    pub fn is_computed(&self) -> bool {
        self.flags.contains('c')
    }

    /// It is sent even if it is false, 0 or empty, or not set.
    pub fn is_always_sent(&self) -> bool {
        self.flags.contains('z')
    }

    /// Its blocks are an array in the API.
    pub fn is_array(&self) -> bool {
        self.flags.contains('a')
    }

    /// It is a set, and the checksum by which its items are ordered takes in a `;` after each.
    pub fn is_terminated(&self) -> bool {
        self.flags.contains('t')
    }

    pub fn ty(&self) -> Type {
        let item = |of_numbers| if of_numbers { Type::Number } else { Type::String };
        match self.form {
            Form::Text | Form::Digits | Form::Octal | Form::Port => Type::String,
            Form::Bool => Type::Bool,
            Form::Number => Type::Number,
            Form::Map => Type::map(Type::String),
            Form::List { of_numbers } => Type::list(item(of_numbers)),
            Form::Set { of_numbers } => Type::set(item(of_numbers)),
            Form::Status | Form::Block(_) => Type::Any,
        }
    }

    fn member(&self) -> Member {
        if let Form::Block(name) = self.form {
            let most = if self.flags.contains('1') { 1 } else { usize::MAX };
            let least = self.is_required().into();
            return Nested { least, most, ..Nested::new(move || Block::named(name).schema()) }
                .into();
        }
        Member::Attribute(Attribute {
            ty: self.ty(),
            is_required: self.is_required(),
            is_read_only: self.flags.contains('o') || self.name == "id",
            is_computed: self.is_computed(),
            is_sensitive: self.flags.contains('s'),
            default: self.default.and_then(|it| Value::from(it).convert(&self.ty()).ok()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_read_and_every_name_leads_to_a_block() {
        let mut paragraphs = TABLE.split("\n\n");
        for line in paragraphs.next().unwrap().lines().skip(1) {
            let kind = find(line.split(' ').next().unwrap()).unwrap();
            assert!(kind.block.field("metadata").is_some(), "{line}");
        }
        for (name, lines) in paragraphs.map(|it| it.split_once('\n').unwrap()) {
            assert_eq!(Block::named(name).fields().count(), lines.lines().count(), "{name}");
            for field in Block::named(name).fields() {
                match (field.form, field.member()) {
                    (Form::Block(inner), _) => {
                        assert!(!Block::named(inner).0.is_empty(), "{inner}")
                    }
                    (_, Member::Attribute(it)) => {
                        assert_eq!(it.default.is_some(), field.default.is_some(), "{name}");
                    }
                    _ => unreachable!(),
                }
            }
        }
    }
}
