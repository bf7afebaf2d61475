//! Turns a [`Plan`] into VM ops, and into calls whose buffers just fit, or just do not.

use super::Vocabulary;
use super::builder::{Builder, Callee};
use super::nest_plan::{Access, Bound, Buffer, Loop, Nest, Plan, Source, Sum, TABLE_LIMIT};
use super::vm::{self, Vm, op, register};
use crate::fuzz::model::{
    Action, Call, Function, Id, PARAMETERS, Program, Type, VmAction, Window, commas,
};
use crate::fuzz::number::{F32, F64, I32, I64, Scalar};

pub fn program(mut builder: Builder) -> Program {
    let b = &mut builder;
    let (plan, results) = (Plan::new(b), [I64.into(), Type::Buffer]);
    super::entry(b, "vm", &Vm.buffers(), &results, |b, parameters| body(b, &plan, parameters));
    if b.chance(10) {
        call_indirectly(b, &results);
    }
    let zone =
        plan.buffers[..3].iter().map(|buffer| buffer.need).max().unwrap_or(0).next_multiple_of(8)
            + 32;
    for buffer in &plan.buffers[..3] {
        let bytes = contents(b, buffer, zone);
        b.program.memory.extend(bytes);
    }
    b.program.calls = (0..6).map(|call| host_call(b, &plan, zone, call > 0)).collect();
    builder.program
}

/// Makes the entry a private function, which a new entry calls with any of its buffers.
fn call_indirectly(b: &mut Builder, results: &[Type]) {
    let symbol = format!("@p{}_nest", b.program.seed);
    let heading = (format!("vm.func private {symbol}"), format!(" -> ({})", commas(results)));
    let body = std::mem::take(&mut b.program.functions[0].body);
    let parameters = b.types(&body[0].parameters);
    b.program.functions.push(Function { heading, body });
    let callee = Callee {
        function: 1,
        call: format!("vm.call {symbol}"),
        parameters,
        results: results.to_vec(),
    };
    super::entry(b, "vm", &Vm.buffers(), results, |b, parameters| {
        let mut arguments = parameters.to_vec();
        let size = b.int(I64, 4096);
        let fresh = vm::allocate(b, size);
        for argument in &mut arguments[PARAMETERS.len()..] {
            *argument = b.choose(&[*argument, *argument, fresh]);
        }
        let results = b.call(&callee, &arguments);
        b.leave("vm.return", &results);
    });
}

/// Floats use all their bits, so that any other order of summing shows.
fn contents(b: &mut Builder, buffer: &Buffer, length: usize) -> Vec<u8> {
    let ty = buffer.element;
    let numbers = std::iter::repeat_with(|| match ty {
        _ if buffer.is_table && b.chance(97) => ty.int(b.rng.i128(0..=TABLE_LIMIT)),
        F32 | F64 => ty.float(b.rng.f64() * 4.0 - 2.0),
        _ => ty.sample(&mut b.rng),
    });
    numbers
        .flat_map(|number| number.bits.to_le_bytes().into_iter().take(ty.bytes()))
        .take(length)
        .collect()
}

fn host_call(b: &mut Builder, plan: &Plan, zone: usize, upset: bool) -> Call {
    let mut numbers = PARAMETERS.map(|ty| ty.sample(&mut b.rng));
    let used: Vec<usize> = (0..4).filter(|&index| plan.parameters[index].is_some()).collect();
    for (number, value) in numbers.iter_mut().zip(plan.parameters) {
        *number = value.map_or(*number, |value| number.ty.int(value));
    }
    let whole =
        |which: usize, length: usize| Window::Bytes { start: which * zone, length, writable: true };
    let mut windows = [0, 1, 2].map(|which| whole(which, plan.buffers[which].need));
    let touched: Vec<usize> = (0..3).filter(|&which| plan.buffers[which].need > 0).collect();
    let which = b.rng.choice(touched).unwrap_or(0);
    let (Buffer { need, element, .. }, other) =
        (plan.buffers[which], (which + b.rng.usize(1..3)) % 3);
    match b.rng.u8(..16) {
        _ if !upset => {}
        0..5 if !used.is_empty() => {
            let number = &mut numbers[b.choose(&used)];
            let (near, edge) = (number.signed(), number.ty.sample(&mut b.rng).signed());
            *number = number.ty.int(b.choose(&[
                near - 1,
                near + 1,
                near + 1,
                0,
                -1,
                edge,
                near + (1 << 32),
                near + (1 << 62),
            ]));
        }
        0..3 | 5 | 6 => {
            windows[which] = whole(which, need.saturating_sub(b.choose(&[1, element.bytes()])))
        }
        3 | 7 => windows[which] = whole(which, b.choose(&[0, need / 2])),
        8 => windows[which] = Window::Null,
        9 => windows[which] = Window::Bytes { start: which * zone, length: need, writable: false },
        10..13 => {
            windows[which.min(other)] = whole(which, zone - 32);
            windows[which.max(other)] = Window::Again(which.min(other));
        }
        _ => {
            let start = other * zone + b.choose(&[0, 1, 4, 8, 8, 16, 24]);
            windows[which] = Window::Bytes { start, length: need, writable: true };
        }
    }
    Call { numbers, windows }
}

