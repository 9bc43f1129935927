//! From a chart and parameters to documents.

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_gotemplate::formats::to_json_value;
use saltern_gotemplate::{Map, World};
use saltern_sdk::prelude::*;
use sha2::{Digest, Sha256};

use crate::capabilities::Capabilities;
use crate::chart::Chart;
use crate::cluster::Cluster;
use crate::documents::{self, Document};
use crate::params::Params;
use crate::{coalesce, dependencies, repository, schema, templates, values};

const MAX_NAME: usize = 53;

/// What templates see as `.Release`.
#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub revision: u32,
    pub is_upgrade: bool,
}

/// All that Helm knows of a release before it installs it.
pub struct Rendered {
    pub release: Release,
    /// `Chart.yaml`, as a release's record has it.
    pub metadata: Value,
    /// The operator's own values, without the chart's.
    pub values: Value,
    pub notes: String,
    /// From the `crds/` folders.
    pub crds: Vec<Document>,
    /// From the templates, hooks among them, in the order in which Helm installs kinds.
    pub documents: Vec<Document>,
    /// A template called `lookup`, which was not allowed. This then tells the stack's random values
    /// from any others.
    pub blind_seed: Option<String>,
}

impl Release {
    pub fn first(source: &Source, params: &Params) -> Result<Self> {
        let name = params.name.clone().unwrap_or_else(|| "release-name".into());
        let is_label = |label: &str| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if name.len() > MAX_NAME || !name.split('.').all(is_label) {
            let rule = format!("use at most {MAX_NAME} small letters, digits, `-` and `.`");
            return Err(Problem::new(format!("`{name}` cannot name a release")).hint(rule));
        }
        let namespace = match &source.setting().namespace {
            Some(given) => Some(given.clone()),
            None => source.connection()?.map(|it| it.namespace),
        };
        let namespace = namespace.filter(|it| !it.is_empty()).unwrap_or_else(|| "default".into());
        Ok(Self { name, namespace, revision: 1, is_upgrade: false })
    }

    fn to_value(&self) -> Map {
        let map = Map::from_iter([
            ("Name", &*self.name),
            ("Namespace", &self.namespace),
            ("Service", "Helm"),
        ]);
        map.insert("Revision", saltern_gotemplate::Value::int(self.revision));
        map.insert("IsInstall", !self.is_upgrade);
        map.insert("IsUpgrade", self.is_upgrade);
        map
    }
}

pub fn render(source: &Source, params: &Params, release: Release) -> Result<Rendered> {
    let mut chart = repository::load(source, params)?;
    if chart.metadata.is_library() {
        return Err(
            Problem::new("a library chart cannot be installed").at(chart.origin_of("Chart.yaml"))
        );
    }
    let own_values = values::given(source, params, Some(&chart))?;
    dependencies::select(&mut chart, &own_values)?;
    let values = coalesce::with_defaults(&chart, &own_values, coalesce::Nulls::Delete)?;
    if !params.skip_schema_validation {
        schema::check(&chart, &to_json_value(&values.clone().into())?)?;
    }

    let mut crds = Vec::new();
    if !params.skip_crds {
        gather_crds(&chart, &chart.metadata.name, &mut crds)?;
    }
    let cluster = Cluster::of(source)?;
    let capabilities = Capabilities::find(source, params, cluster.as_ref(), &crds)?;
    capabilities.check(&chart)?;

    let setting = source.setting();
    let readable = cluster.as_ref().filter(|_| setting.allows_lookup);
    let missed_lookup = std::cell::Cell::new(false);
    let lookup = |words: [&str; 4]| match readable {
        Some(cluster) => cluster.lookup(words).map_err(|problem| problem.message.into()),
        None => {
            missed_lookup.set(true);
            Ok(Map::default())
        }
    };
    let world = World {
        seed: format!("{}/{}/{}", setting.seed, release.namespace, release.name).into(),
        epoch: setting.epoch.try_into().unwrap_or(i64::MAX),
        clock: saltern_sdk::machine::now().as_secs().try_into().unwrap_or(i64::MAX),
        lookup: Some(&lookup),
    };
    let shared = Map::from_iter([
        ("Release", release.to_value().into()),
        ("Capabilities", capabilities.into_value()),
    ]);

    let (mut notes, mut documents) = (String::new(), Vec::new());
    for mut file in templates::run(&chart, values, &shared, world, readable)? {
        file.is_sensitive |= params.is_sensitive;
        if file.path == format!("{}/templates/NOTES.txt", chart.metadata.name) {
            notes = String::from_utf8_lossy(&file.output.text).into();
        } else if !file.path.ends_with("NOTES.txt") {
            documents.extend(documents::of_template(&file)?);
        }
    }
    let is_skipped = |event: &String| params.skip_hooks || params.skip_tests && event == "test";
    documents.retain(|document| !document.hooks.iter().any(is_skipped));
    documents::sort(&mut documents);
    let (metadata, values) = (chart.metadata.to_json(), to_json_value(&own_values.into())?);
    let blind_seed =
        missed_lookup.get().then(|| BASE64_STANDARD.encode(Sha256::digest(&setting.seed)));
    Ok(Rendered { release, metadata, values, notes, crds, documents, blind_seed })
}

fn gather_crds(chart: &Chart, path: &str, crds: &mut Vec<Document>) -> Result<()> {
    for (name, data) in chart.files.iter().filter(|(name, _)| name.starts_with("crds/")) {
        if [".yaml", ".yml", ".json"].iter().any(|it| name.to_lowercase().ends_with(it)) {
            crds.extend(documents::of_file(
                &format!("{path}/{name}"),
                &chart.origin_of(name).file,
                data,
            )?);
        }
    }
    for inner in &chart.subcharts {
        gather_crds(inner, &format!("{path}/charts/{}", inner.metadata.name), crds)?;
    }
    Ok(())
}
