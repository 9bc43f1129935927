//! The output `release`.

use saltern_gotemplate::formats::to_json_value;
use saltern_sdk::prelude::*;

use crate::params::Params;
use crate::render::Rendered;
use crate::values;

const CLOAK: &str = "(sensitive value)";

/// What `helm get metadata` says of a release, with its notes and the operator's values. The
/// sensitive `settings` are cloaked in those.
pub fn of(source: &Source, params: &Params, rendered: &Rendered) -> Result<Value> {
    let Rendered { release, metadata, .. } = rendered;
    let mut cloaked = params.clone();
    for setting in cloaked.settings.iter_mut().filter(|it| it.is_sensitive) {
        setting.value = CLOAK.into();
    }
    // A later setting may lead into what is now a cloak.
    let values = values::given(source, &cloaked, None).unwrap_or_default();
    Ok(json!({
        "name": release.name,
        "namespace": release.namespace,
        "revision": release.revision,
        "chart": metadata["name"],
        "version": metadata["version"],
        "app-version": metadata["appVersion"],
        "notes": rendered.notes,
        "values": to_json_value(&values.into())?,
    }))
}
