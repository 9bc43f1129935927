//! From SLS files to the low state: the list of state functions to call, in Salt's order.

mod declaration;
mod extend;
mod high;
mod low;
mod order;
mod requisite;

pub use high::High;
pub use low::Chunk;
pub use order::LowState;
pub use requisite::{Requisite, Targets};

use saltern_sdk::Problem;

/// Every mistake that one stage of the compiler found.
pub type Problems = Vec<Problem>;

fn unless_any<T>(problems: Problems, value: T) -> Result<T, Problems> {
    if problems.is_empty() { Ok(value) } else { Err(problems) }
}
