//! Turns a [`Plan`] into `affine` or `scf` loops over memrefs, and into calls whose memrefs overlap.

use std::sync::Arc;

use super::plan::{Array, HOST_ARRAYS, Linear, Loop, Node, Plan, Source, TABLE_LIMIT, Term};
use super::{Place, Writer};
use crate::fuzz::generate::builder::{Builder, Callee, placeholders};
use crate::fuzz::generate::upstream::{bindings, op, resize};
use crate::fuzz::generate::{entry, memref};
use crate::fuzz::model::{
    Action, Call, Function, Id, Initial, MemRef, MemoryAction, Op, PARAMETERS, Program, Type,
    Window, commas, dense,
};
use crate::fuzz::number::{F32, I32, I64, INDEX, Number, Scalar};
use crate::fuzz::rules::upstream::TABLE;

pub fn program(mut builder: Builder) -> Program {
    let b = &mut builder;
    let plan = Plan::new(b);
    let hosts: Vec<MemRef> = plan.arrays[..HOST_ARRAYS].iter().map(type_of).collect();
    let (is_called, mut assumed) = (b.chance(15), [None; 4]);
    let hidden = is_called && b.chance(60);
    let seen =
        |ty: &MemRef| Type::from(MemRef { hidden: vec![hidden; ty.sizes.len()], ..ty.clone() });
    entry(b, "func", &Vec::from_iter(hosts.iter().map(seen)), &[I64.into()], |b, parameters| {
        assumed = body(b, &plan, parameters);
    });
    if is_called {
        call_indirectly(b, &hosts);
    }
    let lengths =
        hosts.iter().map(|ty| ty.sizes.iter().product::<i64>() as usize * ty.element.bytes());
    let mut spans = Vec::new();
    for (array, length) in plan.arrays.iter().zip(lengths) {
        let bytes = super::bytes(b, &plan, array, length.next_multiple_of(8));
        spans.push((b.program.memory.len(), length));
        b.program.memory.extend(bytes);
    }
    b.program.calls =
        (0..4).map(|call| host_call(b, &hosts, (&spans, assumed), call > 0)).collect();
    builder.program
}

fn type_of(array: &Array) -> MemRef {
    let sizes =
        array.sizes.iter().map(|&size| size as i64).chain(array.sizes.is_empty().then_some(1));
    memref::plain(array.element, &Vec::from_iter(sizes))
}

/// Makes the entry a private function, which a new entry calls.
fn call_indirectly(b: &mut Builder, hosts: &[MemRef]) {
    let symbol = format!("@p{}_nest", b.program.seed);
    let heading = (format!("func.func private {symbol}"), " -> i64".to_owned());
    let body = std::mem::take(&mut b.program.functions[0].body);
    let (parameters, results) = (b.types(&body[0].parameters), vec![I64.into()]);
    b.program.functions.push(Function { heading, body });
    let callee = Callee { function: 1, call: format!("func.call {symbol}"), parameters, results };
    entry(
        b,
        "func",
        &Vec::from_iter(hosts.iter().cloned().map(Type::from)),
        &callee.results,
        |b, parameters| {
            let mut arguments = parameters.to_vec();
            for (argument, ty) in
                arguments.iter_mut().zip(&callee.parameters).skip(PARAMETERS.len())
            {
                let syntax = format!("memref.cast $0 : {} to {ty}", b.ty(*argument));
                *argument = b.value(syntax, Action::Same, &[*argument], ty.clone());
            }
            let results = b.call(&callee, &arguments);
            b.leave("func.return", &results);
        },
    );
}

