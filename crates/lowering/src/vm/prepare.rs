//! Leaves a `vm.module` with fewer kinds of op.
//!
//! Afterwards no op has plainc's own attributes, all constant data is `vm.rodata` of bytes, no
//! call is a terminator, and all that runs at creation is reached from the export `__init`.

use cranelift_entity::EntityRef;
use plainc_ir::ops::vm;
use plainc_ir::{
    Attr, Body, Context, Cursor, Diagnostic, Item, Loc, Name, Op, OpSpec, Type, Value, Visibility,
    key,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{hints, rodata};

/// The export that runs when an instance is created.
pub(super) const INIT: &str = "__init";
/// The export that runs when an instance is destroyed.
pub(super) const DEINIT: &str = "__deinit";

pub(super) fn run(ctx: &Context, module: &mut Item, found: &mut Vec<Diagnostic>) {
    let Some(items) = module.items_mut() else { return };
    let symbols = items.iter().filter_map(|item| item.name).collect();
    let mut pass = Prepare { ctx, symbols, serial: 0, added: Vec::new(), found };
    let is_ready: Vec<bool> = items.par_iter().map(|item| is_ready(ctx, item)).collect();
    items.iter_mut().zip(is_ready).filter(|it| !it.1).for_each(|(item, _)| pass.item(item));
    pass.export_lifecycle(items, DEINIT);
    pass.export_lifecycle(items, INIT);
    pass.merge_initializers(items);
    items.append(&mut pass.added);
    hints::name_inputs(ctx, items);
}

/// Whether `item` is a function that needs no change, as most do not.
fn is_ready(ctx: &Context, item: &Item) -> bool {
    let Some(body) = item.body() else { return false };
    let is_rewritten = |op| {
        matches!(body.kind(op), vm::CALL_YIELDABLE | vm::CALL_VARIADIC_YIELDABLE)
            || matches!(body.kind(op), vm::RODATA_INLINE | vm::RODATA_TABLE_INLINE)
    };
    !item.attrs.0.iter().chain(body.all_attrs()).any(|entry| is_internal(ctx, entry.0))
        && !(0..body.op_count()).map(Op::new).any(is_rewritten)
}

/// The name that `export` gives its function.
pub(super) fn export_name(ctx: &Context, export: &Item) -> String {
    let given = export.attr(key::EXPORT_NAME).and_then(|name| ctx.as_bytes(name));
    let own = || exported(ctx, export).map_or("", |name| ctx.text(name)).to_owned();
    given.map_or_else(own, |name| String::from_utf8_lossy(name).into_owned())
}

/// The function of `export`.
pub(super) fn exported(ctx: &Context, export: &Item) -> Option<Name> {
    ctx.as_symbol(export.attr(key::FUNCTION_REF)?)
}

struct Prepare<'a> {
    ctx: &'a Context,
    symbols: FxHashSet<Name>,
    serial: u32,
    added: Vec<Item>,
    found: &'a mut Vec<Diagnostic>,
}

