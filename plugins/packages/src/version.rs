//! The order of versions, and what a spec may ask of one.

use std::cmp::Ordering;

use saltern_sdk::protocol::manifest::matches;

#[derive(Clone, Copy)]
pub enum Scheme {
    Debian,
    Rpm,
}

/// Epoch, upstream version and revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

/// Takes the start of `text` that fits.
fn take<'a>(text: &mut &'a str, fits: impl Fn(char) -> bool) -> &'a str {
    let (start, rest) = text.split_at(text.find(|it| !fits(it)).unwrap_or(text.len()));
    *text = rest;
    start
}

fn number<'a>(text: &mut &'a str) -> (usize, &'a str) {
    let digits = take(text, |it| it.is_ascii_digit()).trim_start_matches('0');
    (digits.len(), digits)
}

fn debian<'a>(mut a: &'a str, mut b: &'a str) -> Ordering {
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ => i32::from(byte) + if byte.is_ascii_alphabetic() { 0 } else { 256 },
    };
    let mut order = Ordering::Equal;
    while order.is_eq() && !(a.is_empty() && b.is_empty()) {
        let [x, y] = [&mut a, &mut b].map(|text| take(text, |it| !it.is_ascii_digit()));
        let [x, y] = [x, y].map(|word| word.bytes().map(weight).chain([0]));
        order = x.cmp(y).then(number(&mut a).cmp(&number(&mut b)));
    }
    order
}

fn rpm(mut a: &str, mut b: &str) -> Ordering {
    /// `~`, the end, `^`, letters and digits rank in this order.
    fn segment<'a>(text: &mut &'a str) -> (u8, (usize, &'a str)) {
        take(text, |it| !it.is_ascii_alphanumeric() && !"~^".contains(it));
        match text.chars().next() {
            None => (1, (0, "")),
            Some(mark @ ('~' | '^')) => {
                *text = &text[1..];
                (if mark == '~' { 0 } else { 2 }, (0, ""))
            }
            Some('0'..='9') => (4, number(text)),
            Some(_) => (3, (0, take(text, |it| it.is_ascii_alphabetic()))),
        }
    }
    let mut order = Ordering::Equal;
    while order.is_eq() && !(a.is_empty() && b.is_empty()) {
        order = segment(&mut a).cmp(&segment(&mut b));
    }
    order
}

impl Scheme {
    pub fn compare(self, a: &str, b: &str) -> Ordering {
        let orders = parts(a).into_iter().zip(parts(b)).map(|(a, b)| match self {
            Self::Debian => debian(a, b),
            // A missing release fits any.
            Self::Rpm if a.is_empty() || b.is_empty() => Ordering::Equal,
            Self::Rpm => rpm(a, b),
        });
        orders.fold(Ordering::Equal, Ordering::then)
    }

    /// `wanted` is a version, a glob, or comparisons like `>=1.2, <2`. An epoch counts only if given.
    pub fn satisfies(self, version: &str, wanted: &str) -> bool {
        wanted.split(',').all(|clause| {
            let mut bound = clause.trim();
            let (operator, bound) = (take(&mut bound, |it| "<>=!".contains(it)), bound.trim());
            let bare = version.split_once(':').filter(|_| !bound.contains(':'));
            let version = bare.map_or(version, |(_, rest)| rest);
            let order = self.compare(version, bound);
            let is_equal = order.is_eq() || matches(bound, version);
            match operator {
                "<" => order.is_lt(),
                ">" => order.is_gt(),
                "<=" => order.is_le(),
                ">=" => order.is_ge(),
                "!=" => !is_equal,
                _ => is_equal,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ascends(scheme: Scheme, versions: &str) {
        let versions = Vec::from_iter(versions.split(' ').enumerate());
        for ((i, a), (j, b)) in versions.iter().flat_map(|a| versions.iter().map(move |b| (a, b))) {
            assert_eq!(scheme.compare(a, b), i.cmp(j), "{a} {b}");
        }
    }

    #[test]
    fn versions_are_ordered_as_by_dpkg_and_rpm() {
        ascends(
            Scheme::Debian,
            "1.0~~ 1.0~rc1 1.0 1.0-1~bpo 1.0-1 1.0-1+b1 1.0a 1.0+dfsg 1.0.1 1.9 1.010 1:0.1",
        );
        ascends(
            Scheme::Rpm,
            "1.0~rc1-1 1.0-1 1.0-1.el9 1.0-2 1.0^git1-1 1.0a-1 1.0.1-1 1.10-1 1:0.1-1",
        );
    }

    #[test]
    fn a_requirement_may_be_a_glob_or_a_range_and_leave_out_the_epoch() {
        for (wanted, fits) in [
            ("1.4-2", true),
            ("1.4", false),
            ("1.*", true),
            (">=1.2, <2", true),
            ("1:1.4-2", false),
        ] {
            assert_eq!(Scheme::Debian.satisfies("2:1.4-2", wanted), fits, "{wanted}");
        }
    }
}
