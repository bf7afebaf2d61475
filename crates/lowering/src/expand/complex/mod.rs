//! A complex number becomes two values: its real part and its imaginary part.

mod formulas;

use plainc_ir::ops::{ComplexFamily, CompositeFamily, Dialect, arith, memref, ub};
use plainc_ir::types::builtin::{Complex, Signedness};
use plainc_ir::{Body, Context, Diagnostic, Family, Op, Region, Sign, Type, Value, key};
use rustc_hash::FxHashMap;

use super::Outcome;
use super::build::Build;
use super::compound::values_of;
use super::sweep::{self, Step};

/// What the names of the two parts end in.
const SUFFIXES: [&str; 2] = ["re", "im"];

pub(super) fn expand(ctx: &Context, body: &mut Body) -> Result<(), Diagnostic> {
    let mut pairs = Pairs { ctx, parts: FxHashMap::default() };
    if values_of(body).all(|value| pairs.part_type(body.ty(value)).is_none()) {
        return Ok(());
    }
    pairs.split_arguments(body, Body::ROOT);
    sweep::run(ctx, body, &mut |at, op| pairs.step(at, op))
}

struct Pairs<'c> {
    ctx: &'c Context,
    parts: FxHashMap<Value, [Value; 2]>,
}

impl Pairs<'_> {
    fn part_type(&self, ty: Type) -> Option<Type> {
        Some(self.ctx.get::<Complex>(ty)?.0)
    }

    fn define(&mut self, body: &mut Body, whole: Value, parts: [Value; 2]) {
        for (part, suffix) in parts.into_iter().zip(SUFFIXES) {
            if let (Some(name), None) = (body.hint(whole), body.hint(part)) {
                body.set_hint(part, &format!("{name}_{suffix}"));
            }
        }
        self.parts.insert(whole, parts);
    }

    /// `values`, with the two parts in the place of each complex number.
    fn spread(&self, values: &[Value]) -> Vec<Value> {
        let parts = |value| self.parts.get(value).map_or(std::slice::from_ref(value), |it| it);
        values.iter().flat_map(parts).copied().collect()
    }

    fn split_arguments(&mut self, body: &mut Body, region: Region) {
        for block in body.blocks(region).to_vec() {
            let args = body.args(block).to_vec();
            for &arg in &args {
                if let Some(ty) = self.part_type(body.ty(arg)) {
                    let parts = SUFFIXES.map(|_| body.add_arg(block, ty));
                    self.define(body, arg, parts);
                }
            }
            body.set_args(block, &self.spread(&args));
        }
    }

    fn step(&mut self, at: &mut Build, op: Op) -> Outcome<Step> {
        for region in at.body.regions(op).to_vec() {
            self.split_arguments(at.body, region);
        }
        let part_type = |value| self.part_type(at.ty(value));
        let Some(ty) = at.body.inputs(op).chain(at.body.results(op)).find_map(part_type) else {
            return Ok(Step::Keep);
        };
        let (kind, operands) = (at.body.kind(op), self.spread(at.body.operands(op)));
        let results = match (kind, kind.family()) {
            (_, Family::Composite(CompositeFamily::Complex(family))) => {
                compute(at, op, family, &operands, ty)
            }
            (ub::POISON, _) => vec![at.op(kind).value(ty); 2],
            (arith::SELECT, _) => {
                [1, 2].map(|part| at.select(operands[0], operands[part], operands[part + 2])).into()
            }
            (memref::LOAD | memref::STORE, _) => {
                let (stored, place) = operands.split_at(if kind == memref::STORE { 2 } else { 0 });
                let access = |part: usize| {
                    let indices = [&place[1..], &[at.index(part as i64)]].concat();
                    match stored.get(part) {
                        Some(&value) => at.write(value, place[0], &indices),
                        None => return Some(at.read(place[0], &indices)),
                    }
                    None
                };
                (0..2).filter_map(access).collect()
            }
            (memref::ALLOCA_SCOPE | memref::ALLOCA_SCOPE_RETURN, _) => {
                return Ok(self.pass_on(at, op));
            }
            _ if matches!(kind.dialect(), Dialect::Scf | Dialect::Cf | Dialect::Func) => {
                return Ok(self.pass_on(at, op));
            }
            _ => return Err(format!("'{kind}' cannot take or give a complex number")),
        };
        Ok(Step::Values(self.gather(at, op, results)))
    }

    /// An op that only hands values on.
    fn pass_on(&mut self, at: &mut Build, op: Op) -> Step {
        let mut spec = at.body.spec(op);
        spec.operands = self.spread(&spec.operands).into();
        spec.edges.iter_mut().for_each(|edge| edge.args = self.spread(&edge.args).into());
        let parts = |&ty: &Type| self.part_type(ty).map_or(vec![ty], |part| vec![part; 2]);
        spec.results = spec.results.iter().flat_map(parts).collect();
        spec.attrs.0.retain(|entry| !matches!(entry.0, key::ARG_ATTRS | key::RES_ATTRS));
        let heir = at.append(&spec);
        let results = at.body.results(heir).collect();
        Step::Op(heir, self.gather(at, op, results))
    }

    /// Shares `values` among the results of `op`, and gives what stands for each.
    fn gather(&mut self, at: &mut Build, op: Op, values: Vec<Value>) -> Vec<Value> {
        let (mut values, results) = (values.into_iter(), at.body.results(op));
        let standing = |result| {
            let mut next = || values.next().unwrap_or(result);
            if self.part_type(at.ty(result)).is_none() {
                return next();
            }
            self.define(at.body, result, [next(), next()]);
            result
        };
        results.map(standing).collect()
    }
}

