//! When the local time next fits a pattern.

use jiff::civil::Date;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Timestamp, ToSpan};
use saltern_model::protocol::agenda::Dates;

/// The 29th of February may be eight years away.
const DAYS_AHEAD: usize = 8 * 366;

/// A time that summer time skips comes as much later. One that it repeats comes once, unless the
/// pattern takes every hour.
pub fn next_after(patterns: &[Dates], now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let today = zone.to_datetime(now).date();
    let next = |dates: &Dates| {
        let first = dates.year.and_then(|it| Date::new(it, 1, 1).ok()).unwrap_or(today).max(today);
        let mut days = first.series(1.day()).take(DAYS_AHEAD).filter(|it| fits(dates, *it));
        days.find_map(|day| times_on(dates, day, zone).filter(|it| *it > now).min())
    };
    patterns.iter().filter_map(next).min()
}

fn fits(Dates { year, months, days, weekdays, .. }: &Dates, day: Date) -> bool {
    let takes = |list: &[i8], value| list.is_empty() || list.contains(&value);
    year.is_none_or(|it| it == day.year())
        && takes(months, day.month())
        && takes(days, day.day())
        && takes(weekdays, day.weekday().to_sunday_zero_offset())
}

fn times_on(dates: &Dates, day: Date, zone: &TimeZone) -> impl Iterator<Item = Timestamp> {
    let chosen = |list: &[i8], count| {
        Vec::from_iter((0..count).filter(|it| list.is_empty() || list.contains(it)))
    };
    let (mut times, minutes) = (Vec::new(), chosen(&dates.minutes, 60));
    for hour in chosen(&dates.hours, 24) {
        for time in minutes.iter().flat_map(|it| jiff::civil::Time::new(hour, *it, dates.second, 0))
        {
            let local = zone.to_ambiguous_timestamp(day.to_datetime(time));
            let is_repeated = matches!(local.offset(), AmbiguousOffset::Fold { .. });
            times.extend(local.compatible());
            times.extend(local.later().ok().filter(|_| is_repeated && dates.hours.is_empty()));
        }
    }
    times.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In UTC, for a machine in Berlin.
    fn next_three(dates: Dates, after: &str) -> Vec<String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let next = |now: &Timestamp| next_after(std::slice::from_ref(&dates), *now, &zone);
        let times = std::iter::successors(after.parse().ok(), next);
        times.skip(1).take(3).map(|it| it.to_string()[..16].to_owned()).collect()
    }

    #[test]
    fn a_daily_job_runs_once_on_the_days_when_summer_time_begins_and_ends() {
        let daily = || Dates { hours: vec![2], minutes: vec![30], ..Dates::default() };
        let spring = ["2030-03-30T01:30", "2030-03-31T01:30", "2030-04-01T00:30"];
        assert_eq!(next_three(daily(), "2030-03-30T00:00Z"), spring);
        let autumn = ["2030-10-26T00:30", "2030-10-27T00:30", "2030-10-28T01:30"];
        assert_eq!(next_three(daily(), "2030-10-26T00:00Z"), autumn);
    }

    #[test]
    fn an_hourly_job_runs_in_the_repeated_hour_too() {
        let hourly = Dates { minutes: vec![30], ..Dates::default() };
        let times = ["2030-10-27T00:30", "2030-10-27T01:30", "2030-10-27T02:30"];
        assert_eq!(next_three(hourly, "2030-10-27T00:00Z"), times);
    }

    #[test]
    fn a_date_comes_once_however_far_off_and_one_that_does_not_exist_never() {
        let noon = Dates { hours: vec![12], minutes: vec![0], months: vec![2], ..Dates::default() };
        let once = Dates { year: Some(2050), days: vec![1], ..noon.clone() };
        assert_eq!(next_three(once, "2030-01-01T00:00Z"), ["2050-02-01T11:00"]);
        assert_eq!(
            next_three(Dates { days: vec![30], ..noon.clone() }, "2030-01-01T00:00Z"),
            [""; 0]
        );
        let sundays = next_three(Dates { weekdays: vec![0], ..noon }, "2030-02-20T00:00Z");
        assert_eq!(sundays[..2], ["2030-02-24T11:00", "2031-02-02T11:00"]);
    }
}
