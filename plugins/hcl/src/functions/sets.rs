//! Functions of sets.

use std::collections::BTreeSet;

use super::Shape::{Any, Set};
use super::{Call, Function, OrInvalid, Unknowns, convert, function, wrong_type};
use crate::display::set_order;
use crate::error::{Outcome, invalid};
use crate::{Type, Value, limits};

pub const ALL: &[Function] = &[
    function("setintersection", &[Set(&Any)], Set(&Any), |call| filtered(call, true))
        .rest(Set(&Any)),
    function("setproduct", &[], Any, product).rest(Any).structural(),
    function("setsubtract", &[Set(&Any), Set(&Any)], Set(&Any), |call| filtered(call, false)),
    function("setunion", &[Set(&Any)], Set(&Any), |call| {
        let (element, sets) = unified(call)?;
        Ok(Value::set(element, sets.concat()))
    })
    .rest(Set(&Any))
    .unknowns(Unknowns::Nested),
];

/// The type that the elements of all the sets share, and those elements.
fn unified(call: &Call<'_>) -> Outcome<(Type, Vec<Vec<Value>>)> {
    let typed = (0..call.arguments.len())
        .filter(|at| !call.items(*at).is_empty() || call.element(*at) != Type::Any);
    let types: Vec<_> = typed.map(|at| call.element(at)).collect();
    let element = if types.is_empty() { Some(Type::Any) } else { Type::unify(&types) };
    let element = element.or_invalid("the elements of the sets have no type in common")?;
    let sets = (0..call.arguments.len())
        .map(|at| call.items(at).iter().map(|it| convert(it, &element)).collect());
    let sets = sets.collect::<Outcome<_>>()?;
    Ok((element, sets))
}

/// The elements of the first set that are in all the others, or in none of them.
fn filtered(call: &Call<'_>, shared: bool) -> Outcome {
    let (element, mut sets) = unified(call)?;
    let mut kept = sets.remove(0);
    for set in sets {
        let members: BTreeSet<_> = set.iter().map(set_order).collect();
        kept.retain(|it| members.contains(&set_order(it)) == shared);
    }
    Ok(Value::set(element, kept))
}

fn product(call: &Call<'_>) -> Outcome {
    if call.arguments.len() < 2 {
        return invalid("at least two arguments are required");
    }
    let (mut factors, mut types) = (Vec::new(), Vec::new());
    for argument in &call.arguments {
        let factor = match argument.ty() {
            Type::Tuple(_) => convert(argument, &Type::list(Type::Any))?,
            Type::List(_) | Type::Set(_) => argument.clone(),
            _ => return wrong_type("a list or set", argument),
        };
        types.extend(factor.ty().element().cloned());
        factors.push(factor.items().unwrap_or_default().to_vec());
    }
    let (row_type, is_set) =
        (Type::tuple(types), call.arguments.iter().any(|it| matches!(it.ty(), Type::Set(_))));
    if !call.arguments.iter().all(Value::has_known_length) {
        return Ok(Value::unknown_not_null(Type::set(row_type)));
    }
    let count = factors.iter().fold(1usize, |count, it| count.saturating_mul(it.len()));
    limits::check_elements(count.saturating_mul(factors.len()))?;
    let rows = (0..count).map(|row| {
        let mut period = count;
        Value::tuple(factors.iter().map(|factor| {
            period /= factor.len();
            factor[row / period % factor.len()].clone()
        }))
    });
    let rows: Vec<_> = rows.collect();
    limits::check_weight(rows.iter().fold(0, |sum, it| it.weight().saturating_add(sum)))?;
    Ok(if is_set { Value::set(row_type, rows) } else { Value::list(row_type, rows) })
}
