//! Go's times, layouts and durations. The only zone with a name is UTC.

use crate::{Object, Result, Value};

pub const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400;
const RFC_3339: &str = "2006-01-02T15:04:05.999999999Z07:00";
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
const WEEKDAYS: [&str; 7] =
    ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];
/// What a layout can hold. Each comes before those that it starts with.
const PARTS: [&str; 32] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "2006",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2",
    "__2",
    "_2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-07:00:00",
    "-070000",
    "-07:00",
    "-0700",
    "-07",
    "Z07:00:00",
    "Z07:00",
    "Z0700",
    "Z07",
];

#[derive(Clone, Copy, Default)]
pub struct Time {
    pub seconds: i64,
    nanoseconds: i64,
    /// Seconds east of UTC.
    offset: i64,
}

fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month <= 2 { (year - 1, month + 9) } else { (year, month - 3) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 719_469
}

fn civil(days: i64) -> [i64; 3] {
    let guess = 1971 + (days * 400).div_euclid(146_097);
    let year = (guess - 3..=guess).rfind(|it| days_from_civil(*it, 1, 1) <= days).unwrap_or(guess);
    let month = (1..=12).rfind(|it| days_from_civil(year, *it, 1) <= days).unwrap_or(1);
    [year, month, days - days_from_civil(year, month, 1) + 1]
}

/// The part that a layout starts with, and whether it stands for something.
fn next_part(layout: &str) -> Option<(&str, bool)> {
    if let [b'.' | b',', digit @ (b'0' | b'9'), rest @ ..] = layout.as_bytes() {
        let more = rest.iter().take_while(|it| *it == digit).count();
        if !rest.get(more).is_some_and(u8::is_ascii_digit) {
            return Some((&layout[..2 + more], true));
        }
    }
    let fits = |part: &&str| match (*part, layout.strip_prefix(part)) {
        ("Jan" | "Mon", Some(rest)) => !rest.starts_with(|it: char| it.is_ascii_lowercase()),
        ("_2", Some(rest)) => !rest.starts_with("006"),
        (_, rest) => rest.is_some(),
    };
    let literal = &layout[..layout.chars().next()?.len_utf8()];
    Some(PARTS.into_iter().find(fits).map_or((literal, false), |part| (part, true)))
}

impl Time {
    pub fn unix(seconds: i64) -> Self {
        // Far from where the calendar's sums would overflow.
        Self { seconds: seconds.clamp(-1 << 55, 1 << 55), ..Self::default() }
    }

    pub fn zero() -> Self {
        Self::unix(days_from_civil(1, 1, 1) * DAY)
    }

    pub fn in_utc(self) -> Self {
        Self { offset: 0, ..self }
    }

    pub fn plus(self, duration: i64) -> Self {
        let nanoseconds = self.nanoseconds + duration.rem_euclid(SECOND);
        let seconds = self.seconds + duration.div_euclid(SECOND) + nanoseconds / SECOND;
        Self { seconds, nanoseconds: nanoseconds % SECOND, ..self }
    }

    pub fn since(self, earlier: Self) -> i64 {
        let whole = (self.seconds - earlier.seconds).saturating_mul(SECOND);
        whole.saturating_add(self.nanoseconds - earlier.nanoseconds)
    }

    /// Year, month, day, hour, minute and second.
    fn calendar(self) -> [i64; 6] {
        let local = self.seconds + self.offset;
        let ([year, month, day], time) = (civil(local.div_euclid(DAY)), local.rem_euclid(DAY));
        [year, month, day, time / 3600, time / 60 % 60, time % 60]
    }

