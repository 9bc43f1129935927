//! What one folder's files declare, checked as far as that can be done without evaluating.

mod arguments;
mod blocks;
mod catalog;
mod fields;
mod files;
mod resource;
mod settings;

use std::collections::HashMap;
use std::rc::Rc;

use saltern_hcl::{Attribute, Expr, PathStep, Step, Traversal, Type, Value};
use saltern_sdk::protocol::Origin;

pub use self::arguments::Arguments;
pub use self::catalog::Catalog;
pub use self::files::{parse, read};
pub use self::settings::Settings;
use crate::address::Address;
use crate::providers::{Provider, ResourceType, Schema};

#[derive(Default)]
pub struct Module {
    /// From the stack's folder.
    pub folder: String,
    pub settings: Settings,
    pub declarations: Vec<Declaration>,
    /// Where each name is among them.
    pub index: HashMap<Rc<str>, usize>,
    /// By the first name in `to`.
    pub moves: HashMap<Rc<str>, Vec<Move>>,
    /// What `removed` blocks name, each with whether it is destroyed.
    pub removals: Vec<(Address, bool, Origin)>,
}

pub struct Declaration {
    /// Such as `var.a`, `local.a`, `output.a`, `module.a`, `provider.a.b` or `local_file.a`.
    pub name: Rc<str>,
    pub origin: Origin,
    pub body: Declared,
}

pub enum Declared {
    Variable(Variable),
    Local(Expr),
    Output(Output),
    /// How many instances the next declaration has, and what they wait for.
    Repetition(Repetition, Vec<Traversal>),
    Resource(Resource),
    Call(Call),
    Provider(ProviderBlock),
    Check(Vec<Condition>),
    Import(Import),
    /// Its mistake has been reported, and a reference to it is no second one.
    Faulty,
}

pub struct Variable {
    pub ty: Option<Type>,
    pub default: Option<Value>,
    pub description: String,
    pub deprecation: Option<String>,
    pub is_sensitive: bool,
    pub is_nullable: bool,
    pub validations: Vec<Condition>,
}

pub struct Output {
    pub value: Expr,
    pub is_sensitive: bool,
    pub deprecation: Option<String>,
    pub depends_on: Vec<Traversal>,
    pub preconditions: Vec<Condition>,
}

pub struct Condition {
    pub test: Expr,
    pub message: Expr,
}

pub enum Repetition {
    One,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::One => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }
}

pub struct Resource {
    pub is_data: bool,
    pub of_type: Rc<dyn ResourceType>,
    /// Its provider's local name, and after a dot the alias.
    pub provider: String,
    /// No built-in provider has its type, so it has no configuration.
    pub is_claimed: bool,
    pub arguments: Arguments,
    pub lifecycle: Lifecycle,
    pub provisioners: Vec<Provisioner>,
}

#[derive(Default)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// Each path, with how many of its steps lead to an attribute. The empty path is `all`.
    pub ignore_changes: Vec<(Vec<Step>, usize)>,
    pub replace_triggered_by: Vec<Trigger>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
}

pub struct Trigger {
    pub expr: Expr,
    /// The resource's name.
    pub resource: String,
    /// What selects one of its instances.
    pub key: Option<PathStep>,
    pub names_attribute: bool,
}

/// A `local-exec`.
pub struct Provisioner {
    pub arguments: Arguments,
    pub schema: Schema,
    pub on_destroy: bool,
    pub may_fail: bool,
}

pub struct Call {
    pub source: String,
    pub source_origin: Origin,
    pub arguments: Vec<Attribute>,
    /// Pairs of a provider's name in the module and its name here.
    pub providers: Vec<(String, String, Origin)>,
}

pub struct ProviderBlock {
    pub provider: &'static dyn Provider,
    pub schema: Schema,
    pub arguments: Arguments,
}

pub struct Import {
    pub to: Vec<PathStep>,
    pub id: Expr,
    pub for_each: Option<Expr>,
}

pub struct Move {
    pub from: Address,
    pub to: Address,
    pub origin: Origin,
}

impl Module {
    pub fn find(&self, name: &str) -> Option<(usize, &Declared)> {
        self.index.get(name).map(|&at| (at, &self.declarations[at].body))
    }

    /// Of the resource or the call at `at`.
    pub fn repetition(&self, at: usize) -> &Repetition {
        match at.checked_sub(1).map(|before| &self.declarations[before].body) {
            Some(Declared::Repetition(repetition, _)) => repetition,
            _ => &Repetition::One,
        }
    }

    /// The names that start with `prefix`, without it, and their places.
    pub fn named<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, usize)> {
        let all = self.declarations.iter().enumerate();
        let all = all.filter(|(_, it)| !matches!(it.body, Declared::Repetition(..)));
        all.filter_map(move |(at, it)| Some((it.name.strip_prefix(prefix)?, at)))
    }

    /// The last part of the source address of a provider with a local name, and its alias.
    pub fn identify<'a>(&'a self, provider: &'a str) -> (&'a str, Option<&'a str>) {
        let address = self.settings.address_of(provider);
        (address.rsplit('/').next().unwrap_or(address), provider.split_once('.').map(|it| it.1))
    }

    /// The place of the `provider` block that has that identity.
    pub fn provider(&self, name: &str, alias: Option<&str>) -> Option<usize> {
        self.named("provider.").find(|it| self.identify(it.0) == (name, alias)).map(|it| it.1)
    }

    /// The places of what a reference to the whole module waits for, each with whether it is an output.
    pub fn yields(&self) -> impl Iterator<Item = (usize, bool)> {
        self.declarations.iter().enumerate().filter_map(|(at, it)| match it.body {
            Declared::Output(_) => Some((at, true)),
            Declared::Resource(_) | Declared::Call(_) => Some((at, false)),
            _ => None,
        })
    }

    pub fn declare(&mut self, name: &str, origin: Origin, body: Declared) -> usize {
        let (name, at) = (Rc::<str>::from(name), self.declarations.len());
        self.index.insert(name.clone(), at);
        self.declarations.push(Declaration { name, origin, body });
        at
    }
}
