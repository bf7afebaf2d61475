//! The state of one function under construction.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Attempt, Handle, ModuleBuilder, Place, Stamp, Value};
use crate::ops::{emitc, func};
use crate::types::builtin::Function;
use crate::{Block, Body, Context, Cursor, Item, Loc, Type, key};

/// Room for most functions. What is not used is given back at the end.
const USUAL_OPS: usize = 256;

/// Writes the code of one function, in the order that it runs.
///
/// Code after a return, a jump or a `break` is accepted and dropped.
#[derive(Debug)]
pub struct FunctionBuilder<'m, 'c> {
    pub(super) ctx: &'c Context,
    pub(super) module: &'m mut ModuleBuilder<'c>,
    pub(super) stamp: Stamp,
    pub(super) body: Body,
    /// The block that gets new code. It has no terminator yet.
    pub(super) block: Block,
    pub(super) results: &'c [Type],
    /// Where `continue` and `break` go, for each loop around the current code.
    pub(super) loops: Vec<[Block; 2]>,
    pub(super) name: &'c str,
    /// How many closures of structured control flow are around the current code.
    pub(super) depth: usize,
    /// The results of allocations that have been given a type.
    pub(super) typed_allocations: FxHashSet<crate::Value>,
}

/// What the builder of a function needs of its declaration.
pub(super) struct Head<'c> {
    name: &'c str,
    signature: Option<&'c Function>,
    loc: Loc,
}

impl<'c> Head<'c> {
    pub(super) fn of(ctx: &'c Context, item: &Item) -> Self {
        Self { name: item.symbol(ctx), signature: item.signature(ctx), loc: item.loc }
    }
}

impl<'m, 'c> FunctionBuilder<'m, 'c> {
    pub(super) fn new(module: &'m mut ModuleBuilder<'c>, head: Head<'c>, stamp: Stamp) -> Self {
        let (params, results) = match head.signature {
            Some(Function { inputs, results }) => (&inputs[..], &results[..]),
            None => Default::default(),
        };
        let (ctx, name, mut body) = (module.ctx, head.name, Body::with_params(params));
        body.reserve(USUAL_OPS);
        if head.loc.origin.is_some() {
            module.loc = head.loc;
        }
        Self {
            ctx,
            module,
            stamp,
            block: body.entry(),
            body,
            results,
            loops: Vec::new(),
            name,
            depth: 0,
            typed_allocations: FxHashSet::default(),
        }
    }

