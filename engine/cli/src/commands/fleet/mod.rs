//! A master, a minion, and the commands that talk to a master.
//!
//! | module | job |
//! |---|---|
//! | `counsel` | puts questions to the generator that knows Salt's config, targets and output |
//! | `master`, `steward`, `desk` | the master: its start, what it serves, and its socket's requests |
//! | `minion`, `supply` | the minion, and a call with the master's files and pillar |
//! | `keys`, `target`, `runners` | `saltern key`, `target` and `run` |

mod counsel;
mod desk;
pub mod keys;
pub mod master;
pub mod minion;
pub mod runners;
mod steward;
pub mod supply;
pub mod target;

/// The folders, among a master's wares, of what its operator has listed.
const PLUGINS: &str = "plugins";
const POLICIES: &str = "policies";
