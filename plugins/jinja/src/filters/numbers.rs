//! Filters that read, round or describe numbers.

use super::{Filter, Table, plain};
use crate::args::Given;
use crate::value::number::{parse_float, parse_int, truncate};
use crate::value::operators::Arithmetic;
use crate::{Args, Result, Value};

const TO_NUMBER: Filter = |_, it, args| {
    plain(
        args,
        match it {
            Value::Str(text) => parse_int(text, 10)
                .or_else(|| parse_float(text).map(Value::Float))
                .unwrap_or_else(|| it.clone()),
            _ => Value::Int(it.int().or_else(|_| truncate(it.float()?))?),
        },
    )
};

pub(super) const FILTERS: Table = &[
    ("int", |_, it, args| {
        let [default, base] = args.take(["default", "base"])?;
        let base = base.int_or(10)?.try_into().unwrap_or(1);
        let whole =
            it.defined()?.as_whole().map(Value::whole).or_else(|| parse_int(it.as_str()?, base));
        match (whole, as_float(it).filter(|number| number.is_finite())) {
            (Some(number), _) => Ok(number),
            (None, Some(number)) => truncate(number).map(Value::Int),
            (None, None) => Ok(default.unwrap_or(Value::Int(0))),
        }
    }),
    ("float", |_, it, args| {
        let [default] = args.take(["default"])?;
        Ok(as_float(it.defined()?).map(Value::Float).or(default).unwrap_or(Value::Float(0.0)))
    }),
    ("abs", |_, it, args| match it {
        Value::Float(number) => plain(args, number.abs()),
        _ => args.none().and(Arithmetic::Multiply.apply(it, &it.int()?.signum().into())),
    }),
    ("round", |_, it, args| round(it, args)),
    ("filesizeformat", |_, it, args| {
        let [is_binary] = args.take(["binary"])?;
        Ok(file_size(as_float(it).ok_or_else(|| it.is_not("a number"))?, is_binary.flag()).into())
    }),
    ("to_num", TO_NUMBER),
    ("str_to_num", TO_NUMBER),
    ("avg", |_, it, args| {
        let items = it.as_items().unwrap_or_else(|| vec![it.clone()]);
        let sum = items.iter().map(Value::float).sum::<Result<f64>>()?;
        args.none().and(Arithmetic::Divide.apply(&sum.into(), &items.len().into()))
    }),
    ("human_to_bytes", |_, it, args| human_to_bytes(&it.text()?, args)),
];

fn as_float(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| parse_float(value.as_str()?))
}

fn round(value: &Value, args: Args) -> Result<Value> {
    let [places, method] = args.take(["precision", "method"])?;
    let (number, places) = (value.float()?, places.int_or(0)?.clamp(-300, 300) as i32);
    let scale = 10_f64.powi(places.abs());
    let scaled = |round: fn(f64) -> f64| match places {
        0.. => round(number * scale) / scale,
        _ => round(number / scale) * scale,
    };
    Ok(match (method.str_or("common")?, value.as_int()) {
        ("ceil", _) => (scaled(f64::ceil) + 0.0).into(),
        ("floor", _) => (scaled(f64::floor) + 0.0).into(),
        ("common", Some(whole)) if places >= 0 => whole.into(),
        ("common", Some(_)) => truncate(scaled(f64::round_ties_even))?.into(),
        // Through decimal digits, so that scaling adds no error of its own.
        ("common", None) if places >= 0 => {
            parse_float(&format!("{number:.*}", places as usize)).into()
        }
        ("common", None) => scaled(f64::round_ties_even).into(),
        _ => fail!("the method must be `common`, `ceil` or `floor`"),
    })
}

fn file_size(bytes: f64, is_binary: bool) -> String {
    let base: f64 = if is_binary { 1024.0 } else { 1000.0 };
    let power = (1..=8).rfind(|power| bytes >= base.powi(*power)).unwrap_or(0);
    let prefix = ["", if is_binary { "K" } else { "k" }, "M", "G", "T", "P", "E", "Z", "Y"];
    let (prefix, unit) = (prefix[power as usize], if is_binary { "iB" } else { "B" });
    match power {
        0 if bytes == 1.0 => "1 Byte".into(),
        0 => format!("{} Bytes", bytes as i64),
        _ => format!("{:.1} {prefix}{unit}", bytes / base.powi(power)),
    }
}

/// `2G`, `1.5 KiB` and the like. What cannot be read is 0.
fn human_to_bytes(size: &str, args: Args) -> Result<Value> {
    let [default_unit, knows_metric] = args.take(["default_unit", "handle_metric"])?;
    let size = size.trim().to_lowercase();
    let unit = size.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let number = parse_float(&size[..size.len() - unit.len()]).unwrap_or(0.0);
    let default_unit = default_unit.str_or("b")?.to_lowercase();
    let unit = if unit.is_empty() { &default_unit } else { unit.trim_start() };
    let (prefix, suffix) = unit.split_at_checked(1).unwrap_or_default();
    let base: f64 = match suffix {
        "b" if knows_metric.flag() => 1000.0,
        "" | "b" | "ib" => 1024.0,
        _ => return Ok(Value::Int(0)),
    };
    let bytes = "bkmgtpezy".find(prefix).map_or(0.0, |power| number * base.powi(power as i32));
    truncate(bytes).map(Value::Int)
}