/// `spans` has the start and the length of each memref in the host's memory.
fn host_call(
    b: &mut Builder,
    hosts: &[MemRef],
    (spans, assumed): (&[(usize, usize)], [Option<i128>; 4]),
    upset: bool,
) -> Call {
    let mut numbers = super::numbers(b, assumed);
    let mut starts = [0, 1, 2].map(|which| spans[which].0);
    // Every parameter that is used is the end of a loop, so a smaller one is safe.
    for number in
        numbers.iter_mut().zip(assumed).filter_map(|(number, held)| held.and(Some(number)))
    {
        let less = if upset { b.choose(&[0, 0, 1, 2, 3, 5, 100]) } else { 0 };
        *number = number.ty.int(number.signed() - less);
    }
    // C does not let memory be read as two types.
    let element = hosts[0].element;
    if upset && hosts.iter().all(|ty| ty.element == element) && b.chance(80) {
        let which = b.choose(&[2, 2, 2, 0, 1]);
        let ((start, other), own) = (spans[(which + b.rng.usize(1..3)) % 3], spans[which].1);
        let (one, row) =
            (element.bytes(), hosts[which].sizes[hosts[which].sizes.len() - 1] as usize);
        let anywhere = start + b.rng.usize(..other / one) * one;
        let near = [start, start + one, start + row * one, start.saturating_sub(one), anywhere];
        let by_one_element = [start + other - one, (start + one).saturating_sub(own)];
        starts[which] =
            b.choose(&[&near[..], &by_one_element].concat()).min(b.program.memory.len() - own);
    }
    Call {
        numbers,
        windows: starts.map(|start| Window::Bytes { start, length: 0, writable: true }),
    }
}

/// Returns what the loops assume of the parameters.
fn body(b: &mut Builder, plan: &Plan, parameters: &[Id]) -> [Option<i128>; 4] {
    let mut arrays = parameters[PARAMETERS.len()..].to_vec();
    let mut on_heap = Vec::new();
    for array in &plan.arrays[HOST_ARRAYS..] {
        let ty = type_of(array);
        if array.source == Source::Constant {
            let contents =
                super::elements(b, plan, array, ty.sizes.iter().product::<i64>() as usize);
            arrays.push(constant(b, ty, contents));
            continue;
        }
        let is_allocated = b.chance(70);
        let fresh = memref::storage(b, &ty, &[], is_allocated);
        let one = b.int(ty.element, 1);
        memref::fill(b, (fresh, &ty), &[], Some(one));
        on_heap.extend(is_allocated.then_some(fresh));
        arrays.push(fresh);
    }
    let mut place = Place::new(b, plan, parameters);
    // An affine symbol must be made outside all loops.
    let symbol = |counted: &Loop| {
        let ty = b.choose(&[I32, I64]);
        let parameter = place.parameter(b, ty, counted.end())?;
        Some(resize(b, parameters[parameter], INDEX))
    };
    let symbols = plan.loops.iter().map(symbol).collect();
    let mut writer = MemRefWriter { place, arrays, symbols, is_affine: b.chance(65) };
    writer.nodes(b, &plan.body, None);
    on_heap.into_iter().for_each(|fresh| memref::free(b, fresh));
    let zero = b.int(I64, 0);
    b.leave("func.return", &[zero]);
    writer.place.assumed
}

fn constant(b: &mut Builder, ty: MemRef, contents: Vec<Number>) -> Id {
    let value = dense(&contents);
    let global =
        b.global(ty.clone().into(), Initial::Array(ty.sizes.clone(), contents), |symbol| {
            format!("memref.global \"private\" constant {symbol} : {ty} = {value}")
        });
    memref::get_global(b, global)
}

struct MemRefWriter<'a> {
    place: Place<'a>,
    arrays: Vec<Id>,
    /// For each loop whose end is a parameter, that parameter as an `index`.
    symbols: Vec<Option<Id>>,
    is_affine: bool,
}

/// Affine expressions, over the counters that they use and at most one symbol.
struct Map {
    counters: Vec<usize>,
    symbol: Option<Id>,
}

