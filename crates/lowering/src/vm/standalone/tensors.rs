//! Entry points over plain arrays, from an export's `iree.abi.declaration`.

use plainc_ir::{Attrs, Context, Type, Value, key};

use super::{header, lending};
use crate::support::Calls;
use crate::vm::c::{self, Build};
use crate::vm::frame::Frame;
use crate::vm::names::Names;
use crate::vm::pc;
use crate::vm::plan::{Function, Plan};
use crate::vm::{ArrayInterface, TensorType, ValueKind};

/// Each element type: its MLIR spelling, the C type of an array of it, and how the macro for its
/// code ends.
const ELEMENTS: [(&str, Type, &str); 17] = [
    ("f32", Type::F32, "FLOAT(32)"),
    ("f64", Type::F64, "FLOAT(64)"),
    ("f16", Type::U16, "FLOAT(16)"),
    ("bf16", Type::U16, "BF16"),
    ("i1", Type::U8, "BOOL"),
    ("i8", Type::I8, "INT(8)"),
    ("i16", Type::I16, "INT(16)"),
    ("i32", Type::I32, "INT(32)"),
    ("i64", Type::I64, "INT(64)"),
    ("si8", Type::I8, "SINT(8)"),
    ("si16", Type::I16, "SINT(16)"),
    ("si32", Type::I32, "SINT(32)"),
    ("si64", Type::I64, "SINT(64)"),
    ("ui8", Type::U8, "UINT(8)"),
    ("ui16", Type::U16, "UINT(16)"),
    ("ui32", Type::U32, "UINT(32)"),
    ("ui64", Type::U64, "UINT(64)"),
];

/// The tensors among an export's parameters and results.
pub(in crate::vm) struct Declaration {
    inputs: Vec<Option<Tensor>>,
    outputs: Vec<Option<Tensor>>,
}

struct Tensor {
    ty: TensorType,
    c_element: Type,
    element_code: &'static str,
    /// Whether it is an input that the module only reads, and does not keep.
    is_lent: bool,
}

impl Declaration {
    /// Reads `sync func @f(%input0: tensor<1x?xf32>, ...) -> (...)`. There is none unless every
    /// buffer view of `function` is declared there, as a tensor that a C array can hold.
    pub(in crate::vm) fn of(ctx: &Context, export: &Attrs, function: &Function) -> Option<Self> {
        let declared = |attrs: &Attrs| {
            let reflection = ctx.as_dict(attrs.get(key::IREE_REFLECTION)?)?;
            ctx.as_str(reflection.get(ctx.name("iree.abi.declaration"))?)
        };
        let text = declared(export).or_else(|| declared(&function.attrs))?;
        let (inputs, rest) = parenthesised(text)?;
        let outputs = parenthesised(rest).map_or(Vec::new(), |(outputs, _)| outputs);
        let read = |texts: Vec<&str>, types: &[Type]| -> Option<Vec<Option<Tensor>>> {
            let each = |(text, &ty): (&&str, _)| match header::kind(ctx, ty) {
                ValueKind::BufferView => Tensor::read(text).map(Some),
                _ => Some(None),
            };
            (texts.len() == types.len()).then(|| texts.iter().zip(types).map(each).collect())?
        };
        let (inputs, outputs) =
            (read(inputs, &function.params)?, read(outputs, &function.results)?);
        let mut declaration = Self { inputs, outputs };
        for index in lending::only_read(ctx, export) {
            declaration.inputs[index as usize].iter_mut().for_each(|input| input.is_lent = true);
        }
        let has_tensors = declaration.tensors().next().is_some();
        has_tensors.then_some(declaration)
    }

    /// The macros that give each tensor's shape, for the entry point `function`.
    pub(super) fn constants(&self, function: &str, names: &mut Names) -> String {
        let mut lines = Vec::new();
        for (name, tensor) in self.tensors() {
            let start = format!("{function}_{name}");
            let shape = &tensor.ty.shape;
            let dims = shape.iter().enumerate().map(|(axis, &dim)| (format!("DIM{axis}"), dim));
            let whole =
                [("RANK".into(), Some(shape.len() as u64)), ("COUNT".into(), tensor.count())];
            for (what, value) in whole.into_iter().chain(dims) {
                lines.extend(
                    value.map(|it| format!("#define {} {it}", names.claim_macro(&start, &what))),
                );
            }
        }
        lines.join("\n")
    }

    /// What the header says of the entry point.
    pub(super) fn comment(&self) -> String {
        let describe = |(name, tensor): (String, &Tensor)| {
            let dims =
                tensor.ty.shape.iter().map(|dim| dim.map_or("?".into(), |it| it.to_string()));
            let parts: Vec<String> = dims.chain([tensor.ty.element.clone()]).collect();
            format!("{name} is {}", parts.join("x"))
        };
        let mut comment = self.tensors().map(describe).collect::<Vec<_>>().join(", ");
        comment += "; arrays are row-major.";
        if self.outputs.iter().flatten().any(|tensor| tensor.count().is_none()) {
            comment +=
                "\nA capacity counts elements. If it is too small, dimensions are still written.";
        }
        comment
    }

