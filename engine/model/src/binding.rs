//! Where a resource's real thing is, for those that the host signs in for.

use saltern_protocol::connection::{Provider, Selector};
use saltern_protocol::is_default;
use serde::{Deserialize, Serialize};

/// A connection as it was chosen and found. It holds no credential of the operator's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    /// How the host signs in.
    pub provider: Provider,
    /// What the source chose, without what the operator's flags added.
    #[serde(default, skip_serializing_if = "is_default")]
    pub selector: Selector,
    /// Tells this place from every other. It is `address` where nothing better could be read.
    pub realm: String,
    /// The server's URL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub address: String,
    /// What the operator calls it.
    pub name: String,
    /// The namespace of objects that name none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: String,
    /// That namespace as it first was, or as it was last named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub home: String,
}

impl Binding {
    /// Whether both lead to one place, though one user may know no more of it than its address.
    pub fn is_same_place(&self, other: &Self) -> bool {
        let goes_by_address = |it: &Self| !it.address.is_empty() && it.realm == it.address;
        self.realm == other.realm
            || self.address == other.address && (goes_by_address(self) || goes_by_address(other))
    }

    /// The place with its default namespace, for whoever approves a plan.
    pub fn in_full(&self) -> String {
        match self.namespace.as_str() {
            "" => self.in_words(),
            namespace => {
                format!("the cluster {}, with the default namespace `{namespace}`", self.in_words())
            }
        }
    }

    /// The place, for a message.
    pub fn in_words(&self) -> String {
        match (self.name.as_str(), self.address.as_str()) {
            _ if self.provider == Provider::Google => format!("the project `{}`", self.realm),
            ("", _) => "no cluster".into(),
            (name, "") => format!("`{name}`"),
            (name, address) => format!("`{name}` ({address})"),
        }
    }
}
