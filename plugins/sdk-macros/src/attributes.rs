//! Reads `#[spec(…)]` attributes and doc comments.

use serde_json::{Map, Value};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Expr, ExprLit, Lit, LitStr, Meta, Result, Token, Type};

const GRANTS: [&str; 8] =
    ["read", "file", "directory", "tree", "link", "removal", "command", "guard"];
const OWNERSHIPS: [&str; 3] = ["sole", "same-kind", "part"];

/// The attributes of a struct.
#[derive(Default)]
pub struct KindOptions {
    pub name: Option<String>,
    /// For a function's arguments: its names.
    pub functions: Vec<String>,
    /// For a beacon's settings: its name.
    pub beacon: Option<String>,
    /// Members of the kind's entry in the manifest.
    pub traits: Map<String, Value>,
}

impl KindOptions {
    pub fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut options = Self::default();
        each_option(attributes, |key, meta| {
            let value = match key {
                "kind" => return text(meta).map(|name| options.name = Some(name)),
                "function" => return text(meta).map(|name| options.functions.push(name)),
                "beacon" => return text(meta).map(|name| options.beacon = Some(name)),
                "ownership" => one_of(meta, &OWNERSHIPS)?,
                "category" => text(meta)?.into(),
                "survey" | "observe" | "conclude" | "secret_outputs" | "traceless" | "writes" => {
                    Value::Bool(true)
                }
                _ => {
                    return Err(meta.error(
                        "expected `kind`, `ownership`, `category`, `survey`, `observe`, \
                         `conclude`, `secret_outputs`, `traceless`, `function`, `writes` or `beacon`",
                    ));
                }
            };
            options.traits.insert(key.into(), value);
            Ok(())
        })?;
        Ok(options)
    }
}

/// The attributes of a field.
pub struct FieldOptions {
    pub name: String,
    pub default: bool,
    pub required: bool,
    /// The field's `x-saltern` note.
    pub note: Map<String, Value>,
}

impl FieldOptions {
    pub fn parse(field: &syn::Field) -> Result<Self> {
        let mut name = field.ident.as_ref().map(|i| i.unraw().to_string()).unwrap_or_default();
        let (mut default, mut note) = (false, Map::new());
        each_option(&field.attrs, |key, meta| {
            let value = match key {
                "rename" => return text(meta).map(|renamed| name = renamed),
                "default" => {
                    default = true;
                    return Ok(());
                }
                "grant" => one_of(meta, &GRANTS)?,
                "target" | "backup" | "tree" | "download" => text(meta)?.into(),
                "parents" | "force" if meta.input.peek(Token![=]) => text(meta)?.into(),
                "parents" | "force" | "links" | "keys" | "replace" | "sensitive" => {
                    Value::Bool(true)
                }
                _ => {
                    return Err(meta.error(
                        "expected `grant`, `parents`, `force`, `target`, `backup`, `tree`, \
                         `links`, `keys`, `download`, `replace`, `sensitive`, `default` or `rename`",
                    ));
                }
            };
            note.insert(key.into(), value);
            Ok(())
        })?;
        let optional = matches!(&field.ty, Type::Path(ty)
            if ty.path.segments.last().is_some_and(|last| last.ident == "Option"));
        Ok(Self { name, default, required: !default && !optional, note })
    }
}

/// The `rename` of an enum's variant.
pub fn renamed(attributes: &[Attribute]) -> Result<Option<String>> {
    let mut name = None;
    each_option(attributes, |key, meta| match key {
        "rename" => text(meta).map(|renamed| name = Some(renamed)),
        _ => Err(meta.error("expected `rename`")),
    })?;
    Ok(name)
}

/// A doc comment as one line.
pub fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    lines.collect::<Vec<_>>().join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn each_option(
    attributes: &[Attribute],
    mut read: impl FnMut(&str, &ParseNestedMeta<'_>) -> Result<()>,
) -> Result<()> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("spec")).try_for_each(|spec| {
        spec.parse_nested_meta(|meta| read(&meta.path.require_ident()?.to_string(), &meta))
    })
}

fn text(meta: &ParseNestedMeta<'_>) -> Result<String> {
    Ok(meta.value()?.parse::<LitStr>()?.value())
}

fn one_of(meta: &ParseNestedMeta<'_>, choices: &[&str]) -> Result<Value> {
    let choice = text(meta)?;
    if choices.contains(&choice.as_str()) {
        Ok(choice.into())
    } else {
        Err(meta.error(format!("expected one of `{}`", choices.join("`, `"))))
    }
}
