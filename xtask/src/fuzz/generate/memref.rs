//! Statements of `memref`: storage, views of it, and loads and stores through them.

use super::builder::{Builder, placeholders};
use super::upstream::{self, Upstream};
use super::{Vocabulary, graph};
use crate::fuzz::model::{Action, Id, Initial, MemRef, MemoryAction, Op, Type, commas};
use crate::fuzz::number::{F32, F64, I8, I16, I32, I64, INDEX, Number, Scalar};

const ELEMENTS: [Scalar; 7] = [I8, I16, I32, I32, I64, F32, F64];

impl From<MemRef> for Type {
    fn from(memref: MemRef) -> Self {
        Self::MemRef(memref)
    }
}

/// A memref with static sizes and the identity layout.
pub fn plain(element: Scalar, sizes: &[i64]) -> MemRef {
    MemRef { element, sizes: sizes.to_vec(), hidden: vec![false; sizes.len()], layout: None }
}

impl MemRef {
    /// The strides and offset that the type shows.
    fn strides(&self) -> (Vec<Option<i64>>, Option<i64>) {
        let shown = |dimension: usize| (!self.hidden[dimension]).then_some(self.sizes[dimension]);
        let stride = |dimension: usize| (dimension + 1..self.sizes.len()).map(shown).product();
        self.layout
            .clone()
            .unwrap_or_else(|| ((0..self.sizes.len()).map(stride).collect(), Some(0)))
    }

    fn is_plain(&self) -> bool {
        self.layout.is_none() && !self.hidden.contains(&true)
    }
}

pub fn declare_global(b: &mut Builder) {
    let (element, length) = (b.choose(&ELEMENTS), b.choose(&[1, 4, 6]));
    let contents: Vec<Number> = (0..length).map(|_| element.sample_static(&mut b.rng)).collect();
    let (sizes, value) = match length {
        1 => (vec![], contents[0].to_string()),
        _ => (vec![length], format!("[{}]", commas(&contents))),
    };
    let ty = plain(element, &sizes);
    b.global(ty.clone().into(), Initial::Array(sizes, contents), |symbol| {
        format!("memref.global \"private\" {symbol} : {ty} = dense<{value}>")
    });
}

pub fn statement(b: &mut Builder, depth: u32) {
    let (value, ty) = some_memref(b);
    match b.rng.u8(..30) {
        0..8 => load(b, value, &ty),
        8..15 => {
            let (number, indices) = (b.number(ty.element), indices(b, &ty.sizes));
            store(b, number, value, &indices);
        }
        15..19 if !ty.sizes.is_empty() => slice(b, value, &ty),
        19 | 20 => forget(b, value, &ty),
        21..24 if ty.is_plain() => reshape(b, value, &ty),
        21..24 if ty.sizes.len() == 2 => transpose(b, value, &ty),
        24 if !ty.sizes.is_empty() => {
            let dimension = b.rng.usize(..ty.sizes.len());
            let operands = [value, b.int(INDEX, dimension as u64)];
            b.value(
                format!("memref.dim $0, $1 : {ty}"),
                Action::Memory(MemoryAction::Size(dimension)),
                &operands,
                INDEX,
            );
        }
        25..28 => scratch(b, value, &ty, depth),
        28 if ty.is_plain() && depth > 0 => chain(b, value, &ty),
        _ => {
            // A second memref of these sizes, which a copy can fill.
            let same = |other: &Type| matches!(other, Type::MemRef(other) if (other.element, &other.sizes) == (ty.element, &ty.sizes));
            let target = b.find(same).unwrap_or(value);
            if target == value { load(b, value, &ty) } else { copy(b, value, target) }
        }
    }
}

fn type_of(b: &Builder, value: Id) -> MemRef {
    let Type::MemRef(ty) = b.ty(value) else { unreachable!("the value is a memref") };
    ty
}