    pub fn format(self, mut layout: &str) -> String {
        let [year, month, day, hour, minute, second] = self.calendar();
        let days = days_from_civil(year, month, day);
        let (month_name, weekday) =
            (MONTHS[month as usize - 1], WEEKDAYS[days.rem_euclid(7) as usize]);
        let (year_day, clock_hour) = (days - days_from_civil(year, 1, 0), (hour + 11) % 12 + 1);
        let mut text = String::new();
        while let Some((part, is_field)) = next_part(layout) {
            layout = &layout[part.len()..];
            let padded = |number: i64| format!("{number:0width$}", width = part.len());
            text += &match part {
                _ if !is_field => part.into(),
                "January" => month_name.into(),
                "Jan" => month_name[..3].into(),
                "Monday" => weekday.into(),
                "Mon" => weekday[..3].into(),
                "MST" if self.offset == 0 => "UTC".into(),
                "MST" => self.format("-0700"),
                "2006" => padded(year),
                "06" => padded(year % 100),
                "01" | "1" => padded(month),
                "02" | "2" => padded(day),
                "_2" => format!("{day:2}"),
                "002" => padded(year_day),
                "__2" => format!("{year_day:3}"),
                "15" => padded(hour),
                "03" | "3" => padded(clock_hour),
                "04" | "4" => padded(minute),
                "05" | "5" => padded(second),
                "PM" => if hour < 12 { "AM" } else { "PM" }.into(),
                "pm" => if hour < 12 { "am" } else { "pm" }.into(),
                _ if part.starts_with(['.', ',']) => {
                    let all = format!("{}{:09}", &part[..1], self.nanoseconds);
                    let cut = &all[..part.len().min(10)];
                    let short = cut.trim_end_matches('0').trim_end_matches(['.', ',']);
                    if part.ends_with('9') { short } else { cut }.into()
                }
                _ if part.starts_with('Z') && self.offset == 0 => "Z".into(),
                _ => {
                    let (size, colon) =
                        (self.offset.abs(), if part.contains(':') { ":" } else { "" });
                    let sign = if self.offset < 0 { '-' } else { '+' };
                    let all =
                        format!("{sign}{:02}{colon}{:02}{colon}00", size / 3600, size / 60 % 60);
                    all[..part.len()].into()
                }
            };
        }
        text
    }

    pub fn parse(mut layout: &str, text: &str) -> Option<Self> {
        let mut input = Input(text);
        let [mut year, mut month, mut day, mut hour, mut minute, mut second] = [0, 1, 1, 0, 0, 0];
        let (mut time, mut is_afternoon, mut year_day) = (Self::default(), None, 1);
        while let Some((part, is_field)) = next_part(layout) {
            layout = &layout[part.len()..];
            match part {
                _ if !is_field => input.0 = input.0.strip_prefix(part)?,
                "January" | "Jan" => month = 1 + input.name(&MONTHS, part == "Jan")?,
                "Monday" | "Mon" => drop(input.name(&WEEKDAYS, part == "Mon")?),
                "MST" => input.0 = input.0.trim_start_matches(|it: char| it.is_ascii_uppercase()),
                "2006" => year = input.number(4, 4)?,
                "06" => year = 1969 + (input.number(2, 2)? + 31) % 100,
                "01" | "1" => month = input.number(part.len(), 2)?,
                "02" | "2" => day = input.number(part.len(), 2)?,
                "_2" => day = input.after_spaces().number(1, 2)?,
                "002" | "__2" => year_day = input.after_spaces().number(1, 3)?,
                "15" => hour = input.number(1, 2)?,
                "03" | "3" => hour = input.number(part.len(), 2)?,
                "04" | "4" => minute = input.number(part.len(), 2)?,
                "05" | "5" => {
                    second = input.number(part.len(), 2)?;
                    time.nanoseconds = input.fraction().unwrap_or(0);
                }
                "PM" | "pm" => is_afternoon = Some(input.name(&["AM", "PM"], false)?),
                _ if part.starts_with(['.', ',']) => {}
                _ if part.starts_with('Z') && input.0.starts_with('Z') => input.0 = &input.0[1..],
                _ => {
                    let sign = 1 - 2 * input.name(&["+", "-"], false)?;
                    for unit in [3600, 60, 1].into_iter().take(part.replace(':', "").len() / 2) {
                        input.0 = input
                            .0
                            .strip_prefix(':')
                            .filter(|_| part.contains(':'))
                            .unwrap_or(input.0);
                        time.offset += sign * unit * input.number(2, 2)?;
                    }
                }
            }
        }
        hour = is_afternoon.map_or(hour, |half| hour % 12 + 12 * half);
        let days = days_from_civil(year, month, day);
        let is_valid = civil(days) == [year, month, day] && hour < 24 && minute < 60 && second < 60;
        time.seconds =
            (days + year_day - 1) * DAY + hour * 3600 + minute * 60 + second - time.offset;
        (is_valid && input.0.is_empty() && time.offset.abs() < 25 * 3600).then_some(time)
    }
}

struct Input<'a>(&'a str);