fn body(b: &mut Builder, plan: &Plan, parameters: &[Id]) {
    let mut buffers: Vec<[Id; 2]> =
        parameters[PARAMETERS.len()..].iter().map(|&host| [host; 2]).collect();
    for buffer in &plan.buffers[3..] {
        let made = make(b, buffer, parameters);
        buffers.push(made);
    }
    let fresh =
        plan.buffers.iter().zip(&buffers).filter(|(buffer, _)| buffer.source == Source::Fresh);
    let fresh: Vec<Id> = fresh.map(|(_, names)| names[0]).collect();
    let mut digest = b.int(I64, 0);
    if let Some(&first) = fresh.first().filter(|_| b.chance(25)) {
        digest = keep(b, first);
    }
    for nest in &plan.nests {
        let hoists = b.chance(50);
        let mut writer = Writer {
            b,
            nest,
            plan,
            buffers: &buffers,
            parameters,
            hoists,
            counters: vec![0; nest.loops.len()],
        };
        writer.level(0, vec![None; nest.accesses.len()], None);
    }
    let returned = fresh.last().copied().unwrap_or_else(|| vm::null(b));
    if let [spent, _] = fresh[..] {
        b.effect("vm.discard.refs $0 : !vm.buffer", Action::Same, &[spent]);
    }
    b.leave("vm.return", &[digest, returned]);
}

/// A value to store through and one to load through, which are mostly the same.
fn make(b: &mut Builder, buffer: &Buffer, parameters: &[Id]) -> [Id; 2] {
    let short = if b.chance(12) { b.choose(&[1, buffer.element.bytes()]) } else { 0 };
    let length = buffer.need.saturating_sub(short).max(1);
    if buffer.source == Source::Rodata {
        let bytes = contents(b, buffer, length);
        return [vm::rodata(b, bytes); 2];
    }
    let (mut size, host) = (b.int(I64, length as u64), b.choose(&parameters[PARAMETERS.len()..]));
    if b.chance(15) {
        // A size that is known only at run time, and may be a byte short.
        let one = b.int(I64, 1);
        let bit = op(b, "and.i64", &[parameters[3], one]);
        size = op(b, "sub.i64", &[size, bit]);
    }
    if b.chance(10) {
        let twins = vm::allocate_twins(b, size);
        return [twins[0], twins[1]];
    }
    let fresh = vm::allocate(b, size);
    let mut names = [fresh; 2];
    if b.chance(12) {
        names[b.rng.usize(..2)] = Vm.select(b, parameters[1], fresh, host);
    }
    names
}

/// Puts `buffer` in a global, and gives the hash of the one that an earlier call put there, which
/// shows what that call stored before it failed.
fn keep(b: &mut Builder, buffer: Id) -> Id {
    let global = vm::declare_ref(b, &Type::Buffer);
    let old = vm::load_global(b, global);
    vm::store_global(b, global, buffer);
    let is_set = b.value("vm.cmp.nz.ref $0 : !vm.buffer", Action::Vm(VmAction::IsSet), &[old], I32);
    let stand_in = vm::rodata(b, vec![1]);
    let old = Vm.select(b, is_set, old, stand_in);
    let operands = [old, b.int(I64, 0), vm::length(b, old)];
    vm::hash(b, operands)
}

/// Writes one nest.
struct Writer<'a> {
    b: &'a mut Builder,
    plan: &'a Plan,
    nest: &'a Nest,
    buffers: &'a [[Id; 2]],
    parameters: &'a [Id],
    counters: Vec<Id>,
    /// Whether each term of an index is added in the outermost loop that can.
    hoists: bool,
}

