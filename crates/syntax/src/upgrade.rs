//! Brings the EmitC of older releases into the one form that the IR has.
//!
//! Before LLVM 20 a variable, element or member was a plain value, read wherever it was used.
//! Before LLVM 22 an expression used the values around it without naming them as operands.
//! plainc 0.1 marked an implicit cast `plainc.no_wrap`.

use indexmap::IndexMap;
use plainc_ir::ops::{builtin, emitc, vm};
use plainc_ir::types::emitc::{Array, LValue, Opaque};
use plainc_ir::{AttrKind, Block, Body, Context, Cursor, Def, Effect, Item, Op, Type, Value, key};
use rustc_hash::FxHashSet;

/// IREE's conversion to EmitC leaves an empty `vm.module` around the module that it makes.
pub(crate) fn converted_module(mut item: Item) -> Item {
    let is_shell =
        item.kind == vm::MODULE && matches!(item.items(), [only] if only.kind == builtin::MODULE);
    item.items_mut().and_then(|items| items.pop_if(|_| is_shell)).unwrap_or(item)
}

/// Whether `op` may be in an old form, so that [`run`] has to look at its function.
pub(crate) fn may_be_old(ctx: &Context, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        emitc::VARIABLE
        | emitc::SUBSCRIPT
        | emitc::GET_GLOBAL
        | emitc::MEMBER
        | emitc::MEMBER_OF_PTR => body.results(op).any(|it| !is_place(ctx, body.ty(it))),
        emitc::APPLY => body.operands(op).iter().any(|&it| !is_place(ctx, body.ty(it))),
        emitc::EXPRESSION => body.operands(op).is_empty(),
        _ => is_empty_constant(ctx, body, op) || is_old_implicit_cast(body, op),
    }
}

pub(crate) fn run(ctx: &Context, body: &mut Body) {
    let mut blocks = Vec::new();
    body.walk_blocks(Body::ROOT, &mut |block| blocks.push(block));
    let ops: Vec<Op> = blocks.iter().flat_map(|&block| body.ops(block)).copied().collect();
    // LLVM 17 declares such a constant without a value, and later releases refuse it. One that
    // nothing reads does no harm.
    let uses = body.use_counts();
    for &op in &ops {
        if is_empty_constant(ctx, body, op) && body.results(op).all(|result| uses[result] == 0) {
            body.set_kind(op, emitc::VARIABLE);
        } else if is_old_implicit_cast(body, op) {
            body.set_attrs(op, &[(key::PLAINC_IMPLICIT, ctx.unit_attr())]);
        }
    }
    let mut upgrade = Places::find(ctx, body, &ops);
    for &block in &blocks {
        upgrade.rewrite(&mut Cursor::new(ctx, body, block));
    }
    upgrade.retype(ctx, body);
    for &op in &ops {
        if body.kind(op) == emitc::EXPRESSION && body.operands(op).is_empty() {
            name_captures(body, op);
        }
    }
}

fn is_old_implicit_cast(body: &Body, op: Op) -> bool {
    body.kind(op) == emitc::CAST && body.attr(op, key::PLAINC_NO_WRAP).is_some()
}

fn is_empty_constant(ctx: &Context, body: &Body, op: Op) -> bool {
    let is_empty =
        |value| matches!(ctx.attr_kind(value), AttrKind::Opaque(text) if text.is_empty());
    body.kind(op) == emitc::CONSTANT && body.attr(op, key::VALUE).is_some_and(is_empty)
}

fn is_place(ctx: &Context, ty: Type) -> bool {
    ctx.is::<LValue>(ty) || ctx.is::<Array>(ty)
}

fn takes_address(ctx: &Context, body: &Body, op: Op) -> bool {
    body.kind(op) == emitc::APPLY
        && body.attr(op, key::APPLICABLE_OPERATOR).and_then(|it| ctx.as_str(it)) == Some("&")
}

/// The plain values that are really places.
struct Places {
    /// Results that become lvalues themselves.
    retyped: FxHashSet<Value>,
    /// Other values whose address is taken, each with a stand-in for the variable that it moves to.
    spilled: IndexMap<Value, Value>,
    /// The variable that each stand-in became.
    variables: IndexMap<Value, Value>,
}

