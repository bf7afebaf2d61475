//! Calls to plain functions, over numbers and memrefs, and the parts that all calls share.

use anyhow::{Context as _, Result, anyhow};
use plainc::ir::AttrKind;
use plainc::ir::types::DYNAMIC;
use plainc::ir::types::builtin::MemRef;
use plainc::ir::types::emitc::Array;
use plainc::lowering::upstream::{FunctionInterface, Passing, Slot};
use plainc::{Context, Language, Type};

use super::element::Element;
use super::program::{Calls, Program};
use super::tensor::MAX_RANK;
use super::value::{Parameter, Shaped};

/// The module's own `main`, if it has one, must not be the program's.
const OPENING: &str = "#define main plainc_run_main\n#include \"out.c\"\n\
                       #include \"driver.h\"\n#include \"function_host.h\"\n";

pub fn parameters(ctx: &Context, function: &FunctionInterface) -> Result<Vec<Parameter>> {
    function.params.iter().map(|slot| parameter(ctx, slot)).collect()
}

fn parameter(ctx: &Context, slot: &Slot) -> Result<Parameter> {
    let scalar = Element::of(ctx, ctx.unqualified(slot.source)).map(Parameter::Scalar);
    let shaped = if slot.passing == Passing::Array { Parameter::Tensor } else { Parameter::Memref };
    let memref = || Some(shaped(Memory::of(ctx, slot)?.ty));
    scalar.or_else(memref).with_context(|| cannot_pass(ctx, slot))
}

pub fn cannot_pass(ctx: &Context, slot: &Slot) -> String {
    format!("`run` cannot pass a '{}'; call this function from C", ctx.show(slot.source))
}

/// A memref, an array, or a pointer to numbers, which stands for an array of any shape.
pub struct Memory {
    pub ty: Shaped,
    /// The size of an element, as a C expression.
    pub element_size: String,
    layout: Option<AttrKind>,
}

impl Memory {
    pub fn of(ctx: &Context, slot: &Slot) -> Option<Self> {
        let (shape, element, layout) = match (ctx.get(slot.source), ctx.shape(slot.source)) {
            (Some(MemRef { shape, element, layout, .. }), _) => (shape.clone(), *element, *layout),
            (None, Some((shape, element))) if ctx.is::<Array>(slot.source) => {
                (Some(shape.to_vec()), element, None)
            }
            _ => (None, ctx.pointee(ctx.unqualified(slot.source))?, None),
        };
        let (ty, fits) = (ctx.unqualified(element), shape.iter().all(|it| it.len() <= MAX_RANK));
        let element = Element::of(ctx, ty).filter(|_| fits)?;
        let element_size = match is_size_type(ctx, ty) {
            true => "sizeof(size_t)".to_owned(),
            false => element.size.to_string(),
        };
        let layout = layout.map(|layout| ctx.attr_kind(layout).clone());
        Some(Self { ty: Shaped { element, shape }, element_size, layout })
    }

    pub fn dynamic_axes(&self) -> impl Iterator<Item = usize> {
        let sizes = self.ty.shape.iter().flatten().enumerate();
        sizes.filter_map(|(axis, &size)| (size == DYNAMIC).then_some(axis))
    }
}

fn is_size_type(ctx: &Context, ty: Type) -> bool {
    ctx.is_integer(ty) && ctx.bit_width(ty).is_none()
}

/// The C that calls each of `functions` in turn. It includes the module's source, so that it
/// needs no more declarations than the module itself does.
pub fn calls(program: &Program, functions: &[&FunctionInterface]) -> Result<Calls> {
    let (mut text, mut calls) = (OPENING.to_owned(), String::new());
    for (index, function) in functions.iter().enumerate() {
        let body = Call::new(program).write(function)?;
        text += &format!("static void plainc_run_call{index}(void) {{\n{body}}}\n");
        calls += &format!("  plainc_run_call{index}();\n");
    }
    text += &format!("void plainc_run_calls(void) {{\n{calls}}}\n");
    Ok(Calls { text, includes_source: true })
}

