//! Appends ops to a block. This is the unchecked builder that the parser and lowering use.

use crate::ops::{cf, emitc};
use crate::{
    Attr, Block, Body, Context, Edge, Loc, Name, Op, OpKind, OpSpec, Region, Relation, Type, Value,
    key,
};

/// Room for the ops of most blocks.
const USUAL_BLOCK: usize = 14;

/// A place to append ops: the end of one block.
pub struct Cursor<'a> {
    /// The context of the body's types and attributes.
    pub ctx: &'a Context,
    /// The function being built.
    pub body: &'a mut Body,
    /// The block that gets new ops.
    pub block: Block,
    /// The location that new ops get.
    pub loc: Loc,
}

/// An op that is being put together. [`NewOp::build`] or [`NewOp::value`] appends it.
#[must_use]
pub struct NewOp<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    spec: OpSpec,
}

impl NewOp<'_, '_> {
    /// Adds operands.
    #[inline]
    pub fn operands(mut self, operands: &[Value]) -> Self {
        operands.iter().for_each(|&operand| self.spec.operands.push(operand));
        self
    }

    /// Adds results of these types.
    #[inline]
    pub fn results(mut self, types: &[Type]) -> Self {
        self.spec.results.extend_from_slice(types);
        self
    }

    /// Sets an attribute.
    #[inline]
    pub fn attr(mut self, key: Name, value: Attr) -> Self {
        self.spec.attrs.set(key, value);
        self
    }

    /// Sets a unit attribute.
    #[inline]
    pub fn flag(self, key: Name) -> Self {
        let unit = self.cursor.ctx.unit_attr();
        self.attr(key, unit)
    }

    /// Adds a successor.
    #[inline]
    pub fn edge(mut self, target: Block, args: &[Value]) -> Self {
        self.spec.edges.push(Edge { target, args: args.into() });
        self
    }

    /// Adds a region.
    pub fn region(mut self, region: Region) -> Self {
        self.spec.regions.push(region);
        self
    }

    /// Appends the op.
    #[inline]
    pub fn build(self) -> Op {
        self.cursor.append(&self.spec)
    }

    /// Appends the op with one result, of type `ty`, and gives that result.
    #[inline]
    pub fn value(mut self, ty: Type) -> Value {
        self.spec.results.push(ty);
        let op = self.cursor.append(&self.spec);
        self.cursor.body.result(op)
    }
}

impl<'a> Cursor<'a> {
    /// A cursor at the end of `block`.
    pub fn new(ctx: &'a Context, body: &'a mut Body, block: Block) -> Self {
        Self { ctx, body, block, loc: Loc::UNKNOWN }
    }

    /// Starts an op of any kind.
    #[inline]
    pub fn op(&mut self, kind: OpKind) -> NewOp<'_, 'a> {
        NewOp { spec: OpSpec::new(kind, self.loc), cursor: self }
    }

    /// Appends a new op.
    #[inline]
    pub fn append(&mut self, spec: &OpSpec) -> Op {
        let op = self.body.create_op(spec);
        self.keep(op);
        op
    }

    /// Appends an op that exists but is in no block.
    #[inline]
    pub fn keep(&mut self, op: Op) {
        let ops = self.body.ops_mut(self.block);
        if ops.capacity() == 0 {
            ops.reserve(USUAL_BLOCK);
        }
        ops.push(op);
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.body.ty(value)
    }

    /// Suggests a name for `value`, and gives it back.
    pub fn named(&mut self, value: Value, hint: &str) -> Value {
        self.body.set_hint(value, hint);
        value
    }

    /// A new region of one block with arguments of these types, which `fill` builds in.
    pub fn region(&mut self, args: &[Type], fill: impl FnOnce(&mut Self)) -> Region {
        let region = self.body.create_region();
        let inner = self.body.append_block(region, args);
        let outer = std::mem::replace(&mut self.block, inner);
        fill(self);
        self.block = outer;
        region
    }
}

/// Short forms for EmitC-level ops.
impl<'a> Cursor<'a> {
    /// Materialises `value`, a number or opaque text, as a constant of type `ty`. The inverse of
    /// [`Body::fold`].
    pub fn constant(&mut self, value: Attr, ty: Type) -> Value {
        self.op(emitc::CONSTANT).attr(key::VALUE, value).value(ty)
    }

    /// An integer constant.
    pub fn int(&mut self, value: i64, ty: Type) -> Value {
        let is_size = matches!(ty, Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T);
        self.constant(self.ctx.int_attr(value, if is_size { Type::INDEX } else { ty }), ty)
    }

    /// C text that is printed wherever the value is used, such as `NULL` or a macro's name.
    pub fn literal(&mut self, text: &str, ty: Type) -> Value {
        let text = self.ctx.string_attr(text);
        self.op(emitc::LITERAL).attr(key::VALUE, text).value(ty)
    }

    /// A unary operator, whose result has the type of its operand.
    pub fn unary(&mut self, kind: OpKind, operand: Value) -> Value {
        let ty = self.ty(operand);
        self.op(kind).operands(&[operand]).value(ty)
    }

    /// A binary operator, whose result has the type of `left`.
    pub fn binary(&mut self, kind: OpKind, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        self.op(kind).operands(&[left, right]).value(ty)
    }

    /// A comparison, which gives an `i1`.
    pub fn compare(&mut self, relation: Relation, left: Value, right: Value) -> Value {
        let predicate = self.ctx.int_attr(relation as i64, Type::I64);
        self.op(emitc::CMP).attr(key::PREDICATE, predicate).operands(&[left, right]).value(Type::I1)
    }

