//! Pages a list by two. The second page is empty, yet has a token.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::discovery::Call;
use crate::error::{Result, invalid, require};
use crate::json::Json;

const PAGE_SIZE: usize = 2;

/// A token names the last item, so a list survives deletions between its pages.
type Cursor = (String, String, bool);

pub fn page(call: &Call, kind: &str, mut items: Vec<Value>) -> Result<Value> {
    let asked = call.parameter("maxResults").and_then(|text| text.parse().ok()).unwrap_or(0);
    require!(asked <= 500 || kind.starts_with("storage"), "maxResults must be at most 500");
    let size = if asked == 0 { PAGE_SIZE } else { PAGE_SIZE.min(asked) };
    let token = |after: &str, empty: bool| {
        BASE64_STANDARD.encode(json!([call.path, after, empty]).to_string())
    };

    let mut page = json!({"kind": kind});
    items.sort_by(|a, b| a.text("name").cmp(b.text("name")));
    let given = call.parameter("pageToken").filter(|token| !token.is_empty());
    if let Some(given) = given {
        let (_, after, empty) = (BASE64_STANDARD.decode(given).ok())
            .and_then(|bytes| serde_json::from_slice::<Cursor>(&bytes).ok())
            .filter(|(path, ..)| *path == call.path)
            .ok_or_else(|| invalid("Invalid value for 'pageToken'"))?;
        if empty {
            page.set("nextPageToken", token(&after, false));
            return Ok(page);
        }
        items.retain(|item| item.text("name") > after.as_str());
    }
    if items.len() > size {
        items.truncate(size);
        page.set("nextPageToken", token(items[size - 1].text("name"), given.is_none()));
    }
    if !items.is_empty() {
        page.set("items", items);
    }
    Ok(page)
}
