//! Writes a nest as an EmitC function over typed pointers, with no check in it.

use cranelift_entity::SecondaryMap;
use plainc_ir::ops::emitc;
use plainc_ir::types::c::Qualifiers;
use plainc_ir::{Body, Context, Cursor, Relation, Scalar, Sign, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::choices::branchless;
use super::layout::{Layout, Window};
use super::nest::{Access, Array, Id, Nest, Place, Step};
use super::schedule::{Piece, Split, is_scalar_only, moving, short_innermost};
use crate::scalar;
use crate::support::Calls;
use plainc_ir::range::is_test;
use plainc_loops::Poly;

const COUNTERS: [&str; 10] = ["i", "j", "k", "l", "m", "p", "q", "r", "s", "t"];
const SOURCES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

/// The code of a kernel, and what its caller must pass.
pub(super) struct Kernel {
    pub(super) body: Body,
    pub(super) arguments: Vec<Argument>,
    /// The type of the nest's first result, which it returns.
    pub(super) result: Option<Type>,
}

#[derive(PartialEq)]
pub(super) enum Argument {
    /// A pointer to the start of this window.
    Window(usize),
    /// A count, stride or offset, as an `i32`.
    Amount(Poly),
    /// A value of the caller's.
    Input(Value),
    /// Where to put one of the nest's further results.
    Result(usize),
}

/// The type of a pointer to the elements of `window`.
pub(super) fn pointer_type(ctx: &Context, window: &Window) -> Type {
    let element = element_type(ctx, window.array);
    ctx.pointer(if window.is_written { element } else { ctx.const_of(element) })
}

fn element_type(ctx: &Context, array: Array) -> Type {
    match (array.size, array.is_float) {
        (1, _) => Type::I8,
        (size, is_float) => {
            ctx.opaque(format!("pc_{}{}", if is_float { 'f' } else { 'i' }, size * 8))
        }
    }
}

/// `value` as a `ty`, where C converts it by itself and nothing is lost.
fn convert(at: &mut Cursor, value: Value, ty: Type) -> Value {
    if at.ty(value) == ty {
        return value;
    }
    at.implicit_cast(value, ty)
}

/// Writes `nest`, with one of its loops cut up as `split` says.
pub(super) fn write(
    ctx: &Context,
    caller: &Body,
    nest: &Nest,
    layout: &Layout,
    split: Option<&Split>,
) -> Kernel {
    let mut body = Body::with_params(&[]);
    let entry = body.entry();
    let mut at = Cursor { ctx, body: &mut body, block: entry, loc: nest.loc };
    let (live, places) = (nest.live(), places(nest, layout));
    let mut writer = Writer {
        caller,
        nest,
        layout,
        split,
        is_branchless: branchless(nest, &live, &places),
        live,
        places,
        moves: split.map(|split| moving(nest, split.of)).unwrap_or_default(),
        lanes: None,
        arguments: Vec::new(),
        values: SecondaryMap::new(),
        counters: vec![SmallVec::new(); nest.depth()],
        accumulators: Vec::new(),
    };
    writer.declare_windows(&mut at);
    writer.level(&mut at, 0);
    let results: Vec<Value> = nest.results.iter().map(|&id| writer.number(&mut at, id)).collect();
    for (index, &result) in results.iter().enumerate().skip(1) {
        let ty = ctx.pointer(at.ty(result));
        let pointer = writer.parameter(&mut at, Argument::Result(index), ty, "result");
        let place = at.dereference(pointer);
        at.assign(place, result);
    }
    let returned = results.first().copied();
    at.op(emitc::RETURN).operands(returned.as_slice()).build();
    Kernel { result: returned.map(|it| body.ty(it)), body, arguments: writer.arguments }
}

/// Where each step runs: as far out as it can, unless its order matters.
fn places(nest: &Nest, layout: &Layout) -> SecondaryMap<Id, Place> {
    let mut places = SecondaryMap::<Id, Place>::new();
    for (id, step) in &nest.steps {
        let own = match step {
            Step::Load(access) if !layout.is_pinned(id) => Place::before(
                access.index.strides.iter().rposition(|it| !it.is(0)).map_or(0, |of| of + 1),
            ),
            Step::Load(access) | Step::Store(access, _) => access.place,
            Step::Counter(of) => Place::before(of + 1),
            Step::Current(_) => Place::before(nest.depth()),
            Step::Final(_) => Place::after(nest.outer),
            _ => Place::default(),
        };
        places[id] = step.operands().map(|it| places[it]).fold(own, Place::max);
    }
    // What is not used until after the next loop waits until then.
    let mut is_wanted_early = SecondaryMap::<Id, bool>::new();
    nest.accumulators
        .iter()
        .for_each(|it| (is_wanted_early[it.first], is_wanted_early[it.next]) = (true, true));
    for (id, step) in nest.steps.iter().rev() {
        let is_pinned = step.access().is_some() && layout.is_pinned(id);
        let is_fixed =
            is_pinned || matches!(step, Step::Current(_)) || places[id].depth == nest.depth();
        places[id].is_after |= !is_fixed && !is_wanted_early[id];
        step.operands()
            .for_each(|it| is_wanted_early[it] |= places[id] != Place::after(places[it].depth));
    }
    places
}

struct Writer<'a> {
    caller: &'a Body,
    nest: &'a Nest,
    layout: &'a Layout,
    split: Option<&'a Split>,
    live: SecondaryMap<Id, bool>,
    places: SecondaryMap<Id, Place>,
    is_branchless: SecondaryMap<Id, bool>,
    /// The steps that differ from lane to lane.
    moves: SecondaryMap<Id, bool>,
    /// The loop and the piece of it that is being written, if that has lanes.
    lanes: Option<(usize, Piece)>,
    /// One for each parameter.
    arguments: Vec<Argument>,
    values: SecondaryMap<Id, Option<Value>>,
    /// Each loop's counter, as a sum.
    counters: Vec<SmallVec<[Value; 2]>>,
    /// The variables, or the arrays with an element for each lane.
    accumulators: Vec<Value>,
}

