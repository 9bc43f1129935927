//! What all the folders of one build share: its parameters, its schema and its limits.

use std::cell::{Cell, OnceCell};

use saltern_manifests::tree::MAX_DEPTH;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::node::Node;
use crate::schema::Schema;

const PARAMETERS: [&str; 3] = ["load-restrictor", "api-versions", "overrides"];
/// A base that is included twice counts twice, so this ends a tree that doubles at each level.
const MAX_FOLDERS: usize = 10_000;
const MAX_NODES: usize = 3_000_000;

pub struct Run<'a> {
    pub source: &'a Source,
    /// Whether a kustomization may load only the files in and below its folder.
    pub is_restricted: bool,
    pub api_versions: Vec<Value>,
    /// Fields that take the place of those in the top kustomization.
    pub overrides: Object,
    pub schema: Schema,
    /// Set if the top kustomization asks for `buildMetadata`.
    pub records_provenance: OnceCell<()>,
    folders: Cell<usize>,
    nodes: Cell<usize>,
}

impl<'a> Run<'a> {
    pub fn new(source: &'a Source) -> Result<Self> {
        if let Some(name) = source.given_names().find(|name| !PARAMETERS.contains(name)) {
            let problem = Problem::new(format!("a kustomization has no use for `{name}`"));
            return Err(problem.suggest(name, PARAMETERS));
        }
        let params = source.marked_params().value;
        let is_restricted = match &params["load-restrictor"] {
            Value::Null => true,
            choice if choice == "LoadRestrictionsRootOnly" => true,
            choice if choice == "LoadRestrictionsNone" => false,
            _ => {
                return Err(Problem::new(
                    "`load-restrictor` must be `LoadRestrictionsRootOnly` or `LoadRestrictionsNone`",
                ));
            }
        };
        let api_versions = match &params["api-versions"] {
            Value::Null => Vec::new(),
            Value::Array(versions) => versions.clone(),
            version => vec![version.clone()],
        };
        let overrides = match &params["overrides"] {
            Value::Null => Object::new(),
            Value::Object(fields) => fields.clone(),
            _ => return Err(Problem::new("`overrides` must be a mapping")),
        };
        Ok(Self {
            overrides,
            source,
            is_restricted,
            api_versions,
            schema: Schema::default(),
            records_provenance: OnceCell::new(),
            folders: Cell::new(0),
            nodes: Cell::new(0),
        })
    }

    pub fn count_folder(&self) -> Result<()> {
        self.folders.update(|it| it + 1);
        match self.folders.get() > MAX_FOLDERS {
            true => Err(Problem::new(format!(
                "the build includes bases and components more than {MAX_FOLDERS} times"
            ))),
            false => Ok(()),
        }
    }

    pub fn count_nodes(&self, count: usize) -> Result<()> {
        self.nodes.update(|it| it.saturating_add(count));
        match self.nodes.get() > MAX_NODES {
            true => Err(Problem::new("the build reads and copies more than 3 million YAML nodes")),
            false => Ok(()),
        }
    }

    /// A copy of `node` that will lie `depth` levels inside an object.
    pub fn copy(&self, node: &Node, depth: usize) -> Result<Node> {
        check_depth(depth + node.depth())?;
        self.count_nodes(node.weight())?;
        Ok(node.clone())
    }
}

pub fn check_depth(depth: usize) -> Result<()> {
    match depth > MAX_DEPTH {
        true => Err(Problem::new(format!("the result nests more than {MAX_DEPTH} levels deep"))),
        false => Ok(()),
    }
}
