//! The loop optimiser. It works on trees of loops over arrays, and knows no dialect.

mod poly;
mod target;

pub use poly::{Poly, Term};
pub use target::Target;
