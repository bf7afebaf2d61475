//! `memref.alloc`, `memref.alloca` and `memref.dealloc`.
//!
//! An `alloca` of a fixed size is an array at the top of its function. One that cannot be, because
//! its size is dynamic or large or because it may outlive a turn of its loop, goes on the heap, in
//! a list that is released where its scope ends.

use std::sync::Arc;

use plainc_ir::ops::{Dialect, builtin, func, memref};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{AttrKind, Block, Body, Context, Cursor, Dense, Op, Region, Type, Value, key};
use rustc_hash::FxHashSet;

use super::Outcome;
use super::descriptor::Index::{self, Dynamic, Static};
use super::descriptor::{Descriptor, Origin};
use super::function::Lowering;
use super::types::Form;
use crate::scalar::pure_call;

/// How many bytes of `alloca`s one function may keep on the stack.
const STACK_BYTES: u64 = 128 << 10;

/// The alignment that suits any element, and so any view of bytes.
pub(super) const ANY_ALIGNMENT: i64 = 16;

/// The automatic storage of a function.
pub(super) struct Frame {
    /// Ops that go at the top of the function.
    prologue: Block,
    stack_bytes: u64,
    /// The function's own scope, and then each open one inside it.
    scopes: Vec<Scope>,
    /// The memrefs that may be passed on to values with other lifetimes.
    escaping: FxHashSet<Value>,
    /// Whether the current block may be in a loop of branches that carries memrefs.
    pub(super) in_carrying_graph: bool,
    /// The blocks that return.
    pub(super) exits: Vec<Block>,
}

#[derive(Default)]
struct Scope {
    /// The variable that lists its temporaries, once it has any.
    list: Option<Value>,
    /// Whether memrefs can leave it, or pass from one of its turns to the next.
    carries: bool,
}

impl Frame {
    pub(super) fn new(ctx: &Context, body: &mut Body) -> Self {
        Self {
            prologue: body.create_block(),
            stack_bytes: 0,
            scopes: vec![Scope::default()],
            escaping: escaping(ctx, body),
            in_carrying_graph: false,
            exits: Vec::new(),
        }
    }
}

/// The memrefs that are used, themselves or through a view, by an op that may pass them on.
fn escaping(ctx: &Context, body: &Body) -> FxHashSet<Value> {
    let is_memref = |value| !body.ty(value).is_common() && ctx.is::<MemRef>(body.ty(value));
    let is_on_memrefs =
        |op| body.kind(op).dialect() == Dialect::MemRef && !body.kind(op).is_terminator();
    let mut pending = Vec::new();
    body.walk(Body::ROOT, &mut |op| match body.kind(op) {
        memref::STORE => pending.push(body.operands(op)[0]),
        func::CALL if !body.results(op).any(is_memref) => {}
        builtin::UNREALIZED_CONVERSION_CAST if !body.results(op).any(is_memref) => {}
        _ if is_on_memrefs(op) => {}
        _ => pending.extend(body.inputs(op).filter(|&it| is_memref(it))),
    });
    let mut escaping = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if is_memref(value) && escaping.insert(value) {
            let view = body.defining_op(value).filter(|&op| is_on_memrefs(op));
            pending.extend(view.and_then(|op| body.operands(op).first()));
        }
    }
    escaping
}

/// A new buffer: its sizes, and the factors of the number of elements that it needs.
struct Request {
    form: Arc<Form>,
    sizes: Vec<Index>,
    extent: Vec<Index>,
    alignment: i64,
}

