//! What the rules of every dialect are written with.

use std::ops::{Bound, RangeBounds};

use smallvec::SmallVec;

use super::scope::Scope;
use crate::{Attr, Block, Body, Context, Item, Name, Op, OpKind, Region, Type, Value};

/// The outcome of a rule. The message is shown after `'dialect.op' op `.
pub(super) type Rule<T = ()> = Result<T, String>;

/// Fails with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(super) use ensure;

/// Reads the attributes of an op or an item, failing where one is missing or of the wrong kind.
pub(super) trait Attributes<'c> {
    fn context(&self) -> &'c Context;

    fn attr(&self, key: Name) -> Option<Attr>;

    /// The attribute `key`, if it is present, as `read` takes it. `what` names the kind it wants.
    fn optional<T>(
        &self,
        key: Name,
        what: &str,
        read: impl FnOnce(&'c Context, Attr) -> Option<T>,
    ) -> Rule<Option<T>> {
        let ctx = self.context();
        let wrong =
            || format!("attribute '{}' failed to satisfy constraint: {what}", ctx.text(key));
        self.attr(key).map(|attr| read(ctx, attr).ok_or_else(wrong)).transpose()
    }

    fn required<T>(
        &self,
        key: Name,
        what: &str,
        read: impl FnOnce(&'c Context, Attr) -> Option<T>,
    ) -> Rule<T> {
        let missing = || format!("requires attribute '{}'", self.context().text(key));
        self.optional(key, what, read)?.ok_or_else(missing)
    }

    /// A string that is text: a name, or C.
    fn string(&self, key: Name) -> Rule<&'c str> {
        self.required(key, "a UTF-8 string", Context::as_str)
    }

    fn symbol(&self, key: Name) -> Rule<Name> {
        self.required(key, "a symbol reference", Context::as_symbol)
    }

    fn type_attr(&self, key: Name) -> Rule<Type> {
        self.required(key, "a type", Context::as_type)
    }

    /// An alignment, if there is one.
    fn alignment(&self, key: Name) -> Rule {
        let fits = |bytes: &i64| (0..=1 << 20).contains(bytes) && bytes.count_ones() <= 1;
        self.optional(key, "a power of two up to 2^20", |ctx, it| ctx.as_int(it).filter(fits))?;
        Ok(())
    }
}

/// One item under check.
pub(super) struct ItemCheck<'a> {
    pub(super) ctx: &'a Context,
    pub(super) item: &'a Item,
    pub(super) scope: &'a Scope<'a>,
}

impl<'a> Attributes<'a> for ItemCheck<'a> {
    fn context(&self) -> &'a Context {
        self.ctx
    }

    fn attr(&self, key: Name) -> Option<Attr> {
        self.item.attr(key)
    }
}

/// One op under check. Its operands are defined, and its types and attributes are valid.
pub(super) struct OpCheck<'a> {
    pub(super) ctx: &'a Context,
    pub(super) body: &'a Body,
    pub(super) op: Op,
    /// The op whose region holds this one, or `None` in the function's own region.
    pub(super) parent: Option<Op>,
    pub(super) function: &'a Item,
    pub(super) scope: &'a Scope<'a>,
}

impl<'a> Attributes<'a> for OpCheck<'a> {
    fn context(&self) -> &'a Context {
        self.ctx
    }

    fn attr(&self, key: Name) -> Option<Attr> {
        self.body.attr(self.op, key)
    }
}

/// How many of something an op may have.
pub(super) trait Count {
    fn bounds(&self) -> (Bound<usize>, Bound<usize>);
}

impl Count for usize {
    fn bounds(&self) -> (Bound<usize>, Bound<usize>) {
        (Bound::Included(*self), Bound::Included(*self))
    }
}

macro_rules! range_counts {
    ($($range:ty),*) => {$(
        impl Count for $range {
            fn bounds(&self) -> (Bound<usize>, Bound<usize>) {
                (self.start_bound().cloned(), self.end_bound().cloned())
            }
        }
    )*};
}

range_counts!(std::ops::RangeFull, std::ops::RangeFrom<usize>, std::ops::RangeInclusive<usize>);

#[inline]
fn check_count(what: &str, found: usize, allowed: impl Count) -> Rule {
    let bounds = allowed.bounds();
    if bounds.contains(&found) { Ok(()) } else { wrong_count(what, found, bounds) }
}

