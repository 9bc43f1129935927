//! Jinja's filters and tests, and Salt's.

mod addresses;
mod encodings;
mod numbers;
mod predicates;
mod salt_data;
mod salt_text;
mod sequences;
mod serializers;
mod text;

pub(crate) use encodings::decode_base64;
pub(crate) use sequences::Seen;

use crate::args::blame;
use crate::methods::named;
use crate::render::Render;
use crate::{Args, Problem, Result, Value, limits};

pub(crate) type Filter = fn(&Render, &Value, Args) -> Result<Value>;
pub(crate) type Test = fn(&Render, &Value, Args) -> Result<bool>;
type Table = &'static [(&'static str, Filter)];

const TABLES: [Table; 8] = [
    sequences::FILTERS,
    text::FILTERS,
    numbers::FILTERS,
    serializers::FILTERS,
    salt_data::FILTERS,
    salt_text::FILTERS,
    encodings::FILTERS,
    addresses::FILTERS,
];

/// Those that Salt has and we have not.
const UNSUPPORTED: &str = "check_whitelist_blacklist combinations combinations_with_replacement \
    dns_check file_hashsum gen_mac get_uid http_query is_bin_file is_empty is_text_file json_query \
    list_files mac_str_to_bytes mysql_to_dict permutations rand_str random random_hash \
    random_sample random_shuffle random_str striptags urlize xml xmlattr";

pub(crate) fn filter(name: &str) -> Option<Filter> {
    TABLES.iter().find_map(|table| named(table, name))
}

pub(crate) fn test(name: &str) -> Option<Test> {
    named(predicates::TESTS, name)
}

pub(crate) fn apply(
    render: &Render,
    name: &str,
    filter: Option<Filter>,
    subject: &Value,
    args: Args,
) -> Result<Value> {
    let Some(filter) = filter else {
        if UNSUPPORTED.split(' ').any(|it| it == name) {
            fail!("the filter `{name}` is not supported");
        }
        let known = TABLES.iter().flat_map(|table| table.iter().map(|it| it.0));
        return Err(Problem::new(format!("there is no filter `{name}`")).suggest(name, known));
    };
    let _level = limits::descend()?;
    limits::spend_text(subject.as_str().map_or(0, str::len))?;
    let result = filter(render, subject, args).map_err(|problem| blame(name, problem))?;
    limits::spend_text(result.as_str().map_or(0, str::len)).map(|()| result)
}

pub(crate) fn apply_test(
    render: &Render,
    name: &str,
    test: Option<Test>,
    subject: &Value,
    args: Args,
) -> Result<bool> {
    let Some(test) = test else {
        let known = predicates::TESTS.iter().map(|it| it.0);
        return Err(Problem::new(format!("there is no test `{name}`")).suggest(name, known));
    };
    limits::spend(1)?;
    test(render, subject, args).map_err(|problem| blame(name, problem))
}

/// The result of a filter or test that takes no arguments.
fn plain<T: From<U>, U>(args: Args, result: U) -> Result<T> {
    args.none().map(|()| result.into())
}
