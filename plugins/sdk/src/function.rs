//! The functions role, and the way in which a generator calls another plugin's.

use saltern_protocol::functions::{FunctionCall, Returned};
use saltern_protocol::state::Request;

use crate::bindings::to_problem;
use crate::imports::calls;
use crate::{Reader, Result, Signature, Writer};

/// Something that is called for its answer. The fields are its arguments, in their order, and grant
/// what a spec's do.
pub trait Function: Signature {
    /// [`Reader::kind`] is the name that it was called by. Without `#[spec(writes)]` a plan may call
    /// it, and it is held to what a plan may do.
    fn call(&self, host: &Writer) -> Result<Returned>;
}

pub fn answer<T: Function>(mut request: Request<'static>) -> Result<Returned> {
    let arguments = T::from_json(std::mem::take(&mut request.spec).into_owned())?;
    arguments.call(&Writer(Reader::new(request)))
}

/// For a generator: calls a function that its manifest lists.
pub fn call(call: &FunctionCall) -> Result<Returned> {
    Ok(serde_json::from_str(&calls::call(&serde_json::to_string(call)?).map_err(to_problem)?)?)
}

/// For a generator: the names of the functions that are loaded and that its manifest lists, sorted.
pub fn functions() -> Vec<String> {
    calls::functions()
}
