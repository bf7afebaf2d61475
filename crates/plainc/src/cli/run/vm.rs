//! Calls to the exports of a VM module.

use plainc::ir::types::DYNAMIC;
use plainc::lowering::vm::{ExportInterface, Interface, TensorType, ValueKind};

use super::element::{Element, Kind};
use super::program::{Calls, Program};
use super::value::{Parameter, Shaped};

/// The arena for a module that has no bound. Pages that it never touches cost nothing.
const UNBOUNDED_ARENA_BYTES: &str = "(size_t)1 << 30";

pub fn parameters(export: &ExportInterface) -> Vec<Parameter> {
    let declared = |index: usize| shaped(export.arrays.as_ref()?.inputs.get(index)?.as_ref()?);
    let parameter = |(index, kind): (usize, &ValueKind)| match (kind, number(kind)) {
        (_, Some((element, _))) => Parameter::Scalar(element),
        (ValueKind::Buffer, _) => Parameter::Buffer,
        (ValueKind::BufferView | ValueKind::Ref(None), _) => Parameter::View(declared(index)),
        _ => Parameter::Other,
    };
    export.params.iter().enumerate().map(parameter).collect()
}

fn shaped(tensor: &TensorType) -> Option<Shaped> {
    let shape = tensor.shape.iter().map(|size| size.map_or(DYNAMIC, |size| size as i64));
    // IREE chooses the width of an `index` element, and its declaration does not say which.
    let element = Element::named(&tensor.element).filter(|_| tensor.element != "index")?;
    Some(Shaped { element, shape: Some(shape.collect()) })
}

/// The element and C type of a kind that is not a ref.
fn number(kind: &ValueKind) -> Option<(Element, &'static str)> {
    let (kind, size, c_type) = match kind {
        ValueKind::I32 => (Kind::Signless, 4, "int32_t"),
        ValueKind::I64 => (Kind::Signless, 8, "int64_t"),
        ValueKind::F32 => (Kind::Float, 4, "float"),
        ValueKind::F64 => (Kind::Float, 8, "double"),
        _ => return None,
    };
    Some((Element { kind, size }, c_type))
}

/// The C that calls each of `exports` in turn on one instance of `module`.
pub fn calls(program: &Program, module: &Interface, exports: &[&ExportInterface]) -> Calls {
    let prefix = &module.prefix;
    let mut text = "#include \"out.h\"\n#include \"driver.h\"\n#include \"vm_host.h\"\n".to_owned();
    let (mut setup, mut calls) = (String::new(), String::new());
    if !program.linked.is_empty() && !module.imports.is_empty() {
        text += &format!("void plainc_run_imports({prefix}_imports *imports);\n");
        setup += "  plainc_run_imports(&options.imports);\n";
    }
    if module.footprint.arena_bytes.is_some() {
        let size = module.footprint.arena_macro.as_deref().unwrap_or(UNBOUNDED_ARENA_BYTES);
        setup += &format!("  options.arena_size = {size};\n");
        setup += "  options.arena = arena = malloc(options.arena_size);\n";
    }
    for (index, export) in exports.iter().enumerate() {
        let body = call(export);
        text +=
            &format!("static void plainc_run_call{index}({prefix}_state *state) {{\n{body}}}\n");
        calls += &format!("    plainc_run_call{index}(state);\n");
    }
    text += &format!(
        "void plainc_run_calls(void) {{
  void *arena = NULL;
  {prefix}_options options;
  memset(&options, 0, sizeof options);
  options.host.trace = plainc_run_trace;
{setup}  {prefix}_state *state = NULL;
  pc_status status = {prefix}_create(&options, &state);
  if (status) {{
    plainc_run_fail(PLAINC_RUN_REFUSED, status);
  }} else {{
{calls}    {prefix}_destroy(state);
  }}
  free(arena);
}}\n"
    );
    Calls { text, includes_source: false }
}

fn call(export: &ExportInterface) -> String {
    let [mut declare, mut arguments, mut reset, mut put, mut release] =
        [const { String::new() }; 5];
    for (index, kind) in export.params.iter().enumerate() {
        let name = format!("argument{index}");
        arguments += &format!(", {name}");
        if let Some((_, ty)) = number(kind) {
            declare += &format!("  {ty} {name} = *({ty} *)plainc_run_take().data;\n");
        } else {
            declare += &format!("  pc_ref {name} = plainc_run_take_ref(&status);\n");
            release += &format!("  pc_release({name});\n");
        }
    }
    for (index, kind) in export.results.iter().enumerate() {
        let name = format!("result{index}");
        arguments += &format!(", &{name}");
        if let Some((element, ty)) = number(kind) {
            let code = element.code();
            declare += &format!("  {ty} {name} = 0;\n");
            put += &format!("    PLAINC_RUN_PUT_SCALAR({code}, {name});\n");
        } else {
            declare += &format!("  pc_ref {name} = NULL;\n");
            reset += &format!("    pc_release({name});\n    {name} = NULL;\n");
            put += &format!("    plainc_run_put_ref({name}, 0);\n");
            release += &format!("  pc_release({name});\n");
        }
    }
    let function = &export.function;
    format!(
        "  pc_status status = PC_OK;
{declare}  plainc_run_start();
  while (!status && plainc_run_again()) {{
{reset}    status = {function}(state{arguments});
  }}
  if (!status) {{
{put}  }}
  plainc_run_end(status);
{release}"
    )
}