impl<'a> Writer<'a> for MemRefWriter<'a> {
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
        let step = self.place.plan.loops[which].step;
        let (head, action, mut operands) = if self.is_affine {
            self.affine_for(which)
        } else {
            let [lower, upper] = [0, 1].map(|side| self.scf_bound(b, which, side));
            (
                "scf.for $p0 = $0 to $1 step $2".to_owned(),
                Action::For,
                vec![lower, upper, b.int(INDEX, step)],
            )
        };
        let types = b.types(sum.as_slice());
        let carried = match &types[..] {
            [ty] => format!(" iter_args({}) -> ({ty})", bindings(1, operands.len(), 1)),
            _ => String::new(),
        };
        operands.extend(sum);
        let region = b.region(&[&[INDEX.into()], &types[..]].concat(), |b, parameters| {
            self.place.counters[which] = Some(parameters[0]);
            self.block(b, nodes, parameters.get(1).copied());
            self.place.counters[which] = None;
        });
        let op =
            Op::new(format!("{head}{carried} $g0"), action, &operands).with_regions(vec![region]);
        b.add(op, &types).first().copied()
    }

    fn branch(
        &mut self,
        b: &mut Builder,
        condition: &Linear,
        arms: &[Vec<Node>; 2],
        sum: Option<Id>,
    ) -> Option<Id> {
        let (head, action, operands) = if self.is_affine {
            let (map, condition) =
                (Map::over(std::slice::from_ref(condition), None), condition.clone());
            let (dimensions, test) =
                (map.dimensions(), map.text(&condition, |at| format!("d{at}")));
            let operands = self.operands(&map);
            let head = format!(
                "affine.if affine_set<({dimensions}) : ({test} >= 0)>({})",
                placeholders(0, operands.len())
            );
            let holds = move |values: &[i128]| vec![i128::from(map.value(&condition, values) >= 0)];
            (head, Action::Affine(Arc::new(holds), Box::new(Action::If)), operands)
        } else {
            let (value, zero) = (self.compute(b, condition), b.int(INDEX, 0));
            ("scf.if $0".to_owned(), Action::If, vec![op(b, "sge", value, zero)])
        };
        let types = b.types(sum.as_slice());
        let arms = &arms[..if sum.is_none() && arms[1].is_empty() { 1 } else { 2 }];
        let regions =
            arms.iter().map(|arm| b.region(&[], |b, _| self.block(b, arm, sum))).collect();
        let results = types.first().map(|ty| format!(" -> ({ty})")).unwrap_or_default();
        let syntax =
            format!("{head}{results} $g0{}", if arms.len() > 1 { " else $g1" } else { "" });
        b.add(Op::new(syntax, action, &operands).with_regions(regions), &types).first().copied()
    }

    fn load(&mut self, b: &mut Builder, access: usize) -> Id {
        let (op, ty) = (self.access(b, access, None), self.register(access));
        b.add(op, &[ty.into()])[0]
    }

    fn store(&mut self, b: &mut Builder, access: usize, value: Id) {
        let op = self.access(b, access, Some(value));
        b.add(op, &[]);
    }

    fn register(&self, access: usize) -> Scalar {
        self.place.plan.element(access)
    }

    fn convert(&self, b: &mut Builder, value: Id, to: Scalar) -> Id {
        let value = if b.scalar(value) == INDEX { resize(b, value, I32) } else { value };
        let from = b.scalar(value);
        let name = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (false, false) => return resize(b, value, to),
            (false, true) => "sitofp",
            (true, false) => "fptosi",
            (true, true) if from == F32 => "extf",
            (true, true) => "truncf",
        };
        b.apply(TABLE.get(&format!("{name} {from} {to}")), &[value])
    }

    fn multiply_add(&self, b: &mut Builder, left: Id, right: Id, sum: Id) -> Id {
        let [multiply, add] = match b.scalar(sum).is_float() {
            true if self.place.plan.is_relaxed => ["relaxed mulf", "relaxed addf"],
            true => ["mulf", b.choose(&["addf", "addf", "addf", "subf"])],
            false => ["muli", "addi"],
        };
        let product = op(b, multiply, left, right);
        op(b, add, sum, product)
    }

    fn operate(&self, b: &mut Builder, left: Id, right: Id) -> Id {
        let name = match b.scalar(left).is_float() {
            true if self.place.plan.is_relaxed => "relaxed addf",
            true => b.choose(&["addf", "addf", "addf", "subf", "subf", "mulf", "maximumf"]),
            false => b.choose(&["addi", "addi", "subi", "muli", "xori", "maxsi", "minui"]),
        };
        op(b, name, left, right)
    }
}

