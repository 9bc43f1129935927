//! The kinds that touch nothing in the cloud: `Provider`, `ProviderConfig`, and those refused.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::{self, KeySource, Offer, secret_key};
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::protocol::{OnRemoval, pointer};
use saltern_sdk::{Field, Kind, Module};

use crate::json::{members, text};
use crate::manifest::read_head;
use crate::path::{is_segment, last_segment};
use crate::shape::Shape::{Any, Choice, Fields, Text};
use crate::shape::{Member, fault, field, read_fields};

crate::object_kind!(
    "Crossplane's package for Google Cloud. It is only recorded: nothing is fetched or run.",
    Provider,
    kind = "pkg.crossplane.io/Provider"
);

crate::object_kind!(
    "A Google Cloud project, and where its credentials are.",
    ProviderConfig {
        /// Makes it the Secret that its own `secretRef` names.
        #[spec(rename = "stringData", sensitive)]
        string_data: Option<Value>,
    },
    kind = "gcp.crossplane.io/ProviderConfig"
);

/// All but `package` are about the controller that Crossplane would run.
const PROVIDER: &[Member] = &[
    field("package", Text).required(),
    field("commonLabels", Any),
    field("controllerConfigRef", Any),
    field("ignoreCrossplaneConstraints", Any),
    field("packagePullPolicy", Any),
    field("packagePullSecrets", Any),
    field("revisionActivationPolicy", Any),
    field("revisionHistoryLimit", Any),
    field("runtimeConfigRef", Any),
    field("skipDependencyResolution", Any),
];

const SOURCES: &[&str] = &["Secret", "Environment", "Filesystem", "InjectedIdentity", "None"];
const SECRET_REF: &[Member] = &[
    field("namespace", Text).required(),
    field("name", Text).required(),
    field("key", Text).required(),
];
const CREDENTIALS: &[Member] = &[
    field("source", Choice(SOURCES)).required(),
    field("secretRef", Fields(SECRET_REF)),
    field("env", Fields(&[field("name", Text).required()])),
    field("fs", Fields(&[field("path", Text).required()])),
];
const CONFIG: &[Member] =
    &[field("projectID", Text).required(), field("credentials", Fields(CREDENTIALS)).required()];

/// The plan of an object whose record is all there is of it.
fn plan_record(object: &Value, host: &Reader) -> Plan {
    let before = host.previous().map(|previous| previous.spec.as_deref().unwrap_or(object));
    let (old, new) = (before.map_or(&Value::Null, |it| &it["spec"]), &object["spec"]);
    let dropped = members(old).filter(|(name, _)| new.get(name).is_none());
    let changed = members(new).chain(dropped).filter(|(name, _)| old[name] != new[name]);
    let change = |(name, _): (&String, _)| {
        Change::new(&pointer::child("/spec", name), old[name].clone(), new[name].clone())
    };
    let plan = Plan::from_changes(changed.map(change).collect());
    if before.is_none() { Plan { action: Verdict::Create, ..plan } } else { plan }
}

impl Module for Provider {
    fn describe(&self, host: &Reader) -> Result<Description> {
        let object = self.to_json();
        read_head(&object, host.kind(), "v1")?;
        let spec = read_fields(&[PROVIDER], &object["spec"], "/spec")?;
        let package = text(&spec["package"]);
        if last_segment(package).split([':', '@']).next() != Some("provider-gcp") {
            let problem = fault("/spec/package", format_args!("`{package}` is not supported"));
            return Err(
                problem.hint("Saltern does the work of `provider-gcp`, and runs no package")
            );
        }
        Ok(Description { on_removal: Some(OnRemoval::Delete), ..Description::default() })
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        Ok(plan_record(&self.to_json(), host))
    }

