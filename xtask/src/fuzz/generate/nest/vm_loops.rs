//! Writes the loops of a plan as blocks of VM ops.

use super::plan::{Linear, Loop, Node, TABLE_LIMIT, Term};
use super::{Place, Writer};
use crate::fuzz::generate::builder::Builder;
use crate::fuzz::generate::vm::{self, convert, op, register};
use crate::fuzz::model::Id;
use crate::fuzz::number::{I32, I64, Scalar};

pub(super) struct VmWriter<'a> {
    pub place: Place<'a>,
    /// For each array, a value to store through and one to load through.
    buffers: &'a [[Id; 2]],
    /// The type that the index of each access is computed in.
    index_types: Vec<Scalar>,
    /// The part of each index that the loops so far give, if each term is added in the outermost
    /// loop that can.
    partial: Option<Vec<Option<Id>>>,
}

type Body<'a, 'w> = &'a dyn Fn(&mut VmWriter<'w>, &mut Builder, Id, Option<Id>) -> Option<Id>;

impl<'a> Writer<'a> for VmWriter<'a> {
    fn place(&mut self) -> &mut Place<'a> {
        &mut self.place
    }

    fn repeat(
        &mut self,
        b: &mut Builder,
        which: usize,
        nodes: &[Node],
        sum: Option<Id>,
    ) -> Option<Id> {
        let counted = self.place.plan.loops[which];
        let [first, end] = self.bounds(b, counted);
        let body = |this: &mut Self, b: &mut Builder, counter, sum| {
            this.place.counters[which] = Some(counter);
            let outside = this.partial.clone();
            this.hoist_terms(b, which, nodes);
            let sum = this.nodes(b, nodes, sum);
            (this.partial, this.place.counters[which]) = (outside, None);
            sum
        };
        if counted.step != 1 || !b.chance(5) {
            return self.blocks(b, ([first, end], counted.step), sum, &body);
        }
        // Two loops, the inner of which goes through one tile.
        let tile = b.choose(&[2, 4, 8]);
        self.blocks(b, ([first, end], tile), sum, &|this, b, first, sum| {
            let operands = [op(b, "sub.#", &[end, first]), b.int(counted.ty, tile)];
            let bounds = [b.int(counted.ty, 0), op(b, "min.#.s", &operands)];
            this.blocks(b, (bounds, 1), sum, &|this, b, turn, sum| {
                let counter = op(b, "add.#", &[first, turn]);
                body(this, b, counter, sum)
            })
        })
    }

    fn branch(
        &mut self,
        b: &mut Builder,
        condition: &Linear,
        arms: &[Vec<Node>; 2],
        sum: Option<Id>,
    ) -> Option<Id> {
        let terms = self.add_terms(b, &condition.terms, I64, None);
        let operands = [terms.unwrap_or_else(|| b.int(I64, 0)), b.int(I64, -condition.offset)];
        let test = b.choose(&["cmp.gte.i64.s", "cmp.gte.i64.s", "cmp.gte.i64.u"]);
        let (holds, join) = (op(b, test, &operands), b.block(&b.types(sum.as_slice())));
        let blocks = arms.each_ref().map(|arm| if arm.is_empty() { join } else { b.block(&[]) });
        b.branch(
            holds,
            blocks.map(|block| (block, if block == join { sum.as_slice() } else { &[] })),
        );
        for (arm, block) in arms.iter().zip(blocks).filter(|(arm, _)| !arm.is_empty()) {
            b.enter(block);
            let sum = self.nodes(b, arm, sum);
            b.jump(join, sum.as_slice());
        }
        b.enter(join).first().copied()
    }

    fn load(&mut self, b: &mut Builder, access: usize) -> Id {
        let plan = self.place.plan;
        // Now and then the bytes are read as something else.
        let is_punned = b.chance(plan.oddity / 4);
        let element = if is_punned { b.choose(&vm::ELEMENTS) } else { plan.element(access) };
        let index = self.index(b, access);
        let value = vm::load(b, self.buffers[plan.accesses[access].array][1], index, element);
        convert(b, value, self.register(access))
    }

    fn store(&mut self, b: &mut Builder, access: usize, value: Id) {
        let (plan, index) = (self.place.plan, self.index(b, access));
        vm::store(
            b,
            value,
            self.buffers[plan.accesses[access].array][0],
            index,
            plan.element(access),
        );
    }

    fn register(&self, access: usize) -> Scalar {
        register(self.place.plan.element(access))
    }

    fn convert(&self, b: &mut Builder, value: Id, to: Scalar) -> Id {
        convert(b, value, to)
    }

    fn multiply_add(&self, b: &mut Builder, left: Id, right: Id, sum: Id) -> Id {
        op(b, "fma.#", &[left, right, sum])
    }

    fn operate(&self, b: &mut Builder, left: Id, right: Id) -> Id {
        let name = b.choose(if b.scalar(left).is_float() {
            &["add.#", "add.#", "add.#", "sub.#", "sub.#", "mul.#", "max.#"]
        } else {
            &["add.#", "add.#", "sub.#", "mul.#", "xor.#", "max.#.s", "div.#.s"]
        });
        op(b, name, &[left, right])
    }
}

impl<'a> VmWriter<'a> {
    pub fn new(b: &mut Builder, place: Place<'a>, buffers: &'a [[Id; 2]]) -> Self {
        let plan = place.plan;
        let usual = plan.loops.first().map_or(I64, |first| first.ty);
        let ty = |_| if b.chance(plan.oddity) { b.choose(&[I32, I64]) } else { usual };
        let index_types = plan.accesses.iter().map(ty).collect();
        let partial = b.chance(50).then(|| vec![None; plan.accesses.len()]);
        Self { place, buffers, index_types, partial }
    }

