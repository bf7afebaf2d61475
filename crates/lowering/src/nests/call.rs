//! Writes, in the place of a nest, the guard, the call of the kernel and the source's own loops.

use plainc_ir::ops::{INT_PREDICATES, arith, builtin, emitc, memref, scf};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{Attr, Cursor, Op, Relation, Type, Value, key};
use plainc_loops::Poly;
use rustc_hash::FxHashMap;

use super::indices::Measure;
use super::lift::Nest;
use crate::contraction::{Extra, SCRATCH_ALIGNMENT};
use crate::kernel::{self, Argument, DISJOINT, IS_SMALL, Kernel};
use crate::scalar::Number;
use crate::support::Calls;

/// The call of a kernel.
pub(super) struct Call {
    /// It has no callee yet.
    pub(super) call: Op,
    /// What stands for the results of the nest.
    pub(super) results: Vec<Value>,
    pub(super) constants: Vec<Constant>,
}

/// A constant that a kernel was made with, and that has no global yet.
pub(super) struct Constant {
    /// A `memref.get_global` with no name.
    pub(super) reference: Op,
    pub(super) value: Attr,
    pub(super) role: &'static str,
}

/// Writes the call that stands for `root`. The kernel's memories are the nest's and then `extras`.
pub(super) fn write(
    at: &mut Cursor,
    root: Op,
    nest: &Nest,
    kernel: &Kernel,
    extras: &[Extra],
) -> Call {
    let mut caller =
        Caller { nest, root, extras, values: FxHashMap::default(), pointers: FxHashMap::default() };
    for &op in &nest.hoisted {
        let mut spec = at.body.spec(op);
        spec.operands.iter_mut().for_each(|operand| *operand = caller.value(at, *operand));
        let copy = at.append(&spec);
        caller.values.extend(at.body.results(op).zip(at.body.results(copy)));
    }
    let Some(passes) = caller.guard(at) else { return caller.call(at, kernel) };
    let mut call = Call { call: root, results: Vec::new(), constants: Vec::new() };
    let fast = at.region(&[], |at| {
        call = caller.call(at, kernel);
        at.op(scf::YIELD).operands(&call.results).build();
    });
    let source = at.body.spec(root);
    let slow = at.region(&[], |at| {
        let loops = at.append(&source);
        let results = Vec::from_iter(at.body.results(loops));
        at.op(scf::YIELD).operands(&results).build();
    });
    let choice = at
        .op(scf::IF)
        .operands(&[passes])
        .region(fast)
        .region(slow)
        .results(&source.results)
        .build();
    Call { results: at.body.results(choice).collect(), ..call }
}

struct Caller<'a> {
    nest: &'a Nest,
    root: Op,
    extras: &'a [Extra],
    /// What stands here for the measures, and for the values that the source has inside its loops.
    values: FxHashMap<Value, Value>,
    pointers: FxHashMap<usize, Value>,
}