impl MemRefWriter<'_> {
    fn block(&mut self, b: &mut Builder, nodes: &[Node], sum: Option<Id>) {
        let sum = self.nodes(b, nodes, sum);
        b.leave(if self.is_affine { "affine.yield" } else { "scf.yield" }, sum.as_slice());
    }

    /// The lower bounds of a loop if `side` is 0, or else the upper ones: some sums, and perhaps a
    /// symbol.
    fn bounds(&self, which: usize, side: usize) -> (Vec<Linear>, Option<Id>) {
        let counted = self.place.plan.loops[which];
        let tie = counted.ties[side].filter(|tie| self.place.counters[tie.counter].is_some());
        let mut sums = Vec::from_iter(tie.map(|tie| Linear {
            terms: vec![Term { counter: tie.counter, factor: 1, twist: None }],
            offset: tie.shift,
        }));
        if tie.is_some_and(|tie| !tie.is_clamped) {
            return (sums, None);
        }
        let symbol = self.symbols[which].filter(|_| side == 1);
        let offset = [counted.start, counted.end()][side];
        sums.extend(symbol.is_none().then(|| Linear { terms: Vec::new(), offset }));
        (sums, symbol)
    }

    fn scf_bound(&self, b: &mut Builder, which: usize, side: usize) -> Id {
        let (sums, symbol) = self.bounds(which, side);
        let bounds: Vec<Id> = sums.iter().map(|sum| self.compute(b, sum)).chain(symbol).collect();
        bounds[1..].iter().fold(bounds[0], |a, &other| op(b, ["maxsi", "minsi"][side], a, other))
    }

    fn affine_for(&self, which: usize) -> (String, Action, Vec<Id>) {
        let step = self.place.plan.loops[which].step;
        let sides = [0, 1]
            .map(|side| self.bounds(which, side))
            .map(|(sums, symbol)| (Map::over(&sums, symbol), sums));
        let mut operands = Vec::new();
        let [lower, upper] = [0, 1].map(|side| {
            let (map, sums) = &sides[side];
            let (first, count) = (operands.len(), map.counters.len());
            operands.extend(self.operands(map));
            let symbol = map.symbol.map(|_| "s0".to_owned());
            let results = commas(
                sums.iter().map(|sum| map.text(sum, |at| format!("d{at}"))).chain(symbol.clone()),
            );
            let symbols = placeholders(first + count, usize::from(symbol.is_some()));
            let (dimensions, symbol) = (map.dimensions(), symbol.unwrap_or_default());
            format!(
                "affine_map<({dimensions})[{symbol}] -> ({results})>({})[{symbols}]",
                placeholders(first, count)
            )
        });
        let bounds = move |values: &[i128]| {
            let (for_lower, for_upper) = values.split_at(sides[0].0.counters.len());
            let all = |side: usize, values: &[i128]| {
                let (map, sums) = &sides[side];
                let symbol = values.get(map.counters.len()).copied();
                Vec::from_iter(sums.iter().map(|sum| map.value(sum, values)).chain(symbol))
            };
            let (lower, upper) =
                (all(0, for_lower).into_iter().max(), all(1, for_upper).into_iter().min());
            lower.into_iter().chain(upper).chain([step]).collect()
        };
        let head = format!("affine.for $p0 = max {lower} to min {upper} step {step}");
        (head, Action::Affine(Arc::new(bounds), Box::new(Action::For)), operands)
    }

    fn operands(&self, map: &Map) -> Vec<Id> {
        map.counters.iter().map(|&counter| self.place.counter(counter)).chain(map.symbol).collect()
    }

    /// A store of `value`, or else a load.
    fn access(&mut self, b: &mut Builder, access: usize, value: Option<Id>) -> Op {
        let access = &self.place.plan.accesses[access];
        let mut operands = Vec::from_iter(value.into_iter().chain([self.arrays[access.array]]));
        let (ty, first) = (b.ty(self.arrays[access.array]), operands.len());
        let (name, action) = match value {
            Some(_) => ("store $0, $1", Action::Memory(MemoryAction::Store)),
            None => ("load $0", Action::Memory(MemoryAction::Load)),
        };
        if self.is_affine && access.gather.is_none() {
            let (map, sums) = (Map::over(&access.subscripts, None), access.subscripts.clone());
            let subscripts =
                commas(sums.iter().map(|sum| map.text(sum, |at| format!("${}", first + at))));
            operands.extend(self.operands(&map));
            let indices =
                move |values: &[i128]| sums.iter().map(|sum| map.value(sum, values)).collect();
            let action = Action::Affine(Arc::new(indices), Box::new(action));
            return Op::new(format!("affine.{name}[{subscripts}] : {ty}"), action, &operands);
        }
        operands.extend(access.subscripts.iter().map(|sum| self.compute(b, sum)));
        if let Some((row, factor)) = access.gather {
            let row = self.load(b, row);
            let (limit, factor) = (b.int(b.scalar(row), TABLE_LIMIT), b.int(INDEX, factor));
            let row = op(b, "andi", row, limit);
            let row = resize(b, row, INDEX);
            let skipped = op(b, "muli", row, factor);
            operands[first] = op(b, "addi", operands[first], skipped);
        }
        let subscripts = placeholders(first, access.subscripts.len());
        Op::new(format!("memref.{name}[{subscripts}] : {ty}"), action, &operands)
    }

    /// `sum` in ops of `arith`.
    fn compute(&self, b: &mut Builder, sum: &Linear) -> Id {
        let mut parts = Vec::new();
        for term in &sum.terms {
            let mut value = self.place.counter(term.counter);
            if let Some(((name, _), by)) = term.twist {
                let by = b.int(INDEX, by);
                let quotient = op(b, "floordivsi", value, by);
                let multiple = op(b, "muli", quotient, by);
                value = if name == "mod" { op(b, "subi", value, multiple) } else { quotient };
            }
            let factor = (term.factor != 1).then(|| b.int(INDEX, term.factor));
            parts.push(factor.map_or(value, |factor| op(b, "muli", value, factor)));
        }
        parts.extend((sum.offset != 0 || parts.is_empty()).then(|| b.int(INDEX, sum.offset)));
        parts[1..].iter().fold(parts[0], |total, &part| op(b, "addi", total, part))
    }
}

