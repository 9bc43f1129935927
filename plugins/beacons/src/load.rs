//! `load`.

use saltern_sdk::Field;
use saltern_sdk::prelude::*;

use crate::{kernel_file, polled};

const PERIODS: [&str; 3] = ["1m", "5m", "15m"];

/// Tells when a load average is outside its range.
#[derive(Spec)]
#[spec(beacon = "load")]
pub struct Load {
    /// The ranges, each `[LOWEST, HIGHEST]`.
    averages: Ranges,
    /// Tell only when an average leaves its range.
    #[spec(default)]
    onchangeonly: bool,
    /// With `onchangeonly`: one that is outside from the start counts. Default: true.
    emitatstartup: Option<bool>,
}

#[derive(Spec)]
struct Ranges {
    /// Over a minute.
    #[spec(rename = "1m")]
    one: Option<Vec<f64>>,
    /// Over five.
    #[spec(rename = "5m")]
    five: Option<Vec<f64>>,
    /// Over fifteen.
    #[spec(rename = "15m")]
    fifteen: Option<Vec<f64>>,
}

/// The cursor says of each average whether it is below its range (-1), in it, or above it (1).
impl Beacon for Load {
    fn step(&self, host: &Reader, moment: &Moment) -> Result<Step> {
        let text = kernel_file(host, "/proc/loadavg")?;
        let loads = text.split(' ').take(3).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let Ranges { one, five, fifteen } = &self.averages;
        let side = |(range, load): (&Option<Vec<f64>>, &f64)| match range.as_deref() {
            None => Ok(0),
            Some([lowest, highest]) => Ok(i64::from(load > highest) - i64::from(load < lowest)),
            Some(_) => Err(Problem::new("each of `averages` must be `[LOWEST, HIGHEST]`")),
        };
        let sides = [one, five, fifteen].into_iter().zip(&loads).map(side);
        let sides = sides.collect::<Result<Vec<_>>>()?;
        let is_news = |(at, side): (usize, &i64)| match (self.onchangeonly, moment.is_first) {
            _ if *side == 0 => false,
            (false, _) => true,
            (true, true) => self.emitatstartup != Some(false),
            (true, false) => moment.cursor[at] != *side,
        };
        let event = Event::new("", PERIODS.into_iter().zip(loads).collect());
        let events = Vec::from_iter(sides.iter().enumerate().any(is_news).then_some(event));
        Ok(Step { cursor: sides.to_json(), ..polled(moment, events) })
    }
}
