//! `affine`, as `scf`, `arith` and `memref`.

use plainc_ir::ops::{
    AffineFamily as F, PARALLEL_REDUCTIONS, affine, arith, memref, scf, ub, vector,
};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{IntegerSet, Name, Op, OpKind, Region, Type, Value, key};

use super::build::Build;
use super::sweep::Step;

pub(super) fn expand(at: &mut Build, op: Op, family: F) -> Step {
    let operands = at.operands(op);
    match family {
        F::Apply(combine) => {
            let results = at.apply(at.map(op, key::MAP), &operands);
            combined(at, combine.unwrap_or(arith::ADDI), &results).into()
        }
        F::For => for_loop(at, op, &operands),
        F::If => conditional(at, op, &operands),
        F::Parallel => parallel(at, op, &operands),
        F::Yield => replace(at, op, scf::YIELD, &operands),
        F::Load | F::Store => {
            let (accessed, inputs) = operands.split_at(if family == F::Load { 1 } else { 2 });
            let indices = at.apply(at.map(op, key::MAP), inputs);
            let kind = match at.body.kind(op) {
                affine::LOAD => memref::LOAD,
                affine::STORE => memref::STORE,
                affine::VECTOR_LOAD => vector::LOAD,
                _ => vector::STORE,
            };
            replace(at, op, kind, &[accessed, &indices].concat())
        }
        F::Prefetch => Step::GONE,
        F::Delinearize => delinearize(at, op, &operands),
        F::Linearize => linearize(at, op, &operands).into(),
    }
}

/// An op of another kind, with the results and regions of `op` and the comment on it.
fn replace(at: &mut Build, op: Op, kind: OpKind, operands: &[Value]) -> Step {
    let mut spec = at.body.spec(op);
    (spec.kind, spec.operands) = (kind, operands.into());
    spec.attrs.0.retain(|entry| entry.0 == key::PLAINC_COMMENT);
    let heir = at.append(&spec);
    Step::heir(at.body, heir)
}

/// `values`, of which there is at least one, joined by the op `combine`.
fn combined(at: &mut Build, combine: OpKind, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |left, &right| at.on_indices(combine, left, right))
}

/// The results of the map `key`, whose inputs are taken from the start of `operands`.
fn bounds(at: &mut Build, op: Op, key: Name, operands: &mut &[Value]) -> Vec<Value> {
    let map = at.map(op, key);
    at.apply(map, operands.split_off(..map.input_count()).unwrap_or_default())
}

fn for_loop(at: &mut Build, op: Op, mut operands: &[Value]) -> Step {
    let lower = bounds(at, op, key::LOWER_BOUND_MAP, &mut operands);
    let lower = combined(at, arith::MAXSI, &lower);
    let upper = bounds(at, op, key::UPPER_BOUND_MAP, &mut operands);
    let upper = combined(at, arith::MINSI, &upper);
    let step = at.body.attr(op, key::STEP).and_then(|step| at.ctx.as_int(step));
    let step = at.index(step.unwrap_or(1));
    replace(at, op, scf::FOR, &[&[lower, upper, step], operands].concat())
}

fn conditional(at: &mut Build, op: Op, operands: &[Value]) -> Step {
    let set = at.body.attr(op, key::CONDITION).and_then(|set| IntegerSet::of(at.ctx, set));
    let mut tests = Vec::new();
    if let Some(IntegerSet { map, equalities }) = set {
        let inputs = operands.split_at(map.dims as usize);
        for (expr, &is_equality) in map.results.iter().zip(equalities) {
            let sides = at.subtraction(expr, inputs);
            let (left, right) = sides.unwrap_or_else(|| (at.evaluate(expr, inputs), at.index(0)));
            tests.push(at.test(if is_equality { "eq" } else { "sge" }, left, right));
        }
    }
    let holds = at.all(tests);
    replace(at, op, scf::IF, &[holds])
}