impl Map {
    fn over(sums: &[Linear], symbol: Option<Id>) -> Self {
        let mut counters: Vec<usize> =
            sums.iter().flat_map(|sum| &sum.terms).map(|term| term.counter).collect();
        counters.sort_unstable();
        counters.dedup();
        Self { counters, symbol }
    }

    fn position(&self, term: &Term) -> usize {
        self.counters.partition_point(|&counter| counter < term.counter)
    }

    fn dimensions(&self) -> String {
        commas((0..self.counters.len()).map(|at| format!("d{at}")))
    }

    fn text(&self, sum: &Linear, name: impl Fn(usize) -> String) -> String {
        let terms = sum.terms.iter().map(|term| {
            let name = name(self.position(term));
            let twisted = term
                .twist
                .map_or(name.clone(), |((operator, _), by)| format!("({name} {operator} {by})"));
            if term.factor == 1 { twisted } else { format!("{twisted} * {}", term.factor) }
        });
        let offset = (sum.offset != 0 || sum.terms.is_empty()).then(|| sum.offset.to_string());
        Vec::from_iter(terms.chain(offset)).join(" + ")
    }

    fn value(&self, sum: &Linear, counters: &[i128]) -> i128 {
        sum.offset
            + sum.terms.iter().map(|term| term.value(counters[self.position(term)])).sum::<i128>()
    }
}