    fn apply(&self, _: &Writer) -> Result<()> {
        Ok(())
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

impl ProviderConfig {
    /// Its name, its project, and where its key is.
    fn read(&self) -> Result<(String, String, KeySource)> {
        let object = self.to_json();
        let metadata = read_head(&object, Self::NAME, "v1beta1")?;
        let spec = read_fields(&[CONFIG], &object["spec"], "/spec")?;
        let (project, credentials) = (text(&spec["projectID"]), &spec["credentials"]);
        if !is_segment(project) {
            return Err(fault("/spec/projectID", "is not the id of a project"));
        }
        let source = text(&credentials["source"]);
        let part = |holder: &str, name: &str| match credentials[holder][name].as_str() {
            Some(value) => Ok(value.to_owned()),
            None => Err(fault(
                "/spec/credentials",
                format!("needs `{holder}` for the source `{source}`"),
            )),
        };
        let key = match source {
            "Secret" => KeySource::Secret {
                namespace: part("secretRef", "namespace")?,
                name: part("secretRef", "name")?,
                key: part("secretRef", "key")?,
            },
            "Environment" => KeySource::Environment(part("env", "name")?),
            "Filesystem" => KeySource::File(part("fs", "path")?),
            _ => KeySource::Ambient,
        };
        Ok((text(&metadata["name"]).into(), project.into(), key))
    }

    fn offer(&self, host: &Reader) -> Result<()> {
        let (_, project, credentials) = self.read()?;
        host.output("projectID", project.as_str());
        host.offer(Offer::Google { project, credentials });
        Ok(())
    }
}

impl Module for ProviderConfig {
    fn describe(&self, _: &Reader) -> Result<Description> {
        let (name, _, key) = self.read()?;
        let mut provides = vec![connection::Provider::Google.key(&name)];
        let needs = match key {
            KeySource::Secret { namespace, name, .. } if self.string_data.is_some() => {
                provides.push(secret_key(&namespace, &name));
                Vec::new()
            }
            KeySource::Secret { namespace, name, .. } => {
                vec![secret_key(&namespace, &name), secret_key("", &name)]
            }
            _ => Vec::new(),
        };
        Ok(Description {
            provides,
            needs,
            on_removal: Some(OnRemoval::Delete),
            ..Description::default()
        })
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        self.offer(host).map(|()| plan_record(&self.to_json(), host))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.offer(host)
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

/// Claims the provider's other kinds, so that they are refused by name and not sent to a cluster.
pub struct Unsupported(Value);

impl Field for Unsupported {
    const SCHEMA: saltern_sdk::Rope = Value::SCHEMA;

    fn from_json(value: Value) -> Result<Self> {
        Ok(Self(value))
    }

    fn to_json(&self) -> Value {
        self.0.clone()
    }
}

impl Kind for Unsupported {
    const NAME: &'static str = "*.gcp.crossplane.io/*";
    const REPLACING: &'static [&'static str] = &[];
    const MANIFEST: saltern_sdk::Rope = saltern_sdk::Rope::Text(
        r#"{"*.gcp.crossplane.io/*":{"schema":{"description":"Any other kind of the provider is refused."}}}"#,
    );
}

fn refuse<T>(host: &Reader) -> Result<T> {
    use crate::{Bucket, Cluster, Firewall, Network, NodePool, Subnetwork};
    let known = [
        Network::NAME,
        Subnetwork::NAME,
        Firewall::NAME,
        Cluster::NAME,
        NodePool::NAME,
        Bucket::NAME,
    ];
    let message = format!("the kind `{}` is not supported", host.kind());
    // The groups are so alike that only the kinds themselves are compared.
    let written = last_segment(host.kind());
    let problem = Problem::new(message).field("/kind");
    Err(match known.iter().find(|it| last_segment(it) == written) {
        Some(right) => problem.hint(format!("did you mean `{right}`?")),
        None => problem.suggest(written, known.map(last_segment)),
    })
}

impl Module for Unsupported {
    fn describe(&self, host: &Reader) -> Result<Description> {
        refuse(host)
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        refuse(host)
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        refuse(host)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        refuse(host)
    }
}
