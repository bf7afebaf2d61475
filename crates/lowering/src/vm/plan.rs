//! What a module has, what each part is called in C, and how its functions are called.

use indexmap::IndexMap;
use plainc_ir::graph::Cfg;
use plainc_ir::ops::vm::{self, VmFamily};
use plainc_ir::types::builtin::Tuple;
use plainc_ir::{
    Attr, AttrKind, Attrs, Context, Cursor, Family, Item, Loc, Name, Type, Value, key,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::arena::Arena;
use super::c::{self, Build, CTypes};
use super::globals::Global;
use super::hal::{Builtin, Hal};
use super::names::Names;
use super::record::Record;
use super::shortcut::{Shortcut, Shortcuts, Unplaced};
use super::standalone::tensors::Declaration;
use super::{effects, prepare};
use crate::{Abi, Options};

/// The summary of one `vm.module`.
pub(super) struct Plan<'c> {
    pub(super) ctx: &'c Context,
    pub(super) abi: Abi,
    pub(super) no_malloc: bool,
    pub(super) optimise: bool,
    /// Where its objects go under `no_malloc`, once that is planned.
    pub(super) arena: Option<Arena>,
    pub(super) name: String,
    pub(super) attrs: Attrs,
    pub(super) prefix: String,
    pub(super) types: CTypes,
    pub(super) functions: Vec<Function>,
    /// The C name of each kernel that is used.
    pub(super) kernel_names: Vec<String>,
    pub(super) imports: Vec<Import>,
    pub(super) hal: Hal<'c>,
    /// In file order, with `__init` and `__deinit`.
    pub(super) exports: Vec<Export>,
    pub(super) globals: Vec<Global>,
    pub(super) rodata: Vec<Rodata>,
    /// The function that finds globals by address, for each C type that is reached so.
    pub(super) accessors: IndexMap<Type, String, FxBuildHasher>,
    /// Whether a list may be put in a list. Any ref may be one, whatever its type says.
    pub(super) nests_lists: bool,
    symbols: FxHashMap<Name, Symbol>,
}

/// What a symbol names: an index into one of the plan's tables.
#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Function(usize),
    Import(usize),
    Global(usize),
    Rodata(usize),
}

/// A `vm.func`.
///
/// In C it takes the state if it `needs_state`, then its parameters, whose refs are borrowed. It
/// gives its results, whose refs are owned, through pointers; but if it cannot fail and has just
/// one, it returns that.
#[derive(Default)]
pub(super) struct Function {
    pub(super) c_name: String,
    /// The VM types of its parameters.
    pub(super) params: Vec<Type>,
    /// What its entry points call its parameters: the author's names, where there are any.
    pub(super) param_names: Vec<String>,
    /// The VM types of its results.
    pub(super) results: Vec<Type>,
    pub(super) attrs: Attrs,
    /// The kernel that can do its work, if the optimiser made it of a nest.
    pub(super) shortcut: Option<Shortcut>,
    /// The graph of its blocks, unless its shortcut is certain.
    pub(super) cfg: Option<Cfg>,
    /// Whether an export leads to it.
    pub(super) is_used: bool,
    /// Whether it is itself the entry point of an export.
    pub(super) is_public: bool,
    pub(super) needs_state: bool,
    pub(super) can_fail: bool,
    /// Whether a global may lose its ref while the function runs.
    pub(super) sets_ref_globals: bool,
    /// Which cycle of the call graph it is on, if any.
    pub(super) cycle: Option<usize>,
    /// An estimate of the stack that a call takes, up to the next call on the same cycle.
    pub(super) frame_bytes: u64,
}

/// A `vm.import`.
///
/// Its C function takes the state, its parameters and a pointer for each result, and returns a
/// status. A variadic parameter is a pointer to its items and a `size_t`.
pub(super) struct Import {
    pub(super) name: String,
    pub(super) params: Vec<Param>,
    pub(super) results: Vec<Type>,
    pub(super) attrs: Attrs,
    /// A name for it that is unique among the imports.
    pub(super) member: String,
    /// The C function that calls it, if the module does and it is not built in.
    pub(super) c_name: Option<String>,
    /// The C function from the state to whether it was supplied, if the module asks.
    pub(super) resolved_name: Option<String>,
    pub(super) builtin: Option<Builtin>,
}

