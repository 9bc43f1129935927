//! Type expressions, as a variable declares them.

use std::collections::BTreeMap;

use super::{Expr, Kind};
use crate::{Member, Result, Type};

impl Type {
    /// Reads a type constraint. As a whole constraint, `list` and `map` alone hold `any`.
    pub fn from_expr(expr: &Expr) -> Result<Self> {
        let expr = expr.as_native().ok_or_else(|| not_a_type(expr))?;
        match expr.as_keyword().as_deref() {
            Some("list") => Ok(Self::list(Self::Any)),
            Some("map") => Ok(Self::map(Self::Any)),
            _ => read(&expr),
        }
    }
}

fn not_a_type(expr: &Expr) -> crate::Problem {
    expr.problem("this is not a type").hint(
        "a type has no quotes, and is one of `string`, `number`, `bool`, `any`, `list(…)`, \
         `set(…)`, `map(…)`, `tuple([…])` and `object({…})`",
    )
}

fn read(expr: &Expr) -> Result<Type> {
    let Kind::Call { name, arguments, expands: false } = expr.kind() else {
        return match expr.as_keyword().as_deref() {
            Some("string") => Ok(Type::String),
            Some("number") => Ok(Type::Number),
            Some("bool") => Ok(Type::Bool),
            Some("any") => Ok(Type::Any),
            _ => Err(not_a_type(expr)),
        };
    };
    match (&**name, &arguments[..]) {
        ("list", [element]) => Ok(Type::list(read(element)?)),
        ("set", [element]) => Ok(Type::set(read(element)?)),
        ("map", [element]) => Ok(Type::map(read(element)?)),
        ("tuple", [elements]) => {
            let elements = elements.as_list().ok_or_else(|| not_a_type(expr))?;
            Ok(Type::Tuple(elements.iter().map(read).collect::<Result<_>>()?))
        }
        ("object", [pairs]) => {
            let mut members = BTreeMap::new();
            for (key, ty) in pairs.as_map().ok_or_else(|| not_a_type(expr))? {
                let name = key
                    .as_keyword()
                    .ok_or_else(|| key.problem("an attribute's name must be a bare word"))?;
                if members.insert(name.clone(), member(&ty)?).is_some() {
                    return Err(key.problem(format!("the attribute `{name}` is declared twice")));
                }
            }
            Ok(Type::object(members))
        }
        ("optional", _) => {
            Err(expr.problem("`optional` is only for the attributes of an object type"))
        }
        _ => Err(not_a_type(expr)),
    }
}

fn member(expr: &Expr) -> Result<Member> {
    let arguments = match expr.kind() {
        Kind::Call { name, arguments, .. } if &**name == "optional" => arguments,
        _ => return read(expr).map(Member::from),
    };
    match &arguments[..] {
        [ty] => Ok(Member { ty: read(ty)?, optional: true, default: None }),
        [ty, default] => {
            let ty = read(ty)?;
            let value = default.constant()?.convert(&ty);
            let value = value.map_err(|it| {
                default.problem(format!("the default does not fit its type: {it}"))
            })?;
            Ok(Member { ty, optional: true, default: Some(value) })
        }
        _ => Err(expr.problem("`optional` takes a type, and perhaps a default")),
    }
}