/// Loops.
impl Writer<'_> {
    /// Writes all that is inside `depth` loops.
    fn level(&mut self, at: &mut Cursor, depth: usize) {
        let nest = self.nest;
        if depth == nest.outer {
            self.accumulators =
                nest.accumulators.iter().map(|it| self.variable(at, it.ty)).collect();
        }
        self.steps_at(at, Place::before(depth));
        if depth == nest.outer {
            self.accumulate(at, &Vec::from_iter(nest.accumulators.iter().map(|it| it.first)));
        }
        if depth < nest.depth() {
            self.pieces(at, depth);
        } else {
            self.accumulate(at, &Vec::from_iter(nest.accumulators.iter().map(|it| it.next)));
        }
        self.steps_at(at, Place::after(depth));
        if depth == nest.outer && self.lanes.is_some() {
            self.for_lanes(at, &Vec::from_iter(nest.stores().map(|it| it.0)), |_, _, _| {});
        }
    }

    /// Writes the loop `of`, in as many pieces as it has.
    fn pieces(&mut self, at: &mut Cursor, of: usize) {
        let count = &self.nest.counts[of];
        let split = self.split.filter(|split| split.of == of);
        let mut start = Bound::Fixed(0);
        for &piece in split.map_or(&[Piece::REST][..], |split| &split.pieces) {
            let end = match (count.as_constant(), start) {
                (Some(count), Bound::Fixed(start)) => {
                    Bound::Fixed(count - (count - start) % piece.multiple)
                }
                _ => {
                    let count = self.amount(at, count, "n");
                    Bound::Found(round_down(at, count, piece.multiple))
                }
            };
            let step = if piece.unroll.is_some() { piece.multiple } else { 1 };
            if split.is_some() {
                self.lanes = piece.unroll.map(|_| (of, piece));
            }
            match (start, end) {
                (Bound::Fixed(start), Bound::Fixed(end)) if end - start == step => {
                    self.counters[of] =
                        (start != 0).then(|| at.int(start, Type::I32)).into_iter().collect();
                    self.level(at, of + 1);
                }
                _ => {
                    let bounds = [start, end, Bound::Fixed(step)].map(|it| it.value(at));
                    if self.lanes.is_some() && of + 1 == self.nest.depth() {
                        short_innermost(self.nest).into_iter().for_each(|times| unroll(at, times));
                    }
                    count_through(at, bounds, COUNTERS[of % COUNTERS.len()], |at, counter| {
                        self.counters[of] = smallvec![counter];
                        self.level(at, of + 1);
                    });
                }
            }
            start = end;
        }
        if split.is_some() {
            self.lanes = None;
        }
    }

    /// Works out `roots` in each lane, and then does `finish` with the lane's number.
    fn for_lanes(
        &mut self,
        at: &mut Cursor,
        roots: &[Id],
        finish: impl FnOnce(&mut Self, &mut Cursor, Option<Value>),
    ) {
        let Some((of, piece)) = self.lanes else { return finish(self, at, None) };
        let needed = self.nest.needed_by(roots.iter().copied());
        let steps: Vec<Id> =
            self.nest.steps.keys().filter(|&id| needed[id] && self.moves[id]).collect();
        let bounds = [0, piece.multiple, 1].map(|it| at.int(it, Type::I32));
        if let Some(times @ 2..) = piece.unroll
            && !steps.iter().any(|&id| is_scalar_only(&self.nest.steps[id]))
        {
            unroll(at, times);
        }
        count_through(at, bounds, "lane", |at, lane| {
            self.counters[of].push(lane);
            steps.iter().for_each(|&id| self.step(at, id, Some(lane)));
            finish(self, at, Some(lane));
            self.counters[of].pop();
        });
    }

    fn steps_at(&mut self, at: &mut Cursor, place: Place) {
        for id in self.nest.steps.keys() {
            if self.live[id]
                && self.places[id] == place
                && !(self.lanes.is_some() && self.moves[id])
            {
                self.step(at, id, None);
            }
        }
    }

    fn variable(&self, at: &mut Cursor, ty: Type) -> Value {
        let ty = self.lanes.map_or(ty, |(_, piece)| at.ctx.array([piece.multiple], ty));
        let variable = at.variable(ty, None);
        at.named(variable, "acc")
    }

    fn accumulator(&self, at: &mut Cursor, index: usize, lane: Option<Value>) -> Value {
        let variable = self.accumulators[index];
        lane.map_or(variable, |lane| at.subscript(variable, &[lane]))
    }

    /// Gives each accumulator the value of one of `steps`.
    fn accumulate(&mut self, at: &mut Cursor, steps: &[Id]) {
        if steps.is_empty() {
            return;
        }
        self.for_lanes(at, steps, |this, at, lane| {
            for (index, &id) in steps.iter().enumerate() {
                let (value, place) = (this.number(at, id), this.accumulator(at, index, lane));
                at.assign(place, value);
            }
        });
    }
}

