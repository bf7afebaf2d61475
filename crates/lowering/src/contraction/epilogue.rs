//! What a tile's sums start from and what becomes of them, one number at a time.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Type, Value};
use plainc_loops::contraction::{Kind, Method, NodeId};
use plainc_loops::{Expr, Poly, Primitives};
use rustc_hash::FxHashMap;

use super::Tiler;
use super::loops::Turns;
use super::primitives::{CONVERT, SATURATE, SPLAT, UPPER_HALF, Vectors};
use super::tile::Sums;
use crate::scalar;
use crate::support::Calls;

/// The values of the nodes that have been worked out.
pub(super) type Known = FxHashMap<NodeId, Value>;

impl Tiler<'_> {
    /// Gives each sum its first value.
    pub(super) fn start(&mut self, at: &mut Cursor, sums: Sums) {
        let (plan, register, rows) =
            (self.plan, Poly::from(self.counters.unit), self.row_loop(sums.tile));
        let (vectors, mut started) = (self.vectors, 0);
        if let Some(initial) = plan.contraction.initial {
            started = (sums.tile.lanes + self.lanes_in_register() - 1) / self.lanes_in_register();
            if !plan.has_vectors() {
                self.each_number(at, sums, sums.array, initial, false);
            } else if self.is_vectorised(initial) {
                self.each_vector(at, sums, initial, &mut |this, at, known, count| {
                    let (value, place) = (
                        this.vector(at, initial, known, count),
                        this.sum(at, sums.array, &register),
                    );
                    at.assign(place, value);
                });
            } else {
                let numbers = self.numbers(at, sums);
                self.each_number(at, sums, numbers, initial, false);
                self.each_vector(at, sums, initial, &mut |this, at, _, count| {
                    let (pointer, place) =
                        (this.first_number(at, numbers), this.sum(at, sums.array, &register));
                    let value = vectors.load(at, pointer, Type::F32, count);
                    at.assign(place, value);
                });
            }
        }
        let ty = if plan.method == Method::Floats {
            Type::F32
        } else {
            plan.contraction.graph[plan.contraction.sum].ty
        };
        if started < sums.width {
            self.nest(
                at,
                &[rows, Turns { start: started, ..self.lane_loop(sums.width) }],
                &mut |this, at| {
                    let zero = if ty == Type::F32 {
                        at.ctx.float_attr(0.0, ty)
                    } else {
                        at.ctx.int_attr(0, ty)
                    };
                    let mut zero = at.constant(zero, ty);
                    if plan.has_vectors() {
                        zero = vectors.call(at, &SPLAT, ty, &[zero]);
                    }
                    let place = this.sum(at, sums.array, &register);
                    at.assign(place, zero);
                },
            );
        }
    }

    /// Works out the results from the sums, and stores them.
    pub(super) fn finish(&mut self, at: &mut Cursor, sums: Sums) {
        let (contraction, vectors) = (&self.plan.contraction, self.vectors);
        if !self.plan.has_vectors() {
            return self.each_number(at, sums, sums.array, contraction.result, true);
        }
        let (ty, register) =
            (contraction.graph[contraction.sum].ty, Poly::from(self.counters.unit));
        let numbers = (!self.stores_vectors(at.ctx)).then(|| self.numbers(at, sums));
        let root = if numbers.is_some() { contraction.sum } else { self.unsaturated(at.ctx) };
        self.each_vector(at, sums, root, &mut |this, at, mut known, count| {
            let place = this.sum(at, sums.array, &register);
            let mut sum = at.load(place);
            if this.plan.method == Method::Floats && ty != Type::F32 {
                sum = vectors.call(at, &CONVERT, ty, &[sum]);
            }
            let sum = at.named(sum, "sum");
            match numbers {
                Some(numbers) => {
                    let pointer = this.first_number(at, numbers);
                    vectors.store(at, pointer, ty, sum, vectors.0);
                }
                None => {
                    known.insert(contraction.sum, sum);
                    this.store_vector(at, known, count);
                }
            }
        });
        if let Some(numbers) = numbers {
            self.each_number(at, sums, numbers, contraction.result, true);
        }
    }

    /// An array with a number for each lane of `sums`, which are vectors.
    fn numbers(&mut self, at: &mut Cursor, sums: Sums) -> Value {
        let ty = self.plan.contraction.graph[self.plan.contraction.sum].ty;
        let array =
            at.variable(at.ctx.array(vec![sums.tile.rows, sums.width * self.vectors.0], ty), None);
        at.named(array, "numbers")
    }

    /// The address in `numbers` of the first lane of the vector at hand.
    fn first_number(&mut self, at: &mut Cursor, numbers: Value) -> Value {
        let place = self.sum(at, numbers, &self.plan.within[1].into());
        at.address_of(place)
    }

    /// Writes `body` for each vector of a tile, with the vectors of `root` that all rows share, and
    /// how many of its lanes are in the output.
    fn each_vector(
        &mut self,
        at: &mut Cursor,
        sums: Sums,
        root: NodeId,
        body: &mut dyn FnMut(&mut Self, &mut Cursor, Known, i64),
    ) {
        let Vectors(lanes) = self.vectors;
        let (whole, rest, rows) =
            (sums.tile.lanes / lanes, sums.tile.lanes % lanes, self.row_loop(sums.tile));
        let last = Turns { start: whole, ..self.lane_loop(sums.width) };
        for (vectors, count) in [(self.lane_loop(whole), lanes), (last, rest)] {
            self.each(at, vectors, &mut |this, at| {
                let known = this.lane_vectors(at, root, count);
                this.each(at, rows, &mut |this, at| body(this, at, known.clone(), count));
            });
        }
    }

    /// Works out `root` for each row and lane. A result is made from the element of `array` and
    /// stored in the output, and anything else is put in `array`.
    fn each_number(
        &mut self,
        at: &mut Cursor,
        sums: Sums,
        array: Value,
        root: NodeId,
        is_result: bool,
    ) {
        let (plan, lane) = (self.plan, Poly::from(self.counters.unit));
        let (rows, lanes) =
            (self.row_loop(sums.tile), Turns::new(self.counters.unit, "lane", sums.tile.lanes));
        let loops = match plan.method {
            // The constants of a lane serve all its rows.
            Method::Dots => [lanes.unrolled(), rows],
            _ if !self.target.is_vectorised() => [lanes.unrolled(), rows],
            Method::Plain if plan.contraction.initial.is_some() => {
                [rows, self.lane_loop(sums.tile.lanes)]
            }
            _ => [Turns { unroll: 1, ..rows }, lanes],
        };
        self.with(plan.within[1], lane.clone(), |this| {
            this.each(at, loops[0], &mut |this, at| {
                let held = if loops[0].counter == this.counters.unit {
                    this.lane_constants(at, root)
                } else {
                    Known::default()
                };
                this.each(at, loops[1], &mut |this, at| {
                    let (place, mut known) = (this.sum(at, array, &lane), held.clone());
                    if is_result {
                        known.insert(plan.contraction.sum, at.load(place));
                        this.store_number(at, known);
                    } else {
                        let value = this.number(at, root, known);
                        at.assign(place, value);
                    }
                });
            })
        });
    }

    /// Reads the multipliers and shifts of `root` that serve all rows of the lane at hand. What a
    /// multiply-add starts from is overwritten by it, and so is best read again.
    fn lane_constants(&mut self, at: &mut Cursor, root: NodeId) -> Known {
        let (contraction, mut known) = (&self.plan.contraction, Known::default());
        let graph = &contraction.graph;
        for id in graph
            .needed([root])
            .into_iter()
            .filter(|_| !contraction.channels.contains(&self.plan.rows))
        {
            let name = contraction.role(id);
            if matches!((&graph[id].kind, name), (Kind::PerChannel(_), "multiplier" | "shift")) {
                let value = self.number(at, id, Known::default());
                known.insert(id, at.named(value, name));
            }
        }
        known
    }

    fn store_number(&mut self, at: &mut Cursor, known: Known) {
        let contraction = &self.plan.contraction;
        let (graph, wide) = (&contraction.graph, self.unsaturated(at.ctx));
        let saturates = (graph[wide].ty, graph[contraction.result].ty) == (Type::I32, Type::I8)
            && self.target.tiles.primitives == Primitives::Halves;
        let mut value = self.number(at, if saturates { wide } else { contraction.result }, known);
        if saturates {
            value = at.helper(SATURATE, &[value]).value(Type::I8);
        }
        let offset = self.in_tile(&contraction.output.offset());
        let place = self.place(at, self.pointer(contraction.output.array), &offset);
        let value = at.implicit_cast(value, at.ctx.stored(at.ty(place)).unwrap_or(Type::NONE));
        at.assign(place, value);
    }

    /// The value of `root` at the row and lane at hand. The sum is among the `values` so far.
    pub(super) fn number(&mut self, at: &mut Cursor, root: NodeId, mut values: Known) -> Value {
        let graph = &self.plan.contraction.graph;
        for id in graph.needed([root]) {
            let (ty, operands) =
                (graph[id].ty, Vec::from_iter(graph[id].operands.iter().map(|it| values[it])));
            let here = |poly: &Poly| Box::new(self.resolved(&self.in_tile(poly)));
            let value = match &graph[id].kind {
                _ if values.contains_key(&id) => continue,
                Kind::Sum => unreachable!("only the result is made from the sum"),
                &Kind::Constant(value) => self.writer.expr(at, &Expr::Constant(value, ty)),
                &Kind::Input(value) => self.writer.expr(at, &Expr::Input(value, ty)),
                Kind::Index(poly) => self.writer.expr(at, &Expr::Index(here(poly), ty)),
                Kind::Natural(poly) => self.writer.expr(at, &Expr::Natural(here(poly))),
                Kind::PerChannel(_) => {
                    let (table, offset) = self.tables[&id].clone();
                    let entry = self.read(at, table, &self.in_tile(&offset));
                    at.cast(entry, ty)
                }
                Kind::Load(element, scales) => {
                    let offset = here(&element.offset());
                    self.gathered(at, self.pointer(element.array), &offset, &operands, scales)
                }
                &Kind::Apply(operation, freedom) => {
                    scalar::lower(at, operation, &operands, ty, freedom.is_plain)
                }
                Kind::Select | Kind::Guarded => {
                    at.conditional(operands[0], operands[1], operands[2])
                }
                Kind::UpperHalf => {
                    let upper = at.helper(UPPER_HALF.of("i32"), &operands).value(ty);
                    at.named(upper, "scaled")
                }
            };
            values.insert(id, value);
        }
        values[&root]
    }

    /// The element of `base` at `offset` and each of `gathers` times its scale.
    fn gathered(
        &mut self,
        at: &mut Cursor,
        base: Value,
        offset: &Poly,
        gathers: &[Value],
        scales: &[i64],
    ) -> Value {
        let ty = self.writer.style.index;
        let mut index = (gathers.is_empty() || !offset.is(0)).then(|| self.index(at, offset));
        for (&gather, &scale) in gathers.iter().zip(scales) {
            let mut term = at.cast(gather, ty);
            if scale != 1 {
                let scale = at.int(scale, ty);
                term = at.binary(emitc::MUL, term, scale);
            }
            index = Some(index.map_or(term, |index| at.binary(emitc::ADD, index, term)));
        }
        let place = at.subscript(base, index.as_slice());
        let (value, ty) = (at.load(place), self.element_of(at, base));
        at.implicit_cast(value, ty)
    }
}
