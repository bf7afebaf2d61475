//! EmitC statements: operators on mixed widths, expressions, places, pointers and structured ops.

use super::builder::{Builder, placeholders};
use super::{Basic, Vocabulary};
use crate::fuzz::model::{
    ARRAY_LENGTH, Action, Id, Initial, MemoryAction, Op, Region, Type, commas,
};
use crate::fuzz::number::{
    F32, F64, I1, I8, I16, I32, I64, INDEX, Number, Scalar, U8, U16, U32, U64,
};
use crate::fuzz::rules::{self, emitc as c};

const INTEGERS: [Scalar; 10] = [I8, I16, I32, I32, I64, U8, U16, U32, U32, U64];
const NUMBERS: [Scalar; 14] = [I8, I16, I32, I32, I64, U8, U16, U32, U32, U64, I1, F32, F32, F64];

pub struct EmitC;

impl Vocabulary for EmitC {
    fn digest(&self) -> Scalar {
        U64
    }

    fn functions(&self, b: &mut Builder, results: usize) -> &'static str {
        if results > 1 || b.chance(30) { "func" } else { "emitc" }
    }

    fn buffers(&self) -> [Type; 3] {
        [I32, I32, F32].map(|element| Type::Pointer(element, ARRAY_LENGTH))
    }

    fn declare_global(&self, b: &mut Builder) {
        let (element, sizes, contents, value) = storage(b);
        let ty = Type::Place(element, sizes.clone());
        let shown = if sizes.is_empty() { element.to_string() } else { ty.to_string() };
        b.global(ty, Initial::Array(sizes, contents), |symbol| {
            format!("emitc.global static {symbol} : {shown} = {value}")
        });
    }

    fn passable(&self, b: &mut Builder) -> Type {
        let pointer = b.find(|ty| matches!(ty, Type::Pointer(..))).filter(|_| b.chance(20));
        pointer.map(|value| b.ty(value)).unwrap_or_else(|| b.choose(&NUMBERS).into())
    }

    fn statement(&self, b: &mut Builder, depth: u32) {
        let ty = b.choose(&NUMBERS);
        match b.rng.u8(..100) {
            0..22 => _ = tree(b, ty, 2),
            22..33 => _ = expression(b, ty),
            33..45 => {
                let place = place(b);
                load(b, place);
            }
            45..58 => assign(b),
            58..63 => update(b),
            63..72 => {
                variable(b);
                assign(b);
            }
            72..77 => pointer(b),
            77..82 => {
                let value = tree(b, U64, 0);
                note(b, value);
            }
            82..88 => self.call_something(b),
            _ if depth == 0 => assign(b),
            88..93 => branch(self, b, depth - 1),
            93..97 => count(self, b, depth - 1),
            97..99 => cases(b, depth - 1),
            _ => repeat(b, depth - 1),
        }
    }

    fn condition(&self, b: &mut Builder) -> Id {
        if b.chance(20) { expression(b, I1) } else { tree(b, I1, 1) }
    }

    fn widen(&self, b: &mut Builder, value: Id) -> Id {
        if !b.scalar(value).is_float() {
            return cast(b, value, U64);
        }
        let double = cast(b, value, F64);
        b.apply(&rules::bits("emitc.call @bits", U64), &[double])
    }

    fn basic(&self, b: &mut Builder, operation: Basic, left: Id, right: Id) -> Id {
        let ty = b.scalar(left);
        let rule = match operation {
            Basic::Less => c::compare(2, ty, ty),
            Basic::And if ty == I1 => c::logical("and", &[ty, ty]),
            _ => c::arithmetic(
                ["add", "mul", "bitwise_and", "bitwise_or"][operation as usize],
                &[ty, ty],
                ty,
            ),
        };
        b.apply(&rule, &[left, right])
    }

    fn select(&self, b: &mut Builder, condition: Id, then: Id, otherwise: Id) -> Id {
        b.apply(&c::conditional(b.scalar(then)), &[condition, then, otherwise])
    }
}

pub fn cast(b: &mut Builder, value: Id, to: Scalar) -> Id {
    let from = b.scalar(value);
    if from == to { value } else { b.apply(&c::cast(from, to), &[value]) }
}