/// Steps.
impl Writer<'_> {
    fn step(&mut self, at: &mut Cursor, id: Id, lane: Option<Value>) {
        let value = match &self.nest.steps[id] {
            &Step::Constant(value, ty) => at.constant(value, ty),
            &Step::Input(value) => {
                self.parameter(at, Argument::Input(value), self.caller.ty(value), "x")
            }
            &Step::Counter(of) => sum(at, self.counters[of].iter().copied(), 0),
            Step::Apply { operation: Scalar::Xor, operands, .. }
                if self.is_negation(at, operands) =>
            {
                at.unary(emitc::LOGICAL_NOT, self.value(operands[0]))
            }
            &Step::Apply { operation, ref operands, ty, plain } => {
                let operands: SmallVec<[Value; 3]> =
                    operands.iter().map(|&it| self.number(at, it)).collect();
                scalar::lower(
                    at,
                    operation,
                    &operands,
                    if is_test(operation) { Type::I1 } else { ty },
                    plain,
                )
            }
            &Step::Select([condition, yes, no]) => {
                let (condition, yes, no) =
                    (self.truth(at, condition), self.number(at, yes), self.number(at, no));
                if self.is_branchless[id] {
                    select(at, condition, yes, no)
                } else {
                    at.conditional(condition, yes, no)
                }
            }
            Step::Load(access) => self.load(at, id, access),
            Step::Store(access, value) => return self.store(at, id, access, *value),
            &Step::Current(index) | &Step::Final(index) => {
                let place = self.accumulator(at, index, lane);
                at.load(place)
            }
            Step::Removed => return,
        };
        self.values[id] = Some(value);
    }

    fn value(&self, id: Id) -> Value {
        self.values[id].expect("a step is placed after its operands")
    }

    /// The value of a step, with a test's result as the VM has it.
    fn number(&self, at: &mut Cursor, id: Id) -> Value {
        let value = self.value(id);
        if at.ty(value) == Type::I1 { at.cast(value, Type::I32) } else { value }
    }

    /// Whether these operands of `^` are a test's result and 1.
    fn is_negation(&self, at: &Cursor, operands: &[Id]) -> bool {
        at.ty(self.value(operands[0])) == Type::I1
            && at.body.fold_int(at.ctx, self.value(operands[1])) == Some(1)
    }

    fn truth(&self, at: &mut Cursor, id: Id) -> Value {
        let value = self.value(id);
        if at.ty(value) == Type::I1 {
            return value;
        }
        let zero = at.int(0, at.ty(value));
        at.compare(Relation::Ne, value, zero)
    }

    fn load(&mut self, at: &mut Cursor, id: Id, access: &Access) -> Value {
        let place = self.element(at, id, access);
        let value = at.load(place);
        let narrow = match (access.array.size, access.sign) {
            (1, Sign::Signed) => value,
            (1, Sign::Unsigned) => at.cast(value, Type::U8),
            (2, Sign::Signed) => convert(at, value, Type::I16),
            (2, Sign::Unsigned) => at.cast(value, Type::U16),
            _ => return convert(at, value, access.array.ty()),
        };
        at.cast(narrow, Type::I32)
    }

    fn store(&mut self, at: &mut Cursor, id: Id, access: &Access, value: Id) {
        let (value, ty) = (self.number(at, value), element_type(at.ctx, access.array));
        let value = if access.array.size < 4 { at.cast(value, ty) } else { convert(at, value, ty) };
        let place = self.element(at, id, access);
        at.assign(place, value);
    }

    fn element(&mut self, at: &mut Cursor, id: Id, access: &Access) -> Value {
        let (window, index) = (self.layout.window_of[id], &access.index);
        let mut terms: Vec<(Value, Poly)> = Vec::new();
        for (counter, stride) in self.counters.iter().zip(&index.strides).filter(|it| !it.1.is(0)) {
            terms.extend(counter.iter().map(|&part| (part, stride.clone())));
        }
        for gather in &index.gathers {
            let value = self.number(at, gather.step);
            terms.push((at.cast(value, Type::I32), gather.stride.into()));
        }
        terms.sort_by_key(|(_, stride)| stride.as_constant().map_or(i64::MIN, |it| -it));
        let mut parts: Vec<Value> = Vec::new();
        for (value, stride) in terms {
            let stride = (!stride.is(1)).then(|| self.amount(at, &stride, "stride"));
            parts.push(stride.map_or(value, |stride| at.binary(emitc::MUL, value, stride)));
        }
        let offset = &index.offset - &self.layout.windows[window].first;
        parts.extend(offset.as_constant().is_none().then(|| self.amount(at, &offset, "offset")));
        let index = sum(at, parts, offset.as_constant().unwrap_or(0));
        let pointer = self.parameter(at, Argument::Window(window), Type::NONE, "");
        at.subscript(pointer, &[index])
    }
}

