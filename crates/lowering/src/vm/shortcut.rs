//! How the function that holds a nest's checked loops can do without them, by calling a kernel.

use std::slice::from_ref;

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc;
use plainc_ir::range::Range;
use plainc_ir::{Attr, Context, Cursor, Loc, Name, Relation, Scalar, Sign, Type, Value, key};
use plainc_loops::Poly;
use plainc_loops::flat::LIMIT;
use rustc_hash::FxHashMap;

use super::c::Build;
use super::pc;
use crate::kernel::{self, Argument, Kernel};
use crate::scalar;
use crate::support::Calls;

/// What the optimiser found for one module.
#[derive(Default)]
pub(super) struct Shortcuts {
    pub(super) of_function: FxHashMap<Name, Shortcut>,
    pub(super) kernels: Vec<Unplaced>,
}

/// A kernel whose name is not yet that of the C.
pub(super) struct Unplaced {
    pub(super) kernel: Kernel,
    pub(super) name: Name,
    pub(super) comment: Attr,
    pub(super) loc: Loc,
}

/// A kernel that does all that a function does, if its guard passes.
pub(super) struct Shortcut {
    pub(super) guard: Guard,
    /// A position in [`Shortcuts::kernels`].
    pub(super) kernel: usize,
    pub(super) arguments: Vec<Argument>,
    /// The values that `arguments` name.
    pub(super) values: Vec<Formula>,
}

/// What must hold for a kernel to run, and the memory that it is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Guard {
    pub(super) conditions: Vec<(Formula, Range)>,
    pub(super) windows: Vec<Window>,
    /// The pairs of windows that must be found apart.
    pub(super) may_overlap: Vec<(usize, usize)>,
}

/// Consecutive elements of a buffer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Window {
    /// The position of a parameter.
    pub(super) buffer: usize,
    pub(super) element: Type,
    pub(super) first: Formula,
    /// If it must be tested, it has as many elements as the greatest of these.
    pub(super) lengths: Option<Vec<Formula>>,
    pub(super) is_written: bool,
    pub(super) may_be_read_only: bool,
}

/// A polynomial whose values are the positions of the function's parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Formula {
    pub(super) poly: Poly,
    /// Whether working it out may overflow an `i64`.
    pub(super) may_wrap: bool,
}

/// The C type that a kernel takes elements of type `ty` to have. It may alias any other.
pub(super) fn stored_type(ctx: &Context, ty: Type) -> Type {
    match ty {
        Type::I8 => ty,
        Type::I16 => pc::I16.ty(ctx),
        Type::I32 => pc::I32.ty(ctx),
        Type::F32 => pc::F32.ty(ctx),
        Type::F64 => pc::F64.ty(ctx),
        _ => pc::I64.ty(ctx),
    }
}

pub(super) fn data(at: &mut Cursor, buffer: Value) -> Value {
    at.get(pc::BUFFER_DATA, &[buffer], at.ctx.pointer(Type::U8))
}

impl Shortcut {
    /// Whether there is nothing to test, so that the function itself is never called.
    pub(super) fn is_certain(&self) -> bool {
        let Guard { conditions, windows, .. } = &self.guard;
        conditions.is_empty() && windows.iter().all(|window| window.lengths.is_none())
    }
}

