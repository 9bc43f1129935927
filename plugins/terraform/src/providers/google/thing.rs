//! A network, a cluster or a bucket: its manifest, and the attributes that follow from its name.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::{Dependency, Marked};
use saltern_sdk::protocol::{Object, Resource};
use saltern_sdk::{Problem, Result, Value as Json, json};

use super::table::{self, Entry, put};
use super::{manifest, setting, types};
use crate::providers::{Attribute, Instance, ResourceType, Schema, output, with};

const NAME: &str = "/metadata/annotations/crossplane.io~1external-name";
const SOURCES: [&str; 3] = ["source_ranges", "source_tags", "source_service_accounts"];

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Network,
    Subnetwork,
    Firewall,
    Cluster,
    NodePool,
    Bucket,
}

impl Sort {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "google_compute_network" => Self::Network,
            "google_compute_subnetwork" => Self::Subnetwork,
            "google_compute_firewall" => Self::Firewall,
            "google_container_cluster" => Self::Cluster,
            "google_container_node_pool" => Self::NodePool,
            "google_storage_bucket" => Self::Bucket,
            _ => return None,
        })
    }

    /// Its service, its version and its kind as Crossplane has them, and its arguments.
    fn facts(self) -> (&'static str, &'static str, &'static str, &'static [Entry]) {
        match self {
            Self::Network => ("compute", "v1beta1", "Network", types::NETWORK),
            Self::Subnetwork => ("compute", "v1beta1", "Subnetwork", types::SUBNETWORK),
            Self::Firewall => ("compute", "v1alpha1", "Firewall", types::FIREWALL),
            Self::Cluster => ("container", "v1beta2", "Cluster", types::CLUSTER),
            Self::NodePool => ("container", "v1beta1", "NodePool", types::NODE_POOL),
            Self::Bucket => ("storage", "v1alpha3", "Bucket", types::BUCKET),
        }
    }

    fn root(self) -> &'static str {
        if self == Self::Bucket { "/spec" } else { "/spec/forProvider" }
    }

    /// The argument that says where it is, and the provider's that stands in for that.
    fn place(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Subnetwork => Some(("region", "region")),
            Self::Cluster | Self::NodePool => Some(("location", "zone")),
            Self::Network | Self::Firewall | Self::Bucket => None,
        }
    }
}

/// Texts joined, which is unknown or sensitive if any of them is.
fn joined(parts: &[&Value]) -> Value {
    let text: Option<String> = parts.iter().map(|it| it.as_str()).collect();
    let whole = text.map_or(Value::unknown(Type::String), Value::from);
    whole.sensitive_if(parts.iter().any(|it| it.is_sensitive()))
}

pub struct Thing {
    sort: Sort,
    entries: &'static [Entry],
    is_observed: bool,
    schema: Schema,
}

impl Thing {
    pub fn managed(sort: Sort) -> Self {
        Self::new(sort, sort.facts().3, false)
    }

    pub fn observed(sort: Sort) -> Self {
        Self::new(sort, &[], true)
    }

    fn new(sort: Sort, entries: &'static [Entry], is_observed: bool) -> Self {
        let text = || Attribute::computed(Type::String);
        let settable = || Attribute { is_read_only: false, ..text() };
        let mut schema = table::schema(entries).with("name", Attribute::required(Type::String));
        schema = schema.with("project", settable()).with("id", text()).with("self_link", text());
        schema = sort.place().iter().fold(schema, |all, (name, _)| all.with(name, settable()));
        let schema = match sort {
            Sort::Cluster => {
                schema.with("endpoint", text()).with("master_auth", Attribute::computed(Type::Any))
            }
            Sort::Bucket => schema.with("url", text()),
            _ => schema,
        };
        Self { sort, entries, is_observed, schema }
    }

    fn place(&self, instance: &Instance) -> Value {
        let Some((own, inherited)) = self.sort.place() else { return Value::null(Type::String) };
        let of_cluster = instance.argument("cluster");
        let of_cluster =
            of_cluster.as_str().and_then(|path| path.split('/').nth(3)).map(Value::from);
        let given = Some(instance.argument(own)).filter(|it| !it.is_null());
        given
            .or(of_cluster)
            .unwrap_or_else(|| setting(instance.provider, instance.around, inherited))
    }