/// The statements of one call, by when they run.
pub struct Call<'a> {
    program: &'a Program<'a>,
    pub ctx: &'a Context,
    pub before: String,
    pub put_results: String,
    put_arguments: String,
    free_results: String,
}

impl<'a> Call<'a> {
    fn new(program: &'a Program) -> Self {
        let (before, put_results, put_arguments, free_results) = Default::default();
        Self { program, ctx: program.ctx, before, put_results, put_arguments, free_results }
    }

    fn write(mut self, function: &FunctionInterface) -> Result<String> {
        let name = self.program.translation.output().c_name(function.symbol);
        let name =
            name.with_context(|| format!("{:?} is not in the C; try --file-id", function.name))?;
        // The volatile pointer keeps the compiler from merging repeated calls.
        self.before += &format!("  __typeof__({name}) *volatile plainc_function = {name};\n");
        let arguments =
            function.params.iter().enumerate().map(|(at, slot)| self.argument(at, slot));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let turn = match &function.entry {
            Some(entry) => self.call_entry(entry, arguments, &function.results)?,
            None => self.call(function, &arguments),
        };
        let Self { before, put_results, put_arguments, free_results, .. } = self;
        Ok(format!(
            "{before}  plainc_run_start();
  while (plainc_run_again()) {{
{free_results}{turn}  }}
{put_results}{put_arguments}{free_results}  plainc_run_done();\n"
        ))
    }

    /// Makes the results ready, and gives the statement that makes one call.
    fn call(&mut self, function: &FunctionInterface, arguments: &[String]) -> String {
        let call = format!("plainc_function({})", arguments.join(", "));
        for (index, slot) in function.results.iter().enumerate() {
            let value = match (function.results.len(), self.program.language) {
                (1, _) => "plainc_result".to_owned(),
                (_, Language::Cpp) => format!("std::get<{index}>(plainc_result)"),
                _ => format!("plainc_result.r{index}"),
            };
            self.result(slot, &value);
        }
        if function.results.is_empty() {
            return format!("    {call};\n");
        }
        self.before +=
            &format!("  static __typeof__({call}) plainc_result;\n  (void)plainc_result;\n");
        format!("    plainc_result = {call};\n")
    }

    /// Makes an argument ready, and gives the expression for it.
    fn argument(&mut self, index: usize, slot: &Slot) -> Result<String> {
        let (name, memref) = (format!("plainc_argument{index}"), format!("plainc_memref{index}"));
        let Some(memory) = Memory::of(self.ctx, slot) else {
            self.declare(slot, &name)?;
            self.before += &format!("  {name} = *(__typeof__({name}) *)plainc_run_take().data;\n");
            return Ok(name);
        };
        let (offset, strides) = self.layout(slot, &memory, &memref)?;
        let (size, data) = (&memory.element_size, format!("PLAINC_RUN_POINTER({memref}.data)"));
        self.before += &format!(
            "  plainc_run_memref {memref};
  plainc_run_take_memref(&{memref}, {size}, {offset}, {strides});\n"
        );
        if slot.passing == Passing::Array {
            let sizes =
                memory.dynamic_axes().map(|axis| format!(", (size_t){memref}.sizes[{axis}]"));
            return Ok(data + &sizes.collect::<String>());
        }
        self.put_arguments += &format!("  plainc_run_put_memref(&{memref});\n");
        if matches!(slot.passing, Passing::Value | Passing::Elements) {
            return Ok(data);
        }
        self.declare(slot, &name)?;
        self.before += &format!("  {name}.data = {data};\n");
        self.before += &copy_descriptor(&name, &memref, slot.passing, &memory);
        Ok(name)
    }