/// The parts of the result of `op`, from those of its operands. They are of type `ty`.
fn compute(
    at: &mut Build,
    op: Op,
    family: ComplexFamily,
    operands: &[Value],
    ty: Type,
) -> Vec<Value> {
    let ctx = at.ctx;
    match (family, operands) {
        (ComplexFamily::Constant, _) => {
            let parts = at.body.attr(op, key::VALUE).and_then(|value| ctx.as_array(value));
            parts.unwrap_or_default().iter().map(|&part| at.number(part)).collect()
        }
        (ComplexFamily::Bitcast, _) if at.ty(at.body.operands(op)[0]) != at.result_type(op) => {
            bitcast(at, operands, ty, at.result_type(op))
        }
        (ComplexFamily::Create | ComplexFamily::Bitcast, _) => operands.to_vec(),
        (ComplexFamily::PowInt, &[real, imaginary, power]) => {
            let power = at.retyped(power, at.signless(at.ty(power)));
            let power = [at.convert(arith::SITOFP, power, ty), at.zero(ty)];
            formulas::compute(at, op, &[[real, imaginary], power].concat())
        }
        _ => formulas::compute(at, op, operands),
    }
}

/// Joins two parts of type `part` into a number of type `result`, or splits one. The real part has
/// the low bits.
fn bitcast(at: &mut Build, operands: &[Value], part: Type, result: Type) -> Vec<Value> {
    let width = at.ctx.bit_width(part).unwrap_or(0);
    let [half, whole] = [width, 2 * width].map(|it| at.ctx.integer(it, Signedness::Signless));
    let shift = at.integer(width.into(), whole);
    if let [real, imaginary] = *operands {
        let [low, high] = [real, imaginary].map(|value| {
            let bits = at.retyped(value, half);
            at.resized(bits, whole, Sign::Unsigned)
        });
        let high = at.binary(arith::SHLI, high, shift);
        let bits = at.binary(arith::ORI, low, high);
        return vec![at.retyped(bits, result)];
    }
    let bits = at.retyped(operands[0], whole);
    let halves = [bits, at.binary(arith::SHRUI, bits, shift)].map(|bits| {
        let bits = at.resized(bits, half, Sign::Unsigned);
        at.retyped(bits, part)
    });
    halves.into()
}