impl Lowering<'_> {
    /// As [`Lowering::inline`], for a region whose `alloca`s end with it, unless a memref among
    /// the values `crossing` its edge takes one out.
    pub(super) fn scope(&mut self, region: Region, crossing: &[Value]) -> Outcome<Vec<Value>> {
        let carries = crossing.iter().any(|&value| self.is_memref(value));
        self.frame.scopes.push(Scope { list: None, carries });
        let yielded = self.inline(region)?;
        let list = self.frame.scopes.pop().and_then(|scope| scope.list);
        self.release(list);
        Ok(yielded)
    }

    fn release(&mut self, list: Option<Value>) {
        if let Some(list) = list {
            let list = self.at.address_of(list);
            self.at.call_opaque("pc_release_temporaries", &[list]).build();
        }
    }

    /// Puts the prologue in place, and releases the function's temporaries before each return.
    pub(super) fn close_frame(&mut self) {
        for exit in std::mem::take(&mut self.frame.exits) {
            self.at.block = exit;
            let end = self.at.body.ops_mut(exit).pop();
            self.release(self.frame.scopes[0].list);
            self.at.body.ops_mut(exit).extend(end);
        }
        let prologue = std::mem::take(self.at.body.ops_mut(self.frame.prologue));
        let entry = self.at.body.entry();
        self.at.body.ops_mut(entry).splice(..0, prologue);
    }

    fn prologue(&mut self) -> Cursor<'_> {
        Cursor { loc: self.at.loc, ..Cursor::new(self.ctx, self.at.body, self.frame.prologue) }
    }

    fn request(&mut self, op: Op) -> Outcome<Request> {
        let form = self.form_of(self.at.body.result(op))?;
        let layout = &form.layout;
        let sizes = self.mixed(&layout.sizes, &mut self.operands(op).into_iter());
        let extent = match layout.is_identity {
            true => sizes.clone(),
            false => {
                let reach = |(&size, &stride): (&i64, &i64)| {
                    (size != DYNAMIC && stride >= 0)
                        .then(|| (size - 1).max(0).checked_mul(stride))?
                };
                let first =
                    Some(layout.offset).filter(|&it| it >= 0).and_then(|it| it.checked_add(1));
                let mut reaches = layout.sizes.iter().zip(&layout.strides).map(reach);
                let end = first.and_then(|it| reaches.try_fold(it, |end, by| end.checked_add(by?)));
                vec![Static(end.ok_or("a new buffer with a layout needs it static and ascending")?)]
            }
        };
        Ok(Request { form, sizes, extent, alignment: self.int(op, key::ALIGNMENT) })
    }

    fn bind_buffer(&mut self, op: Op, request: Request, base: Value, origin: Origin) -> Outcome {
        let Request { form, sizes, .. } = request;
        let mut buffer = Descriptor::dense(base, form.element, sizes, origin);
        buffer.strides = Some(form.layout.strides.iter().copied().map(Static).collect());
        self.bind_memref(self.at.body.result(op), buffer)
    }

    /// Calls the allocator `callee`, with `list` first if there is one.
    fn allocate(&mut self, callee: &str, list: Option<Value>, request: &Request) -> Outcome<Value> {
        if self.shared.options.no_malloc {
            return Err(match list {
                Some(_) => {
                    "with --no-malloc, 'memref.alloca' needs a static size, and cannot \
                            be carried round a loop"
                }
                None => {
                    "'memref.alloc' needs the heap, which --no-malloc forbids; 'mlir-opt \
                         --promote-buffers-to-stack' turns small buffers into 'memref.alloca'"
                }
            }
            .into());
        }
        let mut args = Vec::from_iter(list);
        args.push(self.element_count(&request.extent));
        args.push(self.size_of(request.form.element));
        args.push(self.at.int(request.alignment.max(ANY_ALIGNMENT), Type::INDEX));
        Ok(self.at.call_opaque(callee, &args).value(self.ctx.pointer(Type::VOID)))
    }

    /// The product of `factors`, which saturates at 64 bits.
    fn element_count(&mut self, factors: &[Index]) -> Value {
        let at = &mut self.at;
        let known = static_product(factors);
        let mut values: Vec<Value> = Vec::new();
        values.extend(
            factors.iter().filter_map(|it| if let Dynamic(it) = it { Some(*it) } else { None }),
        );
        if known != 1 || values.is_empty() {
            values.push(at.int(known as i64, Type::U64));
        }
        let times = |a, &b| pure_call(at, "pc_times", &[a, b], Type::U64);
        values[1..].iter().fold(values[0], times)
    }

    pub(super) fn alloc(&mut self, op: Op) -> Outcome {
        let request = self.request(op)?;
        let buffer = self.allocate("pc_allocate", None, &request)?;
        self.bind_buffer(op, request, buffer, Origin::Heap(buffer))
    }

    pub(super) fn alloca(&mut self, op: Op) -> Outcome {
        let (request, result) = (self.request(op)?, self.at.body.result(op));
        let Frame { scopes, escaping, in_carrying_graph, .. } = &self.frame;
        let escapes = escaping.contains(&result);
        let scope = scopes.iter().rposition(|scope| !(escapes && scope.carries)).unwrap_or(0);
        let outlives_turn = scope + 1 < scopes.len() || (escapes && *in_carrying_graph);
        let buffer = match (!outlives_turn).then(|| self.stack_array(&request)).flatten() {
            Some(array) => {
                let name = self.at.body.hint(result).unwrap_or("buffer").to_owned();
                self.at.named(array, &name)
            }
            None => {
                let list = self.temporaries(scope);
                self.allocate("pc_temporary", Some(list), &request)?
            }
        };
        self.bind_buffer(op, request, buffer, Origin::Local)
    }

    /// The address of the list of temporaries of the open scope at `depth`.
    fn temporaries(&mut self, depth: usize) -> Value {
        let list = self.frame.scopes[depth].list.unwrap_or_else(|| {
            let mut at = self.prologue();
            let list = at.variable(at.ctx.pointer(Type::VOID), Some(at.ctx.opaque_attr("NULL")));
            at.named(list, "temporaries")
        });
        self.frame.scopes[depth].list = Some(list);
        self.at.address_of(list)
    }

    /// A local array for `request`, if it can have one. It starts as zeros, since reading what was
    /// never written is harmless in MLIR and undefined in C.
    fn stack_array(&mut self, request: &Request) -> Option<Value> {
        let (ctx, element) = (self.ctx, request.form.element);
        let count = static_product(&request.extent).max(1);
        let size = ctx.byte_size(element);
        let total =
            self.frame.stack_bytes.saturating_add(count.saturating_mul(size.unwrap_or(64) as u64));
        let limit = if self.shared.options.no_malloc { 1 << 28 } else { STACK_BYTES };
        let is_static = request.extent.iter().all(|it| matches!(it, Static(_)));
        if !is_static || total > limit {
            return None;
        }
        self.frame.stack_bytes = total;
        let array = request.form.array.unwrap_or_else(|| ctx.array([count as i64], element));
        let zeros = match size.zip(ctx.shape(array)) {
            Some((size, (shape, _))) => {
                let (ty, bytes) = (ctx.tensor(shape, element), vec![0; size].into());
                ctx.attr(AttrKind::Dense(Dense { ty, bytes, splat: true, resource: None }))
            }
            None => ctx.opaque_attr("{0}"),
        };
        let alignment = self.shared.alignment(element, request.alignment);
        let mut at = self.prologue();
        let variable = at.variable(array, Some(zeros));
        if let Some((op, alignment)) = at.body.defining_op(variable).zip(alignment) {
            at.body.set_attr(op, key::PLAINC_ALIGN, alignment);
        }
        Some(variable)
    }

    pub(super) fn dealloc(&mut self, memref: &Descriptor) -> Outcome {
        if self.shared.options.no_malloc {
            return Err("'memref.dealloc' needs the heap, which --no-malloc forbids".into());
        }
        let buffer = match memref.origin {
            // Freeing these is undefined, so it can only be in code that never runs.
            Origin::Local | Origin::Global => return Ok(()),
            Origin::View(buffer) => buffer,
            Origin::Heap(_) | Origin::Unknown => memref.any_pointer(&mut self.at),
        };
        self.at.call_opaque("free", &[buffer]).flag(key::PLAINC_SUPPORT).build();
        Ok(())
    }
}

/// The product of the static ones among `factors`, which saturates.
fn static_product(factors: &[Index]) -> u64 {
    factors.iter().fold(1, |product, factor| match factor {
        Static(factor) => product.saturating_mul(*factor as u64),
        Dynamic(_) => product,
    })
}
