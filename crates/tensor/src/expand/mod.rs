//! Rewrites the ops that stand for several others, so that the later passes know only a few.

mod layout;
mod memory;
mod sequential;

use plainc_ir::ops::{
    ArithFamily, BufferFamily, Dialect, Iteration, LinalgFamily, Structure, StructuredFamily,
    TensorFamily, UpstreamFamily, arith, builtin, linalg, math, scf, tensor,
};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Integer, Signedness};
use plainc_ir::{Block, Cursor, Family, Name, Op, OpKind, OpSpec, Type, Value, key};

use crate::build::{Build, Operand, Size, Slice, dims};
use crate::is_tensor;
use crate::loops::yielded;
use crate::renames::Renames;

/// Appends what one op stands for.
pub(crate) struct Expansion<'e, 'a> {
    pub(crate) at: &'e mut Cursor<'a>,
    pub(crate) renames: &'e mut Renames,
    pub(crate) op: Op,
}

impl Expansion<'_, '_> {
    /// The values that replace the op's results, or `None` if it stays as it is.
    pub(crate) fn expand(&mut self) -> Option<Vec<Value>> {
        use StructuredFamily::{Buffer, Linalg, Tensor};
        let (ctx, kind) = (self.at.ctx, self.at.body.kind(self.op));
        let gives_tensor = self.at.body.results(self.op).any(|it| is_tensor(ctx, self.at.ty(it)));
        Some(match kind.family() {
            Family::Structured(Linalg(LinalgFamily::Softmax)) => self.softmax(),
            Family::Structured(Linalg(LinalgFamily::Pack)) => vec![self.pack()],
            Family::Structured(Linalg(LinalgFamily::Unpack)) => vec![self.unpack()],
            Family::Structured(Tensor(TensorFamily::Generate)) => {
                let sizes = self.stated_sizes(0);
                vec![self.generate(&sizes)]
            }
            Family::Structured(Tensor(TensorFamily::Pad)) => vec![self.pad()?],
            Family::Structured(Tensor(TensorFamily::Concat)) => {
                vec![self.at.concat(&self.operands(), self.int(key::DIM))]
            }
            Family::Structured(Tensor(TensorFamily::Gather)) => vec![self.gather()],
            Family::Structured(Tensor(TensorFamily::Scatter)) => vec![self.scatter()],
            Family::Structured(Tensor(TensorFamily::Bitcast)) => self.elementwise()?,
            Family::Structured(Buffer(BufferFamily::ToBuffer)) => return None,
            Family::Structured(Buffer(family)) => self.bufferization(family)?,
            _ if !gives_tensor => return None,
            _ if kind == scf::FORALL => self.forall(),
            _ if kind == arith::SELECT => self.select()?,
            _ if kind == builtin::UNREALIZED_CONVERSION_CAST => self.elementwise()?,
            Family::Upstream(UpstreamFamily::Arith(
                ArithFamily::Constant | ArithFamily::Poison,
            )) => {
                return None;
            }
            _ if matches!(kind.dialect(), Dialect::Arith | Dialect::Math) => self.elementwise()?,
            _ => return None,
        })
    }

    fn operands(&self) -> Vec<Value> {
        self.at.body.operands(self.op).to_vec()
    }

    fn operand(&self, index: usize) -> Value {
        self.at.body.operands(self.op)[index]
    }

    fn result(&self) -> Value {
        self.at.body.result(self.op)
    }

    fn int(&self, key: Name) -> usize {
        self.at.body.attr(self.op, key).and_then(|it| self.at.ctx.as_int(it)).unwrap_or(0) as usize
    }

    fn positions(&self, key: Name) -> Vec<usize> {
        let list = self.at.body.attr(self.op, key).and_then(|it| self.at.ctx.as_ints(it));
        list.into_iter().flatten().map(|position| position as usize).collect()
    }

    fn block(&self) -> Block {
        self.at.body.blocks(self.at.body.regions(self.op)[0])[0]
    }

    fn stated_sizes(&mut self, first: usize) -> Vec<Size> {
        stated_sizes(self.at, self.op, first)
    }

    /// Moves the op's region here, with these arguments and these values for `linalg.index`.
    /// Gives what it yields.
    pub(crate) fn inline(&mut self, args: &[Value], counters: &[Value]) -> Vec<Value> {
        let block = self.block();
        inline(self.at, self.renames, block, args, counters)
    }