impl Writer<'_> {
    /// Writes the loops from `depth` on. `partial` has the part of each index that is computed
    /// already, and `sum` is the value carried so far, whose next value is returned.
    fn level(&mut self, depth: usize, partial: Vec<Option<Id>>, sum: Option<Id>) -> Option<Id> {
        let nest = self.nest;
        if nest.sum == Sum::Carried(depth) && sum.is_none() {
            let (target, index) = (&nest.accesses[0], self.index(0, &partial));
            let first = if self.b.chance(50) {
                self.load(target, index)
            } else {
                self.b.int(register(target.element), 0)
            };
            let total = self.level(depth, partial, Some(first))?;
            vm::store(self.b, total, self.buffers[target.buffer][0], index, target.element);
            return None;
        }
        let Some(&which) = nest.order.get(depth) else { return self.guarded(&partial, sum) };
        let counted = nest.loops[which];
        let end = match counted.bound {
            Bound::Parameter(parameter) => self.parameters[parameter],
            Bound::Triangular if depth > 0 => {
                convert(self.b, self.counters[nest.order[depth - 1]], counted.ty)
            }
            _ => self.b.int(counted.ty, counted.end()),
        };
        self.repeat(counted, end, sum, |this, counter, sum| {
            this.counters[which] = counter;
            let mut partial = partial;
            for (access, partial) in nest.accesses.iter().zip(&mut partial).filter(|_| this.hoists)
            {
                *partial = add_terms(this.b, access, &this.counters, &[which], *partial);
            }
            this.level(depth + 1, partial, sum)
        })
    }

    /// A loop that is tested at the top, as IREE's are, or now and then at the bottom.
    fn repeat(
        &mut self,
        counted: Loop,
        end: Id,
        sum: Option<Id>,
        body: impl FnOnce(&mut Self, Id, Option<Id>) -> Option<Id>,
    ) -> Option<Id> {
        let Loop { ty, start, step, .. } = counted;
        let b = &mut *self.b;
        let (first, stride, at_bottom) = (b.int(ty, start), b.int(ty, step), b.chance(6));
        let onward = if step > 0 {
            ["cmp.lt.#.s", "cmp.lte.#.s", "cmp.lt.#.u"]
        } else {
            ["cmp.gt.#.s", "cmp.gte.#.s", "cmp.gt.#.s"]
        };
        let test = if b.chance(88) {
            onward[0]
        } else {
            b.choose(&[onward[1], onward[2], onward[2], "cmp.ne.#"])
        };
        let entering = [vec![first], sum.into_iter().collect()].concat();
        let (header, exit) = (b.block(&b.types(&entering)), b.block(&b.types(&entering[1..])));
        b.jump(header, &entering);
        let carried = b.enter(header);
        if !at_bottom {
            let (inside, again) = (b.block(&[]), op(b, test, &[carried[0], end]));
            b.branch(again, [(inside, &[]), (exit, &carried[1..])]);
            b.enter(inside);
        }
        let sum = body(self, carried[0], carried.get(1).copied());
        let b = &mut *self.b;
        let next =
            [vec![op(b, "add.#", &[carried[0], stride])], sum.into_iter().collect()].concat();
        if at_bottom {
            let again = op(b, test, &[next[0], end]);
            b.branch(again, [(header, &next), (exit, &next[1..])]);
        } else {
            b.jump(header, &next);
        }
        b.enter(exit).first().copied()
    }

    fn guarded(&mut self, partial: &[Option<Id>], sum: Option<Id>) -> Option<Id> {
        let Some((outer, inner, limit)) = self.nest.guard else {
            return self.innermost(partial, sum);
        };
        let b = &mut *self.b;
        let both = [outer, inner].map(|counter| convert(b, self.counters[counter], I64));
        let operands = [op(b, "add.i64", &both), b.int(I64, limit)];
        let test = b.choose(&["cmp.lt.i64.s", "cmp.lt.i64.u", "cmp.gte.i64.s"]);
        let (inside, join, holds) =
            (b.block(&[]), b.block(&b.types(sum.as_slice())), op(b, test, &operands));
        b.branch(holds, [(inside, &[]), (join, sum.as_slice())]);
        b.enter(inside);
        let sum = self.innermost(partial, sum);
        self.b.jump(join, sum.as_slice());
        self.b.enter(join).first().copied()
    }

    fn innermost(&mut self, partial: &[Option<Id>], sum: Option<Id>) -> Option<Id> {
        let nest = self.nest;
        let (target, mut values) = (&nest.accesses[0], Vec::new());
        let ty = register(target.element);
        for (place, access) in nest.accesses.iter().enumerate().skip(1) {
            let index = self.index(place, partial);
            let loaded = self.load(access, index);
            values.push(convert(self.b, loaded, ty));
        }
        if let Some(sum) = sum {
            return Some(combine(self.b, ty, values, Some(sum)));
        }
        let index = self.index(0, partial);
        let old = (nest.sum == Sum::InMemory).then(|| self.load(target, index));
        let value = combine(self.b, ty, values, old);
        vm::store(self.b, value, self.buffers[target.buffer][0], index, target.element);
        None
    }

    fn load(&mut self, access: &Access, index: Id) -> Id {
        vm::load(self.b, self.buffers[access.buffer][1], index, access.element)
    }

    fn index(&mut self, place: usize, partial: &[Option<Id>]) -> Id {
        let (b, access) = (&mut *self.b, &self.nest.accesses[place]);
        let rest = if self.hoists { &[][..] } else { &self.nest.order };
        let mut parts: Vec<Id> =
            add_terms(b, access, &self.counters, rest, partial[place]).into_iter().collect();
        parts.extend(access.offset_parameter.map(|parameter| self.parameters[parameter]));
        if access.offset_parameter.is_none() && (access.offset != 0 || parts.is_empty()) {
            parts.push(b.int(access.ty, access.offset));
        }
        if let Some((table, counter, factor)) = access.gather {
            let at = convert(b, self.counters[counter], I64);
            let row = vm::load(b, self.buffers[table][1], at, self.plan.buffers[table].element);
            let mut row = convert(b, row, access.ty);
            let limit = b.int(access.ty, TABLE_LIMIT);
            if let Some(clamp) =
                b.choose(&[None, None, Some("and.#"), Some("min.#.u"), Some("min.#.s")])
            {
                row = op(b, clamp, &[row, limit]);
            }
            let factor = b.int(access.ty, factor);
            parts.push(op(b, "mul.#", &[row, factor]));
        }
        let index = parts[1..].iter().fold(parts[0], |sum, &part| op(b, "add.#", &[sum, part]));
        convert(b, index, I64)
    }
}