    /// For each input tensor, the bytes that the entry point copies, if known, and its rank.
    pub(in crate::vm) fn input_sizes(&self, ctx: &Context) -> Vec<Option<(u64, usize)>> {
        let bytes = |it: &Tensor| Some(it.count()? * ctx.byte_size(it.c_element)? as u64);
        let size = |it: &Tensor| Some((if it.is_lent { 0 } else { bytes(it)? }, it.ty.shape.len()));
        self.inputs.iter().map(|input| input.as_ref().and_then(size)).collect()
    }

    pub(super) fn interface(&self, function: &str) -> ArrayInterface {
        let types = |tensors: &[Option<Tensor>]| {
            tensors.iter().map(|tensor| tensor.as_ref().map(|it| it.ty.clone())).collect()
        };
        let (inputs, outputs) = (types(&self.inputs), types(&self.outputs));
        ArrayInterface { function: function.into(), inputs, outputs }
    }

    fn tensors(&self) -> impl Iterator<Item = (String, &Tensor)> {
        [("input", &self.inputs), ("output", &self.outputs)].into_iter().flat_map(|(side, all)| {
            all.iter()
                .zip(0..)
                .filter_map(move |(it, at)| Some((format!("{side}{at}"), it.as_ref()?)))
        })
    }
}

impl Tensor {
    /// Reads `%name: tensor<2x?xf32> {attributes}`. The name is the model's, such as `input:0`.
    fn read(text: &str) -> Option<Self> {
        let inside = text.split_once(": tensor<")?.1.split_once('>')?.0;
        let mut parts = inside.split('x');
        let element = parts.next_back()?;
        let &(_, c_element, element_code) = ELEMENTS.iter().find(|row| row.0 == element)?;
        let dim = |text: &str| match text {
            "?" => Some(None),
            _ => text.parse::<u32>().ok().map(|dim| Some(dim.into())),
        };
        let shape: Vec<Option<u64>> = parts.map(dim).collect::<Option<_>>()?;
        shape
            .iter()
            .flatten()
            .try_fold(1_i32, |count, &it| count.checked_mul(it.try_into().ok()?))?;
        Some(Self {
            ty: TensorType { shape, element: element.into() },
            c_element,
            element_code,
            is_lent: false,
        })
    }

    /// How many elements it has, if its shape is static.
    fn count(&self) -> Option<u64> {
        self.ty.shape.iter().copied().product()
    }

    /// The element type, shape and rank that support functions take. `dynamic` gives the
    /// dimension of each dynamic axis.
    fn description(
        &self,
        frame: &mut Frame,
        name: &str,
        mut dynamic: impl FnMut(&mut Frame, usize) -> Value,
    ) -> [Value; 3] {
        let dim = |(axis, dim): (usize, &Option<u64>)| match *dim {
            Some(dim) => frame.at.int(dim as i64, Type::I64),
            None => dynamic(frame, axis),
        };
        let dims: Vec<Value> = self.ty.shape.iter().enumerate().map(dim).collect();
        let at = &mut frame.at;
        let shape = at.array_of(&dims, Type::I64, &format!("{name}_shape"));
        [
            at.own_literal(&pc::ELEMENT.of(self.element_code), Type::I32),
            shape,
            at.int(dims.len() as i64, Type::I32),
        ]
    }
}

/// The items of the first list in parentheses in `text`, and what follows it.
fn parenthesised(text: &str) -> Option<(Vec<&str>, &str)> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    let (mut in_string, mut previous) = (false, ' ');
    for (at, character) in text.char_indices() {
        match character {
            '"' if previous != '\\' => in_string = !in_string,
            _ if in_string => {}
            '(' if depth == 0 => (start, depth) = (at + 1, 1),
            _ if depth == 0 => {}
            ',' | ')' if depth == 1 => {
                items.extend(Some(&text[start..at]).filter(|item| !item.trim().is_empty()));
                start = at + 1;
                if character == ')' {
                    return Some((items, &text[start..]));
                }
            }
            '(' | '<' | '[' | '{' => depth += 1,
            '>' if previous == '-' => {}
            ')' | '>' | ']' | '}' => depth -= 1,
            _ => {}
        }
        previous = character;
    }
    None
}