    /// The op itself on each element.
    fn elementwise(&mut self) -> Option<Vec<Value>> {
        let (ctx, spec) = (self.at.ctx, self.at.body.spec(self.op));
        let is_ranked = |ty| is_tensor(ctx, ty) && ctx.shape(ty).is_some();
        let mut types = spec.operands.iter().map(|&it| self.at.ty(it));
        let first = spec.operands[types.position(is_ranked)?];
        let sizes = self.at.sizes(first);
        let fits = |&ty: &Type| is_ranked(ty) && Structure::shape(ctx, ty).0.len() == sizes.len();
        if !spec.results.iter().all(fits) {
            return None;
        }
        let elements: Vec<Type> =
            spec.results.iter().map(|&ty| Structure::shape(ctx, ty).1).collect();
        let outputs: Vec<Value> = elements.iter().map(|&ty| self.at.empty(&sizes, ty)).collect();
        let [inputs, outputs] = [&spec.operands[..], &outputs]
            .map(|values| values.iter().map(|&value| whole(self.at, value)).collect::<Vec<_>>());
        let loops = vec![Iteration::Parallel; sizes.len()];
        let results = self.at.generic(&inputs, &outputs, &loops, |at, args| {
            if spec.kind == tensor::BITCAST {
                return vec![bitcast(at, args[0], elements[0])];
            }
            let (operands, results) = (args[..inputs.len()].into(), elements.into());
            let op = at.append(&OpSpec { operands, results, ..spec });
            at.body.results(op).collect()
        });
        Some(results.collect())
    }

    /// A choice between whole tensors is a branch, unless they are known to have one shape.
    fn select(&mut self) -> Option<Vec<Value>> {
        let (condition, ty) = (self.operand(0), self.at.ty(self.result()));
        if self.at.ty(condition) != Type::I1 || self.at.ctx.element_count(ty).is_some() {
            return self.elementwise();
        }
        let [then, otherwise] = [self.operand(1), self.operand(2)].map(|value| {
            self.at.region(&[], |at| _ = at.op(scf::YIELD).operands(&[value]).build())
        });
        Some(vec![
            self.at.op(scf::IF).operands(&[condition]).region(then).region(otherwise).value(ty),
        ])
    }

    /// A tensor whose elements the op's region gives from their indices.
    fn generate(&mut self, sizes: &[Size]) -> Value {
        let (block, element) = (self.block(), self.at.shape(self.result()).1);
        let renames = &mut *self.renames;
        self.at.compute(&[], sizes, element, |at, _| {
            let indices: Vec<Value> =
                (0..sizes.len()).map(|number| at.loop_index(number)).collect();
            inline(at, renames, block, &indices, &[])[0]
        })
    }

    /// A pad stays one if it repeats a value from outside its region.
    fn pad(&mut self) -> Option<Value> {
        let (block, source) = (self.block(), self.operand(0));
        let body = &*self.at.body;
        let (&end, others) = body.ops(block).split_last()?;
        let is_varying = body.args(block).contains(&body.operands(end)[0]);
        if others.is_empty() && !is_varying {
            return None;
        }
        let is_constant = !is_varying && others.iter().all(|&op| body.kind(op) == arith::CONSTANT);
        let [low, high] = lists(self.at, self.op, 1, [key::STATIC_LOW, key::STATIC_HIGH]);
        if is_constant {
            let value = self.inline(&[], &[])[0];
            return Some(self.at.pad(source, &low, &high, value));
        }
        let inner = Slice::new(low, self.at.sizes(source));
        let sizes = self.at.padded_sizes(&inner.sizes, &inner.offsets, &high);
        let padding = self.generate(&sizes);
        Some(self.at.insert_slice(source, padding, &inner))
    }

