use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::wake::{PathChange, Signal};
use saltern_sdk::{Field, serde_json};

use crate::inotify::Inotify;

#[test]
fn inotify_tags_by_folder_and_leaves_out_what_is_masked_or_excluded() -> Result<()> {
    let exclude = json!(["/a/skip", "*.sw[o-p]", { r"\d$": { "regex": true } }]);
    let files = json!({ "/a/": { "recurse": true, "exclude": exclude }, "/b": null });
    let settings = Inotify::from_json(json!({ "files": files, "coalesce": true }))?;
    let at = |place, path: &str, change, folder| {
        (place, Signal::Path { path: path.into(), change, folder })
    };
    let signals = vec![
        at(0, "/a/x", PathChange::Create, true),
        at(0, "/a/x/y", PathChange::Modify, false),
        at(0, "/a/x/y", PathChange::Modify, false),
        at(0, "/a/x/y", PathChange::Attrib, false),
        at(0, "/a/skipped", PathChange::Create, false),
        at(0, "/a/x/.y.swp", PathChange::Create, false),
        at(0, "/a/log1", PathChange::Create, false),
        at(1, "/b", PathChange::MovedTo, false),
        (1, Signal::Missed),
    ];
    let step = FakeHost::default().step(&settings, Moment { signals, ..Moment::default() })?;
    let expected = json!([
        { "tag": "/a", "data": { "path": "/a/x", "change": "IN_CREATE|IN_ISDIR" } },
        { "tag": "/a/x", "data": { "path": "/a/x/y", "change": "IN_MODIFY" } },
        { "tag": "/b", "data": { "path": "/b", "change": "IN_MODIFY" } },
        { "tag": "/b", "data": { "path": "/b", "change": "IN_Q_OVERFLOW" } },
    ]);
    assert_eq!(serde_json::to_value(step.events)?, expected);
    Ok(())
}