fn some_memref(b: &mut Builder) -> (Id, MemRef) {
    let value = b.find(|ty| ty.scalar().is_none()).filter(|_| b.chance(85)).unwrap_or_else(|| {
        let global = b.rng.usize(..b.globals.len());
        get_global(b, global)
    });
    (value, type_of(b, value))
}

pub fn get_global(b: &mut Builder, global: usize) -> Id {
    let (symbol, ty) = b.globals[global].clone();
    b.value(format!("memref.get_global {symbol} : {ty}"), Action::Global(global), &[], ty)
}

/// An index below `size` that is known only at run time.
pub fn below(b: &mut Builder, size: i64) -> Id {
    if b.chance(50) {
        return Upstream.masked(b, INDEX, (1 << size.ilog2()) - 1);
    }
    let (value, size) = (b.number(I32), b.int(I32, size));
    let index = upstream::op(b, "remui", value, size);
    upstream::resize(b, index, INDEX)
}

pub fn indices(b: &mut Builder, sizes: &[i64]) -> Vec<Id> {
    let index = |&size: &i64| {
        let fixed = b.rng.i64(0..size);
        if b.chance(55) { b.int(INDEX, fixed) } else { below(b, size) }
    };
    sizes.iter().map(index).collect()
}

fn load(b: &mut Builder, memref: Id, ty: &MemRef) {
    let operands = [vec![memref], indices(b, &ty.sizes)].concat();
    let syntax = format!("memref.load $0[{}] : {ty}", placeholders(1, ty.sizes.len()));
    b.value(syntax, Action::Memory(MemoryAction::Load), &operands, ty.element);
}

fn store(b: &mut Builder, number: Id, memref: Id, indices: &[Id]) {
    let syntax =
        format!("memref.store $0, $1[{}] : {}", placeholders(2, indices.len()), b.ty(memref));
    b.effect(syntax, Action::Memory(MemoryAction::Store), &[&[number, memref], indices].concat());
}

fn copy(b: &mut Builder, source: Id, target: Id) {
    let syntax = format!("memref.copy $0, $1 : {} to {}", b.ty(source), b.ty(target));
    b.effect(syntax, Action::Memory(MemoryAction::Copy), &[source, target]);
}

/// Adds an op that gives a view, and mostly reads through it.
fn view(b: &mut Builder, syntax: String, action: Action, operands: &[Id], ty: MemRef) {
    let view = b.value(syntax, action, operands, ty.clone());
    if b.chance(60) {
        load(b, view, &ty);
    }
}

/// A `memref.subview`, in which each offset, size and step may be static or not.
fn slice(b: &mut Builder, source: Id, ty: &MemRef) {
    let (strides, mut offset) = ty.strides();
    let (mut operands, mut later) = (vec![source], Vec::new());
    let (mut cuts, mut lists) = (Vec::new(), [const { Vec::new() }; 3]);
    let (mut hidden, mut new_strides) = (Vec::new(), Vec::new());
    for (&whole, stride) in ty.sizes.iter().zip(strides) {
        let step = b.choose(&[1, 1, 2]);
        let size = b.rng.i64(1..=(whole - 1) / step + 1);
        let room = whole - (size - 1) * step;
        let start = b.chance(50).then(|| b.rng.i64(0..room));
        operands.push(if let Some(start) = start { b.int(INDEX, start) } else { below(b, room) });
        lists[0].push(start.map_or(format!("${}", operands.len() - 1), |start| start.to_string()));
        // As MLIR infers it: zero times an unknown stride is zero.
        let skip = if start == Some(0) {
            start
        } else {
            start.zip(stride).map(|(start, stride)| start * stride)
        };
        offset = offset.zip(skip).map(|(offset, skip)| offset + skip);
        let [size_shown, step_shown] = [(1, size), (2, step)].map(|(list, number)| {
            let shown = b.chance(70);
            let placeholder = format!("${}", 1 + ty.sizes.len() + later.len());
            later.extend((!shown).then(|| b.int(INDEX, number)));
            lists[list].push(if shown { number.to_string() } else { placeholder });
            shown
        });
        hidden.push(!size_shown);
        new_strides.push(stride.filter(|_| step_shown).map(|stride| stride * step));
        cuts.push((size, step));
    }
    let sizes = cuts.iter().map(|cut| cut.0).collect();
    let result = MemRef { element: ty.element, sizes, hidden, layout: Some((new_strides, offset)) };
    let [offsets, sizes, steps] = lists.map(commas);
    let syntax = format!("memref.subview $0[{offsets}] [{sizes}] [{steps}] : {ty} to {result}");
    view(b, syntax, Action::Memory(MemoryAction::Slice(cuts)), &[operands, later].concat(), result);
}

