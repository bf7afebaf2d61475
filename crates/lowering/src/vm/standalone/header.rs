//! The types and constants of a module's header, and the same facts for callers in Rust.

use plainc_ir::{Context, Item, Type};

use super::{imports, in_header};
use crate::support::Helper;
use crate::vm::hal::Builtin;
use crate::vm::names::Names;
use crate::vm::pc;
use crate::vm::plan::{Export, Import, Param, Plan};
use crate::vm::record::Record;
use crate::vm::{ExportInterface, ImportInterface, Interface, ValueKind, arena, c, prepare};

const ARENA: &str =
    "All the memory of one instance, at any alignment. It takes the place of host.allocator.";

/// What the header holds before the prototypes.
pub(super) fn declarations(plan: &Plan, names: &mut Names) -> Vec<Item> {
    let prefix = &plan.prefix;
    let mut texts = vec![format!(
        "/* The options are at the end of this header. A module is a checked copy of them. A state is\n   \
         one instance, with its globals. */\n\
         typedef struct {prefix}_options {prefix}_options;\n\
         typedef struct {prefix}_module {prefix}_module;\n\
         typedef struct {prefix}_state {prefix}_state;"
    )];
    texts.extend(plan.arena.as_ref().map(|arena| arena.size_constant()));
    let arrays = plan.exports.iter().filter_map(|export| export.arrays.as_ref());
    texts.extend(arrays.map(|(name, declaration)| declaration.constants(name, names)));
    texts.iter().map(|text| in_header(plan.ctx, c::verbatim(plan.ctx, text))).collect()
}

/// The definitions of the options and the imports.
pub(super) fn options(plan: &Plan) -> Vec<Item> {
    let params = plan.imports.iter().flat_map(|import| &import.params);
    let tuple =
        |param: &Param| Some(plan.tuple(&param.types, |_| "").typedef(param.tuple.as_ref()?));
    let mut texts: Vec<String> =
        params.filter_map(tuple).chain(imports::definition(plan)).collect();
    let mut options = Record::new(plan.ctx).with([(pc::HOST.ty(plan.ctx), "host")]);
    if plan.no_malloc {
        options = options.comment(ARENA).with(arena::option_members(plan.ctx));
    }
    texts.push(options.with(imports::member(plan)).definition(&plan.type_name("options")));
    texts.iter().map(|text| in_header(plan.ctx, c::verbatim(plan.ctx, text))).collect()
}

/// The definitions of the module and the state, which the host does not see.
pub(super) fn private_structs(plan: &Plan) -> Item {
    let ctx = plan.ctx;
    let module = Record::new(ctx).with([(ctx.opaque(plan.type_name("options")), "options")]);
    let state = Record::new(ctx).with([(plan.types.context, "context")]);
    let state = state.with(imports::member(plan)).with(plan.global_members());
    let texts =
        [(module, "module"), (state, "state")].map(|it| it.0.definition(&plan.type_name(it.1)));
    c::verbatim(ctx, &texts.join("\n\n"))
}

/// A helper from each header that a host of this module needs.
pub(super) fn needs(plan: &Plan) -> Vec<Helper> {
    let functions = plan.exports.iter().map(|export| &plan.functions[export.function]);
    let exported = functions.flat_map(|function| function.params.iter().chain(&function.results));
    let imported = imports::of_host(plan)
        .flat_map(|import| import.params.iter().flat_map(|it| &it.types).chain(&import.results));
    let traces_views = plan.imports.iter().any(|it| it.builtin == Some(Builtin::Trace));
    let headers = |&ty: &Type| match kind(plan.ctx, ty) {
        ValueKind::Buffer => vec![pc::BUFFER_CREATE],
        ValueKind::BufferView => vec![pc::BUFFER_CREATE, pc::VIEW],
        ValueKind::Ref(Some(name)) if name == "hal.buffer" => vec![pc::BUFFER_CREATE, pc::VIEW],
        ValueKind::Ref(Some(_)) => vec![pc::RETAIN],
        ValueKind::List | ValueKind::Ref(None) => vec![pc::BUFFER_CREATE, pc::VIEW, pc::LIST],
        _ => Vec::new(),
    };
    exported.chain(imported).flat_map(headers).chain(traces_views.then_some(pc::VIEW)).collect()
}

pub(super) fn kind(ctx: &Context, ty: Type) -> ValueKind {
    match (ty, c::ref_type_name(ctx, ty)) {
        (Type::I64, _) => ValueKind::I64,
        (Type::F32, _) => ValueKind::F32,
        (Type::F64, _) => ValueKind::F64,
        (_, Some("vm.buffer")) => ValueKind::Buffer,
        (_, Some("vm.list")) => ValueKind::List,
        (_, Some("hal.buffer_view")) => ValueKind::BufferView,
        (_, name) if ctx.is_vm_ref(ty) => ValueKind::Ref(name.map(String::from)),
        _ => ValueKind::I32,
    }
}

impl Plan<'_> {
    /// How to call the module.
    pub(in crate::vm) fn interface(&self) -> Interface {
        let kinds = |types: &[Type]| types.iter().map(|&ty| kind(self.ctx, ty)).collect();
        let export = |export: &Export| ExportInterface {
            name: export.name.clone(),
            function: export.c_name.clone().unwrap_or_default(),
            params: kinds(&self.functions[export.function].params),
            results: kinds(&self.functions[export.function].results),
            arrays: export.arrays.as_ref().map(|(name, declaration)| declaration.interface(name)),
        };
        let import = |import: &Import| ImportInterface {
            name: import.name.clone(),
            member: import.member.clone(),
            is_optional: import.is_optional(),
            c_params: imports::c_params(self, import),
        };
        let is_callable = |it: &&Export| ![prepare::INIT, prepare::DEINIT].contains(&&*it.name);
        Interface {
            name: self.name.clone(),
            prefix: self.prefix.clone(),
            exports: self.exports.iter().filter(is_callable).map(export).collect(),
            imports: imports::of_host(self).map(import).collect(),
            footprint: arena::Footprint::of(self),
        }
    }
}