pub fn note(b: &mut Builder, value: Id) {
    let call = b.choose(&["emitc.call @note", "emitc.call_opaque \"note\""]);
    b.value(format!("{call}($0) : (ui64) -> i32"), Action::Note, &[value], I32);
}

/// A value of type `ty`, from operators at most `depth` deep.
fn tree(b: &mut Builder, ty: Scalar, depth: u32) -> Id {
    if depth == 0 || b.chance(10) {
        let other = b.find(|other| {
            other
                .scalar()
                .is_some_and(|other| other != INDEX && (!other.is_float() || ty.is_float()))
        });
        return other
            .filter(|_| b.chance(45))
            .map(|value| cast(b, value, ty))
            .unwrap_or_else(|| b.number(ty));
    }
    let other = b.choose(&NUMBERS);
    let rule = match b.rng.u8(..20) {
        0 | 1 => c::conditional(ty),
        2 | 3 => c::cast(other, ty),
        4..8 if ty == I1 => c::logical(b.choose(&["and", "or"]), &[I1, b.choose(&[I1, I1, other])]),
        8 | 9 if ty == I1 => c::logical("not", &[other]),
        _ if ty == I1 => {
            let right = if b.chance(85) { other } else { b.choose(&NUMBERS) };
            c::compare(b.rng.usize(..c::PREDICATES.len()), other, right)
        }
        4 => c::arithmetic(b.choose(&["unary_minus", "unary_minus", "unary_plus"]), &[ty], ty),
        5 if !ty.is_float() => c::arithmetic("bitwise_not", &[ty], ty),
        6..9 if !ty.is_float() => return shift(b, ty, depth - 1),
        9..11 if !ty.is_float() => return divide(b, ty, depth - 1),
        _ => binary(b, ty),
    };
    let operands: Vec<Id> =
        rule.operands.iter().map(|&operand| tree(b, operand, depth - 1)).collect();
    b.apply(&rule, &operands)
}

fn binary(b: &mut Builder, ty: Scalar) -> rules::Rule {
    let (names, types): (&[_], &[_]) = if ty.is_float() {
        (&["add", "sub", "mul", "div"], &[F32, F64])
    } else {
        (
            &["add", "add", "sub", "sub", "mul", "mul", "bitwise_and", "bitwise_or", "bitwise_xor"],
            &INTEGERS,
        )
    };
    let operands = if b.chance(80) { [ty, ty] } else { [b.choose(types), b.choose(types)] };
    c::arithmetic(b.choose(names), &operands, ty)
}

fn shift(b: &mut Builder, ty: Scalar, depth: u32) -> Id {
    let (value, counter, fixed) =
        (tree(b, ty, depth), b.choose(&[ty, ty, I32, U8, U64]), b.rng.u32(..ty.width()));
    let count = if b.chance(50) {
        b.int(counter, fixed)
    } else {
        EmitC.masked(b, counter, i64::from(ty.width()) - 1)
    };
    let name = b.choose(&["bitwise_left_shift", "bitwise_right_shift"]);
    b.apply(&c::arithmetic(name, &[ty, counter], ty), &[value, count])
}

fn divide(b: &mut Builder, ty: Scalar, depth: u32) -> Id {
    let (dividend, divisor, one) = (tree(b, ty, depth), tree(b, ty, depth), b.int(ty, 1));
    let divisor = EmitC.basic(b, Basic::Or, divisor, one);
    let name = b.choose(&["div", "rem"]);
    b.apply(&c::arithmetic(name, &[ty, ty], ty), &[dividend, divisor])
}

