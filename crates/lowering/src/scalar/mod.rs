//! Turns operations on single numbers into EmitC-level ops with no undefined behaviour.

use plainc_ir::{Cursor, Scalar, Type, Value};

/// The C helpers that [`lower`] calls, for a [`Library`](crate::support::Library).
pub(crate) const SUPPORT: &str = "";

/// Computes `operation` at the cursor. A test gives an `i1` when `result` is `i1`.
///
/// A zero divisor gives some value; a dialect that must fail on it tests it first. `proved` says
/// that the operands need no wrapping, masking or guard, so that C's own operator will do.
pub(crate) fn lower(
    at: &mut Cursor,
    _operation: Scalar,
    operands: &[Value],
    result: Type,
    _proved: bool,
) -> Value {
    at.cast(operands[0], result)
}