fn parallel(at: &mut Build, op: Op, mut operands: &[Value]) -> Step {
    let mut parts: [Vec<Value>; 4] = Default::default();
    let sides = [
        (key::LOWER_BOUNDS_MAP, key::LOWER_BOUNDS_GROUPS, arith::MAXSI),
        (key::UPPER_BOUNDS_MAP, key::UPPER_BOUNDS_GROUPS, arith::MINSI),
    ];
    for ((map, groups, combine), part) in sides.into_iter().zip(&mut parts) {
        let results = bounds(at, op, map, &mut operands);
        let mut rest = &results[..];
        for length in at.ints(op, groups) {
            part.extend(rest.split_off(..length as usize).map(|it| combined(at, combine, it)));
        }
    }
    parts[2] = at.ints(op, key::STEPS).into_iter().map(|step| at.index(step)).collect();
    let block = at.body.blocks(at.body.regions(op)[0])[0];
    if parts[2].is_empty() {
        // A loop with no counters runs once, but `scf.parallel` needs one.
        at.body.add_arg(block, Type::INDEX);
        parts.iter_mut().zip([0, 1, 1]).for_each(|(part, it)| part.push(at.index(it)));
    }
    let mut combiners = Vec::new();
    for (reduction, result) in at.ints(op, key::REDUCTIONS).into_iter().zip(at.body.results(op)) {
        let (combine, ty) = (PARALLEL_REDUCTIONS[reduction as usize].1, at.ty(result));
        parts[3].push(match combine {
            Some(combine) => at.neutral(combine, ty),
            None => at.op(ub::POISON).value(ty),
        });
        combiners.push(combiner(at, combine, ty));
    }
    if let Some(end) = at.body.ops_mut(block).pop() {
        let mut reduce = at.body.spec(end);
        (reduce.kind, reduce.regions) = (scf::REDUCE, combiners);
        let reduce = at.body.create_op(&reduce);
        at.body.ops_mut(block).push(reduce);
    }
    replace(at, op, scf::PARALLEL, &parts.concat())
}

/// A region of `scf.reduce` that joins two values by `combine`, or takes the second.
fn combiner(at: &mut Build, combine: Option<OpKind>, ty: Type) -> Region {
    at.region(&[ty, ty], |at| {
        let [earlier, later] = [0, 1].map(|it| at.body.args(at.block)[it]);
        let result = combine.map_or(later, |combine| at.binary(combine, earlier, later));
        at.op(scf::REDUCE_RETURN).operands(&[result]).build();
    })
}

/// The sizes of all but the first of `digits` digits. `dynamic` ends in the dynamic ones.
fn inner_basis(at: &mut Build, op: Op, dynamic: &[Value], digits: usize) -> Vec<Value> {
    let mut dynamic = dynamic.iter().rev();
    let basis = at.ints(op, key::STATIC_BASIS);
    let size = |&size: &i64| match size {
        DYNAMIC => dynamic.next().copied(),
        _ => Some(at.index(size)),
    };
    let mut sizes: Vec<_> =
        basis.iter().rev().take(digits.saturating_sub(1)).filter_map(size).collect();
    sizes.reverse();
    sizes
}

fn delinearize(at: &mut Build, op: Op, operands: &[Value]) -> Step {
    let (mut rest, mut digits) = (operands[0], Vec::new());
    let count = at.body.results(op).len();
    for size in inner_basis(at, op, operands, count).into_iter().rev() {
        digits.push(at.modulo(rest, size));
        rest = at.on_indices(arith::FLOORDIVSI, rest, size);
    }
    digits.push(rest);
    digits.reverse();
    Step::Values(digits)
}

fn linearize(at: &mut Build, op: Op, operands: &[Value]) -> Value {
    let dynamic = at.ints(op, key::STATIC_BASIS).iter().filter(|&&size| size == DYNAMIC).count();
    let count = operands.len() - dynamic;
    let Some((&first, digits)) = operands[..count].split_first() else { return at.index(0) };
    inner_basis(at, op, operands, count).into_iter().zip(digits).fold(
        first,
        |sum, (size, &digit)| {
            let shifted = at.on_indices(arith::MULI, sum, size);
            at.add(shifted, digit)
        },
    )
}
