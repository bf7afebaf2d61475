//! What callers of a lowered `vm.module` need to know.

/// How to call a lowered `vm.module` from C.
///
/// With `P` for the prefix, the standalone ABI has the types `P_options` and `P_state`, and the
/// functions `pc_status P_create(const P_options *, P_state **)` and `void P_destroy(P_state *)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The module's own name.
    pub name: String,
    /// What its public C names start with, before an underscore.
    pub prefix: String,
    /// Its exports in file order, without `__init` and `__deinit`.
    pub exports: Vec<ExportInterface>,
    /// The imports that the host supplies. Built-in ones are not among them.
    pub imports: Vec<ImportInterface>,
    /// The flash and RAM that it needs.
    pub footprint: super::Footprint,
}

/// An export: `pc_status function(P_state *, params..., results *...)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportInterface {
    /// The name that it is exported under.
    pub name: String,
    /// The C function. It is empty under IREE's ABI, where the runtime makes the call.
    pub function: String,
    /// Its parameters.
    pub params: Vec<ValueKind>,
    /// Its results.
    pub results: Vec<ValueKind>,
    /// Its entry point over plain arrays, if it declares its tensors.
    pub arrays: Option<ArrayInterface>,
}

/// The entry point over plain arrays of an export that takes or gives tensors.
///
/// After the state, each input tensor is `const T *`, then a `size_t` for each dynamic dimension.
/// Each output tensor is `T *`; a dynamic one adds its capacity in elements, then a `size_t *` for
/// each dynamic dimension. Anything else is passed as it is to [`ExportInterface::function`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayInterface {
    /// The C function.
    pub function: String,
    /// For each parameter, its type if it is a tensor.
    pub inputs: Vec<Option<TensorType>>,
    /// For each result, its type if it is a tensor.
    pub outputs: Vec<Option<TensorType>>,
}

/// A tensor that an export declares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorType {
    /// The dimensions. `None` is a dynamic one.
    pub shape: Vec<Option<u64>>,
    /// The element type as MLIR spells it, such as `f32`.
    pub element: String,
}

/// An import: `options.imports.member` has `pc_status (*call)(void *user, params...,
/// results *...)` and `void *user`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportInterface {
    /// Its full name, such as `host.log`.
    pub name: String,
    /// Its member of `P_imports`.
    pub member: String,
    /// Whether an instance can be created without it.
    pub is_optional: bool,
    /// The C types of the parameters of `call`, from `void *` on. A variadic parameter is a
    /// pointer and a count, and each result is a pointer.
    pub c_params: Vec<String>,
}

/// The type of a value that crosses the boundary. In C, all but the numbers are `pc_ref`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// `int32_t`.
    I32,
    /// `int64_t`.
    I64,
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// `!vm.buffer`.
    Buffer,
    /// `!vm.list<...>`.
    List,
    /// `!vm.ref<!hal.buffer_view>`.
    BufferView,
    /// Any other ref, with the name of its type unless it is `!vm.ref<?>`.
    Ref(Option<String>),
}