/// An `emitc.expression`, which may load from an lvalue.
fn expression(b: &mut Builder, ty: Scalar) -> Id {
    let is_operand = |ty: &Type| ty.scalar().is_some_and(|ty| ty != INDEX);
    let mut operands: Vec<Id> = (0..3).filter_map(|_| b.find(is_operand)).collect();
    operands.extend(b.chance(30).then(|| place(b)));
    operands.sort_unstable();
    operands.dedup();
    let types = b.types(&operands);
    let mut region = b.region(&types, |b, parameters| {
        b.scope = parameters.to_vec();
        let place = b.find(|ty| ty.scalar().is_none());
        let depth = b.choose(&[1, 2, 2, 3]);
        let mut result = tree(b, ty, depth);
        // A load must have just one use, and the result must come from an op.
        if let Some(place) = place {
            let loaded = load(b, place);
            let less = b.apply(&c::compare(2, b.scalar(loaded), ty), &[loaded, result]);
            result = b.apply(&c::cast(I1, ty), &[less]);
        } else if parameters.contains(&result) {
            result = b.apply(&c::cast(ty, ty), &[result]);
        }
        b.leave("emitc.yield", &[result]);
    });
    // The custom form names the block's arguments after the operands, so the generic one is used.
    let attributes = b.choose(&["", "", "", " <{do_not_inline}>"]);
    let syntax = format!(
        "\"emitc.expression\"({}){attributes} ($h0) : ({}) -> {ty}",
        placeholders(0, operands.len()),
        commas(&types)
    );
    crate::fuzz::edit::drop_unused(&mut region[0]);
    b.add(Op::new(syntax, Action::Inline, &operands).with_regions(vec![region]), &[ty.into()])[0]
}

/// The element type, sizes, contents and initial-value attribute of a variable or a global.
fn storage(b: &mut Builder) -> (Scalar, Vec<i64>, Vec<Number>, String) {
    let sizes = b.choose(&[&[][..], &[], &[], &[4], &[2, 2]]).to_vec();
    let element =
        if sizes.is_empty() { b.choose(&NUMBERS) } else { b.choose(&[I32, U8, I64, F32]) };
    let contents: Vec<Number> =
        (0..sizes.iter().product::<i64>()).map(|_| element.sample_static(&mut b.rng)).collect();
    let value = match sizes.len() {
        0 if element == I1 => contents[0].is_true().to_string(),
        0 => contents[0].to_string(),
        1 => format!("dense<[{}]>", commas(&contents)),
        _ => format!("dense<[[{}], [{}]]>", commas(&contents[..2]), commas(&contents[2..])),
    };
    (element, sizes, contents, value)
}

fn variable(b: &mut Builder) {
    let (element, sizes, mut contents, value) = storage(b);
    let value = match element {
        // Only opaque text can give an array its first contents. C zeroes the rest of them.
        _ if !sizes.is_empty() => {
            contents.fill(element.int(0));
            contents[0] = element.int(7);
            format!("#emitc.opaque<\"{}7{}\">", "{".repeat(sizes.len()), "}".repeat(sizes.len()))
        }
        I1 => value,
        _ => format!("{value} : {element}"),
    };
    local(b, (element, sizes), Some(contents), &value);
}

fn local(
    b: &mut Builder,
    (element, sizes): (Scalar, Vec<i64>),
    contents: Option<Vec<Number>>,
    value: &str,
) -> Id {
    let ty = Type::Place(element, sizes.clone());
    let syntax = format!("\"emitc.variable\"() <{{value = {value}}}> : () -> {ty}");
    b.value(syntax, Action::Memory(MemoryAction::Local(element, sizes, contents)), &[], ty)
}

/// A variable that starts with no value, and is then given `value`.
fn assigned(b: &mut Builder, value: Id) -> Id {
    let place = local(b, (b.scalar(value), vec![]), None, "#emitc.opaque<\"\">");
    store(b, value, place);
    place
}

/// An index below `size`.
fn index(b: &mut Builder, size: i64) -> Id {
    let (ty, fixed) = (b.choose(&[I32, U8, I64]), b.rng.i64(0..size));
    if b.chance(50) { b.int(INDEX, fixed) } else { EmitC.masked(b, ty, (1 << size.ilog2()) - 1) }
}

