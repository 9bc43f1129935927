//! The names of things in Google Cloud, and the requests that reach them.

use std::fmt;

use saltern_sdk::Request;

/// One of Google's APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Compute,
    Container,
    Storage,
}

impl Service {
    /// A request for a path below the API's root.
    pub fn request(self, method: &str, path: &str) -> Request {
        let (endpoint, root) = match self {
            Self::Compute => ("compute", "compute/v1"),
            Self::Container => ("container", "v1"),
            Self::Storage => ("storage", "storage/v1"),
        };
        Request::new(endpoint, method, &Vec::from_iter(root.split('/').chain(path.split('/'))))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Networks,
    Subnetworks,
    Firewalls,
    Clusters,
    NodePools,
    Buckets,
}

impl Collection {
    /// The Crossplane kind of its things.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Networks => "Network",
            Self::Subnetworks => "Subnetwork",
            Self::Firewalls => "Firewall",
            Self::Clusters => "Cluster",
            Self::NodePools => "NodePool",
            Self::Buckets => "Bucket",
        }
    }

    pub fn service(self) -> Service {
        match self {
            Self::Networks | Self::Subnetworks | Self::Firewalls => Service::Compute,
            Self::Clusters | Self::NodePools => Service::Container,
            Self::Buckets => Service::Storage,
        }
    }

    /// The form of a path, with a capital word for each part that varies.
    pub fn pattern(self) -> &'static str {
        match self {
            Self::Networks => "projects/PROJECT/global/networks/NAME",
            Self::Subnetworks => "projects/PROJECT/regions/LOCATION/subnetworks/NAME",
            Self::Firewalls => "projects/PROJECT/global/firewalls/NAME",
            Self::Clusters => "projects/PROJECT/locations/LOCATION/clusters/NAME",
            Self::NodePools => {
                "projects/PROJECT/locations/LOCATION/clusters/CLUSTER/nodePools/NAME"
            }
            Self::Buckets => "projects/_/buckets/NAME",
        }
    }

    /// The rule that a name breaks, if it is not one that Google accepts.
    pub fn rule_broken_by(self, name: &str) -> Option<String> {
        let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
        if self == Self::Buckets {
            let fits = (3..=222).contains(&name.len())
                && name.split('.').all(|part| (1..=63).contains(&part.len()))
                && name.chars().all(|it| is_plain(it) || "-_.".contains(it))
                && name.starts_with(is_plain)
                && name.ends_with(is_plain);
            let rule =
                "3 to 63 lower-case letters, digits, `-`, `_` and `.`, with no sign at an end";
            return (!fits).then(|| rule.into());
        }
        let longest = if self.service() == Service::Container { 40 } else { 63 };
        let fits = name.len() <= longest
            && name.chars().all(|it| is_plain(it) || it == '-')
            && name.starts_with(|it: char| it.is_ascii_lowercase())
            && name.ends_with(is_plain);
        let rule = "lower-case letters, digits and `-`, with a letter first and no `-` last";
        (!fits).then(|| format!("up to {longest} {rule}"))
    }
}

/// Where a thing is. The parts that its collection's pattern lacks are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloudPath {
    pub collection: Collection,
    pub project: String,
    pub location: String,
    pub cluster: String,
    pub name: String,
}

/// Whether text can be one part of a path. Projects in a domain have `.` and `:`.
pub fn is_segment(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:".contains(it))
}

/// What follows the last `/`.
pub fn last_segment(text: &str) -> &str {
    text.rsplit('/').next().unwrap_or(text)
}

/// The region of a zone, or the region itself.
pub fn region_of(location: &str) -> &str {
    match location.rsplit_once('-') {
        Some((region, _)) if region.ends_with(|it: char| it.is_ascii_digit()) => region,
        _ => location,
    }
}

impl CloudPath {
    pub fn new(collection: Collection, project: &str, location: &str, name: &str) -> Self {
        let part = |word, value: &str| match collection.pattern().contains(word) {
            true => value.to_owned(),
            false => String::new(),
        };
        let (project, location) = (part("PROJECT", project), part("LOCATION", location));
        Self { collection, project, location, cluster: String::new(), name: name.into() }
    }

    /// Reads a URL, a path, or the tail of one down to a bare name. What that leaves out is taken
    /// from `project` and `location`.
    pub fn parse(
        collection: Collection,
        text: &str,
        project: &str,
        location: &str,
    ) -> Option<Self> {
        let tail = match text.starts_with("https://") {
            true => text.get(text.find("/projects/")?..)?,
            false => text,
        };
        let mut path = Self::new(collection, project, location, "");
        let mut pattern = collection.pattern().rsplit('/');
        for segment in tail.trim_start_matches('/').rsplit('/') {
            let part = match pattern.next()? {
                "PROJECT" => &mut path.project,
                "LOCATION" => &mut path.location,
                "CLUSTER" => &mut path.cluster,
                "NAME" => &mut path.name,
                word if word == segment || (word, segment) == ("locations", "zones") => continue,
                _ => return None,
            };
            *part = is_segment(segment).then(|| segment.into())?;
        }
        Some(path)
    }

    /// The path of a pool of this cluster.
    pub fn pool(&self, name: &str) -> Self {
        let (cluster, name) = (self.name.clone(), name.into());
        Self { collection: Collection::NodePools, cluster, name, ..self.clone() }
    }

    /// The name of the cluster that this is, or is a pool of.
    pub fn cluster_name(&self) -> &str {
        if self.cluster.is_empty() { &self.name } else { &self.cluster }
    }

    pub fn service(&self) -> Service {
        self.collection.service()
    }

    fn below_root(&self) -> String {
        match self.collection {
            Collection::Buckets => format!("b/{}", self.name),
            _ => self.to_string(),
        }
    }

    /// The thing's URL, as Google writes it.
    pub fn link(&self) -> String {
        let root = match self.service() {
            Service::Compute => "https://www.googleapis.com/compute/v1",
            Service::Container => "https://container.googleapis.com/v1",
            Service::Storage => "https://www.googleapis.com/storage/v1",
        };
        format!("{root}/{}", self.below_root())
    }

    pub fn request(&self, method: &str) -> Request {
        self.service().request(method, &self.below_root())
    }

    /// A POST to one of the thing's own methods: `/switchToCustomMode`, `:setManagement`.
    pub fn action(&self, suffix: &str) -> Request {
        let mut request = self.request("POST");
        request.path.push_str(suffix);
        request
    }

    /// The POST that creates the thing.
    pub fn insertion(&self) -> Request {
        let path = self.below_root();
        self.service().request("POST", path.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    /// The collection of the operations that work on the thing.
    pub fn operations(&self) -> String {
        let Self { project, location, .. } = self;
        match self.service() {
            Service::Container => format!("projects/{project}/locations/{location}/operations"),
            _ if location.is_empty() => format!("projects/{project}/global/operations"),
            _ => format!("projects/{project}/regions/{location}/operations"),
        }
    }
}

impl fmt::Display for CloudPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filled = self.collection.pattern().split('/').map(|word| match word {
            "PROJECT" => &self.project,
            "LOCATION" => &self.location,
            "CLUSTER" => &self.cluster,
            "NAME" => &self.name,
            word => word,
        });
        f.write_str(&Vec::from_iter(filled).join("/"))
    }
}