/// Adds the terms of `access` that the loops `which` give to `sum`.
fn add_terms(
    b: &mut Builder,
    access: &Access,
    counters: &[Id],
    which: &[usize],
    mut sum: Option<Id>,
) -> Option<Id> {
    for term in access.terms.iter().filter(|term| which.contains(&term.counter)) {
        let mut value = convert(b, counters[term.counter], access.ty);
        if let Some((name, constant)) = term.twist {
            let constant = b.int(if name.starts_with("shr") { I32 } else { access.ty }, constant);
            value = op(b, name, &[value, constant]);
        }
        let factor = (term.factor != 1).then(|| b.int(access.ty, term.factor));
        sum = Some(match (factor, sum) {
            (None, None) => value,
            (None, Some(sum)) => op(b, "add.#", &[sum, value]),
            (Some(factor), None) => op(b, "mul.#", &[value, factor]),
            (Some(factor), Some(sum)) => op(b, "fma.#", &[value, factor, sum]),
        });
    }
    sum
}

/// Computes one value of type `ty` from the loaded `values` and the sum so far.
fn combine(b: &mut Builder, ty: Scalar, mut values: Vec<Id>, sum: Option<Id>) -> Id {
    if values.is_empty() {
        let number = b.choose(&[0, 0, 1]);
        return b.int(ty, number);
    }
    if let (&[left, right], Some(sum), true) = (&values[..], sum, b.chance(70)) {
        return op(b, "fma.#", &[left, right, sum]);
    }
    values.extend(sum);
    let names = if ty.is_float() {
        ["add.#", "add.#", "add.#", "sub.#", "sub.#", "mul.#", "max.#"]
    } else {
        ["add.#", "add.#", "sub.#", "mul.#", "xor.#", "max.#.s", "div.#.s"]
    };
    values[1..].iter().fold(values[0], |left, &right| {
        let name = b.choose(&names);
        op(b, name, &[left, right])
    })
}

fn convert(b: &mut Builder, value: Id, to: Scalar) -> Id {
    let name = match (b.scalar(value), to) {
        (from, to) if from == to => return value,
        (I32, F32) => "cast.si32.f32".to_owned(),
        (I32, _) => format!("ext.i32.i64.{}", if b.chance(90) { 's' } else { 'u' }),
        (I64, I32) => "trunc.i64.i32".to_owned(),
        (I64, _) => format!("cast.si64.{to}"),
        (F32, F64) => "ext.f32.f64".to_owned(),
        (F64, F32) => "trunc.f64.f32".to_owned(),
        (from, _) => format!("cast.{from}.si64"),
    };
    let nearer = op(b, &name, &[value]);
    convert(b, nearer, to)
}