/// An lvalue: a variable, a global, or an element of an array or behind a pointer.
fn place(b: &mut Builder) -> Id {
    let known = b.find(|ty| matches!(ty, Type::Place(..))).filter(|_| b.chance(60));
    let found = known.or_else(|| b.find(|ty| ty.scalar().is_none()).filter(|_| b.chance(70)));
    let base = found.unwrap_or_else(|| {
        let global = b.rng.usize(..b.globals.len());
        let (symbol, ty) = b.globals[global].clone();
        b.value(format!("emitc.get_global {symbol} : {ty}"), Action::Global(global), &[], ty)
    });
    let (element, sizes) = match b.ty(base) {
        Type::Pointer(element, _) if b.chance(25) => (element, vec![]),
        Type::Pointer(element, length) => (element, vec![length]),
        Type::Place(element, sizes) if !sizes.is_empty() => (element, sizes),
        _ => return base,
    };
    let operands = [vec![base], sizes.iter().map(|&size| index(b, size)).collect()].concat();
    let (ty, types) = (Type::Place(element, vec![]), commas(b.types(&operands)));
    let syntax = match sizes.len() {
        0 => format!("emitc.dereference $0 : {types}"),
        rank => format!("emitc.subscript $0[{}] : ({types}) -> {ty}", placeholders(1, rank)),
    };
    b.value(syntax, Action::Memory(MemoryAction::Element), &operands, ty)
}

fn element(b: &Builder, place: Id) -> Scalar {
    let (Type::Place(element, _) | Type::Pointer(element, _)) = b.ty(place) else {
        unreachable!("only places and pointers have elements")
    };
    element
}

fn load(b: &mut Builder, place: Id) -> Id {
    b.value(
        format!("emitc.load $0 : {}", b.ty(place)),
        Action::Memory(MemoryAction::Load),
        &[place],
        element(b, place),
    )
}

fn store(b: &mut Builder, value: Id, place: Id) {
    let (ty, lvalue) = (b.ty(value), b.ty(place));
    let syntax = if b.chance(5) {
        format!("emitc.verbatim \"{{}} = {{}};\" args $1, $0 : {lvalue}, {ty}")
    } else {
        format!("emitc.assign $0 : {ty} to $1 : {lvalue}")
    };
    b.effect(syntax, Action::Memory(MemoryAction::Store), &[value, place]);
}

/// A store, often between a load of the same place and that load's use.
fn assign(b: &mut Builder) {
    let place = place(b);
    let ty = element(b, place);
    if b.chance(30) {
        load(b, place);
    }
    let value = tree(b, ty, 1);
    if b.chance(30) {
        load(b, place);
    }
    store(b, value, place);
    if b.chance(50) {
        load(b, place);
    }
}

/// A compound assignment, an increment or a decrement.
fn update(b: &mut Builder) {
    let place = place(b);
    let (ty, lvalue, name) = (element(b, place), b.ty(place), b.choose(&["add", "sub", "mul"]));
    if ty == I1 {
        return;
    }
    let (meaning, before) = (c::arithmetic(name, &[ty, ty], ty).meaning, b.chance(50));
    let action = Action::Memory(MemoryAction::Update(meaning, before));
    if name == "mul" || ty.is_float() || b.chance(40) {
        let value = tree(b, ty, 1);
        return b.effect(
            format!("emitc.{name}_assign $0 : {ty} to $1 : {lvalue}"),
            action,
            &[value, place],
        );
    }
    let (when, way) =
        (if before { "pre" } else { "post" }, if name == "add" { "in" } else { "de" });
    b.value(format!("emitc.{when}_{way}crement $0 : {lvalue}"), action, &[place], ty);
}

fn pointer(b: &mut Builder) {
    let pointer = b.find(|ty| matches!(ty, Type::Pointer(..))).filter(|_| b.chance(60));
    match pointer.map(|pointer| (pointer, b.ty(pointer))) {
        Some((pointer, Type::Pointer(element, length))) if length > 4 => {
            let (by, ty) = (EmitC.masked(b, I32, 3), Type::Pointer(element, length - 3));
            let syntax = format!("emitc.add $0, $1 : ({ty}, i32) -> {ty}");
            b.value(syntax, Action::Memory(MemoryAction::Advance(1)), &[pointer, by], ty);
        }
        Some((pointer, ty)) => {
            let element = element(b, pointer);
            b.value(
                format!("emitc.apply \"*\"($0) : ({ty}) -> {element}"),
                Action::Memory(MemoryAction::Load),
                &[pointer],
                element,
            );
        }
        None => {
            let place = place(b);
            let ty = Type::Pointer(element(b, place), 1);
            b.value(format!("emitc.address_of $0 : {}", b.ty(place)), Action::Same, &[place], ty);
        }
    }
}