impl Places {
    fn find(ctx: &Context, body: &mut Body, ops: &[Op]) -> Self {
        let (retyped, spilled, variables) = Default::default();
        let mut places = Self { retyped, spilled, variables };
        for &op in ops {
            let base = body.operands(op).first().copied();
            let gives_place = match body.kind(op) {
                emitc::VARIABLE | emitc::SUBSCRIPT | emitc::GET_GLOBAL | emitc::MEMBER_OF_PTR => {
                    true
                }
                emitc::MEMBER => base.is_some_and(|base| places.retyped.contains(&base)),
                _ => false,
            };
            let plain = body.results(op).filter(|&it| gives_place && !is_place(ctx, body.ty(it)));
            places.retyped.extend(plain);
            let is_assigned_member = |it| body.kind(op) == emitc::ASSIGN && is_member(body, it);
            if let Some(base) = base
                && (takes_address(ctx, body, op) || is_assigned_member(base))
            {
                places.demand(ctx, body, base);
            }
        }
        places
    }

    /// Makes a place of `value`, and of the struct that it is a member of.
    fn demand(&mut self, ctx: &Context, body: &mut Body, mut value: Value) {
        while !is_place(ctx, body.ty(value)) && !self.retyped.contains(&value) {
            let op = body.defining_op(value);
            match op.and_then(|op| body.operands(op).first()) {
                Some(&base) if is_member(body, value) => {
                    self.retyped.insert(value);
                    value = base;
                }
                // The verifier refuses the address of a constant.
                _ if op.is_some_and(|op| body.kind(op).effect() == Effect::Constant) => return,
                _ => {
                    let place = ctx.lvalue(body.ty(value));
                    self.spilled.entry(value).or_insert_with(|| body.placeholder(place));
                    return;
                }
            }
        }
    }

    /// Loads each place just before the op that reads it.
    fn rewrite(&mut self, at: &mut Cursor) {
        let ops = std::mem::take(at.body.ops_mut(at.block));
        at.loc = ops.first().map(|&op| at.body.loc(op)).unwrap_or_default();
        for argument in at.body.args(at.block).to_vec() {
            self.spill(at, argument);
        }
        for op in ops {
            at.loc = at.body.loc(op);
            let inputs: Vec<Value> = at.body.inputs(op).collect();
            let read = |(index, value)| self.input(at, op, index, value);
            let inputs: Vec<Value> = inputs.into_iter().enumerate().map(read).collect();
            let mut inputs = inputs.into_iter();
            at.body.map_inputs(op, |old| inputs.next().unwrap_or(old));
            at.keep(op);
            at.body.results(op).for_each(|result| self.spill(at, result));
        }
    }

    fn input(&self, at: &mut Cursor, op: Op, index: usize, value: Value) -> Value {
        let place = match self.spilled.get(&value) {
            Some(&variable) => variable,
            None if self.retyped.contains(&value) => value,
            None => return value,
        };
        let ty = at.ty(value);
        let wants_place = match at.body.kind(op) {
            // The callee or the text may be a macro that assigns to it.
            emitc::CALL_OPAQUE | emitc::VERBATIM => true,
            emitc::ASSIGN | emitc::MEMBER | emitc::MEMBER_OF_PTR => index == 0,
            emitc::SUBSCRIPT => index == 0 && at.ctx.is::<Opaque>(ty),
            _ => takes_address(at.ctx, at.body, op),
        };
        if wants_place { place } else { at.op(emitc::LOAD).operands(&[place]).value(ty) }
    }

    fn spill(&mut self, at: &mut Cursor, value: Value) {
        if let Some(&stand_in) = self.spilled.get(&value) {
            let variable = at.variable(at.ty(value), None);
            at.assign(variable, value);
            self.variables.insert(stand_in, variable);
        }
    }

    fn retype(&self, ctx: &Context, body: &mut Body) {
        self.retyped.iter().for_each(|&value| body.set_type(value, ctx.lvalue(body.ty(value))));
        body.replace_uses(|value| self.variables.get(&value).copied().unwrap_or(value));
    }
}

fn is_member(body: &Body, value: Value) -> bool {
    body.defining_op(value).is_some_and(|op| body.kind(op) == emitc::MEMBER)
}

/// Turns the values that `expression` uses from outside into its operands.
fn name_captures(body: &mut Body, expression: Op) {
    let [region] = *body.regions(expression) else { return };
    let [block]: [Block; 1] = match *body.blocks(region) {
        [block] if body.args(block).is_empty() => [block],
        _ => return,
    };
    let inside = body.ops(block).to_vec();
    let own: FxHashSet<Op> = inside.iter().copied().collect();
    let mut arguments = IndexMap::new();
    for op in inside {
        for index in 0..body.operands(op).len() {
            let value = body.operands(op)[index];
            if !matches!(body.def(value), Def::Result(source) if own.contains(&source)) {
                let ty = body.ty(value);
                let argument = *arguments.entry(value).or_insert_with(|| body.add_arg(block, ty));
                body.operands_mut(op)[index] = argument;
            }
        }
    }
    body.set_operands(expression, &arguments.into_keys().collect::<Vec<_>>());
}