/// Builds the entry point.
pub(super) fn call(frame: &mut Frame, plan: &Plan, function: &Function, declared: &Declaration) {
    let state = frame.param("state", plan.types.state);
    let mut owner = |name: String, is_owned: bool| is_owned.then(|| frame.owner(&name));
    let views = declared.inputs.iter().enumerate();
    let views: Vec<_> =
        views.map(|(at, it)| owner(format!("input{at}_view"), it.is_some())).collect();
    let held = function.results.iter().enumerate();
    let held: Vec<_> =
        held.map(|(at, &ty)| owner(format!("output{at}_ref"), plan.ctx.is_vm_ref(ty))).collect();
    let mut args = Vec::new();
    for (index, &ty) in function.params.iter().enumerate() {
        let name = c::input_name(index);
        args.push(match declared.inputs[index].as_ref().zip(views[index]) {
            Some((tensor, view)) => wrap_input(frame, plan, state, &name, tensor, view),
            None => frame.param(&name, plan.c_type(ty)),
        });
    }
    let output = |(index, &ty): (usize, &Type)| {
        Output::new(frame, plan, index, ty, declared.outputs[index].as_ref(), held[index])
    };
    let outputs: Vec<Output> = function.results.iter().enumerate().map(output).collect();
    let pointer = |it: &Output| it.owner.map_or(it.pointer, |owner| frame.at.address_of(owner));
    let pointers: Vec<Value> = outputs.iter().map(pointer).collect();
    for (arg, view) in args.iter_mut().zip(views) {
        *arg = view.map_or(*arg, |view| frame.at.load(view));
    }
    if let Some(status) = plan.call(&mut frame.at, function, state, &args, &pointers) {
        frame.check(status);
    }
    outputs.iter().for_each(|output| output.check_shape(frame));
    outputs.iter().for_each(|output| output.copy(frame));
    for output in outputs.iter().filter(|output| output.tensor.is_none()) {
        if let Some(taken) = output.owner.map(|owner| frame.take(owner)) {
            frame.at.store(output.pointer, taken);
        }
    }
    frame.succeed(None);
}

/// Adds the parameters of an input tensor, and makes a buffer view of them in `view`.
fn wrap_input(
    frame: &mut Frame,
    plan: &Plan,
    state: Value,
    name: &str,
    tensor: &Tensor,
    view: Value,
) -> Value {
    let data = frame.param(name, plan.ctx.pointer(plan.ctx.const_of(tensor.c_element)));
    let [element, shape, rank] = tensor.description(frame, name, |frame, axis| {
        let dim = frame.param(&format!("{name}_dim{axis}"), Type::SIZE_T);
        frame.at.cast(dim, Type::I64)
    });
    let (context, result) =
        (plan.types.context_of(&mut frame.at, state), frame.at.address_of(view));
    if plan.no_malloc {
        frame.at.run(pc::ARENA_PLACE_FOR_HOST, &[context]);
    }
    let callee = if tensor.is_lent { pc::VIEW_LEND } else { pc::VIEW_COPY };
    frame.attempt(callee, &[context, data, element, shape, rank, result]);
    view
}

/// The parameters for one result.
struct Output<'t> {
    name: String,
    tensor: Option<&'t Tensor>,
    /// The variable that receives it, if it is a ref.
    owner: Option<Value>,
    pointer: Value,
    capacity: Option<Value>,
    /// Each dynamic axis, and where its dimension goes.
    dims: Vec<(usize, Value)>,
}

impl<'t> Output<'t> {
    fn new(
        frame: &mut Frame,
        plan: &Plan,
        index: usize,
        ty: Type,
        tensor: Option<&'t Tensor>,
        owner: Option<Value>,
    ) -> Self {
        let (ctx, name) = (plan.ctx, format!("output{index}"));
        let pointer =
            frame.param(&name, ctx.pointer(tensor.map_or(plan.c_type(ty), |it| it.c_element)));
        let dynamic = tensor.filter(|tensor| tensor.count().is_none());
        let capacity = dynamic.map(|_| frame.param(&format!("{name}_capacity"), Type::SIZE_T));
        let axes =
            dynamic.iter().flat_map(|it| it.ty.shape.iter().zip(0..)).filter(|it| it.0.is_none());
        let dim = |(_, axis)| {
            (axis, frame.param(&format!("{name}_dim{axis}"), ctx.pointer(Type::SIZE_T)))
        };
        let dims = axes.map(dim).collect();
        Self { name, tensor, owner, pointer, capacity, dims }
    }

    fn check_shape(&self, frame: &mut Frame) {
        let Some((tensor, owner)) = self.tensor.zip(self.owner) else { return };
        let unknown = |frame: &mut Frame, _| frame.at.int(-1, Type::I64);
        let [element, shape, rank] = tensor.description(frame, &self.name, unknown);
        let view = frame.at.load(owner);
        frame.attempt(pc::VIEW_CHECK, &[view, element, shape, rank]);
        for &(axis, pointer) in &self.dims {
            let at = &mut frame.at;
            let args = [at.load(owner), at.int(axis as i64, Type::I32)];
            let dim = at.get(pc::VIEW_DIM, &args, Type::SIZE_T);
            at.store(pointer, dim);
        }
    }

    fn copy(&self, frame: &mut Frame) {
        let Some((tensor, owner)) = self.tensor.zip(self.owner) else { return };
        let count = tensor.count().unwrap_or(0) as i64;
        let capacity = self.capacity.unwrap_or_else(|| frame.at.int(count, Type::I32));
        let view = frame.at.load(owner);
        frame.attempt(pc::VIEW_READ, &[view, self.pointer, capacity]);
    }
}
