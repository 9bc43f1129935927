//! What the server means when it says no.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

use crate::manifest::{Manifest, items, text};
use crate::secret;

/// The ways in which validation says that a field cannot change.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "cannot change",
    "may not change",
    "may not be changed",
    "updates to statefulset spec",
    "are forbidden",
];

/// How the server begins to tell of a field that its schema does not allow.
const MISFIT: &str = "failed to create typed patch object";

pub struct Refusal {
    pub status: u16,
    message: String,
    /// Null unless the body is a `Status`.
    details: Value,
}

impl Refusal {
    pub fn read(response: &Response) -> Self {
        let mut body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let (message, details) = match body["message"].as_str().filter(|_| body["kind"] == "Status")
        {
            Some(message) => (message.to_owned(), body["details"].take()),
            None => (String::from_utf8_lossy(&response.body).trim().to_owned(), Value::Null),
        };
        Self { status: response.status, message, details }
    }

    /// A 404 that names no object says that the kind is not served, or comes from a proxy.
    pub fn is_absent(&self) -> bool {
        self.status == 404 && self.details["name"].is_string()
    }

    pub fn is_unserved(&self) -> bool {
        self.status == 404 && !self.is_absent()
    }

    pub fn lacks_namespace(&self) -> bool {
        self.is_absent() && self.details["kind"] == "namespaces"
    }

    /// Admission misses something that the object refers to, such as a Pod's service account.
    pub fn lacks_referent(&self) -> bool {
        matches!(self.status, 403 | 404)
            && !self.lacks_namespace()
            && !self.is_unserved()
            && ["\" not found", "no PriorityClass"].iter().any(|it| self.message.contains(it))
    }

    pub fn is_webhook_down(&self) -> bool {
        self.status == 500 && self.message.contains("failed calling webhook")
    }

    fn causes(&self) -> &[Value] {
        items(&self.details["causes"])
    }

    /// The fields that the server names, as pointers.
    pub fn fields(&self, manifest: &Value) -> Vec<String> {
        let mut fields =
            Vec::from_iter(self.causes().iter().map(|it| to_pointer(text(&it["field"]), manifest)));
        fields.dedup();
        fields
    }

    /// Whether all that is wrong is that fields cannot change.
    pub fn is_immutable(&self) -> bool {
        // A cause is `Invalid value: VALUE: WHY`, and the value may hold any words.
        let says_so = |cause: &Value| {
            let why = text(&cause["message"]).rsplit(['}', ']']).next().unwrap_or_default();
            let why = why.rsplit_once("\": ").map_or(why, |(_, why)| why);
            let is_forbidden = cause["reason"] == "FieldValueForbidden";
            let why = if is_forbidden { text(&cause["message"]) } else { why };
            IMMUTABLE.iter().any(|words| why.contains(words))
        };
        self.status == 422 && !self.causes().is_empty() && self.causes().iter().all(says_so)
    }

    /// `act` follows "refused to".
    pub fn problem(&self, act: &str) -> Problem {
        let Self { status, message, .. } = self;
        let problem = Problem::new(match status {
            429 | 500.. => format!("the cluster failed to {act} ({status}): {message}"),
            _ => format!("the cluster refused to {act} ({status}): {message}"),
        });
        if *status == 401 {
            problem.hint("its credentials are wrong, or have expired")
        } else if self.lacks_namespace() {
            problem.hint("add the Namespace to the stack, or create it first")
        } else if self.causes().iter().any(|it| it["reason"] == "NamespaceTerminating") {
            problem.hint("apply again once the namespace is gone")
        } else {
            problem
        }
    }

    /// The error for a manifest that was not accepted, with the field at fault. `live` is the
    /// object that was to change.
    pub fn blame(&self, manifest: &Manifest<'_>, live: &Value) -> Problem {
        let misfit = self.message.strip_prefix(MISFIT).and_then(|it| it.split_once("): "));
        let (mut problem, field) = match misfit {
            Some((_, why)) => {
                let path = why.trim_start_matches("errors:").trim_start();
                let field = to_pointer(path.split(": ").next().unwrap_or(path), manifest.whole);
                (Problem::new(format!("it is not a valid {}: {why}", manifest.kind)), Some(field))
            }
            None => (self.problem("apply it"), self.fields(manifest.whole).into_iter().next()),
        };
        problem.field = field.filter(|it| !it.is_empty()).map(Into::into);
        if manifest.is_secret() {
            problem.message = secret::mask(problem.message, [manifest.whole, live]);
        }
        problem
    }
}

/// Follows a path such as `spec.ports[0].name` or `.spec.env[name="A"]` into a manifest, as far as
/// it leads. Keys may hold dots, so only the manifest can tell where one ends.
fn to_pointer(mut path: &str, mut value: &Value) -> String {
    let mut found = String::new();
    while let Some((key, inner, rest)) = step(path, value) {
        (found, value, path) = (pointer::child(&found, &key), inner, rest);
    }
    found
}

fn step<'p, 'v>(path: &'p str, value: &'v Value) -> Option<(String, &'v Value, &'p str)> {
    let path = path.strip_prefix(['.', '[']).unwrap_or(path);
    if let Value::Array(items) = value {
        let (selector, rest) = path.split_once(']')?;
        let fits = |item: &Value| {
            let mut pairs = selector.split(',').filter_map(|pair| pair.split_once('='));
            pairs.any(|(key, wanted)| key != "protocol" && item[key].to_string().as_str() == wanted)
        };
        let index = selector.parse().ok().or_else(|| items.iter().position(fits))?;
        return Some((index.to_string(), items.get(index)?, rest));
    }
    let candidates = value.as_object()?.iter().filter_map(|(key, inner)| {
        let rest = path.strip_prefix(key.as_str()).filter(|_| !key.is_empty())?;
        (rest.is_empty() || rest.starts_with(['.', '[', ']']))
            .then(|| (key.clone(), inner, rest.strip_prefix(']').unwrap_or(rest)))
    });
    candidates.max_by_key(|(key, ..)| key.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sample() -> Value {
        json!({
            "metadata": { "labels": { "a": "1", "a.b/c": "2" } },
            "spec": { "ports": [{ "port": 80 }, { "port": 443, "name": "tls" }] },
        })
    }

    #[test]
    fn follows_each_spelling_of_a_path() {
        for (path, expected) in [
            ("spec.ports[1].name", "/spec/ports/1/name"),
            (r#".spec.ports[port=443,protocol="TCP"].name"#, "/spec/ports/1/name"),
            ("metadata.labels[a.b/c]", "/metadata/labels/a.b~1c"),
            (".metadata.labels.a.b/c", "/metadata/labels/a.b~1c"),
            ("spec.ports[7].name", "/spec/ports"),
            ("status", ""),
        ] {
            assert_eq!(to_pointer(path, &sample()), expected, "{path}");
        }
    }

    #[test]
    fn a_value_that_says_immutable_is_not_an_immutable_field() {
        let refusal = |message: &str| {
            let causes = json!([{ "reason": "FieldValueInvalid", "message": message }]);
            Refusal { status: 422, message: String::new(), details: json!({ "causes": causes }) }
        };
        assert!(refusal(r#"Invalid value: {"a":"b"}: field is immutable"#).is_immutable());
        assert!(!refusal(r#"Invalid value: "immutable!": must be a DNS label"#).is_immutable());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_path_leads_to_a_part_of_the_manifest(
            path in r#"(spec|ports|metadata|labels|port=80|[.\[\]a01é"=,]){0,10}"#,
        ) {
            prop_assert!(sample().pointer(&to_pointer(&path, &sample())).is_some());
        }
    }
}