impl Prepare<'_> {
    fn item(&mut self, item: &mut Item) {
        let ctx = self.ctx;
        item.attrs.0.retain(|entry| !is_internal(ctx, entry.0));
        if let Some(body) = item.body_mut() {
            self.body(body);
        } else if let Some(value) = item.attr(key::VALUE).filter(|_| item.kind == vm::RODATA) {
            match rodata::flatten(ctx, value) {
                Ok(bytes) => item.attrs.set(key::VALUE, bytes),
                Err(message) => self.error(item.loc, message),
            }
        }
    }

    fn body(&mut self, body: &mut Body) {
        let mut replaced = FxHashMap::default();
        for block in body.blocks(Body::ROOT).to_vec() {
            let ops = std::mem::take(body.ops_mut(block));
            let mut at = Cursor::new(self.ctx, body, block);
            for op in ops {
                at.loc = at.body.loc(op);
                if let Err(message) = self.op(&mut at, op, &mut replaced) {
                    self.error(at.loc, message);
                }
            }
        }
        if !replaced.is_empty() {
            body.replace_uses(|value| replaced.get(&value).copied().unwrap_or(value));
        }
    }

    fn op(
        &mut self,
        at: &mut Cursor,
        op: Op,
        replaced: &mut FxHashMap<Value, Value>,
    ) -> Result<(), String> {
        let (ctx, kind) = (self.ctx, at.body.kind(op));
        if at.body.attrs(op).iter().any(|entry| is_internal(ctx, entry.0)) {
            let mut attrs = at.body.attrs(op).to_vec();
            attrs.retain(|entry| !is_internal(ctx, entry.0));
            at.body.set_attrs(op, &attrs);
        }
        match kind {
            vm::CALL_YIELDABLE | vm::CALL_VARIADIC_YIELDABLE => split_yieldable_call(at, op),
            vm::RODATA_INLINE | vm::RODATA_TABLE_INLINE => {
                let buffers = inline_data(ctx, at.body, op)?;
                for (result, (name, bytes)) in at.body.results(op).zip(buffers) {
                    let rodata = self.add_rodata(at.body, op, name, bytes);
                    let ty = at.ty(result);
                    let buffer = at.op(vm::CONST_REF_RODATA).attr(key::RODATA, rodata).value(ty);
                    at.body.inherit_hint(buffer, result);
                    replaced.insert(result, buffer);
                }
            }
            _ => at.keep(op),
        }
        Ok(())
    }

    /// Adds a `vm.rodata` for `op`, and gives a reference to its symbol.
    fn add_rodata(&mut self, body: &Body, op: Op, name_key: Name, bytes: Attr) -> Attr {
        let given = body.attr(op, name_key).and_then(|name| self.ctx.as_str(name));
        let name = self.new_symbol(given.unwrap_or("data"));
        let mut item = Item::new(vm::RODATA, body.loc(op)).named(name, Visibility::Private);
        item.attrs.set(key::VALUE, bytes);
        item.attrs.0.extend(body.attr(op, key::ALIGNMENT).map(|it| (key::ALIGNMENT, it)));
        self.added.push(item);
        self.ctx.symbol_attr(name)
    }

    /// IREE runs a function called `__init` or `__deinit` whether or not it is exported.
    fn export_lifecycle(&mut self, items: &mut Vec<Item>, name: &str) {
        let ctx = self.ctx;
        let export = find_export(ctx, items, name);
        let symbol = export.map_or(Some(ctx.name(name)), |index| exported(ctx, &items[index]));
        let Some(function) = items.iter().find(|it| it.kind == vm::FUNC && it.name == symbol)
        else {
            return;
        };
        let is_plain =
            function.signature(ctx).is_some_and(|it| it.inputs.len() + it.results.len() == 0);
        match export {
            None if is_plain => items.push(new_export(ctx, function, name)),
            Some(_) if !is_plain => {
                self.error(function.loc, format!("'{name}' can have no parameters or results"));
            }
            _ => {}
        }
    }

    /// Makes each initializer a function, and has `__init` call them after its own code.
    fn merge_initializers(&mut self, items: &mut Vec<Item>) {
        let ctx = self.ctx;
        let signature = ctx.type_attr(ctx.function([], []));
        let mut steps = Vec::new();
        for item in items.iter_mut().filter(|item| item.kind == vm::INITIALIZER) {
            let name = self.new_symbol("initializer");
            (item.kind, item.name, item.visibility) = (vm::FUNC, Some(name), Visibility::Private);
            item.attrs.set(key::FUNCTION_TYPE, signature);
            steps.push(name);
        }
        if steps.is_empty() {
            return;
        }
        let own = find_export(ctx, items, INIT).and_then(|at| exported(ctx, &items.remove(at)));
        let mut body = Body::with_params(&[]);
        let entry = body.entry();
        let mut at = Cursor::new(ctx, &mut body, entry);
        for step in own.into_iter().chain(steps) {
            at.op(vm::CALL).attr(key::CALLEE, ctx.symbol_attr(step)).build();
        }
        at.op(vm::RETURN).build();
        let function = Item::new(vm::FUNC, Loc::UNKNOWN)
            .named(self.new_symbol("initialize"), Visibility::Private)
            .with_attr(key::FUNCTION_TYPE, signature)
            .with(body);
        items.push(new_export(ctx, &function, INIT));
        items.push(function);
    }

    fn new_symbol(&mut self, wanted: &str) -> Name {
        let mut name = self.ctx.name(wanted);
        while !self.symbols.insert(name) {
            self.serial += 1;
            name = self.ctx.name(&format!("{wanted}_{}", self.serial));
        }
        name
    }

    fn error(&mut self, loc: Loc, message: impl Into<String>) {
        self.found.push(Diagnostic::error(loc, message));
    }
}

/// Whether an attribute is one by which plainc's passes switch checks off and steer the output.
fn is_internal(ctx: &Context, key: Name) -> bool {
    key != key::VALUE && ctx.text(key).starts_with("plainc.")
}

/// The position of the export called `name`.
pub(super) fn find_export(ctx: &Context, items: &[Item], name: &str) -> Option<usize> {
    items.iter().position(|item| item.kind == vm::EXPORT && export_name(ctx, item) == name)
}

fn new_export(ctx: &Context, function: &Item, name: &str) -> Item {
    let mut export = Item::new(vm::EXPORT, function.loc);
    export.attrs.0.extend(function.name.map(|name| (key::FUNCTION_REF, ctx.symbol_attr(name))));
    export.with_attr(key::EXPORT_NAME, ctx.string_attr(name))
}

/// Every call runs to completion, so one that may yield is a call and a branch.
fn split_yieldable_call(at: &mut Cursor, op: Op) {
    let mut spec = at.body.spec(op);
    let Some(target) = spec.edges.pop().map(|edge| edge.target) else { return };
    let kind = if spec.kind == vm::CALL_YIELDABLE { vm::CALL } else { vm::CALL_VARIADIC };
    let results = at.body.args(target).iter().map(|&arg| at.ty(arg)).collect();
    spec.attrs.remove(key::RESULT_TYPES);
    let call = at.append(&OpSpec { kind, results, ..spec });
    let results: Vec<Value> = at.body.results(call).collect();
    at.op(vm::BR).edge(target, &results).build();
}

/// For each result of an op with inline data: the attribute that names it, and its bytes.
fn inline_data(ctx: &Context, body: &Body, op: Op) -> Result<Vec<(Name, Attr)>, String> {
    let attr = |key| body.attr(op, key).ok_or("the op has no data");
    if body.kind(op) == vm::RODATA_INLINE {
        return Ok(vec![(key::NAME, rodata::flatten(ctx, attr(key::VALUE)?)?)]);
    }
    let items = ctx.as_array(attr(key::DATA_ARRAY)?).ok_or("a table's data must be an array")?;
    let width = if ctx.as_type(attr(key::TABLE_TYPE)?) == Some(Type::I64) { 8 } else { 4 };
    let alignment = attr(key::DATA_ALIGNMENT).ok().and_then(|it| ctx.as_int(it)).unwrap_or(1);
    let buffers = rodata::table(ctx, items, width, alignment.max(1) as u64)?;
    Ok([key::TABLE_NAME, key::DATA_NAME].into_iter().zip(buffers).collect())
}