    fn softmax(&mut self) -> Vec<Value> {
        let (input, output, axis) = (self.operand(0), self.operand(1), self.int(key::DIMENSION));
        let at = &mut *self.at;
        let (sizes, element) = (at.sizes(input), at.shape(input).1);
        let others = || (0..sizes.len()).filter(|&number| number != axis);
        let row_sizes: Vec<Size> = others().map(|number| sizes[number]).collect();
        let mut loops = vec![Iteration::Parallel; sizes.len()];
        loops[axis] = Iteration::Reduction;
        let reduce = |at: &mut Cursor, source: Value, kind: OpKind, start: f64| -> Operand {
            let start = at.number(at.ctx.float_attr(start, element));
            let (start, source) = (at.fill(start, &row_sizes), whole(at, source));
            let body = |at: &mut Cursor, args: &[Value]| vec![at.binary(kind, args[0], args[1])];
            let mut results = at.generic(&[source], &[(start, dims(others()))], &loops, body);
            (results.next().unwrap_or(start), dims(others()))
        };
        let inputs = [whole(at, input), reduce(at, input, arith::MAXNUMF, f64::NEG_INFINITY)];
        let powers = at.compute(&inputs, &sizes, element, |at, args| {
            let exponent = at.binary(arith::SUBF, args[0], args[1]);
            at.unary(math::EXP, exponent)
        });
        let inputs = [whole(at, powers), reduce(at, powers, arith::ADDF, 0.0)];
        let (outputs, loops) = ([whole(at, output)], vec![Iteration::Parallel; sizes.len()]);
        let divide =
            |at: &mut Cursor, args: &[Value]| vec![at.binary(arith::DIVF, args[0], args[1])];
        at.generic(&inputs, &outputs, &loops, divide).collect()
    }
}

/// `arith.bitcast`, which takes no integer with a sign.
fn bitcast(at: &mut Cursor, value: Value, to: Type) -> Value {
    let ctx = at.ctx;
    let signless =
        |ty| ctx.get::<Integer>(ty).map_or(ty, |it| ctx.integer(it.width, Signedness::Signless));
    let relabel = builtin::UNREALIZED_CONVERSION_CAST;
    let steps = [(relabel, signless(at.ty(value))), (arith::BITCAST, signless(to)), (relabel, to)];
    steps.into_iter().fold(value, |value, (kind, ty)| {
        if at.ty(value) == ty { value } else { at.op(kind).operands(&[value]).value(ty) }
    })
}

/// `value` with a loop for each of its dimensions.
fn whole(at: &mut Cursor, value: Value) -> Operand {
    (value, dims(0..at.shape(value).0.len()))
}

fn inline(
    at: &mut Cursor,
    renames: &mut Renames,
    block: Block,
    args: &[Value],
    counters: &[Value],
) -> Vec<Value> {
    at.body.args(block).iter().zip(args).for_each(|(&old, &new)| renames.insert(old, new));
    let results = yielded(at.body, block).to_vec();
    let mut ops = std::mem::take(at.body.ops_mut(block));
    ops.pop();
    for op in ops {
        match loop_number(at, op).and_then(|number| counters.get(number)) {
            Some(&counter) => renames.insert(at.body.result(op), counter),
            None => at.keep(op),
        }
    }
    results.into_iter().map(|result| renames.resolve(result)).collect()
}

/// The loop whose counter `op` gives, if it is a `linalg.index`.
pub(crate) fn loop_number(at: &Cursor, op: Op) -> Option<usize> {
    let number = at.body.attr(op, key::DIM).filter(|_| at.body.kind(op) == linalg::INDEX)?;
    usize::try_from(at.ctx.as_int(number)?).ok()
}

/// The size that `value` is.
pub(crate) fn as_size(at: &Cursor, value: Value) -> Size {
    let constant = at.body.fold_int(at.ctx, value).filter(|&size| size != DYNAMIC);
    constant.map_or(Size::Value(value), Size::Fixed)
}

fn mixed(at: &Cursor, entries: &[i64], operands: &mut std::slice::Iter<Value>) -> Vec<Size> {
    let size = |&entry: &i64| match entry {
        DYNAMIC => operands.next().map_or(Size::Fixed(0), |&value| as_size(at, value)),
        _ => Size::Fixed(entry),
    };
    entries.iter().map(size).collect()
}

/// The lists `keys` of `op`, whose dynamic entries are its operands from `first` on.
pub(crate) fn lists<const N: usize>(
    at: &Cursor,
    op: Op,
    first: usize,
    keys: [Name; N],
) -> [Vec<Size>; N] {
    let mut operands = at.body.operands(op)[first..].iter();
    keys.map(|key| {
        let entries = at.body.attr(op, key).and_then(|list| at.ctx.as_ints(list));
        mixed(at, &entries.unwrap_or_default(), &mut operands)
    })
}

/// The sizes of the result of `op`, of which the dynamic ones are its operands from `first` on.
pub(crate) fn stated_sizes(at: &Cursor, op: Op, first: usize) -> Vec<Size> {
    let shape = Structure::shape(at.ctx, at.ty(at.body.result(op))).0;
    mixed(at, shape, &mut at.body.operands(op)[first..].iter())
}
