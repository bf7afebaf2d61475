//! The private globals and functions that the vectors of one function need.

use plainc_ir::ops::{func, memref};
use plainc_ir::{AttrKind, Body, Context, Cursor, Dense, Item, Name, Type, Value, Visibility, key};
use rustc_hash::FxHashSet;

use crate::expand::build::Build;
use crate::expand::compound::array_type;

/// New items for one function.
pub(in crate::expand) struct Items<'s> {
    function: &'s str,
    symbols: &'s FxHashSet<Name>,
    made: FxHashSet<Name>,
    pub(super) list: Vec<Item>,
}

impl<'s> Items<'s> {
    /// For the function of this name, which stands among `symbols`.
    pub(in crate::expand) fn new(function: &'s str, symbols: &'s FxHashSet<Name>) -> Self {
        Self { function, symbols, made: FxHashSet::default(), list: Vec::new() }
    }

    fn unused_name(&self, ctx: &Context, mut name: String) -> Name {
        while self.symbols.contains(&ctx.name(&name)) {
            name.push('_');
        }
        ctx.name(&name)
    }

    /// A constant memref of `dense`'s elements.
    pub(super) fn table(&mut self, at: &mut Build, dense: &Dense) -> Value {
        let ctx = at.ctx;
        let (shape, element) = ctx.shape(dense.ty).unwrap_or((&[], Type::NONE));
        // What follows the last dot tells this name from those that any other function makes.
        let name = self.unused_name(ctx, format!("{}.lanes{}", self.function, self.list.len()));
        let ty = array_type(ctx, shape, element);
        let value =
            ctx.attr(AttrKind::Dense(Dense { ty: ctx.tensor(shape, element), ..dense.clone() }));
        let global = Item::new(memref::GLOBAL, at.loc).named(name, Visibility::Private);
        let global =
            global.with_attr(key::TYPE, ctx.type_attr(ty)).with_attr(key::INITIAL_VALUE, value);
        self.list.push(global.with_attr(key::CONSTANT, ctx.unit_attr()));
        at.op(memref::GET_GLOBAL).attr(key::NAME, ctx.symbol_attr(name)).value(ty)
    }

    /// Calls a function on `argument`, and has `fill` write it if it is new. Functions of one `name`
    /// must be alike, since the module keeps only the first.
    pub(super) fn call(
        &mut self,
        at: &mut Build,
        name: String,
        argument: Value,
        fill: impl FnOnce(&mut Build, Value),
    ) {
        let (ctx, ty) = (at.ctx, at.ty(argument));
        let name = self.unused_name(ctx, name);
        if self.made.insert(name) {
            let mut body = Body::with_params(&[ty]);
            let (entry, parameter) = (body.entry(), body.args(body.entry())[0]);
            let mut inside = Build::new(Cursor::new(ctx, &mut body, entry));
            inside.named(parameter, "lanes");
            fill(&mut inside, parameter);
            inside.op(func::RETURN).build();
            let function =
                Item::new(func::FUNC, at.loc).named(name, Visibility::Private).with(body);
            self.list.push(
                function.with_attr(key::FUNCTION_TYPE, ctx.type_attr(ctx.function([ty], []))),
            );
        }
        at.op(func::CALL).attr(key::CALLEE, ctx.symbol_attr(name)).operands(&[argument]).build();
    }
}
