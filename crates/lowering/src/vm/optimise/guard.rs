//! Writes, in a kernel's caller, the test of whether it may run and the arguments that it takes.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Relation, Scalar, Sign, Type, Value};

use super::facts::Facts;
use super::kernel::pointer_type;
use super::layout::{Layout, Window};
use super::nest::{Condition, LIMIT};
use crate::scalar;
use crate::support::{Calls, Helper};
use crate::vm::pc;
use plainc_loops::Poly;

/// The run-time side of a [`Layout`].
pub(super) struct Guard<'a> {
    facts: &'a Facts<'a>,
    layout: &'a Layout,
    /// The pointer to each window that is tested, and how many elements it has.
    found: Vec<Option<(Value, Value)>>,
}

impl<'a> Guard<'a> {
    pub(super) fn new(facts: &'a Facts, layout: &'a Layout) -> Self {
        Self { facts, layout, found: vec![None; layout.windows.len()] }
    }

    /// Whether the kernel may run, if that is in doubt. It is defined for any values at all.
    pub(super) fn test(&mut self, at: &mut Cursor) -> Option<Value> {
        let layout = self.layout;
        let mut tests: Vec<Value> =
            layout.conditions.iter().map(|it| self.condition(at, it)).collect();
        for (index, window) in layout.windows.iter().enumerate().filter(|it| layout.is_tested(it.0))
        {
            let (pointer, length) = self.find(at, window);
            let null = at.literal("NULL", at.ty(pointer));
            tests.push(at.compare(Relation::Ne, pointer, null));
            self.found[index] = Some((pointer, length));
        }
        for &(a, b) in &layout.may_overlap {
            let mut describe = |window: usize| {
                let size = at.int(layout.windows[window].array.size, Type::SIZE_T);
                self.found[window].map(|(pointer, length)| [pointer, length, size])
            };
            let operands: Vec<Value> =
                [describe(a), describe(b)].into_iter().flatten().flatten().collect();
            tests.push(ask(at, "pc_disjoint", &operands, Type::I1));
        }
        tests.into_iter().reduce(|all, test| at.binary(emitc::LOGICAL_AND, all, test))
    }

    /// A pointer to a window, once the test has passed.
    pub(super) fn window(&self, at: &mut Cursor, index: usize) -> Value {
        self.found[index].map_or_else(|| self.point(at, &self.layout.windows[index]), |it| it.0)
    }

    fn condition(&self, at: &mut Cursor, Condition(poly, range): &Condition) -> Value {
        let (value, least) = (self.evaluate(at, poly), at.int(range.low, Type::I64));
        if range.high == i64::MAX {
            return at.compare(Relation::Ge, value, least);
        }
        let most = if range.high == LIMIT {
            at.own_literal(&Helper::new("PC_KERNEL_LIMIT", plainc_ir::Effect::Pure), Type::I64)
        } else {
            at.int(range.high, Type::I64)
        };
        ask(at, "pc_within", &[value, least, most], Type::I1)
    }

    /// A pointer to `window` or null, and the number of its elements.
    fn find(&self, at: &mut Cursor, window: &Window) -> (Value, Value) {
        let buffer = window.array.buffer;
        let must_be_writable = window.is_written && !self.facts.buffers.get(buffer).is_writable;
        let bytes = reachable_bytes(at, buffer, must_be_writable);
        let lengths: Vec<Value> = window.lengths.iter().map(|it| self.evaluate(at, it)).collect();
        let longer = |a, b| scalar::lower(at, Scalar::Max(Sign::Signed), &[a, b], Type::I64, false);
        let length = lengths.into_iter().reduce(longer).unwrap_or_else(|| at.int(0, Type::I64));
        let (first, size) =
            (self.evaluate(at, &window.first), at.int(window.array.size, Type::SIZE_T));
        let operands = [data(at, buffer), bytes, first, length, size];
        let pointer = ask(at, "pc_window", &operands, at.ctx.pointer(Type::VOID));
        let pointer = at.cast(pointer, pointer_type(at.ctx, window));
        (at.named(pointer, if window.is_written { "target" } else { "source" }), length)
    }

    /// A pointer to a window that is known to be there.
    fn point(&self, at: &mut Cursor, window: &Window) -> Value {
        let data = data(at, window.array.buffer);
        let pointer = at.cast(data, pointer_type(at.ctx, window));
        if window.first.is(0) {
            return pointer;
        }
        let first = self.evaluate(at, &window.first);
        at.binary(emitc::ADD, pointer, first)
    }

    /// `poly` as an `i64`. Unless no step of it can overflow, it is worked out without a sign.
    pub(super) fn evaluate(&self, at: &mut Cursor, poly: &Poly) -> Value {
        if let Some(constant) = poly.as_constant() {
            return at.int(constant, Type::I64);
        }
        let fits = |poly| Poly::range(poly, |it| self.facts.factor_range(it)).is_some();
        let is_alone = poly.as_value().is_some();
        let ty = if is_alone || fits(poly) && fits(&-poly) { Type::I64 } else { Type::U64 };
        let mut sum = None;
        let terms = poly.terms.iter().map(|term| (term.factors().collect(), term.coefficient));
        let constant = (poly.constant != 0).then_some((Vec::new(), poly.constant));
        for (factors, coefficient) in terms.chain(constant) {
            let is_subtracted = sum.is_some() && coefficient < 0 && coefficient != i64::MIN;
            let coefficient = if is_subtracted { -coefficient } else { coefficient };
            let mut factors: Vec<Value> = factors.into_iter().map(|it| at.cast(it, ty)).collect();
            factors
                .extend((coefficient != 1 || factors.is_empty()).then(|| at.int(coefficient, ty)));
            let product = factors.into_iter().reduce(|a, b| at.binary(emitc::MUL, a, b));
            let kind = if is_subtracted { emitc::SUB } else { emitc::ADD };
            sum = sum.into_iter().chain(product).reduce(|a, b| at.binary(kind, a, b));
        }
        let sum = sum.unwrap_or_else(|| at.int(0, ty));
        at.cast(sum, Type::I64)
    }
}

/// The length of `buffer`. It is 0 for null, and for one that must be writable and is not.
pub(super) fn reachable_bytes(at: &mut Cursor, buffer: Value, must_be_writable: bool) -> Value {
    let bytes = ask(at, pc::BUFFER_LENGTH.name(), &[buffer], Type::SIZE_T);
    if !must_be_writable {
        return bytes;
    }
    let is_writable = ask(at, pc::BUFFER_WRITABLE.name(), &[buffer], Type::I1);
    let none = at.int(0, Type::SIZE_T);
    at.conditional(is_writable, bytes, none)
}

pub(super) fn data(at: &mut Cursor, buffer: Value) -> Value {
    ask(at, pc::BUFFER_DATA.name(), &[buffer], at.ctx.pointer(Type::U8))
}

fn ask(at: &mut Cursor, helper: &str, operands: &[Value], result: Type) -> Value {
    at.helper(Helper::named(helper, plainc_ir::Effect::Pure), operands).value(result)
}