/// A parameter of an import.
pub(super) struct Param {
    pub(super) name: String,
    /// Its VM type, or those in its tuple.
    pub(super) types: Vec<Type>,
    pub(super) is_variadic: bool,
    /// The C struct, with members `f0`, `f1` and so on, that holds each item of a variadic tuple.
    pub(super) tuple: Option<String>,
}

/// A `vm.export`.
pub(super) struct Export {
    pub(super) name: String,
    /// An index into [`Plan::functions`].
    pub(super) function: usize,
    pub(super) attrs: Attrs,
    /// Its entry point in the standalone ABI. `__init` and `__deinit` have none.
    pub(super) c_name: Option<String>,
    /// The name and the tensors of its entry point over plain arrays.
    pub(super) arrays: Option<(String, Declaration)>,
}

/// A `vm.rodata`.
pub(super) struct Rodata {
    pub(super) loc: Loc,
    /// Its bytes, as dense `ui8` or `f32` elements.
    pub(super) value: Attr,
    pub(super) length: u64,
    pub(super) alignment: i64,
    pub(super) is_used: bool,
    /// A C name for the buffer.
    pub(super) c_name: String,
    /// The C name of the array of its bytes.
    pub(super) array: String,
}

/// Whether `item` is one of [`Plan::functions`].
pub(super) fn is_function(item: &Item) -> bool {
    item.body().is_some()
}

impl<'c> Plan<'c> {
    pub(super) fn new(
        ctx: &'c Context,
        module: &Item,
        shortcuts: &mut Shortcuts,
        prefix: String,
        options: &Options,
        names: &mut Names,
    ) -> Self {
        let Options { abi, no_malloc, optimise, .. } = *options;
        let select = |test: fn(&Item) -> bool| -> Vec<&Item> {
            module.items().iter().filter(|item| test(item)).collect()
        };
        let functions = select(is_function);
        let imports = select(|item| item.kind == vm::IMPORT);
        let globals = select(|item| matches!(item.kind.family(), Family::Vm(VmFamily::Global(_))));
        let rodata = select(|item| item.kind == vm::RODATA);
        let mut symbols = FxHashMap::default();
        let mut enter = |items: &[&Item], symbol: fn(usize) -> Symbol| {
            symbols
                .extend(items.iter().zip(0..).filter_map(|(it, at)| Some((it.name?, symbol(at)))));
        };
        enter(&functions, Symbol::Function);
        enter(&imports, Symbol::Import);
        enter(&globals, Symbol::Global);
        enter(&rodata, Symbol::Rodata);
        let (types, mut members) = (CTypes::new(ctx, &prefix), Names::default());
        let function = |item: &&Item| Function {
            shortcut: item.name.and_then(|name| shortcuts.of_function.remove(&name)),
            ..Function::new(ctx, item)
        };
        let mut plan = Self {
            ctx,
            abi,
            no_malloc,
            optimise,
            arena: None,
            name: module.symbol(ctx).to_owned(),
            attrs: module.attrs.clone(),
            prefix,
            types,
            functions: functions.iter().map(function).collect(),
            kernel_names: vec![String::new(); shortcuts.kernels.len()],
            imports: imports.iter().map(|it| Import::new(ctx, it, abi, &mut members)).collect(),
            hal: Hal::new(ctx, module.items()),
            exports: Vec::new(),
            globals: Global::all(ctx, types, &globals),
            rodata: Vec::new(),
            accessors: IndexMap::default(),
            nests_lists: false,
            symbols,
        };
        plan.add_exports(&select(|item| item.kind == vm::EXPORT), names);
        plan.rodata = rodata.iter().map(|it| Rodata::new(ctx, it, &plan.prefix, names)).collect();
        plan.name_tuples(names);
        effects::summarise(&mut plan, &functions, names);
        plan.name_private_functions(&functions, &shortcuts.kernels, names);
        plan
    }

