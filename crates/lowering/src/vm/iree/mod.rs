//! The ABI of a native module in IREE's runtime, in place of the output of IREE's own C back end.
//!
//! The output is one header. It always declares `NAME_create`, and holds the module itself only
//! where `EMITC_IMPLEMENTATION` is defined. Like that back end's, it is both C and C++.

mod convention;
mod descriptor;
mod lifecycle;
mod shims;

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc;
use plainc_ir::types::c::is_identifier;
use plainc_ir::{Body, Context, Cursor, Item, Language, Loc, Type, Value, key};
use rustc_hash::FxHashSet;

use super::boundary::Boundary;
use super::names::Names;
use super::plan::{Import, Plan, Rodata};
use super::record::Record;
use super::{c, rodata};
use crate::Options;
use crate::support::{self, Helper, Library, Part};
use crate::vm::pc;

const IS_IMPLEMENTATION: &str = "defined(EMITC_IMPLEMENTATION)";

/// What goes before and after the optimiser's kernels, whose `restrict` C++ spells otherwise.
const RESTRICT: [&str; 2] = [
    "#if defined(__cplusplus) && !defined(restrict)\n#define restrict __restrict\n\
     #define PLAINC_LENT_RESTRICT\n#endif",
    "#ifdef PLAINC_LENT_RESTRICT\n#undef restrict\n#undef PLAINC_LENT_RESTRICT\n#endif",
];

pub(super) struct Iree<'a> {
    pub(super) options: &'a Options,
}

impl Boundary for Iree<'_> {
    fn rodata_ref(
        &self,
        at: &mut Cursor,
        plan: &Plan,
        state: Option<Value>,
        rodata: &Rodata,
    ) -> Value {
        let state = state.unwrap_or_else(|| at.body.placeholder(plan.types.state));
        let module = at.member(state, "module", module_pointer(plan));
        let buffer = at.member(module, &rodata.c_name, plan.types.reference);
        at.load(buffer)
    }

    fn module(&self, plan: &Plan, names: &mut Names, mut functions: Vec<Item>) -> Vec<Item> {
        functions.iter_mut().filter_map(Item::body_mut).for_each(rename_values);
        let (ctx, once) = (plan.ctx, names.claim_macro(&plan.prefix, "IMPLEMENTED"));
        let opening = format!("#if {IS_IMPLEMENTATION} && !defined({once})\n#define {once}");
        let mut items = vec![c::verbatim(ctx, &opening), c::verbatim(ctx, &structs(plan))];
        items.extend(constants(plan).map(|rodata| rodata::array(plan, rodata)));
        items.extend(shims::of_imports(plan));
        let has_kernels = functions.iter().any(|function| function.kind == emitc::FUNC);
        let [before, after] = RESTRICT.map(|text| has_kernels.then(|| c::verbatim(ctx, text)));
        items.extend(before.into_iter().chain(functions).chain(after));
        let shims = shims::of_exports(plan, names, &mut items);
        let tables = descriptor::tables(plan, names, &shims);
        items.push(c::verbatim(ctx, &tables.text));
        items.extend(lifecycle::functions(plan, names, &tables, &self.create_name(plan)));
        if let Some(create) = items.last_mut().filter(|_| self.options.language == Language::Cpp) {
            create.attrs.set(key::SPECIFIERS, ctx.array_attr([ctx.string_attr("extern \"C\"")]));
        }
        let functions = items.iter_mut().filter(|item| item.body().is_some());
        functions.for_each(|function| function.attrs.set(key::PLAINC_ALSO_CPP, ctx.unit_attr()));
        items.push(c::verbatim(ctx, "#endif /* EMITC_IMPLEMENTATION */"));
        items
    }

    fn support_files(&self) -> &'static [&'static str] {
        &pc::IREE
    }

    fn add_support(&self, ctx: &Context, library: &Library, _: &[Plan], root: &mut Item) {
        let always = [pc::CONTEXT, pc::REF, pc::TEXT, pc::LITTLE_ENDIAN];
        let used = support::used(ctx, root.items()).into_iter();
        let mut parts = library.parts_for(used.chain(always.iter().map(Helper::name)));
        let printed = root.items().iter().filter(|item| item.has(key::PLAINC_SUPPORT));
        let printed: FxHashSet<&str> =
            printed.filter_map(|item| ctx.as_str(item.attr(key::VALUE)?)).collect();
        parts.retain(|part| !printed.contains(part.text));
        let api = Item::new(emitc::INCLUDE, Loc::UNKNOWN)
            .with_attr(key::INCLUDE, ctx.string_attr("iree/vm/api.h"))
            .with_attr(key::PLAINC_HEADER, ctx.unit_attr());
        let mut items = vec![api, c::verbatim(ctx, &format!("#if {IS_IMPLEMENTATION}"))];
        items.extend(c::support_items(ctx, &parts, |it| support::support_item(ctx, &guarded(it))));
        items.push(c::verbatim(ctx, "#endif /* EMITC_IMPLEMENTATION */"));
        support::insert(root, items);
    }
}