/// Writes a [`Shortcut`], for a call with these arguments.
pub(super) struct Writer<'a> {
    shortcut: &'a Shortcut,
    arguments: &'a [Value],
    /// For each window that is tested: its pointer, how many elements it has, and their size.
    found: Vec<Option<[Value; 3]>>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(shortcut: &'a Shortcut, arguments: &'a [Value]) -> Self {
        Self { shortcut, arguments, found: vec![None; shortcut.guard.windows.len()] }
    }

    /// Whether the kernel may run, if that is in doubt. It is defined for any values at all.
    pub(super) fn test(&mut self, at: &mut Cursor) -> Option<Value> {
        let Guard { conditions, windows, may_overlap } = &self.shortcut.guard;
        // A window is not found unless its length is in this range.
        let is_implied = |(formula, range): &(Formula, Range)| {
            Range::new(1, LIMIT).is_within(*range)
                && windows.iter().any(|it| it.lengths.as_deref() == Some(from_ref(formula)))
        };
        let conditions = conditions.iter().filter(|it| !is_implied(it));
        let mut tests = Vec::from_iter(conditions.map(|it| self.condition(at, &it.0, it.1)));
        for (number, window) in windows.iter().enumerate() {
            let Some(lengths) = &window.lengths else { continue };
            let found @ [pointer, ..] = self.find(at, window, lengths);
            let null = at.literal("NULL", at.ty(pointer));
            tests.push(at.compare(Relation::Ne, pointer, null));
            self.found[number] = Some(found);
        }
        for &(a, b) in may_overlap {
            let both =
                Vec::from_iter([self.found[a], self.found[b]].into_iter().flatten().flatten());
            tests.push(at.get(kernel::DISJOINT, &both, Type::I1));
        }
        tests.into_iter().reduce(|all, test| at.binary(emitc::LOGICAL_AND, all, test))
    }

    /// Calls the kernel `name`, once the test has passed. Gives its results, of these `types`.
    pub(super) fn call(&self, at: &mut Cursor, name: &str, types: &[Type]) -> Vec<Value> {
        let (mut operands, mut places) = (Vec::new(), Vec::new());
        let formula = |value: Value| &self.shortcut.values[value.index()];
        for argument in &self.shortcut.arguments {
            operands.push(match *argument {
                Argument::Memory(number) => match self.found[number] {
                    Some([pointer, ..]) => pointer,
                    None => self.point(at, &self.shortcut.guard.windows[number]),
                },
                Argument::Amount(value) => {
                    let amount = self.evaluate(at, formula(value));
                    at.cast(amount, Type::I32)
                }
                Argument::Input(value) => self.evaluate(at, formula(value)),
                Argument::Result(number) => {
                    let place = at.variable(types[number], None);
                    places.push(at.named(place, "total"));
                    at.address_of(place)
                }
            });
        }
        let (callee, returned) = (at.ctx.symbol_attr(at.ctx.name(name)), types.first().copied());
        let call = at.op(emitc::CALL).attr(key::CALLEE, callee).operands(&operands);
        let call = call.results(returned.as_slice()).build();
        at.body.results(call).chain(places.into_iter().map(|place| at.load(place))).collect()
    }

    fn condition(&self, at: &mut Cursor, formula: &Formula, range: Range) -> Value {
        let (value, least) = (self.wide(at, formula), at.int(range.low, Type::I64));
        let most = match range.high {
            i64::MAX => return at.compare(Relation::Ge, value, least),
            LIMIT => at.own_literal(&pc::KERNEL_LIMIT, Type::I64),
            most => at.int(most, Type::I64),
        };
        at.get(pc::WITHIN, &[value, least, most], Type::I1)
    }

    /// A pointer to `window` or null, the number of its elements, and their size.
    fn find(&self, at: &mut Cursor, window: &Window, lengths: &[Formula]) -> [Value; 3] {
        let may_be_refused = window.is_written && window.may_be_read_only;
        let finder = if may_be_refused { pc::WRITABLE_WINDOW } else { pc::WINDOW };
        let lengths = Vec::from_iter(lengths.iter().map(|length| self.wide(at, length)));
        let longer = |a, b| scalar::lower(at, Scalar::Max(Sign::Signed), &[a, b], Type::I64, false);
        let length = lengths.into_iter().reduce(longer).unwrap_or_else(|| at.int(0, Type::I64));
        let size = at.int(at.ctx.byte_size(window.element).unwrap_or(1) as i64, Type::SIZE_T);
        let operands = [self.arguments[window.buffer], self.wide(at, &window.first), length, size];
        let pointer = at.get(finder, &operands, at.ctx.pointer(Type::VOID));
        let pointer = at.cast(pointer, pointer_type(at.ctx, window));
        [at.named(pointer, if window.is_written { "target" } else { "source" }), length, size]
    }

    /// A pointer to a window that is known to be there.
    fn point(&self, at: &mut Cursor, window: &Window) -> Value {
        let data = data(at, self.arguments[window.buffer]);
        let pointer = at.cast(data, pointer_type(at.ctx, window));
        if window.first.poly.is(0) {
            return pointer;
        }
        let first = self.wide(at, &window.first);
        at.binary(emitc::ADD, pointer, first)
    }

    fn wide(&self, at: &mut Cursor, formula: &Formula) -> Value {
        let value = self.evaluate(at, formula);
        at.cast(value, Type::I64)
    }

    /// One argument as it is, or else 64 bits.
    fn evaluate(&self, at: &mut Cursor, Formula { poly, may_wrap }: &Formula) -> Value {
        if let Some(position) = poly.as_value() {
            return self.arguments[position.index()];
        }
        let ty = if *may_wrap && poly.as_constant().is_none() { Type::U64 } else { Type::I64 };
        kernel::polynomial(at, poly, ty, &mut |at, value| {
            at.cast(self.arguments[value.index()], ty)
        })
    }
}

fn pointer_type(ctx: &Context, window: &Window) -> Type {
    let element = stored_type(ctx, window.element);
    ctx.pointer(if window.is_written { element } else { ctx.const_of(element) })
}