    /// `(ty)value`, or `value` itself if it has that type.
    pub fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.op(emitc::CAST).operands(&[value]).value(ty) }
    }

    /// `value` as a `ty`, where C converts it by itself and nothing is lost. No cast is printed.
    pub fn implicit_cast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        self.op(emitc::CAST).operands(&[value]).flag(key::PLAINC_IMPLICIT).value(ty)
    }

    /// `condition ? yes : no`.
    pub fn conditional(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let ty = self.ty(yes);
        self.op(emitc::CONDITIONAL).operands(&[condition, yes, no]).value(ty)
    }

    /// Starts a call of the C function or macro `callee`.
    pub fn call_opaque(&mut self, callee: &str, args: &[Value]) -> NewOp<'_, 'a> {
        let callee = self.ctx.string_attr(callee);
        self.op(emitc::CALL_OPAQUE).attr(key::CALLEE, callee).operands(args)
    }

    /// A variable that holds a `ty`, with or without a constant initial value. Gives its place.
    pub fn variable(&mut self, ty: Type, initial: Option<Attr>) -> Value {
        let initial = initial.unwrap_or_else(|| self.ctx.opaque_attr(""));
        let place = self.ctx.place_of(ty);
        self.op(emitc::VARIABLE).attr(key::VALUE, initial).value(place)
    }

    /// The place of the global `name`, which holds a `ty`.
    pub fn global(&mut self, name: Name, ty: Type) -> Value {
        let (name, place) = (self.ctx.symbol_attr(name), self.ctx.place_of(ty));
        self.op(emitc::GET_GLOBAL).attr(key::NAME, name).value(place)
    }

    /// The value in the lvalue `place`, without its qualifiers.
    pub fn load(&mut self, place: Value) -> Value {
        let ty = self.ctx.unqualified(self.ctx.stored(self.ty(place)).unwrap_or(Type::NONE));
        self.op(emitc::LOAD).operands(&[place]).value(ty)
    }

    /// `place = value`.
    pub fn assign(&mut self, place: Value, value: Value) -> Op {
        self.op(emitc::ASSIGN).operands(&[place, value]).build()
    }

    /// `&place`, for an lvalue.
    pub fn address_of(&mut self, place: Value) -> Value {
        let ty = self.ctx.pointer(self.ctx.stored(self.ty(place)).unwrap_or(Type::NONE));
        self.op(emitc::ADDRESS_OF).operands(&[place]).value(ty)
    }

    /// The place `*pointer`.
    pub fn dereference(&mut self, pointer: Value) -> Value {
        let ty = self.ctx.place_of(self.ctx.pointee(self.ty(pointer)).unwrap_or(Type::NONE));
        self.op(emitc::DEREFERENCE).operands(&[pointer]).value(ty)
    }

    /// The place `base[i][j]`: one index for a pointer, and one for each dimension of an array.
    pub fn subscript(&mut self, base: Value, indices: &[Value]) -> Value {
        let (ctx, ty) = (self.ctx, self.ty(base));
        let element = ctx.pointee(ty).or_else(|| Some(ctx.shape(ty)?.1)).unwrap_or(Type::NONE);
        self.op(emitc::SUBSCRIPT).operands(&[base]).operands(indices).value(ctx.place_of(element))
    }

    /// The place `base.name` or `base->name`, which holds a `ty`. `base` is the place of a struct,
    /// or a pointer to one.
    pub fn member(&mut self, base: Value, name: &str, ty: Type) -> Value {
        let ctx = self.ctx;
        let held = ctx.stored(self.ty(base)).unwrap_or(self.ty(base));
        let kind = if ctx.pointee(held).is_some() { emitc::MEMBER_OF_PTR } else { emitc::MEMBER };
        let op = self.op(kind).attr(key::MEMBER, ctx.string_attr(name));
        op.operands(&[base]).value(ctx.place_of(ty))
    }

    /// `emitc.if` without an `else`, whose body `then` builds.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) -> Op {
        let then = self.region(&[], |inner| {
            then(inner);
            inner.op(emitc::YIELD).build();
        });
        let otherwise = self.body.create_region();
        self.op(emitc::IF).operands(&[condition]).region(then).region(otherwise).build()
    }

    /// `cf.br`.
    pub fn branch(&mut self, target: Block, args: &[Value]) -> Op {
        self.op(cf::BR).edge(target, args).build()
    }

    /// `cf.cond_br`.
    pub fn branch_if(
        &mut self,
        condition: Value,
        yes: (Block, &[Value]),
        no: (Block, &[Value]),
    ) -> Op {
        self.op(cf::COND_BR).operands(&[condition]).edge(yes.0, yes.1).edge(no.0, no.1).build()
    }
}

impl Body {
    /// The attribute that `value` folds to, if a constant op of any dialect defines it.
    pub fn fold(&self, ctx: &Context, value: Value) -> Option<Attr> {
        use crate::ops::vm::VmFamily;
        let op = self.defining_op(value)?;
        match self.kind(op).family() {
            crate::Family::Vm(VmFamily::Zero(ty)) if ctx.is_integer(ty) => {
                Some(ctx.int_attr(0, ty))
            }
            crate::Family::Vm(VmFamily::Zero(ty)) => Some(ctx.float_attr(0.0, ty)),
            _ if self.kind(op).effect() == crate::Effect::Constant => self.attr(op, key::VALUE),
            _ => None,
        }
    }

    /// The value of `value`, if it is an integer constant.
    pub fn fold_int(&self, ctx: &Context, value: Value) -> Option<i64> {
        ctx.as_int(self.fold(ctx, value)?)
    }
}