impl Input<'_> {
    fn after_spaces(&mut self) -> &mut Self {
        self.0 = self.0.trim_start_matches(' ');
        self
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let length = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.0) = self.0.split_at(length);
        digits.parse().ok().filter(|_| length >= least)
    }

    fn fraction(&mut self) -> Option<i64> {
        let rest = self.0.strip_prefix(['.', ','])?;
        let length =
            Some(rest.bytes().take_while(u8::is_ascii_digit).count()).filter(|it| *it > 0)?;
        self.0 = &rest[length..];
        format!("{:0<9.9}", &rest[..length]).parse().ok()
    }

    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i64> {
        (0..).zip(names).find_map(|(index, name)| {
            let name = if is_short { &name[..3] } else { name };
            let (start, rest) = self.0.split_at_checked(name.len())?;
            start.eq_ignore_ascii_case(name).then(|| self.0 = rest).map(|()| index)
        })
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn method(&self, name: &str, arguments: &[Value]) -> Option<Result> {
        let [year, month, day, hour, minute, second] = self.calendar();
        let other = arguments.first().and_then(Value::as_object::<Self>).copied();
        let after = |units: i64| {
            self.seconds.wrapping_mul(units).wrapping_add(self.nanoseconds / (SECOND / units))
        };
        Some(Ok(match (name, arguments) {
            ("Year", []) => Value::int(year),
            ("Month", []) => self.format("January").into(),
            ("Weekday", []) => self.format("Monday").into(),
            ("Day", []) => Value::int(day),
            ("YearDay", []) => {
                Value::int(days_from_civil(year, month, day) - days_from_civil(year, 1, 0))
            }
            ("Hour", []) => Value::int(hour),
            ("Minute", []) => Value::int(minute),
            ("Second", []) => Value::int(second),
            ("Nanosecond", []) => Value::int(self.nanoseconds),
            ("Unix", []) => self.seconds.into(),
            ("UnixMilli", []) => after(1000).into(),
            ("UnixMicro", []) => after(1_000_000).into(),
            ("UnixNano", []) => after(SECOND).into(),
            ("UTC" | "Local", []) => Value::object(self.in_utc()),
            ("String", []) => self.text()?.into(),
            ("IsZero", []) => (self.since(Self::zero()) == 0).into(),
            ("Format", [Value::Text(layout)]) => self.format(&layout.lossy()).into(),
            ("Add", [Value::Int(duration, _)]) => Value::object(self.plus(*duration)),
            ("AddDate", [Value::Int(years, _), Value::Int(months, _), Value::Int(days, _)]) => {
                let [years, months, days] = [years, months, days].map(|it| i64::from(*it as i32));
                let months = month - 1 + months;
                let to = days_from_civil(
                    year + years + months.div_euclid(12),
                    months.rem_euclid(12) + 1,
                    day + days,
                );
                let seconds = self.seconds + (to - days_from_civil(year, month, day)) * DAY;
                Value::object(Self { seconds: Self::unix(seconds).seconds, ..*self })
            }
            ("Before", _) => (self.since(other?) < 0).into(),
            ("After", _) => (self.since(other?) > 0).into(),
            ("Equal", _) => (self.since(other?) == 0).into(),
            _ => return None,
        }))
    }

    fn text(&self) -> Option<String> {
        Some(self.format("2006-01-02 15:04:05.999999999 -0700 MST"))
    }

    fn marshal(&self) -> std::result::Result<Value, Vec<(&'static str, Value)>> {
        Ok(self.format(RFC_3339).into())
    }
}

/// Nanoseconds, from a text such as `1h30m`.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let mut total = 0_i64;
    while rest != "0" || total != 0 {
        let (number, after) = rest.split_at(rest.find(|it| !is_numeric(it))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let fraction = number.parse::<f64>().ok()?.fract();
        let whole: i64 = format!("0{}", number.split('.').next()?).parse().ok()?;
        let part = whole.checked_mul(unit)?.checked_add((fraction * unit as f64).round() as i64)?;
        total = total.checked_add(part)?;
        if rest.is_empty() {
            break;
        }
    }
    Some(if text.starts_with('-') { -total } else { total })
}

/// Whole seconds as Go prints a duration.
pub fn format_seconds(seconds: i64) -> String {
    let (sign, size) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (size / 3600, size / 60 % 60, size % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