/// Parameters.
impl Writer<'_> {
    /// Declares the windows that are used: first those that are written, then the rest.
    fn declare_windows(&mut self, at: &mut Cursor) {
        let used =
            self.nest.accesses().filter(|it| self.live[it.0]).map(|it| self.layout.window_of[it.0]);
        let used: indexmap::IndexSet<usize> = used.collect();
        let (written, read): (Vec<_>, Vec<_>) =
            used.into_iter().partition(|&it| self.layout.windows[it].is_written);
        let names = std::iter::repeat_n("out", written.len()).chain(SOURCES.into_iter().cycle());
        for (window, name) in written.into_iter().chain(read).zip(names) {
            let ty = at.ctx.qualified(
                pointer_type(at.ctx, &self.layout.windows[window]),
                Qualifiers::RESTRICT,
            );
            self.parameter(at, Argument::Window(window), ty, name);
        }
    }

    /// The parameter for `argument`, which is added with this type and name if it is new.
    fn parameter(&mut self, at: &mut Cursor, argument: Argument, ty: Type, name: &str) -> Value {
        let entry = at.body.entry();
        if let Some(index) = self.arguments.iter().position(|known| *known == argument) {
            return at.body.args(entry)[index];
        }
        self.arguments.push(argument);
        let parameter = at.body.add_arg(entry, ty);
        at.named(parameter, name)
    }

    fn amount(&mut self, at: &mut Cursor, amount: &Poly, name: &str) -> Value {
        match amount.as_constant() {
            Some(constant) => at.int(constant, Type::I32),
            None => self.parameter(at, Argument::Amount(amount.clone()), Type::I32, name),
        }
    }
}

