//! The constant tables that describe a module to the runtime.

use std::collections::BTreeMap;

use plainc_ir::{AttrKind, Attrs, Name, key};

use super::{convention, imports};
use crate::vm::c;
use crate::vm::names::Names;
use crate::vm::pc;
use crate::vm::plan::Plan;

/// The C text of the tables, and the names that code needs.
pub(super) struct Tables {
    pub(super) text: String,
    pub(super) descriptor: String,
    /// The array of each import's calling convention, if there are imports.
    pub(super) conventions: Option<String>,
}

/// `shims` are the C functions of the plan's exports.
pub(super) fn tables(plan: &Plan, names: &mut Names, shims: &[String]) -> Tables {
    let mut writer = Writer { plan, names, text: String::new() };
    let (name, version) =
        (writer.string(plan.name.as_bytes()), writer.number(&plan.attrs, key::VERSION));
    let attrs = writer.reflection("attrs", &[&plan.attrs]);
    let lists = [attrs, writer.dependencies(), writer.imports(), writer.exports(shims)];
    let quoted = |import| c::string_literal(convention::of_import(plan.ctx, import));
    let conventions =
        writer.array("char *const", "conventions", &Vec::from_iter(imports(plan).map(quoted)));
    let descriptor = writer.names.claim(&plan.prefix, "descriptor");
    let text = format!(
        "{}static const iree_vm_native_module_descriptor_t {descriptor} = {{\n  \
         {name},\n  /* version */ {version},\n  {},\n}};",
        writer.text,
        lists.join(",\n  "),
    );
    Tables { text, descriptor, conventions }
}

struct Writer<'a> {
    plan: &'a Plan<'a>,
    names: &'a mut Names,
    text: String,
}

impl Writer<'_> {
    /// A module is required if one of its functions is, in the newest version that those ask for.
    fn dependencies(&mut self) -> String {
        let mut required: BTreeMap<&str, Option<u32>> = BTreeMap::new();
        for import in imports(self.plan) {
            let module = required.entry(import.name.split('.').next().unwrap_or_default());
            let version = self.number(&import.attrs, key::MINIMUM_VERSION);
            let newest = module.or_default();
            *newest = (*newest).max((!import.is_optional()).then_some(version));
        }
        let row = |(name, version): (&str, Option<u32>)| {
            let (name, flag) = (self.string(name.as_bytes()), need(version.is_none()));
            format!("{{{name}, {}, IREE_VM_MODULE_DEPENDENCY_FLAG_{flag}}}", version.unwrap_or(0))
        };
        let rows: Vec<String> = required.into_iter().map(row).collect();
        self.list("iree_vm_module_dependency_t", "dependencies", &rows)
    }

    fn imports(&mut self) -> String {
        let mut rows = Vec::new();
        for import in imports(self.plan) {
            let (flag, name) = (need(import.is_optional()), self.string(import.name.as_bytes()));
            rows.push(format!("{{IREE_VM_NATIVE_IMPORT_{flag}, {name}}}"));
        }
        self.list("iree_vm_native_import_descriptor_t", "import_table", &rows)
    }

    /// The exports and their shims, by name, since the runtime bisects them.
    fn exports(&mut self, shims: &[String]) -> String {
        let plan = self.plan;
        let mut exports: Vec<_> = plan.exports.iter().zip(shims).collect();
        exports.sort_by_key(|(export, _)| &export.name);
        let (mut rows, mut functions) = (Vec::new(), Vec::new());
        for (export, shim) in exports {
            let function = &plan.functions[export.function];
            let name = self.string(export.name.as_bytes());
            let convention = self.string(convention::of_function(plan.ctx, function).as_bytes());
            let whose = format!("{}_attrs", export.name);
            let attrs = self.reflection(&whose, &[&export.attrs, &function.attrs]);
            rows.push(format!("{{{name}, {convention}, {attrs}}}"));
            functions.push(format!("{{{shim}, NULL}}"));
        }
        let exports = self.list("iree_vm_native_export_descriptor_t", "exports", &rows);
        // The runtime wants this table even when it has no use for it.
        functions.extend(rows.is_empty().then(|| "{NULL, NULL}".into()));
        let functions = self.array("iree_vm_native_function_ptr_t", "functions", &functions);
        format!("{exports},\n  {}, {}", rows.len(), functions.unwrap_or_default())
    }

    /// The `iree.reflection` of all `owners` as text, as in IREE's bytecode. Later owners win.
    fn reflection(&mut self, what: &str, owners: &[&Attrs]) -> String {
        let ctx = self.plan.ctx;
        let found = owners.iter().filter_map(|attrs| ctx.as_dict(attrs.get(key::IREE_REFLECTION)?));
        let mut pairs: BTreeMap<&str, Vec<u8>> = BTreeMap::new();
        for &(key, value) in found.flat_map(|entries| &entries.0) {
            let text = match ctx.attr_kind(value) {
                AttrKind::String(bytes) => bytes.to_vec(),
                AttrKind::Int(number, _) => number.to_string().into(),
                AttrKind::Symbol(name) => ctx.text(*name).into(),
                _ => continue,
            };
            pairs.insert(ctx.text(key), text);
        }
        let row = |(key, value): (&str, Vec<u8>)| {
            format!("{{{{{}}}, {{{}}}}}", self.string(key.as_bytes()), self.string(&value))
        };
        let rows: Vec<String> = pairs.into_iter().map(row).collect();
        self.list("iree_string_pair_t", what, &rows)
    }

    fn number(&self, attrs: &Attrs, key: Name) -> u32 {
        attrs.get(key).and_then(|number| self.plan.ctx.as_int(number)).unwrap_or(0) as u32
    }

    /// The initialiser of a string view. Text that is too long for a literal gets an array.
    fn string(&mut self, bytes: &[u8]) -> String {
        if bytes.len() <= c::LONGEST_STRING {
            return pc::TEXT.with(c::string_literal(bytes)).name().into();
        }
        let line = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(u8::to_string)).join(", ");
        let array =
            self.array("unsigned char", "text", &Vec::from_iter(bytes.chunks(16).map(line)));
        format!("{{(const char *){}, {}}}", array.unwrap_or_default(), bytes.len())
    }

    /// Defines an array, and gives its length and its name as two initialisers.
    fn list(&mut self, ty: &str, what: &str, rows: &[String]) -> String {
        format!("{}, {}", rows.len(), self.array(ty, what, rows).as_deref().unwrap_or("NULL"))
    }

    /// Defines an array and gives its name. C has no empty ones.
    fn array(&mut self, ty: &str, what: &str, rows: &[String]) -> Option<String> {
        let name = (!rows.is_empty()).then(|| self.names.claim(&self.plan.prefix, what))?;
        self.text +=
            &format!("static const {ty} {name}[] = {{\n  {},\n}};\n\n", rows.join(",\n  "));
        Some(name)
    }
}

fn need(is_optional: bool) -> &'static str {
    if is_optional { "OPTIONAL" } else { "REQUIRED" }
}
