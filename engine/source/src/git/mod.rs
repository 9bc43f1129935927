//! Git, with no `git` program and no checkout, so nothing in a repository is ever run.
//!
//! | module | job |
//! |---|---|
//! | `snapshot` | a commit's files, with its links and submodules |
//! | `repository` | from a revision to a commit whose objects are at hand |
//! | `local`, `wire`, `protocol` | the refs of a repository here, and the talk with one elsewhere |
//! | `store`, `pack`, `object` | objects on disk and in packs |

mod local;
mod object;
mod pack;
mod protocol;
mod repository;
mod snapshot;
mod store;
mod wire;

pub use local::is_bare;
pub use repository::Repositories;
pub use snapshot::{Found, Snapshot};