    /// The context that types come from.
    pub fn context(&self) -> &'c Context {
        self.ctx
    }

    /// The module, to declare what the function turns out to need.
    pub fn module(&mut self) -> &mut ModuleBuilder<'c> {
        self.module
    }

    /// Says where in the user's source the code from now on comes from.
    pub fn at(&mut self, file: &str, line: u32, column: u32) {
        self.module.at(file, line, column);
    }

    /// Records an error of the caller's own at the current position. The result can stand in for
    /// any value, and causes no further errors.
    pub fn error(&mut self, message: impl Into<String>) -> Value {
        self.module.error(message);
        Value(Handle::Failed)
    }

    /// The parameter at `index`, which gets `name` in the C.
    #[track_caller]
    pub fn param(&mut self, index: usize, name: &str) -> Value {
        let param = self.body.args(self.body.entry()).get(index).copied();
        let value = self.value(|this| {
            Ok(param.ok_or_else(|| format!("function '{}' has no parameter {index}", this.name))?)
        });
        self.name(value, name)
    }

    /// Suggests a name for `value` in the C, and gives it back. Any text will do. A number or a
    /// pointer that already has another name keeps it, and a copy gets this one.
    #[track_caller]
    pub fn name(&mut self, value: Value, name: &str) -> Value {
        let named = self.attempt(|this| {
            let (ctx, (mut id, ty)) = (this.ctx, this.open_typed(value)?);
            let is_scalar =
                ctx.is_integer(ty) || ctx.bit_width(ty).is_some() || ctx.pointee(ty).is_some();
            if is_scalar && this.body.hint(id).is_some_and(|other| other != name) {
                id = this.cursor().op(emitc::CAST).operands(&[id]).value(ty);
            }
            Ok(this.cursor().named(id, name))
        });
        named.map_or(value, |id| Value(Handle::Made(id, self.stamp)))
    }

    /// The type of `value`, unless it is the result of a mistake or of a call that returns nothing.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.open(value).ok().map(|id| self.body.ty(id))
    }

    /// The type of what is stored in `place`, unless it is the result of a mistake.
    pub fn type_in(&self, place: Place) -> Option<Type> {
        self.open_place(place).ok().map(|(_, held)| held)
    }

    #[track_caller]
    #[inline]
    pub(super) fn attempt<T>(&mut self, build: impl FnOnce(&mut Self) -> Attempt<T>) -> Option<T> {
        let attempt = build(self);
        self.module.record(attempt)
    }

    #[track_caller]
    #[inline]
    pub(super) fn value(
        &mut self,
        build: impl FnOnce(&mut Self) -> Attempt<crate::Value>,
    ) -> Value {
        Value(Handle::new(self.attempt(build), self.stamp))
    }

    #[track_caller]
    #[inline]
    pub(super) fn place(
        &mut self,
        build: impl FnOnce(&mut Self) -> Attempt<crate::Value>,
    ) -> Place {
        Place(self.value(build).0)
    }

    #[inline]
    pub(super) fn cursor(&mut self) -> Cursor<'_> {
        Cursor { ctx: self.ctx, body: &mut self.body, block: self.block, loc: self.module.loc }
    }

    #[inline]
    pub(super) fn open(&self, value: Value) -> Attempt<crate::Value> {
        value.0.open(self.stamp, "the value belongs to another function")
    }

    /// A value and its type.
    #[inline]
    pub(super) fn open_typed(&self, value: Value) -> Attempt<(crate::Value, Type)> {
        self.open(value).map(|id| (id, self.ctx.unqualified(self.body.ty(id))))
    }

    /// A place and the type that it holds.
    pub(super) fn open_place(&self, place: Place) -> Attempt<(crate::Value, Type)> {
        let id = place.0.open(self.stamp, "the place belongs to another function")?;
        Ok((id, self.ctx.stored(self.body.ty(id)).unwrap_or(self.body.ty(id))))
    }

    /// `value`, which must be usable as a `ty`. `what` is its role in the message.
    pub(super) fn open_as(&self, value: Value, ty: Type, what: &str) -> Attempt<crate::Value> {
        let id = self.open(value)?;
        if self.ctx.converts(self.body.ty(id), ty) {
            return Ok(id);
        }
        let (found, wanted) = (self.ctx.show(self.body.ty(id)), self.ctx.show(ty));
        Err(format!("{what} must be '{wanted}', but is '{found}'").into())
    }

    /// `values`, which must be usable as `types`. `what` is the role of one of them.
    pub(super) fn open_all(
        &self,
        values: &[Value],
        types: &[Type],
        what: &str,
    ) -> Attempt<SmallVec<[crate::Value; 4]>> {
        if values.len() != types.len() {
            return Err(
                format!("expected {} {what}s, but got {}", types.len(), values.len()).into()
            );
        }
        values.iter().zip(types).map(|(&value, &ty)| self.open_as(value, ty, what)).collect()
    }

    /// What `build` gives, whose variables last until it ends.
    pub(super) fn in_scope<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        built
    }

    /// `object`, marked as lasting no longer than the closure that makes it.
    pub(super) fn scoped(&mut self, object: crate::Value) -> crate::Value {
        if let Some(op) = self.body.defining_op(object).filter(|_| self.depth > 0) {
            self.body.set_attr(op, key::PLAINC_SCOPED, self.ctx.unit_attr());
        }
        object
    }

    pub(super) fn refuse<T>(&self, action: &str, ty: Type) -> Attempt<T> {
        Err(format!("cannot {action} a value of type '{}'", self.ctx.show(ty)).into())
    }

    /// Drops the blocks that cannot be reached, and checks that the others end.
    #[track_caller]
    pub(super) fn finish(mut self) -> Body {
        let last = self.block;
        if self.results.is_empty() {
            self.cursor().op(func::RETURN).build();
        }
        let mut reached = FxHashSet::from_iter([self.body.entry()]);
        let mut pending = vec![self.body.entry()];
        while let Some(block) = pending.pop() {
            let targets = self.body.successors(block).iter().map(|edge| edge.target);
            pending.extend(targets.filter(|&target| reached.insert(target)));
            if self.body.terminator(block).is_none() {
                let fault = match block == last {
                    true => "can reach its end without returning a value",
                    false => "has a block that does not end in a return or a jump",
                };
                self.module.record::<()>(Err(format!("function '{}' {fault}", self.name).into()));
            }
        }
        self.body.blocks_mut(Body::ROOT).retain(|block| reached.contains(block));
        self.body.shrink_to_fit();
        self.body
    }
}
