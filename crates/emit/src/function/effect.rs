//! What an op may do.

/// What evaluating something may do, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    /// Less than any op does. Nothing folds where this is all that is allowed.
    Nothing,
    Pure,
    /// It reads a variable that only loads and assignments touch.
    Local,
    Read,
    Write,
    /// It may also change any variable, or is control flow.
    Barrier,
}
