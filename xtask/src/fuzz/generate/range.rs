//! Loops of integer arithmetic whose ranges a compiler can work out. Since the generator knows the
//! value of everything in each turn, it can make a buffer just long enough for any index, or one
//! element too short.

use super::Vocabulary;
use super::builder::Builder;
use super::vm::{self, Vm, op};
use crate::fuzz::model::{Call, Id, PARAMETERS, Program, Type, Window};
use crate::fuzz::number::{I8, I16, I32, I64, Number, Scalar, U8};
use crate::fuzz::rules::vm::TABLE;

/// The bytes of the host's buffer, which takes the results.
const OUTPUT: usize = 512;

/// A value, and what it is in each turn of the loop.
#[derive(Clone)]
struct Known {
    id: Id,
    turns: Vec<Number>,
}

impl Known {
    fn ty(&self) -> Scalar {
        self.turns[0].ty
    }

    fn extremes(&self) -> (i128, i128) {
        let values = self.turns.iter().map(|number| number.signed());
        values.fold((i128::MAX, i128::MIN), |(least, most), value| {
            (least.min(value), most.max(value))
        })
    }
}

pub fn program(mut builder: Builder) -> Program {
    let b = &mut builder;
    super::entry(b, "vm", &Vm.buffers(), &[I64.into(), Type::Buffer], body);
    let output = Window::Bytes { start: 0, length: OUTPUT, writable: true };
    b.program.memory = vec![0; OUTPUT];
    b.program.calls = vec![Call { numbers: PARAMETERS.map(|ty| ty.int(0)), windows: [output; 3] }];
    builder.program
}

fn body(b: &mut Builder, parameters: &[Id]) {
    let (ty, count, step) =
        (b.choose(&[I32, I64]), b.rng.i128(1..9), b.choose(&[1, 1, 1, 2, 3, -1, -4]));
    let edge = ty.sample(&mut b.rng).signed();
    let start = b.choose(&[0, 0, 0, 1, -3, edge, edge - step * count, edge - step * count / 2]);
    let turns: Vec<Number> = (0..count).map(|turn| ty.int(start + step * turn)).collect();
    let (test, slack) = if step > 0 { ("cmp.lt.#.s", 1) } else { ("cmp.gt.#.s", -1) };
    let last = turns[turns.len() - 1].signed();
    let (first, end) = (b.int(ty, start), b.int(ty, last + slack));
    let (entry, header, inside, exit) =
        (b.block(&[]), b.block(&[ty.into(), I64.into()]), b.block(&[]), b.block(&[]));
    b.jump(entry, &[]);

    let carried = b.enter(header);
    let again = op(b, test, &[carried[0], end]);
    b.branch(again, [(inside, &[]), (exit, &[])]);
    b.enter(inside);
    let mut turn = Turn { b, known: vec![Known { id: carried[0], turns }], entry, inside };
    let digest = turn.work(parameters[PARAMETERS.len()], carried[1], start.abs() < 4);
    let stride = b.int(ty, step);
    let next = op(b, "add.#", &[carried[0], stride]);
    b.jump(header, &[next, digest]);

    b.enter(entry);
    let zero = b.int(I64, 0);
    b.jump(header, &[first, zero]);
    b.enter(exit);
    let null = vm::null(b);
    b.leave("vm.return", &[carried[1], null]);
}

/// Writes the body of the loop.
struct Turn<'a> {
    b: &'a mut Builder,
    known: Vec<Known>,
    /// The block before the loop, and the loop's body.
    entry: usize,
    inside: usize,
}

