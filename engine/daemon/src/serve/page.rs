//! The web page's own files, which hold no data and so need no token.

use http::StatusCode;

use super::reply::{Response, whole};

const SCRIPT: &str = "text/javascript; charset=utf-8";

pub fn file(path: &str) -> Option<Response> {
    let (form, text) = match path {
        "/" => ("text/html; charset=utf-8", include_str!("../../page/index.html")),
        "/icon.svg" => ("image/svg+xml", include_str!("../../page/icon.svg")),
        "/page.css" => ("text/css; charset=utf-8", include_str!("../../page/page.css")),
        "/page.js" => (SCRIPT, include_str!("../../page/page.js")),
        "/dom.js" => (SCRIPT, include_str!("../../page/dom.js")),
        "/fleet.js" => (SCRIPT, include_str!("../../page/fleet.js")),
        "/graph.js" => (SCRIPT, include_str!("../../page/graph.js")),
        "/changes.js" => (SCRIPT, include_str!("../../page/changes.js")),
        _ => return None,
    };
    Some(whole(StatusCode::OK, form, text))
}