impl Caller<'_> {
    fn value(&mut self, at: &mut Cursor, value: Value) -> Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let made = match self.nest.measure(value) {
            Some(measure) => self.measure(at, measure),
            // It may be inside the loops.
            None => {
                match at.body.defining_op(value).filter(|&op| at.body.kind(op) == arith::CONSTANT) {
                    Some(constant) => {
                        let copy = at.append(&at.body.spec(constant));
                        at.body.result(copy)
                    }
                    None => return value,
                }
            }
        };
        *self.values.entry(value).or_insert(made)
    }

    fn measure(
        &mut self,
        at: &mut Cursor,
        Measure { memref, dimension, is_stride }: Measure,
    ) -> Value {
        let (ctx, memref) = (at.ctx, self.value(at, memref));
        let Some(ty) = ctx.get::<MemRef>(at.ty(memref)).filter(|_| is_stride) else {
            let dimension = ctx.int_attr(dimension as i64, Type::INDEX);
            let dimension = at.op(arith::CONSTANT).attr(key::VALUE, dimension).value(Type::INDEX);
            return at.op(memref::DIM).operands(&[memref, dimension]).value(Type::INDEX);
        };
        // The buffer, the offset, the sizes and the strides.
        let rank = ty.shape.as_ref().map_or(0, Vec::len);
        let buffer = ctx.intern(MemRef { shape: Some(Vec::new()), layout: None, ..*ty });
        let numbers = vec![Type::INDEX; 1 + 2 * rank];
        let parts = at
            .op(memref::EXTRACT_STRIDED_METADATA)
            .operands(&[memref])
            .results(&[buffer])
            .results(&numbers)
            .build();
        at.body.results(parts).nth(2 + rank + dimension).unwrap_or(memref)
    }

    /// `poly` as an `index`, which wraps.
    fn poly(&mut self, at: &mut Cursor, poly: &Poly) -> Value {
        kernel::polynomial(at, poly, Type::INDEX, &mut |at, value| {
            let value = self.value(at, value);
            at.cast(value, Type::INDEX)
        })
    }

    fn pointer(&mut self, at: &mut Cursor, number: usize) -> Value {
        let (ctx, memory) = (at.ctx, &self.nest.memories[number]);
        let element = Number::held(ctx, self.nest.tree.arrays[memory.array].element).ty;
        let ty = ctx.pointer(if memory.is_written { element } else { ctx.const_of(element) });
        let memref = self.value(at, memory.memref);
        let cast = || at.op(builtin::UNREALIZED_CONVERSION_CAST).operands(&[memref]).value(ty);
        *self.pointers.entry(number).or_insert_with(cast)
    }

    /// Whether the kernel may run, if that is in doubt.
    fn guard(&mut self, at: &mut Cursor) -> Option<Value> {
        let (nest, mut tests) = (self.nest, Vec::new());
        for &value in &nest.unbounded {
            let value = self.poly(at, &value.into());
            tests.push(at.helper(IS_SMALL, &[value]).value(Type::I1));
        }
        for condition in &nest.tree.conditions {
            let (left, relation, right) = kernel::sides(condition);
            let operands = [self.poly(at, &left), self.poly(at, &right)];
            let is_it = |name: &&str| {
                name.starts_with('s') && Relation::of_predicate(name) == Some(relation)
            };
            let predicate =
                at.ctx.int_attr(INT_PREDICATES.iter().position(is_it)? as i64, Type::I64);
            tests.push(
                at.op(arith::CMPI)
                    .attr(key::PREDICATE, predicate)
                    .operands(&operands)
                    .value(Type::I1),
            );
        }
        for &(a, b) in &nest.may_overlap {
            let operands = [self.window(at, a), self.window(at, b)].concat();
            tests.push(at.helper(DISJOINT, &operands).value(Type::I1));
        }
        tests.into_iter().reduce(|all, test| at.binary(emitc::LOGICAL_AND, all, test))
    }

    /// Where a memory starts, how many elements it spans, and the size of one.
    fn window(&mut self, at: &mut Cursor, number: usize) -> [Value; 3] {
        let memory = &self.nest.memories[number];
        let count = match memory.extent.as_constant() {
            Some(count) => at.int(count, Type::I64),
            None => {
                let count = self.poly(at, &memory.extent);
                at.cast(count, Type::I64)
            }
        };
        let element = Number::held(at.ctx, self.nest.tree.arrays[memory.array].element).ty;
        let size = at.ctx.byte_size(element).unwrap_or(size_of::<u64>());
        [self.pointer(at, number), count, at.int(size as i64, Type::SIZE_T)]
    }

    fn call(&mut self, at: &mut Cursor, kernel: &Kernel) -> Call {
        let (mut operands, mut places) = (Vec::new(), Vec::new());
        let (mut constants, mut scratch) = (Vec::new(), Vec::new());
        for (argument, ty) in kernel.arguments.iter().zip(kernel.parameters()) {
            let value = match *argument {
                Argument::Memory(number) if number < self.nest.memories.len() => {
                    self.pointer(at, number)
                }
                Argument::Memory(number) => {
                    let extra = &self.extras[number - self.nest.memories.len()];
                    let (memref, pointer) = (extra_memref(at, extra), at.ctx.unqualified(ty));
                    match *extra {
                        Extra::Constant(value, role) => {
                            constants.push(Constant { reference: memref, value, role })
                        }
                        Extra::Scratch(..) => {
                            scratch.push(at.named(at.body.result(memref), "copy"))
                        }
                    }
                    let memref = at.body.result(memref);
                    at.op(builtin::UNREALIZED_CONVERSION_CAST).operands(&[memref]).value(pointer)
                }
                Argument::Amount(value) | Argument::Input(value) => {
                    let value = self.value(at, value);
                    as_held(at, value)
                }
                Argument::Result(_) => {
                    places.push(at.variable(at.ctx.pointee(ty).unwrap_or(ty), None));
                    at.address_of(places[places.len() - 1])
                }
            };
            operands.push(at.cast(value, at.ctx.unqualified(ty)));
        }
        let call = at.op(emitc::CALL).operands(&operands).results(kernel.result.as_slice()).build();
        // The report on layers reads these from the call.
        if at.body.attr(self.root, key::PLAINC_LAYER).is_some() {
            let attrs = at.body.attrs(self.root).to_vec();
            at.body.set_attrs(call, &attrs);
        }
        for memref in scratch {
            at.op(memref::DEALLOC).operands(&[memref]).build();
        }
        let results = at.body.results(call).chain(places.into_iter().map(|place| at.load(place)));
        let pairs = Vec::from_iter(results).into_iter().zip(at.body.results(self.root));
        let results = pairs.map(|(held, own)| from_held(at, held, at.ty(own))).collect();
        Call { call, results, constants }
    }
}

/// The number `value`, as a type that C has: a `bf16` as its bits, and an odd integer widened.
fn as_held(at: &mut Cursor, value: Value) -> Value {
    match (at.ty(value), Number::held(at.ctx, at.ty(value)).ty) {
        (own, held) if own == held => value,
        (Type::BF16, _) => at.op(arith::BITCAST).operands(&[value]).value(Type::I16),
        (_, held) => at.op(arith::EXTSI).operands(&[value]).value(held),
    }
}

/// The number of type `ty` that a kernel gives as `held`.
fn from_held(at: &mut Cursor, held: Value, ty: Type) -> Value {
    match ty {
        _ if at.ty(held) == ty => held,
        Type::BF16 => {
            let bits = at.cast(held, Type::I16);
            at.op(arith::BITCAST).operands(&[bits]).value(ty)
        }
        _ => at.op(arith::TRUNCI).operands(&[held]).value(ty),
    }
}

/// The op that gives the memref of `extra`.
fn extra_memref(at: &mut Cursor, extra: &Extra) -> Op {
    let ctx = at.ctx;
    let memref = |shape, element| {
        [ctx.intern(MemRef { shape: Some(shape), element, layout: None, space: None })]
    };
    match *extra {
        Extra::Constant(value, _) => {
            let (shape, element) =
                ctx.attr_type(value).and_then(|ty| ctx.shape(ty)).unwrap_or((&[], Type::NONE));
            at.op(memref::GET_GLOBAL).results(&memref(shape.to_vec(), element)).build()
        }
        Extra::Scratch(count, element) => {
            let alignment = ctx.int_attr(SCRATCH_ALIGNMENT, Type::I64);
            at.op(memref::ALLOC)
                .attr(key::ALIGNMENT, alignment)
                .results(&memref(vec![count], element))
                .build()
        }
    }
}
