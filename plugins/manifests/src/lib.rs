//! What the generators of Kubernetes objects share.
//!
//! | to | use |
//! |---|---|
//! | read YAML or JSON as kubectl does | [`documents`] |
//! | turn files or values into resources | [`Objects`] |
//! | list the manifests of a plain folder | [`files_in_folder`] |
//! | ask a cluster for its version and its kinds | [`cluster`] |
//! | match labels against a selector's text | [`selector`] |
//! | read YAML with the place of every node | [`tree::parse`], [`trees`] |
//!
//! ```
//! use saltern_manifests::Objects;
//!
//! let mut objects = Objects::default();
//! objects.add_text("web.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}");
//! let expansion = objects.take_expansion();
//! assert_eq!(expansion.resources[0].id, "deployment.apps/web");
//! assert_eq!(objects.locate("deployment.apps/web", "/metadata/name").unwrap().line, 3);
//! ```

pub mod cluster;
mod folder;
mod go;
mod identity;
pub mod loose;
mod objects;
pub mod selector;
mod stream;
mod surrogates;
pub mod tree;

pub use folder::{files_in_folder, files_with_extensions};
pub use go::{
    into_value as kubectl_value, parse_integer as go_integer, plain_value as kubectl_scalar,
};
pub use objects::Objects;
pub use stream::{Document, documents, first_value, trees};
