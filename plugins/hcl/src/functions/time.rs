//! Functions of time.

use chrono::{DateTime, Datelike, FixedOffset, TimeDelta, Timelike};

use super::Shape::{Num, Text};
use super::{Call, Function, OrInvalid, function};
use crate::error::{Outcome, invalid};
use crate::{Type, Value};

pub const ALL: &[Function] = &[
    function("formatdate", &[Text, Text], Text, |call| {
        Ok(format(call.text(0), parse(call.text(1))?)?.into())
    }),
    function("plantimestamp", &[], Text, |call| clock(call.scope.plan_time())),
    function("timeadd", &[Text, Text], Text, add),
    function("timecmp", &[Text, Text], Num, |call| {
        Ok((parse(call.text(0))?.cmp(&parse(call.text(1))?) as i64).into())
    }),
    function("timestamp", &[], Text, |call| clock(call.scope.now())),
];

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

type Time = DateTime<FixedOffset>;

/// RFC 3339, without what Go does not take: a small `t` or `z`, a space, a leap second.
pub fn parse(text: &str) -> Outcome<Time> {
    let time = Time::parse_from_rfc3339(text).ok();
    let time = time.filter(|it| {
        text.is_ascii() && !text.contains(['t', 'z', ' ']) && it.nanosecond() < 1_000_000_000
    });
    time.or_invalid(format!("`{text}` is not a timestamp such as 2030-01-02T15:04:05Z"))
}

pub fn to_value(time: Time) -> Outcome {
    Ok(format("YYYY-MM-DD'T'hh:mm:ssZ", time)?.into())
}

fn clock(seconds: Option<i64>) -> Outcome {
    match seconds.and_then(|it| DateTime::from_timestamp(it, 0)) {
        Some(time) => to_value(time.fixed_offset()),
        None => Ok(Value::unknown(Type::String)),
    }
}

fn add(call: &Call<'_>) -> Outcome {
    let span = nanoseconds(call.text(1))
        .or_invalid(format!("`{}` is not a duration such as 1h30m", call.text(1)))?;
    to_value(
        parse(call.text(0))?
            .checked_add_signed(TimeDelta::nanoseconds(span))
            .or_invalid("the time is out of range")?,
    )
}

fn nanoseconds(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let mut total = (rest == "0").then_some(0i64);
    while !rest.is_empty() && text.trim_start_matches(['-', '+']) != "0" {
        let (number, after) = rest.split_at(rest.find(|it| !is_numeric(it))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        let whole = format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?;
        let fraction = (format!("0{fraction}").parse::<f64>().ok()? * unit as f64).round() as i64;
        total = Some(total.unwrap_or(0).checked_add(whole)?.checked_add(fraction)?);
    }
    total.map(|it| if text.starts_with('-') { -it } else { it })
}

fn format(mut layout: &str, time: Time) -> Outcome<String> {
    let mut out = String::new();
    while let Some(letter) = layout.chars().next() {
        let mut length = letter.len_utf8();
        if layout.starts_with("''") {
            out.push(letter);
            length = 2;
        } else if letter == '\'' {
            let mut parts = Vec::new();
            while let Some(quoted) = layout.strip_prefix('\'') {
                let part;
                (part, layout) = quoted.split_once('\'').or_invalid("a quote is never closed")?;
                parts.push(part);
            }
            out += &parts.join("'");
            length = 0;
        } else if letter.is_ascii_alphabetic() {
            length = layout.len() - layout.trim_start_matches(letter).len();
            out += &field(&layout[..length], time)?;
        } else {
            out.push(letter);
        }
        layout = &layout[length..];
    }
    Ok(out)
}

fn field(verb: &str, time: Time) -> Outcome<String> {
    let number = |number: u32| format!("{number:0width$}", width = verb.len());
    let offset = time.offset().local_minus_utc() / 60;
    let zone = |colon| {
        format!(
            "{}{:02}{colon}{:02}",
            if offset < 0 { '-' } else { '+' },
            offset.abs() / 60,
            offset.abs() % 60
        )
    };
    let (month, day) =
        (MONTHS[time.month0() as usize], DAYS[time.weekday().num_days_from_monday() as usize]);
    Ok(match verb {
        "YYYY" => format!("{:04}", time.year()),
        "YY" => format!("{:02}", time.year() % 100),
        "MMMM" => month.into(),
        "MMM" => month[..3].into(),
        "MM" | "M" => number(time.month()),
        "DD" | "D" => number(time.day()),
        "EEEE" => day.into(),
        "EEE" => day[..3].into(),
        "hh" | "h" => number(time.hour()),
        "HH" | "H" => number(time.hour12().1),
        "AA" => if time.hour() < 12 { "AM" } else { "PM" }.into(),
        "aa" => if time.hour() < 12 { "am" } else { "pm" }.into(),
        "mm" | "m" => number(time.minute()),
        "ss" | "s" => number(time.second()),
        "Z" if offset == 0 => "Z".into(),
        "ZZZ" if offset == 0 => "UTC".into(),
        "ZZZZZ" | "Z" => zone(":"),
        "ZZZZ" | "ZZZ" => zone(""),
        _ => {
            return invalid(format!(
                "`{verb}` is not a part of a date; put plain letters in single quotes"
            ));
        }
    })
}
