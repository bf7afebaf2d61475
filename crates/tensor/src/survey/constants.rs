//! Folds constant tensors, and the integers that sizes are made from.

use plainc_ir::ops::{Dialect, INT_PREDICATES, arith, cf};
use plainc_ir::types::builtin::{Float, Integer, Signedness};
use plainc_ir::{Attr, AttrKind, Context, Dense, Op, Relation, Type, Value, key};

use super::Survey;
use crate::Outcome;
use crate::build::{Build, Size, fold_binary};
use crate::graph::{Node, count};

/// A constant of at most this many bytes may be rearranged even if it is also needed as it is.
const SMALL_CONSTANT: usize = 1024;

impl<'a> Survey<'a> {
    /// Replaces an op on constant integers by its result. Says whether it did.
    pub(super) fn fold_number(&mut self, op: Op) -> bool {
        let (ctx, body, kind) = (self.at.ctx, &*self.at.body, self.at.body.kind(op));
        if kind.dialect() != Dialect::Arith && kind != cf::ASSERT {
            return false;
        }
        let operand = |index: usize| body.fold_int(ctx, *body.operands(op).get(index)?);
        let Some(first) = operand(0) else { return false };
        if kind == cf::ASSERT {
            return first != 0;
        }
        let result = body.result(op);
        let (from, to) = (body.ty(body.operands(op)[0]), body.ty(result));
        // `true` is held as 1, though it is -1 to the signed ops.
        let is_bitwise = matches!(kind, arith::ANDI | arith::ORI | arith::XORI);
        let is_wide = [from, to].into_iter().any(|ty| ctx.bit_width(ty) > Some(64));
        let folded = match kind {
            arith::SELECT => {
                self.replace(result, body.operands(op)[if first != 0 { 1 } else { 2 }]);
                return true;
            }
            _ if is_wide || (from == Type::I1 && !is_bitwise) => None,
            arith::INDEX_CAST | arith::EXTSI | arith::TRUNCI => Some(first),
            arith::CMPI => operand(1).and_then(|second| {
                let predicate = ctx.as_int(body.attr(op, key::PREDICATE)?)?;
                compare(INT_PREDICATES.get(predicate as usize)?, first, second).map(i64::from)
            }),
            _ => operand(1).and_then(|second| fold_binary(kind, first, second)),
        };
        // The width of `index` is the target's, so only what fits in any is folded.
        let fits =
            |&value: &i64| i32::try_from(value).is_ok() || ![from, to].contains(&Type::INDEX);
        let Some(folded) = folded.filter(fits).filter(|_| ctx.is_integer(to)) else { return false };
        let folded = self.at.number(ctx.int_attr(folded, to));
        self.replace(result, folded);
        true
    }

    /// An `arith.constant` of a tensor.
    pub(super) fn constant(&mut self, op: Op) -> Outcome {
        let (ctx, result) = (self.at.ctx, self.at.body.result(op));
        let Some((attr, AttrKind::Dense(dense))) =
            self.at.body.attr(op, key::VALUE).map(|attr| (attr, ctx.attr_kind(attr)))
        else {
            return self.refuse("needs dense elements");
        };
        let sizes = self.at.sizes(result);
        let is_uniform = dense.splat || count(&sizes) == Some(1);
        let node = match element_attr(ctx, dense, 0).filter(|_| is_uniform) {
            Some(element) => Node::Splat(self.at.number(element)),
            None => Node::Constant(attr),
        };
        self.define_result(op, sizes, node)
    }

    /// The elements that `tensor` has, the constant that gives them, and about how many ops use them.
    fn constant_behind(&self, mut tensor: Value) -> Option<(&'a Dense, Value, usize)> {
        let mut users = 1;
        // Reshapes of reshapes are merged, so there is at most one.
        for _ in 0..2 {
            users += self.uses[tensor].saturating_sub(1) as usize;
            match *self.graph.node(tensor) {
                Node::Reshaped { source, .. } => tensor = source,
                Node::Constant(attr) => {
                    let AttrKind::Dense(dense) = self.at.ctx.attr_kind(attr) else { break };
                    return Some((dense, tensor, users));
                }
                _ => break,
            }
        }
        None
    }

