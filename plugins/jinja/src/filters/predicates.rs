//! What may follow `is`.

use super::salt_text::pattern;
use super::{Test, plain};
use crate::args::Given;
use crate::methods::text::{is_lower, is_upper};
use crate::render::{Kind, View};
use crate::value::operators::{Arithmetic, Comparison};
use crate::{Args, Result, Value};

const EQUAL: Test = |_, it, args| Comparison::Equal.holds(it, &args.one("other")?);
const UNEQUAL: Test = |_, it, args| Comparison::Unequal.holds(it, &args.one("other")?);
const LESS: Test = |_, it, args| Comparison::Less.holds(it, &args.one("other")?);
const AT_MOST: Test = |_, it, args| Comparison::AtMost.holds(it, &args.one("other")?);
const GREATER: Test = |_, it, args| Comparison::Greater.holds(it, &args.one("other")?);
const AT_LEAST: Test = |_, it, args| Comparison::AtLeast.holds(it, &args.one("other")?);

pub(super) const TESTS: &[(&str, Test)] = &[
    ("defined", |_, it, args| plain(args, !it.is_undefined())),
    ("undefined", |_, it, args| plain(args, it.is_undefined())),
    ("none", |_, it, args| plain(args, it.is_none())),
    ("boolean", |_, it, args| plain(args, matches!(it, Value::Bool(_)))),
    ("true", |_, it, args| plain(args, matches!(it, Value::Bool(true)))),
    ("false", |_, it, args| plain(args, matches!(it, Value::Bool(false)))),
    ("integer", |_, it, args| plain(args, it.type_name() == "int")),
    ("float", |_, it, args| plain(args, matches!(it, Value::Float(_)))),
    ("number", |_, it, args| plain(args, it.as_float().is_some())),
    ("string", |_, it, args| plain(args, it.as_str().is_some())),
    ("mapping", |_, it, args| plain(args, it.as_dict().is_some())),
    ("list", |_, it, args| plain(args, it.as_list().is_some())),
    ("iterable", |_, it, args| plain(args, it.defined()?.is_iterable())),
    ("sequence", |_, it, args| {
        let can_be_indexed = it.as_view().is_none_or(|(view, _)| view == View::Range);
        plain(args, can_be_indexed && it.length().is_ok())
    }),
    ("callable", |_, it, args| {
        use Kind::{Block, Global, Joiner, Loop, Macro, Method, SaltFunction};
        let is_function = matches!(
            it.as_object(),
            Some(
                Block(..)
                    | Global(_)
                    | Joiner(..)
                    | Loop(_)
                    | Macro(..)
                    | Method(..)
                    | SaltFunction(_)
            )
        );
        plain(args, is_function || it.is_undefined())
    }),
    ("lower", |_, it, args| plain(args, is_lower(&it.text()?))),
    ("upper", |_, it, args| plain(args, is_upper(&it.text()?))),
    ("even", |_, it, args| plain(args, leaves(it, &Value::Int(2), 0)?)),
    ("odd", |_, it, args| plain(args, leaves(it, &Value::Int(2), 1)?)),
    ("divisibleby", |_, it, args| leaves(it, &args.one("num")?, 0)),
    ("filter", |_, it, args| plain(args, it.as_str().and_then(super::filter).is_some())),
    ("test", |_, it, args| plain(args, it.as_str().and_then(super::test).is_some())),
    ("sameas", |_, it, args| is_same(it, args)),
    ("in", |_, it, args| Comparison::In.holds(it, &args.one("seq")?)),
    ("match", |render, it, args| {
        let [regex, ignore_case, multiline] = args.take(["rgx", "ignorecase", "multiline"])?;
        let regex = pattern(render, regex.str()?, ignore_case.flag(), multiline.flag())?;
        Ok(regex.match_start(it.str()?)?.is_some())
    }),
    ("==", EQUAL),
    ("eq", EQUAL),
    ("equalto", EQUAL),
    ("!=", UNEQUAL),
    ("ne", UNEQUAL),
    ("<", LESS),
    ("lt", LESS),
    ("lessthan", LESS),
    ("<=", AT_MOST),
    ("le", AT_MOST),
    (">", GREATER),
    ("gt", GREATER),
    ("greaterthan", GREATER),
    (">=", AT_LEAST),
    ("ge", AT_LEAST),
];

fn leaves(number: &Value, divisor: &Value, remainder: i64) -> Result<bool> {
    Ok(Arithmetic::Remainder.apply(number, divisor)? == Value::Int(remainder))
}

fn is_same(value: &Value, args: Args) -> Result<bool> {
    let other = args.one("other")?;
    Ok(match value.address() {
        Some(address) => other.address() == Some(address),
        None => value.type_name() == other.type_name() && *value == other,
    })
}