impl Iree<'_> {
    /// Unless the user chose a prefix, this is the very name that IREE's back end would give.
    fn create_name(&self, plan: &Plan) -> String {
        let was_changed = super::names::prefix_from(&apart(&plan.name)) != plan.name;
        let keeps_name = self.options.prefix.is_none() && is_identifier(&plan.name) && was_changed;
        format!("{}_create", if keeps_name { &plan.name } else { &plan.prefix })
    }
}

/// `name`, changed if it could be, or start, a name of IREE's own.
pub(super) fn apart(name: &str) -> String {
    if is_like_irees(name) { format!("vm_{name}") } else { name.to_owned() }
}

fn is_like_irees(name: &str) -> bool {
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("iree"))
}

/// A local must not hide a function of IREE's, or meet one of its macros.
fn rename_values(body: &mut Body) {
    for value in (0..body.value_count()).map(Value::new) {
        if let Some(hint) = body.hint(value).filter(|hint| is_like_irees(hint)).map(apart) {
            body.set_hint(value, &hint);
        }
    }
}

/// One C file may include the implementations of several modules, so a part of the support code
/// is guarded by the name that it defines. Macros can be repeated, and need no guard.
fn guarded(&Part { text, name, completes, .. }: &Part) -> String {
    let guard = format!("PLAINC_HAS_{name}{}", if completes { "_body" } else { "" });
    let is_code =
        |line: &str| ["typedef", "static", "PC_INLINE"].iter().any(|it| line.starts_with(it));
    match text.lines().any(is_code) {
        true => format!("#ifndef {guard}\n#define {guard}\n{text}\n#endif"),
        false => text.to_owned(),
    }
}

/// The imports that the module lists. IREE's compiler drops the unused ones too, so a host need
/// not have them.
fn imports<'p>(plan: &'p Plan) -> impl Iterator<Item = &'p Import> {
    plan.imports.iter().filter(|it| it.c_name.is_some() || it.resolved_name.is_some())
}

fn constants<'p>(plan: &'p Plan) -> impl Iterator<Item = &'p Rodata> {
    plan.rodata.iter().filter(|rodata| rodata.is_used)
}

/// `PREFIX_module *`.
fn module_pointer(plan: &Plan) -> Type {
    plan.ctx.pointer(plan.ctx.opaque(plan.type_name("module")))
}

fn import_table(plan: &Plan, count: usize) -> Type {
    plan.ctx.array([count as i64], plan.ctx.opaque("iree_vm_function_t"))
}

/// The place of the function at `ordinal` among the imports of `state`.
fn import_place(at: &mut Cursor, plan: &Plan, state: Value, count: usize, ordinal: Value) -> Value {
    let table = at.member(state, "imports", import_table(plan, count));
    at.subscript(table, &[ordinal])
}

/// The definitions of the module, of a state, and of the items of variadic tuples.
fn structs(plan: &Plan) -> String {
    let ctx = plan.ctx;
    let module = Record::new(ctx)
        .with([(ctx.opaque("iree_allocator_t"), "allocator")])
        .with([(ctx.pointer(ctx.opaque("iree_vm_instance_t")), "instance")])
        .with(constants(plan).map(|rodata| (plan.types.reference, &*rodata.c_name)));
    let state = Record::new(ctx)
        .with([(plan.types.context, "context"), (module_pointer(plan), "module")])
        .with(imports(plan).next().map(|_| (import_table(plan, imports(plan).count()), "imports")))
        .with(plan.global_members());
    let own = [(module, "module"), (state, "state")].map(|it| it.0.typedef(&plan.type_name(it.1)));
    let params = imports(plan).flat_map(|import| &import.params);
    let tuples =
        params.filter_map(|it| Some(convention::record(plan, it.tuple.as_ref()?, &it.types)));
    Vec::from_iter(own.into_iter().chain(tuples)).join("\n\n")
}
