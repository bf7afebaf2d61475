//! Writes the loops of one planned nest.

use super::builder::Builder;
use super::nest_plan::{Access, Bound, Loop, Nest, Plan, Sum, TABLE_LIMIT};
use super::vm::{self, convert, op, register};
use crate::fuzz::model::Id;
use crate::fuzz::number::{I32, I64, Scalar};

/// Adds `nest`. Each of `buffers` is a value to store through and one to load through.
pub fn write(b: &mut Builder, plan: &Plan, nest: &Nest, buffers: &[[Id; 2]], parameters: &[Id]) {
    let (hoists, hoisted, counters) = (b.chance(50), Vec::new(), vec![0; nest.loops.len()]);
    let mut writer = Writer { b, plan, nest, buffers, parameters, counters, hoists, hoisted };
    writer.level(0, vec![None; nest.accesses.len()], None);
}

struct Writer<'a> {
    b: &'a mut Builder,
    plan: &'a Plan,
    nest: &'a Nest,
    buffers: &'a [[Id; 2]],
    parameters: &'a [Id],
    counters: Vec<Id>,
    /// Whether each term of an index is added in the outermost loop that can.
    hoists: bool,
    /// Values from outer loops, for the body to use.
    hoisted: Vec<Id>,
}

impl Writer<'_> {
    /// Writes the loops from `depth` on. `partial` has the part of each index that is computed
    /// already, and `sum` is the value carried so far, whose next value is returned.
    fn level(&mut self, depth: usize, partial: Vec<Option<Id>>, sum: Option<Id>) -> Option<Id> {
        let (nest, mut result) = (self.nest, None);
        self.extras(depth, false);
        if nest.sum == Sum::Carried(depth) {
            let (target, index) = (&nest.accesses[0], self.index(0, &partial));
            let first = if self.b.chance(50) {
                self.load(target, index)
            } else {
                self.b.int(register(target.element), 0)
            };
            let total = self.descend(depth, partial, Some(first))?;
            self.store(target, index, total);
        } else {
            result = self.descend(depth, partial, sum);
        }
        self.extras(depth, true);
        result
    }

    /// Each is a load for the body to use, or a store of a constant, or an update.
    fn extras(&mut self, depth: usize, is_after: bool) {
        for extra in self
            .nest
            .extras
            .iter()
            .filter(|extra| (extra.depth, extra.is_after) == (depth, is_after))
        {
            let (access, ty) = (&extra.access, register(extra.access.element));
            let terms = self.add_terms(access, &self.nest.order, None);
            let (index, mut values) = (self.finish_index(access, terms), vec![self.b.int(ty, 3)]);
            values.extend(self.b.chance(65).then(|| self.load(access, index)));
            if !is_after && self.b.chance(35) {
                self.hoisted.extend(values.pop());
            } else {
                let value = combine(self.b, ty, values, None);
                self.store(access, index, value);
            }
        }
    }

    fn descend(&mut self, depth: usize, partial: Vec<Option<Id>>, sum: Option<Id>) -> Option<Id> {
        let nest = self.nest;
        let Some(&which) = nest.order.get(depth) else { return self.guarded(&partial, sum) };
        let counted = nest.loops[which];
        let end = match counted.bound {
            Bound::Parameter(parameter) => self.parameters[parameter],
            Bound::Triangular if depth > 0 => {
                convert(self.b, self.counters[nest.order[depth - 1]], counted.ty)
            }
            _ => self.b.int(counted.ty, counted.end()),
        };
        let body = |this: &mut Self, counter, sum| {
            this.counters[which] = counter;
            let (mut partial, hoists) = (partial, this.hoists);
            for (access, partial) in nest.accesses.iter().zip(&mut partial).filter(|_| hoists) {
                *partial = this.add_terms(access, &[which], *partial);
            }
            this.level(depth + 1, partial, sum)
        };
        let Some(tile) = counted.tile else { return self.repeat(counted, end, sum, body) };
        self.repeat(Loop { step: tile, ..counted }, end, sum, |this, first, sum| {
            let operands = [op(this.b, "sub.#", &[end, first]), this.b.int(counted.ty, tile)];
            let turns = op(this.b, "min.#.s", &operands);
            this.repeat(Loop { start: 0, ..counted }, turns, sum, |this, turn, sum| {
                let counter = op(this.b, "add.#", &[first, turn]);
                body(this, counter, sum)
            })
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
            let inside = b.block(&[]);
            let mut edges = [(inside, &[][..]), (exit, &carried[1..])];
            let condition = if test == "cmp.lt.#.s" && b.chance(8) {
                edges.reverse();
                op(b, "cmp.lte.#.s", &[end, carried[0]])
            } else {
                op(b, test, &[carried[0], end])
            };
            b.branch(condition, edges);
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
        if let Some(&counter) = nest.order.first().filter(|_| self.b.chance(6)) {
            self.hoisted.push(self.counters[counter]);
        }
        values.extend(self.hoisted.drain(..).map(|value| convert(self.b, value, ty)));
        if let Some(sum) = sum {
            return Some(combine(self.b, ty, values, Some(sum)));
        }
        let index = self.index(0, partial);
        let old = (nest.sum == Sum::InMemory).then(|| self.load(target, index));
        let value = combine(self.b, ty, values, old);
        self.store(target, index, value);
        None
    }

    fn store(&mut self, access: &Access, index: Id, value: Id) {
        vm::store(self.b, value, self.buffers[access.buffer][0], index, access.element);
    }

    fn load(&mut self, access: &Access, index: Id) -> Id {
        vm::load(self.b, self.buffers[access.buffer][1], index, access.element)
    }

    fn index(&mut self, place: usize, partial: &[Option<Id>]) -> Id {
        let (nest, access) = (self.nest, &self.nest.accesses[place]);
        let terms =
            if self.hoists { partial[place] } else { self.add_terms(access, &nest.order, None) };
        self.finish_index(access, terms)
    }

    /// Adds the offset and the gather to the sum of the terms.
    fn finish_index(&mut self, access: &Access, terms: Option<Id>) -> Id {
        let (b, mut parts) = (&mut *self.b, Vec::from_iter(terms));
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
        if !b.chance(8) {
            return convert(b, index, I64);
        }
        // IREE often works in bytes, and then divides.
        let size = [access.ty, I64].map(|ty| b.int(ty, access.element.bytes() as u8));
        let bytes = op(b, "mul.#", &[index, size[0]]);
        let bytes = convert(b, bytes, I64);
        op(b, "div.i64.s", &[bytes, size[1]])
    }

    /// Adds the terms of `access` that the loops `which` give to `sum`.
    fn add_terms(&mut self, access: &Access, which: &[usize], mut sum: Option<Id>) -> Option<Id> {
        let b = &mut *self.b;
        for term in access.terms.iter().filter(|term| which.contains(&term.counter)) {
            let mut value = convert(b, self.counters[term.counter], access.ty);
            if let Some((name, constant)) = term.twist {
                let constant =
                    b.int(if name.starts_with("shr") { I32 } else { access.ty }, constant);
                value = op(b, name, &[value, constant]);
            }
            let held = term.parameter.map(|parameter| self.parameters[parameter]);
            let factor = held.or_else(|| (term.factor != 1).then(|| b.int(access.ty, term.factor)));
            sum = Some(match (factor, sum) {
                (None, None) => value,
                (None, Some(sum)) => op(b, "add.#", &[sum, value]),
                (Some(factor), None) => op(b, "mul.#", &[value, factor]),
                (Some(factor), Some(sum)) => op(b, "fma.#", &[value, factor, sum]),
            });
        }
        sum
    }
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
