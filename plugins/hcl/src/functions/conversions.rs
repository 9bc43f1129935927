//! Functions that change a value's type or marks.

use super::Shape::{Any, Bool, Nullable};
use super::{Call, Function, Marks, Unknowns, convert, function};
use crate::error::Outcome;
use crate::{Type, Value};

const fn transparent(name: &'static str, body: fn(&Call<'_>) -> Outcome) -> Function {
    function(name, &[Nullable], Any, body).unknowns(Unknowns::All).marks(Marks::All)
}

pub const ALL: &[Function] = &[
    // No value is ephemeral here.
    transparent("ephemeralasnull", |call| Ok(call[0].clone())),
    function("issensitive", &[Nullable], Bool, is_sensitive)
        .unknowns(Unknowns::All)
        .marks(Marks::All),
    transparent("nonsensitive", |call| Ok(call[0].unmarked())),
    transparent("sensitive", |call| Ok(call[0].clone().sensitive())),
    transparent("tobool", |call| convert(&call[0], &Type::Bool)),
    transparent("tolist", |call| convert(&call[0], &Type::list(Type::Any))),
    transparent("tomap", |call| convert(&call[0], &Type::map(Type::Any))),
    transparent("tonumber", |call| convert(&call[0], &Type::Number)),
    transparent("toset", |call| convert(&call[0], &Type::set(Type::Any))),
    transparent("tostring", |call| convert(&call[0], &Type::String)),
];

fn is_sensitive(call: &Call<'_>) -> Outcome {
    Ok(if call[0].is_unknown() {
        Value::unknown(Type::Bool)
    } else {
        call[0].is_sensitive().into()
    })
}
