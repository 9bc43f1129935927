//! The names that every template has.

use std::cell::Cell;

use super::scope::Frame;
use super::{Kind, Render, View};
use crate::args::Given;
use crate::{Args, Dict, Problem, Result, Value, limits, methods};

/// That of Jinja's sandbox.
const MAX_RANGE: usize = 100_000;

pub(crate) type Global = fn(Args) -> Result<Value>;

impl Render<'_> {
    pub(super) fn variable(&self, frame: &Frame, name: &str) -> Result<Value> {
        if let Some(value) = frame.scope.find(name).or_else(|| self.variables.get(name)) {
            return Ok(value);
        }
        let global: Global = match name {
            "salt" => return Ok(Kind::Salt.into()),
            "self" => return Ok(Kind::Blocks(self.keep(frame)?).into()),
            "range" => range,
            "dict" => |args| Ok(dict(args)?.into()),
            "odict" => |args| Ok(dict(args).inspect(Dict::make_ordered)?.into()),
            "namespace" => |args| Ok(Kind::Namespace(dict(args)?).into()),
            "cycler" => |args| Ok(Kind::Cycler(args.unnamed()?.into(), Cell::new(0)).into()),
            "joiner" => |args| {
                let [separator] = args.take(["sep"])?;
                Ok(Kind::Joiner(separator.str_or(", ")?.into(), Cell::new(false)).into())
            },
            "raise" => |args| Err(Problem::new(&*args.one("msg")?.text()?)),
            "ifelse" => return Ok(Kind::SaltFunction("match.ifelse".into()).into()),
            "lipsum" => |_| fail!("`lipsum` is not supported"),
            "show_full_context" => |_| fail!("`show_full_context` is not supported"),
            _ => return Ok(self.undefined(format_args!("`{name}` is undefined"))),
        };
        Ok(Kind::Global(global).into())
    }
}

fn dict(args: Args) -> Result<Dict> {
    let dict = Dict::new();
    methods::update(&dict, args).map(|()| dict)
}

fn range(args: Args) -> Result<Value> {
    let numbers = args.unnamed()?.iter().map(Value::int).collect::<Result<Vec<_>>>()?;
    let (start, stop, step) = match numbers[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => fail!("`range` takes an end, or a start, an end and perhaps a step other than zero"),
    };
    let items: Vec<Value> = std::iter::successors(Some(start), |it| it.checked_add(step))
        .take_while(|it| if step > 0 { *it < stop } else { *it > stop })
        .take(MAX_RANGE + 1)
        .map(Value::Int)
        .collect();
    if items.len() > MAX_RANGE {
        fail!("a `range` has at most {MAX_RANGE} numbers");
    }
    limits::spend_items(items.len()).map(|()| View::Range.of(items))
}