    /// The offset and the strides that an argument's type asks for, as C expressions.
    fn layout(&mut self, slot: &Slot, memory: &Memory, name: &str) -> Result<(i64, String)> {
        match &memory.layout {
            None => Ok((0, "NULL".to_owned())),
            Some(AttrKind::Strided(strides, offset)) => {
                let spell = |&stride: &i64| match stride {
                    DYNAMIC => "PLAINC_RUN_DYNAMIC, ".to_owned(),
                    _ => format!("{stride}, "),
                };
                let strides: String = strides.iter().map(spell).collect();
                self.before += &format!("  const int64_t {name}_strides[] = {{{strides}0}};\n");
                Ok((if *offset == DYNAMIC { 0 } else { *offset }, format!("{name}_strides")))
            }
            Some(_) => Err(anyhow!(cannot_pass(self.ctx, slot))),
        }
    }

    pub fn declare(&mut self, slot: &Slot, name: &str) -> Result<()> {
        let ty = self.ctx.unqualified(slot.lowered);
        let text = plainc::emit::declaration(self.ctx, ty, name, self.program.language);
        // The lines before the last are includes and definitions, which the module has already.
        let text = text.map_err(anyhow::Error::msg)?;
        self.before += &format!("  static {}\n", text.lines().last().unwrap_or_default());
        Ok(())
    }

    pub fn result(&mut self, slot: &Slot, value: &str) {
        let ty = self.ctx.unqualified(slot.source);
        let memory = Memory::of(self.ctx, slot).filter(|_| slot.passing != Passing::Value);
        let put = match (Element::of(self.ctx, ty), memory) {
            (Some(element), _) if is_size_type(self.ctx, ty) => format!(
                "  int64_t plainc_wide = (int64_t){value};
  PLAINC_RUN_PUT_SCALAR({}, plainc_wide);\n",
                element.code()
            ),
            (Some(element), _) => {
                format!("  PLAINC_RUN_PUT_SCALAR({}, {value});\n", element.code())
            }
            (None, Some(memory)) => self.memref_result(slot, &memory, value),
            (None, None) => {
                "  plainc_run_put(PLAINC_RUN_OTHER, 0, NULL, 0, \"opaque\", 6);\n".into()
            }
        };
        self.put_results += &format!("  {{\n{put}  }}\n");
    }

    fn memref_result(&mut self, slot: &Slot, memory: &Memory, value: &str) -> String {
        let shape = memory.ty.shape.as_deref().unwrap_or_default();
        let (data, mut fill) = if slot.passing == Passing::Elements {
            let size = |(axis, size)| format!("  plainc_memref.sizes[{axis}] = {size};\n");
            (value.to_owned(), shape.iter().enumerate().map(size).collect())
        } else {
            (format!("{value}.data"), copy_descriptor("plainc_memref", value, slot.passing, memory))
        };
        if matches!(slot.passing, Passing::Elements | Passing::Sized) {
            fill += "  plainc_run_lay_out(&plainc_memref, NULL);\n";
        }
        if slot.is_owned {
            self.free_results += &format!("  plainc_run_free((void *){data});\n");
        } else {
            fill += &format!("  plainc_run_keep({data});\n");
        }
        let (code, size, rank) = (memory.ty.element.code(), &memory.element_size, shape.len());
        format!(
            "  plainc_run_memref plainc_memref = {{{code}, {size}, (void *){data}, 0, {rank}, {{0}}, {{0}}}};
{fill}  plainc_run_put_memref(&plainc_memref);\n"
        )
    }
}

/// Copies the fields of a descriptor but `data`. The driver's memref has all the same ones.
fn copy_descriptor(to: &str, from: &str, passing: Passing, memory: &Memory) -> String {
    let (mut text, rank) = match &memory.ty.shape {
        Some(shape) => (String::new(), shape.len().to_string()),
        None => (format!("  {to}.rank = {from}.rank;\n"), format!("{from}.rank")),
    };
    let copy = |field| format!("  PLAINC_RUN_COPY({to}.{field}, {from}.{field}, {rank});\n");
    let has_axes = rank != "0";
    text.extend(has_axes.then(|| copy("sizes")));
    if passing != Passing::Sized {
        text += &format!("  {to}.offset = {from}.offset;\n");
        text.extend(has_axes.then(|| copy("strides")));
    }
    text
}
