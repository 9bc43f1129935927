//! Acts that ask the host for `count` of something. Each says how many it got.

use saltern_sdk::bindings::saltern::plugin::types::Failure;
use saltern_sdk::bindings::saltern::plugin::{fs, machine};

use wasi::cli::stderr::get_stderr;
use wasi::random::random::get_random_bytes;

wit_bindgen::generate!({ path: "wasi.wit", world: "imports", generate_all });

pub fn take(what: &str, count: u32, path: &str) -> Result<usize, Failure> {
    Ok(match what {
        "range" => fs::read_range(path, 0, count)?.len(),
        "random" => machine::random(count).len(),
        "wasi-random" => get_random_bytes(count.into()).len(),
        "wasi-handles" => Vec::from_iter((0..count).map(|_| get_stderr())).len(),
        "wasi-stderr" => {
            let (stream, piece) = (get_stderr(), [b'x'; 1024]);
            let is_taken = |_: &u32| stream.blocking_write_and_flush(&piece).is_ok();
            (0..count).step_by(piece.len()).take_while(is_taken).count() * piece.len()
        }
        other => panic!("cannot take `{other}`"),
    })
}