    /// The path of its cluster if it is a pool, and else its own.
    fn path(&self, instance: &Instance) -> Value {
        let project = setting(instance.provider, instance.around, "project");
        let (place, mut name) = (self.place(instance), instance.argument("name"));
        let (above, below) = match self.sort {
            Sort::Bucket => return name,
            Sort::Network => ("/global", "/networks/"),
            Sort::Firewall => ("/global", "/firewalls/"),
            Sort::Subnetwork => ("/regions/", "/subnetworks/"),
            Sort::Cluster | Sort::NodePool => ("/locations/", "/clusters/"),
        };
        if self.sort == Sort::NodePool {
            name = instance.argument("cluster");
            if name.as_str().is_some_and(|it| it.contains('/')) {
                return name;
            }
        }
        let place = if self.sort.place().is_some() { place } else { "".into() };
        joined(&[&"projects/".into(), &project, &above.into(), &place, &below.into(), &name])
    }

    fn check(&self, instance: &Instance) -> Result<()> {
        let (own, usual) =
            (instance.argument("project"), setting(instance.provider, instance.around, "project"));
        if own.as_str().zip(usual.as_str()).is_some_and(|(own, usual)| own != usual) {
            return Err(Problem::new("a `project` other than the provider's is not supported")
                .field("/project")
                .hint("give that project a provider block with an `alias`"));
        }
        let is_checked = instance.around.source.setting().checks_only;
        if let Some((own, inherited)) =
            self.sort.place().filter(|_| self.place(instance).is_null() && !is_checked)
        {
            return Err(Problem::new(format!(
                "it needs `{own}`, as its provider has no `{inherited}`"
            )));
        }
        let is_off = |name: &str| {
            instance.argument(name).is_null() || instance.argument(name).as_bool() == Some(false)
        };
        if self.sort == Sort::Cluster
            && !self.is_observed
            && is_off("remove_default_node_pool")
            && is_off("enable_autopilot")
        {
            return Err(Problem::new("a cluster's default node pool is not supported").hint(
                "set `remove_default_node_pool = true`, and declare a `google_container_node_pool`",
            ));
        }
        if self.sort == Sort::Firewall {
            check_source(instance)?;
        }
        let warn = |text: &str| instance.around.warn(Problem::new(text).resource(instance.address));
        if !instance.argument("node_count").is_null() {
            warn("`node_count` counts only when the pool is made: Saltern never resizes one");
        }
        if instance.argument("force_destroy").as_bool() == Some(true) {
            warn("in spite of `force_destroy`, only an empty bucket can be deleted");
        }
        Ok(())
    }
}

/// Google takes an ingress rule with no source to be about the whole internet.
fn check_source(firewall: &Instance) -> Result<()> {
    let direction = firewall.argument("direction");
    let may_be_egress = direction.is_unknown() || direction.as_str() == Some("EGRESS");
    if may_be_egress || SOURCES.iter().any(|it| !firewall.argument(it).is_null()) {
        return Ok(());
    }
    Err(Problem::new(
        "an ingress rule needs `source_ranges`, `source_tags` or `source_service_accounts`",
    )
    .hint("to match everybody, write `source_ranges = [\"0.0.0.0/0\"]`"))
}

