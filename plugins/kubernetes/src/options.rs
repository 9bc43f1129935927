//! The settings that a generator may give beside a manifest. `docs/kubernetes.md` lists them.

use saltern_sdk::prelude::*;

#[derive(Clone, Copy)]
pub enum Flag {
    /// The object as the cluster has it is the output `object`.
    Report,
    /// For an object that is only read: it need not exist.
    MayBeAbsent,
    /// It is made if it is missing. Otherwise it is left as it is, and belongs to nobody.
    OnlyCreate,
    /// An object that no stack has marked, and whose values are right, is taken on with no write.
    AdoptQuietly,
    /// A change to an immutable field replaces it.
    Replace,
    /// A Namespace or a definition goes with all that is in it, unless another stack has some.
    DeleteContents,
    /// It counts as ready once it exists.
    ReadyAtOnce,
}

impl Flag {
    pub fn is_set(self, host: &Reader) -> bool {
        let name = match self {
            Self::Report => "report",
            Self::MayBeAbsent => "may-be-absent",
            Self::OnlyCreate => "only-create",
            Self::AdoptQuietly => "adopt-quietly",
            Self::Replace => "replace",
            Self::DeleteContents => "delete-contents",
            Self::ReadyAtOnce => "ready-at-once",
        };
        host.option(name).is_some_and(|it| *it == true)
    }
}