    /// Exports choose their names first, and among them those that need no change.
    fn add_exports(&mut self, items: &[&Item], names: &mut Names) {
        let ctx = self.ctx;
        let read = |item: &&Item| {
            let Symbol::Function(function) = *self.symbols.get(&prepare::exported(ctx, item)?)?
            else {
                return None;
            };
            let (name, attrs) = (prepare::export_name(ctx, item), item.attrs.clone());
            Some(Export { name, function, attrs, c_name: None, arrays: None })
        };
        self.exports = items.iter().filter_map(read).collect();
        let has_entry = |export: &&mut Export| {
            self.abi == Abi::Standalone
                && ![prepare::INIT, prepare::DEINIT].contains(&&*export.name)
        };
        let mut entries: Vec<&mut Export> = self.exports.iter_mut().filter(has_entry).collect();
        entries.sort_by_cached_key(|export| super::names::identifier(&export.name) != export.name);
        for export in &mut entries {
            export.c_name = Some(names.claim(&self.prefix, &export.name));
        }
        for export in entries {
            let declared = Declaration::of(ctx, &export.attrs, &self.functions[export.function]);
            if let Some((declaration, name)) = declared.zip(export.c_name.clone()) {
                export.c_name = Some(names.claim(&name, "views"));
                export.arrays = Some((name, declaration));
            }
        }
    }

    /// An exported function that is not its own entry point leaves its name to that.
    fn name_private_functions(&mut self, items: &[&Item], kernels: &[Unplaced], names: &mut Names) {
        let entries = self.exports.iter().filter(|export| export.c_name.is_some());
        let entries: FxHashSet<&str> = entries.map(|export| &*export.name).collect();
        for (function, item) in self.functions.iter_mut().zip(items) {
            let symbol = item.symbol(self.ctx);
            let kernel =
                function.shortcut.as_ref().filter(|_| function.is_used).map(|it| it.kernel);
            if let Some(kernel) = kernel.filter(|&kernel| self.kernel_names[kernel].is_empty()) {
                self.kernel_names[kernel] =
                    names.claim(&self.prefix, self.ctx.text(kernels[kernel].name));
            }
            if function.is_used && !function.is_public {
                let suffix = if entries.contains(symbol) { "_body" } else { "" };
                function.c_name = names.claim(&self.prefix, &format!("{symbol}{suffix}"));
            }
        }
    }

    fn name_tuples(&mut self, names: &mut Names) {
        for import in &mut self.imports {
            for param in import.params.iter_mut().filter(|it| it.is_variadic && it.types.len() > 1)
            {
                let wanted = format!("{}_{}", import.member, param.name);
                param.tuple = Some(names.claim(&self.prefix, &wanted));
            }
        }
    }

    /// What the symbol reference `attr` names.
    pub(super) fn symbol(&self, attr: Option<Attr>) -> Option<Symbol> {
        self.symbols.get(&self.ctx.as_symbol(attr?)?).copied()
    }

    /// The function that is exported as `name`.
    pub(super) fn exported(&self, name: &str) -> Option<&Function> {
        self.exports.iter().find(|it| it.name == name).map(|it| &self.functions[it.function])
    }

    /// The C type that holds a VM value of type `ty`.
    pub(super) fn c_type(&self, ty: Type) -> Type {
        self.types.of(self.ctx, ty)
    }

    /// What the C function of `function` returns.
    pub(super) fn c_result(&self, function: &Function) -> Option<Type> {
        match function.results[..] {
            _ if function.can_fail => Some(self.types.status),
            [only] => Some(self.c_type(only)),
            _ => None,
        }
    }

    /// Calls `function`, with a pointer for each of its results. Gives its status if it can fail.
    pub(super) fn call(
        &self,
        at: &mut Cursor,
        function: &Function,
        state: Value,
        args: &[Value],
        results: &[Value],
    ) -> Option<Value> {
        let mut all = Vec::from_iter(function.needs_state.then_some(state));
        all.extend(args.iter().chain(if function.returns_result() { &[] } else { results }));
        let returned = at.call(&function.c_name, &all, self.c_result(function))?;
        if function.returns_result() {
            at.store(results[0], returned);
        }
        function.can_fail.then_some(returned)
    }

    /// The C type of an item of the variadic `param`.
    pub(super) fn item_type(&self, param: &Param) -> Type {
        param.tuple.as_ref().map_or_else(|| self.c_type(param.types[0]), |it| self.ctx.opaque(it))
    }