impl ResourceType for Thing {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        self.check(instance)?;
        let ((service, version, kind, _), root) = (self.sort.facts(), self.sort.root());
        let mut spec = Marked::from(json!({
            "apiVersion": format!("{service}.gcp.crossplane.io/{version}"),
            "kind": kind,
            "metadata": { "name": instance.address },
            "spec": { "providerConfigRef": { "name": instance.provider.address } },
        }));
        put(&mut spec, NAME, &instance.argument("name"));
        table::lower(self.entries, instance.arguments, root, &mut spec);
        let place = Some(self.place(instance)).filter(|it| !it.is_null());
        match self.sort.place() {
            Some(_) if self.sort == Sort::NodePool => {
                put(&mut spec, &format!("{root}/cluster"), &self.path(instance))
            }
            Some((name, _)) => put(
                &mut spec,
                &format!("{root}/{name}"),
                &place.unwrap_or(Value::unknown(Type::String)),
            ),
            None => {}
        }
        if let Some(mode) = instance.argument("networking_mode").as_str() {
            let way = match mode {
                "ROUTES" => "useRoutes",
                "VPC_NATIVE" => "useIpAliases",
                _ => {
                    let problem =
                        Problem::new("`networking_mode` must be `VPC_NATIVE` or `ROUTES`");
                    return Err(problem.field("/networking_mode"));
                }
            };
            put(&mut spec, &format!("{root}/ipAllocationPolicy/{way}"), &true.into());
        }
        if self.is_observed {
            spec.value["spec"]["managementPolicies"] = json!(["Observe"]);
        }
        let mut resource = manifest(&format!("{service}.gcp.crossplane.io/{kind}"), spec);
        resource
            .handling
            .options
            .extend([("replaces".into(), true.into()), ("exports".into(), false.into())]);
        let protection = instance.argument("deletion_protection");
        resource.lifecycle.prevent_destroy =
            !protection.is_null() && protection.as_bool() != Some(false);
        Ok(Some(resource))
    }

    /// An id follows from the name, so a whole first plan can be shown.
    fn foresee(&self, instance: &Instance) -> Value {
        let (name, mut id) = (instance.argument("name"), self.path(instance));
        if self.sort == Sort::NodePool {
            id = joined(&[&id, &"/nodePools/".into(), &name]);
        }
        let root = match self.sort.facts().0 {
            "compute" => "https://www.googleapis.com/compute/v1/",
            "container" => "https://container.googleapis.com/v1/",
            _ => "https://www.googleapis.com/storage/v1/b/",
        };
        let mut known = vec![
            ("self_link", joined(&[&root.into(), &id])),
            ("id", id),
            ("project", setting(instance.provider, instance.around, "project")),
        ];
        known.extend(self.sort.place().map(|(argument, _)| (argument, self.place(instance))));
        known.extend(
            (self.sort == Sort::Bucket).then(|| ("url", joined(&[&"gs://".into(), &name]))),
        );
        with(&self.schema.foresee(instance.arguments), known)
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let rewritten = |name: &str, rewrite: fn(&str) -> String| {
            let value = output(found, name);
            value.as_str().map(rewrite).map_or(value, Value::from)
        };
        let authority = rewritten("clusterCA", |pem| BASE64_STANDARD.encode(pem));
        let access = [
            ("endpoint", rewritten("endpoint", |url| url.trim_start_matches("https://").into())),
            ("master_auth", Value::tuple([Value::object([("cluster_ca_certificate", authority)])])),
        ];
        Ok(with(&self.foresee(instance), access.into_iter().filter(|_| self.sort == Sort::Cluster)))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        Ok(table::pointers(self.entries, path, self.sort.root()))
    }

    /// Whatever has the name is adopted anyway.
    fn import(&self, instance: &Instance, id: &str) -> Result<Object> {
        if instance
            .argument("name")
            .as_str()
            .is_some_and(|name| id.rsplit('/').next() != Some(name))
        {
            return Err(Problem::new(format!("`{id}` is not what the resource's `name` names")));
        }
        Ok(Object::new())
    }

    /// Only what names it and what its manifest must have, since the state file is full of Google's own defaults.
    fn inherit(&self, instance: &Instance, _: &Json) -> Result<Option<Resource>> {
        let naming = ["name", "region", "location", "cluster", "network", "deletion_protection"];
        let needed = ["ip_cidr_range", "direction", "allow", "deny"];
        let names = naming.into_iter().chain(needed).chain(SOURCES);
        let mut arguments = Vec::from_iter(names.map(|name| (name, instance.argument(name))));
        arguments.push(("remove_default_node_pool", true.into()));
        self.lower(&Instance { arguments: &Value::object(arguments), ..*instance })
    }
}
