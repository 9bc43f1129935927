//! What a survey tells a plan, and a plan its apply. It is one string of words, as hundreds of
//! hints cross to the host and back, and a mapping costs several times as much to parse.

use saltern_sdk::prelude::*;

use crate::discovery::{self, Served};
use crate::live::Stamp;
use crate::manifest::Manifest;

/// What a survey saw of one object.
pub enum Seen {
    Absent,
    Present(Stamp),
    Unknown,
}

pub fn write(served: &Served, seen: &Seen) -> Value {
    let scope = if served.namespaced { "namespaced" } else { "global" };
    let seen = match seen {
        Seen::Absent => "absent",
        Seen::Present(stamp) => &stamp.pack(),
        Seen::Unknown => "",
    };
    [&served.plural, scope, seen].join(" ").into()
}

fn words(hint: Option<&Value>) -> Option<[&str; 3]> {
    let mut words = hint?.as_str()?.splitn(3, ' ');
    Some([words.next()?, words.next()?, words.next()?])
}

pub fn served(hint: Option<&Value>) -> Option<Served> {
    words(hint).map(|[plural, scope, _]| Served::new(plural, scope == "namespaced"))
}

/// Asks the server only if there is no hint.
pub fn served_or_found(host: &Reader, manifest: &Manifest<'_>) -> Result<Option<Served>> {
    served(host.hint()).map_or_else(|| discovery::find_kind(host, manifest), |it| Ok(Some(it)))
}

pub fn seen(hint: Option<&Value>) -> Seen {
    match words(hint) {
        Some([_, _, "absent"]) => Seen::Absent,
        Some([_, _, stamp]) => Stamp::unpack(stamp).map_or(Seen::Unknown, Seen::Present),
        None => Seen::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use std::mem::discriminant;

    use super::*;

    #[test]
    fn a_hint_reads_as_it_was_written() {
        let packed = "uid ours others 1 an opaque version";
        let stamp = Stamp::unpack(packed).expect("a stamp");
        for (namespaced, saw) in
            [(true, Seen::Present(stamp)), (false, Seen::Absent), (true, Seen::Unknown)]
        {
            let hint = write(&Served::new("pods", namespaced), &saw);
            let served = served(Some(&hint)).map(|it| (it.plural, it.namespaced));
            assert_eq!(served, Some(("pods".into(), namespaced)));
            match (saw, seen(Some(&hint))) {
                (Seen::Present(_), Seen::Present(stamp)) => assert_eq!(stamp.pack(), packed),
                (saw, read) => assert_eq!(discriminant(&saw), discriminant(&read), "{hint}"),
            }
        }
        assert!(served(Some(&json!({ "detached": true }))).is_none());
    }
}