/// Where a piece of a loop starts or ends.
#[derive(Clone, Copy)]
enum Bound {
    Fixed(i64),
    Found(Value),
}

impl Bound {
    fn value(self, at: &mut Cursor) -> Value {
        match self {
            Self::Fixed(constant) => at.int(constant, Type::I32),
            Self::Found(value) => value,
        }
    }
}

/// `count / multiple * multiple`, in which GCC can see the multiple.
fn round_down(at: &mut Cursor, count: Value, multiple: i64) -> Value {
    if multiple == 1 {
        return count;
    }
    let multiple = at.int(multiple, Type::I32);
    let times = at.binary(emitc::DIV, count, multiple);
    let whole = at.binary(emitc::MUL, times, multiple);
    at.named(whole, "whole")
}

fn sum(at: &mut Cursor, parts: impl IntoIterator<Item = Value>, constant: i64) -> Value {
    match parts.into_iter().reduce(|sum, part| at.binary(emitc::ADD, sum, part)) {
        None => at.int(constant, Type::I32),
        Some(sum) if constant == 0 => sum,
        Some(sum) => {
            let magnitude = at.int(constant.abs(), Type::I32);
            at.binary(if constant > 0 { emitc::ADD } else { emitc::SUB }, sum, magnitude)
        }
    }
}

/// Asks for the next loop to be unrolled.
fn unroll(at: &mut Cursor, times: i64) {
    at.own_text(&format!("PC_UNROLL({times})"));
}

/// Chooses between two values that have both been worked out.
fn select(at: &mut Cursor, condition: Value, yes: Value, no: Value) -> Value {
    let ty = at.ty(yes);
    let helper = match ty {
        Type::F32 => "pc_select_f32",
        Type::F64 => "pc_select_f64",
        Type::I64 => "pc_select_i64",
        _ => "pc_select_i32",
    };
    scalar::pure_call(at, helper, &[condition, yes, no], ty)
}

/// An `emitc.for` with this start, end and step, whose body `fill` writes.
fn count_through(
    at: &mut Cursor,
    bounds: [Value; 3],
    name: &str,
    fill: impl FnOnce(&mut Cursor, Value),
) {
    let region = at.region(&[Type::I32], |at| {
        let counter = at.body.args(at.block)[0];
        at.named(counter, name);
        fill(at, counter);
        at.op(emitc::YIELD).build();
    });
    at.op(emitc::FOR).operands(&bounds).region(region).build();
}
