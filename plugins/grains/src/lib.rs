//! The grains that a Salt tree keeps in its `grains` file. Kinds and fields keep Salt's names.

mod entries;
mod file;
mod kinds;
mod save;

saltern_sdk::export_plugin!(
    kinds::Present,
    kinds::Absent,
    kinds::Exists,
    kinds::ListPresent,
    kinds::ListAbsent,
    kinds::Append,
    entries::Entry,
);
saltern_sdk::export_functions!(save::Save, entries::Entry);