    /// `value`, as a constant or now and then as a parameter.
    fn number(&mut self, b: &mut Builder, ty: Scalar, value: i128) -> Id {
        let parameter = self.place.parameter(b, ty, value);
        parameter.map_or_else(|| b.int(ty, value), |parameter| self.place.parameters[parameter])
    }

    fn bounds(&mut self, b: &mut Builder, counted: Loop) -> [Id; 2] {
        let own = [b.int(counted.ty, counted.start), self.number(b, counted.ty, counted.end())];
        [0, 1].map(|side| {
            let tied =
                counted.ties[side].and_then(|tie| Some((tie, self.place.counters[tie.counter]?)));
            let Some((tie, outer)) = tied else { return own[side] };
            let operands = [convert(b, outer, counted.ty), b.int(counted.ty, tie.shift)];
            let bound = op(b, "add.#", &operands);
            if tie.is_clamped {
                op(b, ["max.#.s", "min.#.s"][side], &[bound, own[side]])
            } else {
                bound
            }
        })
    }

    /// A loop that is tested at the top, as IREE's are, or now and then at the bottom.
    fn blocks(
        &mut self,
        b: &mut Builder,
        ([first, end], step): ([Id; 2], i128),
        sum: Option<Id>,
        body: Body<'_, 'a>,
    ) -> Option<Id> {
        let (stride, at_bottom) = (b.int(b.scalar(first), step), b.chance(4));
        let onward = if step > 0 {
            ["cmp.lt.#.s", "cmp.lte.#.s", "cmp.lt.#.u"]
        } else {
            ["cmp.gt.#.s", "cmp.gte.#.s", "cmp.gt.#.s"]
        };
        let test = if b.chance(90) {
            onward[0]
        } else {
            b.choose(&[onward[1], onward[2], onward[2], "cmp.ne.#"])
        };
        let entering = [&[first], sum.as_slice()].concat();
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
        let sum = body(self, b, carried[0], carried.get(1).copied());
        let next = [&[op(b, "add.#", &[carried[0], stride])], sum.as_slice()].concat();
        if at_bottom {
            let again = op(b, test, &[next[0], end]);
            b.branch(again, [(header, &next), (exit, &next[1..])]);
        } else {
            b.jump(header, &next);
        }
        b.enter(exit).first().copied()
    }

    /// Adds the terms that the loop `which` gives to the indices that `nodes` use.
    fn hoist_terms(&mut self, b: &mut Builder, which: usize, nodes: &[Node]) {
        let Some(mut partial) = self.partial.take() else { return };
        for access in self.place.plan.accesses_in(nodes) {
            let mut terms = self.place.plan.flat(access).0.terms;
            terms.retain(|term| term.counter == which);
            partial[access] = self.add_terms(b, &terms, self.index_types[access], partial[access]);
        }
        self.partial = Some(partial);
    }

    fn index(&mut self, b: &mut Builder, access: usize) -> Id {
        let (plan, ty) = (self.place.plan, self.index_types[access]);
        let (Linear { terms, mut offset }, row_factor) = plan.flat(access);
        let mut parts = Vec::from_iter(match &self.partial {
            Some(partial) => partial[access],
            None => self.add_terms(b, &terms, ty, None),
        });
        // An index that is negative, or that wraps when it is scaled to bytes or cut to 32 bits.
        if b.chance(plan.oddity / 8 + 1) && b.chance(50) {
            offset += b.choose(&[-1, -1 - offset, 1 << 32, 1 << 62, 1 << 61]);
        }
        if offset != 0 || parts.is_empty() {
            parts.push(self.number(b, ty, offset));
        }
        if let Some((row, _)) = plan.accesses[access].gather {
            let row = self.load(b, row);
            let (mut row, limit) = (convert(b, row, ty), b.int(ty, TABLE_LIMIT));
            if let Some(clamp) =
                b.choose(&[None, None, Some("and.#"), Some("min.#.u"), Some("min.#.s")])
            {
                row = op(b, clamp, &[row, limit]);
            }
            let factor = b.int(ty, row_factor);
            parts.push(op(b, "mul.#", &[row, factor]));
        }
        let index = parts[1..].iter().fold(parts[0], |sum, &part| op(b, "add.#", &[sum, part]));
        if !b.chance(8) {
            return convert(b, index, I64);
        }
        // IREE often works in bytes, and then divides.
        let size = [ty, I64].map(|ty| b.int(ty, plan.element(access).bytes() as u8));
        let bytes = op(b, "mul.#", &[index, size[0]]);
        let bytes = convert(b, bytes, I64);
        op(b, "div.i64.s", &[bytes, size[1]])
    }

    fn add_terms(
        &mut self,
        b: &mut Builder,
        terms: &[Term],
        ty: Scalar,
        mut sum: Option<Id>,
    ) -> Option<Id> {
        for term in terms {
            let mut value = convert(b, self.place.counter(term.counter), ty);
            if let Some(((name, _), constant)) = term.twist {
                let constant = b.int(if name.starts_with("shr") { I32 } else { ty }, constant);
                value = op(b, name, &[value, constant]);
            }
            let factor = (term.factor != 1).then(|| self.number(b, ty, term.factor));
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