/// A `memref.cast` to a type that says less.
fn forget(b: &mut Builder, source: Id, ty: &MemRef) {
    let hidden = ty.hidden.iter().map(|&hidden| hidden || b.chance(60)).collect();
    let layout =
        if b.chance(50) { Some((vec![None; ty.sizes.len()], None)) } else { ty.layout.clone() };
    let result = MemRef { hidden, layout, ..ty.clone() };
    view(b, format!("memref.cast $0 : {ty} to {result}"), Action::Same, &[source], result);
}

fn reshape(b: &mut Builder, source: Id, ty: &MemRef) {
    let (sizes, head) = match ty.sizes[..] {
        [rows, columns] => (vec![rows * columns], "collapse_shape $0 [[0, 1]]".to_owned()),
        [length] if length % 2 == 0 && b.chance(60) => (
            vec![length / 2, 2],
            format!("expand_shape $0 [[0, 1]] output_shape [{}, 2]", length / 2),
        ),
        _ => {
            let count: i64 = ty.sizes.iter().product();
            let (rows, columns) = if count < 3 { (1, count) } else { (count / 3, 3) };
            let layout =
                format!("offset: [0], sizes: [{rows}, {columns}], strides: [{columns}, 1]");
            (vec![rows, columns], format!("reinterpret_cast $0 to {layout}"))
        }
    };
    let (result, to) =
        (plain(ty.element, &sizes), if head.contains("shape") { "into" } else { "to" });
    let syntax = format!("memref.{head} : {ty} {to} {result}");
    view(b, syntax, Action::Memory(MemoryAction::Reshape(sizes)), &[source], result);
}

/// Exchanges the two dimensions, by way of the strided metadata.
fn transpose(b: &mut Builder, source: Id, ty: &MemRef) {
    let (sizes, layout) = (vec![ty.sizes[1], ty.sizes[0]], Some((vec![None; 2], None)));
    let (base, result) =
        (plain(ty.element, &[]), MemRef { sizes, hidden: vec![true; 2], layout, ..*ty });
    let syntax = format!(
        "$t:6 = memref.extract_strided_metadata $0 : {ty} -> {base}, index, index, index, index, index\n\
         $=memref.reinterpret_cast $t#0 to offset: [$t#1], sizes: [$t#3, $t#2], strides: [$t#5, $t#4] : {base} to {result}"
    );
    view(b, syntax, Action::Memory(MemoryAction::Transpose), &[source], result);
}

/// A `memref.alloc` or a `memref.alloca`. `sizes` are those that `ty` hides.
pub fn storage(b: &mut Builder, ty: &MemRef, sizes: &[Id], on_heap: bool) -> Id {
    let (name, action) = if on_heap {
        ("alloc", MemoryAction::Allocate(ty.element, ty.sizes.clone()))
    } else {
        ("alloca", MemoryAction::Local(ty.element, ty.sizes.clone(), None))
    };
    let syntax = format!("memref.{name}({}) : {ty}", placeholders(0, sizes.len()));
    b.value(syntax, Action::Memory(action), sizes, ty.clone())
}

pub fn free(b: &mut Builder, memref: Id) {
    let syntax = format!("memref.dealloc $0 : {}", b.ty(memref));
    b.effect(syntax, Action::Memory(MemoryAction::Free), &[memref]);
}

