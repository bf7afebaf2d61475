//! What the readers of the readable form and of mangled names share.

use plainc_ir::{Context, Type, TypeError, limits};

use crate::{Error, excerpt, too_deep};

/// A place in a text, and how many types are open there.
pub(super) struct Scanner<'a> {
    pub ctx: &'a Context,
    pub rest: &'a str,
    length: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(ctx: &'a Context, text: &'a str) -> Self {
        Self { ctx, rest: text, length: text.len(), depth: 0 }
    }

    pub fn offset(&self) -> usize {
        self.length - self.rest.len()
    }

    /// Passes over `prefix`, if it comes next.
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|next| !keep(next)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = if self.rest.is_empty() { "the end".into() } else { excerpt(self.rest) };
        fault(self.offset(), format!("expected {what}, found {found}"))
    }

    /// Starts a type, and gives its offset for [`Scanner::close`].
    pub fn open(&mut self) -> Result<usize, Error> {
        self.depth += 1;
        match self.depth <= limits::NESTING {
            true => Ok(self.offset()),
            false => Err(fault(self.offset(), too_deep())),
        }
    }

    /// Ends the type `ty`, which must keep its own rules.
    pub fn close(&mut self, start: usize, ty: Type) -> Result<Type, Error> {
        self.depth -= 1;
        self.ctx.check_type(ty).map(|()| ty).map_err(|error| fault(start, error))
    }

    /// The block whose parameters `list` gives, as [`parameter_list`] takes them.
    pub fn block(&self, start: usize, list: Vec<Option<Type>>) -> Result<Type, Error> {
        let (params, variadic) = parameter_list(self.ctx, list).map_err(|why| fault(start, why))?;
        Ok(self.ctx.block_pointer(self.ctx.c_function(Type::VOID, params, variadic)))
    }
}

pub(super) fn fault(offset: usize, cause: impl ToString) -> Error {
    Error::Syntax { offset, cause: cause.to_string() }
}

/// The parameters in `list`, where `None` is `...` and a lone void means that there are none, and
/// whether they are variadic.
pub(super) fn parameter_list(
    ctx: &Context,
    mut list: Vec<Option<Type>>,
) -> Result<(Vec<Type>, bool), TypeError> {
    if list == [Some(Type::VOID)] {
        list.clear();
    }
    let variadic = list.pop_if(|last| last.is_none()).is_some();
    let params: Vec<Type> = list.into_iter().collect::<Option<_>>().ok_or("'...' must be last")?;
    ctx.check_type(ctx.c_function(Type::VOID, params.clone(), variadic))?;
    Ok((params, variadic))
}