/// A region of statements, which notes the values that it would leave unused.
fn scope(
    vocabulary: &dyn Vocabulary,
    b: &mut Builder,
    parameters: &[Type],
    depth: u32,
    terminator: &str,
) -> Region {
    let start = b.scope.len();
    b.region(parameters, |b, parameters| {
        if let [counter] = parameters {
            // How `index` converts depends on the target, unless the value is small.
            cast(b, *counter, I32);
        }
        if b.chance(90) {
            vocabulary.statements(b, 2, depth);
        }
        if !b.unused_numbers(start).is_empty() {
            let digest = EmitC.settle(b, start, None);
            note(b, digest);
        }
        b.leave(terminator, &[]);
    })
}

pub fn branch(vocabulary: &dyn Vocabulary, b: &mut Builder, depth: u32) {
    let (condition, arms) = (vocabulary.condition(b), b.rng.usize(1..=2));
    let regions = (0..arms).map(|_| scope(vocabulary, b, &[], depth, "emitc.yield")).collect();
    let syntax = if arms == 1 { "emitc.if $0 $g0" } else { "emitc.if $0 $g0 else $g1" };
    b.add(Op::new(syntax, Action::If, &[condition]).with_regions(regions), &[]);
}

pub fn count(vocabulary: &dyn Vocabulary, b: &mut Builder, depth: u32) {
    let (ty, first, step) = (b.choose(&[I32, I32, INDEX, I64, I8]), b.rng.u8(..3), b.rng.u8(1..3));
    // The bound is often a load, which the body may make stale.
    let end = EmitC.masked(b, I32, 7);
    let operands = [b.int(ty, first), cast(b, end, ty), b.int(ty, step)];
    let body = scope(vocabulary, b, &[ty.into()], depth, "emitc.yield");
    let syntax = format!("emitc.for $p0 = $0 to $1 step $2 : {ty} $g0");
    b.add(Op::new(syntax, Action::For, &operands).with_regions(vec![body]), &[]);
}

fn cases(b: &mut Builder, depth: u32) {
    let ty = b.choose(&INTEGERS);
    let selector = EmitC.masked(b, ty, 3);
    let cases = b.choose(&[&[1][..], &[2, 0], &[0, 1, 100]]).to_vec();
    let regions = (0..=cases.len()).map(|_| scope(&EmitC, b, &[], depth, "emitc.yield")).collect();
    let syntax = format!("emitc.switch $0 : {ty}{}", super::case_regions(&cases));
    b.add(Op::new(syntax, Action::Cases(cases), &[selector]).with_regions(regions), &[]);
}

/// An `emitc.do` that counts a variable down.
fn repeat(b: &mut Builder, depth: u32) {
    let turns = EmitC.masked(b, I32, 3);
    let counter = assigned(b, turns);
    b.scope.retain(|&value| value != counter);
    let mut body = scope(&EmitC, b, &[], depth, "");
    let step = b.region(&[], |b, _| {
        let (old, less) = (load(b, counter), b.int(I32, -1));
        let new = EmitC.basic(b, Basic::Add, old, less);
        store(b, new, counter);
    });
    body[0].ops.splice(..0, step.into_iter().flat_map(|block| block.ops));
    let test = b.region(&[], |b, _| {
        let inside = b.region(&b.types(&[counter]), |b, place| {
            let (zero, left) = (b.int(I32, 0), load(b, place[0]));
            let again = EmitC.basic(b, Basic::Less, zero, left);
            b.leave("emitc.yield", &[again]);
        });
        let syntax = "\"emitc.expression\"($0) ($h0) : (!emitc.lvalue<i32>) -> i1";
        let again = b.add(
            Op::new(syntax, Action::Inline, &[counter]).with_regions(vec![inside]),
            &[I1.into()],
        );
        b.leave("emitc.yield", &again);
    });
    b.add(Op::new("emitc.do $g0 while $g1", Action::Do, &[]).with_regions(vec![body, test]), &[]);
}