/// An `scf.while` in which each turn makes a `memref.alloca`, and then reads the last turn's.
fn chain(b: &mut Builder, first: Id, ty: &MemRef) {
    let types = [I32.into(), I64.into(), Type::from(ty.clone())];
    let operands = [Upstream.masked(b, I32, 3), b.number(I64), first];
    let test = b.region(&types, |b, carried| {
        let (left, again) = graph::spend(&Upstream, b, carried[0]);
        let values = [again, left, carried[1], carried[2]];
        b.effect(format!("scf.condition($0) {}", b.typed(&values[1..], 1)), Action::Yield, &values);
    });
    let body = b.region(&types, |b, carried| {
        let (start, fresh) = (b.scope.len(), storage(b, ty, &[], false));
        let filler = (!ty.element.is_float()).then(|| upstream::resize(b, carried[0], ty.element));
        fill(b, (fresh, ty), &[], filler);
        load(b, carried[2], ty);
        let digest = Upstream.settle(b, start, Some(carried[1]));
        b.leave("scf.yield", &[carried[0], digest, fresh]);
    });
    let (bindings, list) = (upstream::bindings(0, 0, types.len()), commas(&types));
    let syntax = format!("scf.while ({bindings}) : ({list}) -> ({list}) $g0 do $h1");
    b.add(Op::new(syntax, Action::While, &operands).with_regions(vec![test, body]), &types);
}

/// New storage of the sizes of `source`. It is filled, used, and freed if it is on the heap.
fn scratch(b: &mut Builder, source: Id, like: &MemRef, depth: u32) {
    let (element, sizes, on_heap) = (like.element, like.sizes.clone(), b.chance(50));
    let hidden: Vec<bool> = sizes.iter().map(|_| on_heap && b.chance(40)).collect();
    let dynamic = sizes.iter().zip(&hidden).filter(|(_, hidden)| **hidden);
    let operands: Vec<Id> = dynamic.map(|(&size, _)| b.int(INDEX, size)).collect();
    let ty = MemRef { hidden, ..plain(element, &sizes) };
    let (start, memref) = (b.scope.len(), storage(b, &ty, &operands, on_heap));
    if b.chance(60) {
        copy(b, source, memref)
    } else {
        fill(b, (memref, &ty), &[], None)
    }
    Upstream.statements(b, 2, depth.saturating_sub(1));
    load(b, memref, &ty);
    if on_heap {
        free(b, memref);
        // Any memref made since may be a view of it.
        let numbers: Vec<Id> = b
            .scope
            .drain(start..)
            .filter(|&value| b.program.types[value].scalar().is_some())
            .collect();
        b.scope.extend(numbers);
    }
}

/// Loops over the dimensions that `outer` does not index, and stores in every element: `filler`,
/// or else any number.
pub fn fill(b: &mut Builder, (memref, ty): (Id, &MemRef), outer: &[Id], filler: Option<Id>) {
    let Some(&size) = ty.sizes.get(outer.len()) else {
        let counter = outer.last().filter(|_| !ty.element.is_float());
        let number = match (filler, counter) {
            (Some(filler), _) => filler,
            (_, Some(&counter)) => upstream::resize(b, counter, ty.element),
            _ => b.number(ty.element),
        };
        return store(b, number, memref, outer);
    };
    let bounds = [0, size, 1].map(|bound| b.int(INDEX, bound));
    let (syntax, terminator) = b.choose(&[
        ("scf.for $p0 = $0 to $1 step $2 $g0", "scf.yield"),
        ("scf.parallel ($p0) = ($0) to ($1) step ($2) $g0", "scf.reduce"),
        ("scf.forall ($p0) = ($0) to ($1) step ($2) $g0", ""),
    ]);
    let body = b.region(&[INDEX.into()], |b, counter| {
        fill(b, (memref, ty), &[outer, counter].concat(), filler);
        b.leave(terminator, &[]);
    });
    b.add(Op::new(syntax, Action::For, &bounds).with_regions(vec![body]), &[]);
}
