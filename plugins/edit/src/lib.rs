//! Lines and blocks in files that something else owns. Kinds and fields keep Salt's names.

mod append;
mod block;
mod comment;
mod edit;
mod key_value;
mod line;
mod pattern;
mod replace;
mod search;
#[cfg(test)]
mod tests;

saltern_sdk::export_plugin!(
    append::Append,
    append::Prepend,
    block::BlockReplace,
    comment::Comment,
    comment::Uncomment,
    key_value::KeyValue,
    line::Line,
    replace::Replace,
);
saltern_sdk::export_functions!(search::Search, search::Contains);