    /// The element of `tensor` at a row-major position, if it is known.
    pub(super) fn known_element(&mut self, tensor: Value, position: usize) -> Option<Value> {
        match *self.graph.node(tensor) {
            Node::Splat(value) => Some(value),
            Node::Listed => {
                self.at.body.operands(self.at.body.defining_op(tensor)?).get(position).copied()
            }
            _ => {
                let element = element_attr(self.at.ctx, self.constant_behind(tensor)?.0, position)?;
                Some(self.at.number(element))
            }
        }
    }

    /// The constant that `result` is, from the elements of `source` if that is one. It starts at
    /// the position `first`, and a step along each dimension moves by its entry in `strides`.
    pub(super) fn rearranged(
        &mut self,
        result: Value,
        source: Value,
        sizes: &[Size],
        first: i64,
        strides: &[i64],
    ) -> Option<Attr> {
        let (ctx, (dense, original, users)) = (self.at.ctx, self.constant_behind(source)?);
        let element = ctx.shape(dense.ty)?.1;
        let (width, count) = (ctx.element_size(element)?, usize::try_from(count(sizes)?).ok()?);
        let length = count.checked_mul(width).filter(|&length| length <= dense.bytes.len())?;
        // The copies that all its users make must be no larger than the constant itself.
        let is_own_share = length.saturating_mul(users) <= dense.bytes.len();
        if !self.options.optimise || dense.splat || !(is_own_share || length <= SMALL_CONSTANT) {
            return None;
        }
        let shape = crate::build::shape_of(sizes);
        let (mut bytes, mut index) = (Vec::with_capacity(length), vec![0; shape.len()]);
        let mut position = first;
        for _ in 0..count {
            let start = usize::try_from(position).ok()?.checked_mul(width)?;
            bytes.extend_from_slice(dense.bytes.get(start..)?.get(..width)?);
            for dimension in (0..shape.len()).rev() {
                index[dimension] += 1;
                position = position.wrapping_add(strides[dimension]);
                if index[dimension] < shape[dimension] {
                    break;
                }
                index[dimension] = 0;
                position = position.wrapping_sub(strides[dimension].wrapping_mul(shape[dimension]));
            }
        }
        self.at.body.set_hint(result, "");
        self.at.body.inherit_hint(result, original);
        Some(ctx.dense_attr(ctx.tensor(shape, element), bytes))
    }
}

/// The row-major strides of a static shape.
pub(super) fn strides_of(sizes: &[Size]) -> Option<Vec<i64>> {
    count(sizes)?;
    (1..=sizes.len()).map(|next| count(&sizes[next..])).collect()
}

fn compare(predicate: &str, left: i64, right: i64) -> Option<bool> {
    let order = match predicate.starts_with('u') {
        true => (left as u64).cmp(&(right as u64)),
        false => left.cmp(&right),
    };
    Some(match Relation::of_predicate(predicate)? {
        Relation::Eq => order.is_eq(),
        Relation::Ne => order.is_ne(),
        Relation::Lt => order.is_lt(),
        Relation::Le => order.is_le(),
        Relation::Gt => order.is_gt(),
        Relation::Ge => order.is_ge(),
    })
}

/// An element of `dense`, if `arith.constant` can give it.
fn element_attr(ctx: &Context, dense: &Dense, position: usize) -> Option<Attr> {
    let element = ctx.shape(dense.ty)?.1;
    ctx.byte_size(element)?;
    let bits = dense.elements(ctx).nth(position)?;
    match ctx.get::<Integer>(element) {
        _ if ctx.is::<Float>(element) => Some(ctx.attr(AttrKind::Float(bits, element))),
        Some(integer) if integer.signedness != Signedness::Signless => None,
        _ => Some(ctx.int_attr(bits as i64, element)),
    }
}