    /// The struct for some VM values. `mark` is as for [`Record::tuple`].
    pub(super) fn tuple(&self, types: &[Type], mark: impl Fn(Type) -> &'static str) -> Record<'c> {
        Record::tuple(self.ctx, types.iter().map(|&ty| self.c_type(ty)), mark)
    }

    /// The name of one of the module's own types, such as `PREFIX_state`.
    pub(super) fn type_name(&self, what: &str) -> String {
        format!("{}_{what}", self.prefix)
    }
}

impl Function {
    fn new(ctx: &Context, item: &Item) -> Self {
        let signature = item.signature(ctx).map(|it| (it.inputs.clone(), it.results.clone()));
        let (params, results) = signature.unwrap_or_default();
        let name = |index: usize| {
            let hint = item.body().and_then(|body| body.hint(*body.args(body.entry()).get(index)?));
            let own = hint.filter(|it| !it.starts_with("arg") || *it != format!("arg{index}"));
            own.map_or_else(|| c::input_name(index), String::from)
        };
        let param_names = (0..params.len()).map(name).collect();
        Self { params, param_names, results, attrs: item.attrs.clone(), ..Self::default() }
    }

    /// Whether each call of it is a call of its kernel.
    pub(super) fn is_bypassed(&self) -> bool {
        self.shortcut.as_ref().is_some_and(Shortcut::is_certain)
    }

    /// Whether its one result is what its C function returns.
    pub(super) fn returns_result(&self) -> bool {
        !self.can_fail && self.results.len() == 1
    }
}

impl Import {
    fn new(ctx: &Context, item: &Item, abi: Abi, members: &mut Names) -> Self {
        let Function { params, results, attrs, .. } = Function::new(ctx, item);
        let arg_attrs = attrs.get(key::ARG_ATTRS).and_then(|it| ctx.as_array(it)).unwrap_or(&[]);
        let read = |(index, ty): (usize, Type)| {
            let attr = |key| ctx.as_dict(*arg_attrs.get(index)?)?.get(key);
            let name = attr(key::VM_NAME).and_then(|name| ctx.as_str(name));
            Param {
                name: name.map_or_else(|| format!("arg{index}"), super::names::identifier),
                types: ctx.get::<Tuple>(ty).map_or_else(|| vec![ty], |tuple| tuple.0.clone()),
                is_variadic: attr(key::VM_VARIADIC).is_some(),
                tuple: None,
            }
        };
        let params: Vec<Param> = params.into_iter().enumerate().map(read).collect();
        let name = item.symbol(ctx).to_owned();
        let builtin = Builtin::of(ctx, item).filter(|_| abi == Abi::Standalone);
        let member = members.claim_member("import", &name);
        Self { name, params, results, attrs, member, c_name: None, resolved_name: None, builtin }
    }

    /// Whether an instance can be created without it.
    pub(super) fn is_optional(&self) -> bool {
        self.attrs.get(key::IS_OPTIONAL).is_some()
    }
}

impl Rodata {
    /// The optimiser's kernels count on this much, and object files allow no more than that.
    const ALIGNMENTS: (u64, u64) = (8, 4096);

    fn new(ctx: &Context, item: &Item, prefix: &str, names: &mut Names) -> Self {
        let value = item.attr(key::VALUE).unwrap_or_else(|| ctx.unit_attr());
        let length = match ctx.attr_kind(value) {
            AttrKind::Dense(dense) => dense.byte_length(ctx),
            _ => 0,
        };
        let asked = item.attr(key::ALIGNMENT).and_then(|it| ctx.as_int(it)).unwrap_or(16) as u64;
        let (least, most) = Self::ALIGNMENTS;
        let alignment = asked.clamp(least, most).next_power_of_two() as i64;
        let c_name = names.claim(prefix, item.symbol(ctx));
        let has_floats =
            ctx.attr_type(value).and_then(|ty| ctx.shape(ty)).is_some_and(|it| it.1 == Type::F32);
        let array = names.claim(&c_name, if has_floats { "floats" } else { "bytes" });
        Self { loc: item.loc, value, length, alignment, is_used: false, c_name, array }
    }

    /// Its bytes, unless it is one byte repeated.
    pub(super) fn bytes<'c>(&self, ctx: &'c Context) -> Option<&'c [u8]> {
        match ctx.attr_kind(self.value) {
            AttrKind::Dense(dense) if !dense.splat => Some(&dense.bytes),
            _ => None,
        }
    }
}