impl Turn<'_> {
    /// Gives the next digest. It may also be stored, if the counter `is_small`.
    fn work(&mut self, output: Id, digest: Id, is_small: bool) -> Id {
        let start = self.b.scope.len();
        for _ in 0..self.b.rng.usize(3..9) {
            let made = match self.b.rng.u8(..10) {
                0 | 1 => self.look_up(),
                2 => self.select(),
                _ => self.compute(),
            };
            self.known.extend(made);
        }
        self.look_up();
        let b = &mut *self.b;
        let digest = Vm.settle(b, start, Some(digest));
        if is_small && b.chance(40) {
            let operands = [vm::convert(b, self.known[0].id, I64), b.int(I64, 32)];
            let index = op(b, "add.i64", &operands);
            vm::store(b, digest, output, index, I64);
        }
        digest
    }

    /// A value of type `ty` from the loop, or a constant, which is often at the edge of one.
    fn operand(&mut self, ty: Scalar, is_constant: bool) -> Known {
        let b = &mut *self.b;
        let fitting: Vec<&Known> = self.known.iter().filter(|known| known.ty() == ty).collect();
        let newest = fitting.last().copied().filter(|_| b.chance(50));
        let near = match newest.or_else(|| b.rng.choice(fitting)) {
            Some(known) if !is_constant => return known.clone(),
            near => near.map_or((0, 0), Known::extremes),
        };
        let (top, slip) = (*ty.range(true).end(), b.rng.i128(-1..=1));
        let edge = b.choose(&[near.0, near.1, top - near.1, -top - near.0, top / near.1.max(1)]);
        let number = if b.chance(35) { ty.int(edge + slip) } else { ty.sample(&mut b.rng) };
        Known { id: b.constant(number), turns: vec![number; self.known[0].turns.len()] }
    }

    fn compute(&mut self) -> Option<Known> {
        let has = |ty: Scalar| self.known.iter().any(|known| known.ty() == ty);
        let rules = TABLE.rules.iter().filter(|rule| {
            has(rule.operands[0]) && !rule.result.is_float() && !rule.operands[0].is_float()
        });
        // Tests are many, and say little.
        let is_test = self.b.chance(15);
        let rules: Vec<_> =
            rules.filter(|rule| rule.name().starts_with("vm.cmp") == is_test).collect();
        let (rule, varying) = (self.b.choose(&rules), self.b.choose(&[0, 0, 0, 1]));
        let operand = |(place, &ty): (usize, &Scalar)| {
            let is_constant = place != varying % rule.operands.len() && self.b.chance(70);
            self.operand(ty, is_constant)
        };
        let operands: Vec<Known> = rule.operands.iter().enumerate().map(operand).collect();
        let id = self.b.apply(rule, &operands.iter().map(|known| known.id).collect::<Vec<_>>());
        let result = |turn: usize| {
            (rule.meaning)(&operands.iter().map(|known| known.turns[turn]).collect::<Vec<_>>()).ok()
        };
        Some(Known { id, turns: (0..operands[0].turns.len()).map(result).collect::<Option<_>>()? })
    }

    fn select(&mut self) -> Option<Known> {
        let (ty, is_constant) = (self.known.last()?.ty(), self.b.chance(50));
        let (test, yes, no) =
            (self.operand(I32, false), self.operand(ty, false), self.operand(ty, is_constant));
        let chosen =
            |turn: usize| if test.turns[turn].is_true() { yes.turns[turn] } else { no.turns[turn] };
        Some(Known {
            id: Vm.select(self.b, test.id, yes.id, no.id),
            turns: (0..test.turns.len()).map(chosen).collect(),
        })
    }

    /// Indexes a new table with the newest value that has a narrow range.
    fn look_up(&mut self) -> Option<Known> {
        let b = &mut *self.b;
        let is_narrow = |known: &&Known| known.extremes().1 - known.extremes().0 < 70;
        let index = self.known.iter().rev().find(is_narrow)?;
        let ((least, most), element) = (index.extremes(), b.choose(&[I8, U8, I16]));
        let (below, above) =
            b.choose(&[(0, 0), (0, 0), (0, 0), (0, 0), (0, 0), (0, 1), (0, 1), (1, 0)]);
        let base = if (0..40).contains(&least) && below == 0 { 0 } else { least + below };
        let items: Vec<Number> =
            (base..=(most - above).max(base)).map(|_| element.sample(&mut b.rng)).collect();
        b.enter(self.entry);
        let table = vm::rodata(b, items.iter().flat_map(|item| item.bytes()).collect());
        b.enter(self.inside);
        let mut at = vm::convert(b, index.id, I64);
        if base != 0 {
            let base = b.int(I64, base);
            at = op(b, "sub.i64", &[at, base]);
        }
        let id = vm::load(b, table, at, element);
        let item = |turn: &Number| {
            Some(I32.int(items.get(usize::try_from(turn.signed() - base).ok()?)?.value()))
        };
        Some(Known { id, turns: index.turns.iter().map(item).collect::<Option<_>>()? })
    }
}