#[cold]
fn wrong_count(what: &str, found: usize, bounds: (Bound<usize>, Bound<usize>)) -> Rule {
    let wanted = match bounds {
        (Bound::Included(least), Bound::Included(most)) if least == most => least.to_string(),
        (Bound::Included(least), Bound::Included(most)) => format!("{least} to {most}"),
        (Bound::Included(least), _) => format!("at least {least}"),
        _ => "other".into(),
    };
    Err(format!("expected {wanted} {what}, but found {found}"))
}

impl<'a> OpCheck<'a> {
    #[inline]
    pub(super) fn kind(&self) -> OpKind {
        self.body.kind(self.op)
    }

    pub(super) fn parent_kind(&self) -> OpKind {
        self.parent.map_or(self.function.kind, |parent| self.body.kind(parent))
    }

    #[inline]
    pub(super) fn operands(&self) -> &'a [Value] {
        self.body.operands(self.op)
    }

    pub(super) fn regions(&self) -> &'a [Region] {
        self.body.regions(self.op)
    }

    /// The type of an operand that is known to be there.
    #[inline]
    pub(super) fn operand(&self, index: usize) -> Type {
        self.body.ty(self.operands()[index])
    }

    /// The type of the first result, which is known to be there.
    #[inline]
    pub(super) fn result(&self) -> Type {
        self.body.ty(self.body.result(self.op))
    }

    pub(super) fn types_of(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        values.iter().map(|&value| self.body.ty(value)).collect()
    }

    pub(super) fn result_types(&self) -> SmallVec<[Type; 4]> {
        self.body.results(self.op).map(|value| self.body.ty(value)).collect()
    }

    pub(super) fn show(&self, ty: Type) -> String {
        self.ctx.show(ty)
    }

    /// The op has these counts, and no edges or regions.
    #[inline]
    pub(super) fn counts(&self, operands: impl Count, results: impl Count) -> Rule {
        self.counts_with(operands, results, 0, 0)
    }

    #[inline]
    pub(super) fn counts_with(
        &self,
        operands: impl Count,
        results: impl Count,
        edges: impl Count,
        regions: impl Count,
    ) -> Rule {
        check_count("operands", self.operands().len(), operands)?;
        check_count("results", self.body.results(self.op).len(), results)?;
        check_count("successors", self.body.edges(self.op).len(), edges)?;
        check_count("regions", self.regions().len(), regions)
    }

    /// Operand `index` has a type that `fits`, which `what` describes.
    #[inline]
    pub(super) fn operand_is(&self, index: usize, what: &str, fits: impl Fn(Type) -> bool) -> Rule {
        let ty = self.operand(index);
        ensure!(fits(ty), "operand #{index} must be {what}, but got '{}'", self.show(ty));
        Ok(())
    }

    /// Every result has a type that `fits`, which `what` describes.
    #[inline]
    pub(super) fn results_are(&self, what: &str, fits: impl Fn(Type) -> bool) -> Rule {
        for (index, result) in self.body.results(self.op).enumerate() {
            let ty = self.body.ty(result);
            ensure!(fits(ty), "result #{index} must be {what}, but got '{}'", self.show(ty));
        }
        Ok(())
    }

    /// `found` are the types `expected`. `what` is one of them in the message: "argument".
    pub(super) fn same_types(&self, what: &str, found: &[Type], expected: &[Type]) -> Rule {
        self.fitting_types(what, found, expected, |found, expected| found == expected)
    }

    pub(super) fn fitting_types(
        &self,
        what: &str,
        found: &[Type],
        expected: &[Type],
        fits: impl Fn(Type, Type) -> bool,
    ) -> Rule {
        let (count, wanted) = (found.len(), expected.len());
        ensure!(count == wanted, "has {count} {what}s, but {wanted} are expected");
        match found.iter().zip(expected).position(|(&found, &expected)| !fits(found, expected)) {
            Some(index) => Err(format!(
                "{what} #{index} has type '{}', but '{}' is expected",
                self.show(found[index]),
                self.show(expected[index])
            )),
            None => Ok(()),
        }
    }

    /// The only block of region `index`.
    pub(super) fn only_block(&self, index: usize) -> Rule<Block> {
        match *self.body.blocks(self.regions()[index]) {
            [block] => Ok(block),
            _ => Err(format!("expects region #{index} to have one block")),
        }
    }

    /// The item that the symbol attribute `key` refers to, if `fits` its kind. `what` names the
    /// kinds that do.
    pub(super) fn referent(
        &self,
        key: Name,
        what: &str,
        fits: impl Fn(OpKind) -> bool,
    ) -> Rule<&'a Item> {
        self.scope.referent(self.ctx, self.symbol(key)?, what, fits)
    }
}
