//! Ids, random values and pauses. Their records are all that there is of them.

mod chance;
mod held;
mod random;
mod recorded;
mod sleep;

saltern_sdk::export_plugin!(
    held::Held,
    held::Observed,
    random::Bytes,
    random::Integer,
    random::Name,
    random::Shuffle,
    random::Text,
    sleep::Sleep,
);
