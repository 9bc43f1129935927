//! Finds the key file of an account at Google: in a Secret, a variable or a file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use saltern_model::ports::Suppliers;
use saltern_model::protocol::connection::{KeySource, secret_key};
use saltern_model::{Context, Problem, Record, Result, to_path};
use serde_json::Value;

use crate::Network;

/// The key file, if it is in a Secret of the stack.
pub fn kept_key(
    account: &Record,
    source: &KeySource,
    suppliers: &dyn Suppliers,
) -> Result<Option<Vec<u8>>> {
    let KeySource::Secret { namespace, name, key } = source else { return Ok(None) };
    let secret = suppliers.one(&secret_key(namespace, name), account.parent.as_deref())?;
    secret.map(|it| value_in(&it.record.spec, name, key)).transpose()
}

impl Network {
    /// `None` stands for the metadata server.
    pub(crate) fn key_file(&self, source: &KeySource) -> Result<Option<Vec<u8>>> {
        let read = |path: &std::path::Path| {
            let is_unfit = |it: std::fs::Metadata| !it.is_file() || it.len() > 1 << 20;
            if path.metadata().is_ok_and(is_unfit) {
                return Err(Problem::new(format!("`{}` is no key file", path.display()))
                    .hint("that is a regular file of at most 1 MiB"));
            }
            std::fs::read(path).context(|| format!("cannot read `{}`", path.display()))
        };
        Ok(Some(match (source, &self.operator.google_key_file) {
            (KeySource::Secret { namespace, name, key }, _) => {
                value_in(&self.secret_in_cluster(namespace, name)?, name, key)?
            }
            (KeySource::Environment(name), _) => std::env::var(name)
                .map_err(|_| Problem::new(format!("the variable `{name}` is not set")))?
                .into(),
            (KeySource::File(path), _) => read(&to_path(path))?,
            (KeySource::Ambient, Some(path)) => read(path)?,
            (KeySource::Ambient, None) if self.operator.metadata_server => return Ok(None),
            (KeySource::Ambient, None) => {
                return Err(Problem::new(
                    "it names no key, and GOOGLE_APPLICATION_CREDENTIALS is not set",
                )
                .hint(
                    "to have the metadata server asked, set `metadata-server: true` in the config",
                ));
            }
        }))
    }
}

/// As the API server reads a Secret: `stringData` outranks `data`.
fn value_in(secret: &Value, name: &str, key: &str) -> Result<Vec<u8>> {
    if let Some(text) = secret["stringData"][key].as_str() {
        return Ok(text.into());
    }
    let encoded = secret["data"][key].as_str().ok_or_else(|| {
        let maps = ["data", "stringData"].into_iter().filter_map(|it| secret[it].as_object());
        let known = maps.flat_map(|map| map.keys().map(String::as_str));
        Problem::new(format!("the Secret `{name}` has no key `{key}`")).suggest(key, known)
    })?;
    BASE64_STANDARD
        .decode(encoded.replace(['\r', '\n'], ""))
        .map_err(|_| Problem::new(format!("`{key}` of the Secret `{name}` is not base64")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Operator;

    /// This only chooses. No test ever asks a metadata server.
    #[test]
    fn only_the_operator_chooses_the_metadata_server() {
        let choice = |metadata_server| {
            let operator = Operator { metadata_server, ..Operator::default() };
            Network::new(operator, Default::default()).key_file(&KeySource::Ambient)
        };
        assert!(choice(false).unwrap_err().hint.unwrap().contains("metadata-server: true"));
        assert_eq!(choice(true), Ok(None));
    }
}
