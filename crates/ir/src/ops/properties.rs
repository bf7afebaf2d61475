//! The properties of each op: the attributes that MLIR stores with it, and that bytecode lists
//! without their names. Those of TOSA, whose kinds are known too, come from [`tosa::properties`].

use super::{Dialect, tosa};
use crate::{Attr, AttrKind, Context, Name, OpKind, key};

/// The names of some ops, their properties, and how many groups their operands come in, if MLIR
/// stores the size of each.
///
/// `name*` stands for every op whose name starts so, and the longest match counts. Properties are
/// in the order of bytecode. `name?` is optional, `name!` is a plain boolean, and `+name?` came
/// after LLVM 22.
type Row = (&'static str, &'static str, usize);

#[rustfmt::skip]
const LAYOUTS: &[(&str, &[Row])] = &[
    ("affine", &[
        ("apply max min", "map", 0),
        ("delinearize_index", "static_basis", 0),
        ("for", "lowerBoundMap step upperBoundMap", 3),
        ("if", "condition", 0),
        ("linearize_index", "static_basis disjoint!", 2),
        ("load store vector_load vector_store", "+alignment? map", 0),
        ("parallel",
         "lowerBoundsGroups lowerBoundsMap reductions steps upperBoundsGroups upperBoundsMap", 0),
        ("prefetch", "isDataCache isWrite localityHint map", 0),
    ]),
    ("arith", &[
        ("addf divf mulf subf", "fastmath? +roundingmode?", 0),
        ("addi muli shli subi trunci", "overflowFlags?", 0),
        ("cmpf", "fastmath? predicate", 0),
        ("cmpi", "predicate", 0),
        ("constant", "value", 0),
        ("convertf scaling_truncf truncf", "fastmath? roundingmode?", 0),
        ("divsi divui shrsi shrui", "isExact?", 0),
        ("extf flush_denormals maximumf maximumnumf maxnumf minimumf minimumnumf minnumf negf \
          remf scaling_extf",
         "fastmath?", 0),
        ("extui index_castui uitofp", "+nonNeg?", 0),
    ]),
    ("bufferization", &[
        ("alloc_tensor", "memory_space?", 3),
        ("dealloc", "", 3),
        ("materialize_in_destination to_tensor", "restrict? writable?", 0),
        ("to_buffer", "read_only?", 0),
    ]),
    ("builtin", &[
        ("module", "sym_name? sym_visibility? +dlti?", 0),
    ]),
    ("cf", &[
        ("assert", "msg", 0),
        ("cond_br", "branch_weights?", 3),
        ("switch", "case_operand_segments case_values?", 3),
    ]),
    ("complex", &[
        ("abs add angle atan2 conj cos div exp expm1 im log log1p mul neg pow powi re rsqrt sign \
          sin sqrt sub tan tanh",
         "fastmath?", 0),
        ("constant", "value", 0),
    ]),
    ("emitc", &[
        ("apply", "applicableOperator", 0),
        ("call", "arg_attrs? callee res_attrs?", 0),
        ("call_opaque member_call_opaque", "args? callee template_args?", 0),
        ("cast", "+pure?", 0),
        ("class", "+class_type? final_specifier? sym_name +sym_visibility?", 0),
        ("cmp", "predicate", 0),
        ("constant literal variable verbatim", "value", 0),
        ("declare_func", "sym_name", 0),
        ("expression", "do_not_inline?", 0),
        ("field", "initial_value? sym_name +sym_visibility? type", 0),
        ("file", "id", 0),
        ("func", "arg_attrs? function_type res_attrs? specifiers? sym_name +sym_visibility?", 0),
        ("get_field", "field_name", 0),
        ("get_global", "name", 0),
        ("global",
         "const_specifier? extern_specifier? initial_value? static_specifier? sym_name \
          +sym_visibility? type", 0),
        ("include", "include is_standard_include?", 0),
        ("member member_of_ptr", "member", 0),
        ("switch", "cases", 0),
    ]),
    ("func", &[
        ("call", "arg_attrs? callee no_inline? res_attrs?", 0),
        ("call_indirect", "arg_attrs? res_attrs?", 0),
        ("constant", "value", 0),
        ("func",
         "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility? +dlti?", 0),
    ]),
    ("index", &[
        ("bool.constant constant", "value", 0),
        ("cmp", "pred", 0),
    ]),
    ("linalg", &[
        ("abs add batch_matvec batch_mmt4d batch_vecmat ceil conv_1d conv_2d conv_3d div \
          div_unsigned dot erf exp fill fill_rng_2d floor log matvec max min mmt4d mul negf powf \
          quantized_batch_matmul quantized_matmul reciprocal round rsqrt select sqrt square sub \
          tanh vecmat",
         "", 2),
        ("batch_matmul batch_reduce_matmul matmul", "cast? indexing_maps?", 2),
        ("broadcast reduce", "dimensions", 0),
        ("contract", "cast? indexing_maps", 2),
        ("conv_1d_* conv_2d_* conv_3d_* depthwise_* pooling_*", "dilations? strides?", 2),
        ("copy", "cast?", 2),
        ("elementwise", "indexing_maps? kind", 2),
        ("generic", "doc? indexing_maps iterator_types library_call?", 2),
        ("index", "dim", 0),
        ("pack", "inner_dims_pos outer_dims_perm? static_inner_tiles", 4),
        ("softmax", "dimension", 0),
        ("transpose", "permutation", 0),
        ("unpack", "inner_dims_pos outer_dims_perm? static_inner_tiles", 0),
    ]),
    ("llvm", &[
        ("mlir.constant", "value", 0),
    ]),
    ("math", &[
        ("absf acos acosh asin asinh atan atan2 atanh cbrt ceil clampf copysign cos cosh erf \
          erfc exp exp2 expm1 floor fpowi isfinite isinf isnan isnormal log log10 log1p log2 \
          powf round roundeven rsqrt sin sincos sinh sqrt tan tanh trunc",
         "fastmath?", 0),
        ("fma", "fastmath? +roundingmode?", 0),
    ]),
    ("memref", &[
        ("alloc alloca", "alignment?", 2),
        ("assume_alignment", "alignment", 0),
        ("atomic_rmw", "kind", 0),
        ("collapse_shape", "reassociation", 0),
        ("expand_shape", "reassociation static_output_shape", 0),
        ("get_global", "name", 0),
        ("global", "alignment? constant? initial_value? sym_name sym_visibility? type", 0),
        ("load", "alignment? +invariant? nontemporal?", 0),
        ("prefetch", "isDataCache isWrite localityHint", 0),
        ("realloc", "alignment?", 0),
        ("reinterpret_cast subview", "static_offsets static_sizes static_strides", 4),
        ("store", "alignment? nontemporal?", 0),
        ("transpose", "permutation", 0),
    ]),
    ("scf", &[
        ("execute_region", "no_inline?", 0),
        ("for", "unsignedCmp?", 0),
        ("forall", "mapping? staticLowerBound staticStep staticUpperBound", 4),
        ("index_switch", "cases", 0),
        ("parallel", "+unsignedCmp?", 4),
    ]),
    ("tensor", &[
        ("collapse_shape", "reassociation", 0),
        ("concat", "dim", 0),
        ("expand_shape", "reassociation static_output_shape", 0),
        ("extract_slice", "static_offsets static_sizes static_strides", 4),
        ("gather", "gather_dims unique?", 0),
        ("insert_slice parallel_insert_slice", "static_offsets static_sizes static_strides", 5),
        ("pad", "nofold? static_high static_low", 3),
        ("scatter", "scatter_dims unique?", 0),
    ]),
    ("ub", &[
        ("poison", "value?", 0),
    ]),
    ("vector", &[
        ("compressstore expandload gather maskedload maskedstore scatter", "alignment?", 0),
        ("constant_mask", "mask_dim_sizes", 0),
        ("contract", "+fastmath? indexing_maps iterator_types kind?", 0),
        ("extract insert", "static_position", 0),
        ("extract_strided_slice", "offsets sizes strides", 0),
        ("insert_strided_slice", "offsets strides", 0),
        ("load store", "alignment? nontemporal?", 0),
        ("multi_reduction", "+fastmath? kind reduction_dims", 0),
        ("outerproduct", "kind?", 0),
        ("print", "punctuation? stringLiteral?", 0),
        ("reduction", "fastmath? kind", 0),
        ("scan", "inclusive kind reduction_dim", 0),
        ("shuffle", "mask", 0),
        ("transfer_read transfer_write", "in_bounds permutation_map", 4),
        ("transpose", "permutation", 0),
    ]),
    ("vm", &[
        ("br_table", "case_operand_segments", 3),
        ("call", "arg_attrs? callee res_attrs?", 0),
        ("call.variadic", "arg_attrs? callee res_attrs? segment_sizes segment_types", 0),
        ("call.variadic.yieldable",
         "arg_attrs? callee res_attrs? result_types segment_sizes segment_types", 0),
        ("call.yieldable", "arg_attrs? callee res_attrs? result_types", 0),
        ("check.eq check.ne check.nearly_eq check.nz cond_fail fail", "message?", 0),
        ("cond_br", "", 3),
        ("const.f32 const.f64 const.i32 const.i64", "value", 0),
        ("const.ref.rodata", "rodata", 0),
        ("export", "export_name function_ref ordinal?", 0),
        ("func",
         "arg_attrs? function_type inlining_policy? ordinal? res_attrs? sym_name sym_visibility?", 0),
        ("global.address global.load.*", "global is_immutable?", 0),
        ("global.f32 global.f64 global.i32 global.i64",
         "initial_value? inlining_policy? is_mutable? ordinal? sym_name sym_visibility? type", 0),
        ("global.load.indirect.*", "is_immutable?", 0),
        ("global.ref", "inlining_policy? is_mutable? ordinal? sym_name sym_visibility? type", 0),
        ("global.store.*", "global", 0),
        ("import",
         "arg_attrs? function_type is_optional? minimum_version? ordinal? res_attrs? sym_name \
          sym_visibility?", 0),
        ("import.resolved", "import", 0),
        ("initializer", "arg_attrs? function_type res_attrs? sym_name? sym_visibility?", 0),
        ("module", "ordinal_counts? sym_name sym_visibility? version?", 0),
        ("print", "message", 0),
        ("rodata", "alignment? mime_type? ordinal? sym_name sym_visibility? value", 0),
        ("rodata.inline", "alignment? mime_type? name? value", 0),
        ("rodata.table.inline",
         "alignment? data_alignment? data_array data_name? mime_type? table_name? table_type", 0),
        ("trace", "event_name", 0),
    ]),
];

/// The values that optional properties have when they are left out. `0` is also `false`.
const DEFAULTS: [(&str, &str); 11] = [
    ("class_type", "0"),
    ("disjoint", "0"),
    ("fastmath", "#arith.fastmath<none>"),
    ("input_unsigned", "0"),
    ("kind", "#vector.kind<add>"),
    ("local_bound", "0"),
    ("nan_mode", "#tosa.nan_mode<PROPAGATE>"),
    ("nontemporal", "0"),
    ("overflowFlags", "#arith.overflow<none>"),
    ("punctuation", "#vector.punctuation<newline>"),
    ("value", "#ub.poison"),
];

/// One property of an op.
#[derive(Clone, Copy, Debug)]
pub struct Property {
    /// The key of its attribute.
    pub name: &'static str,
    /// How bytecode holds it.
    pub storage: Storage,
    /// Whether LLVM 22 lacks it.
    pub is_recent: bool,
}

/// How bytecode holds a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As an attribute that is always there.
    Required,
    /// As an attribute or nothing.
    Optional,
    /// As one byte.
    Boolean,
}

/// What MLIR stores with an op.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The properties, in the order of bytecode.
    pub properties: Vec<Property>,
    /// How many numbers `operandSegmentSizes` has, or zero.
    pub segments: usize,
}

impl OpKind {
    /// What MLIR stores with this op. It searches a table, so keep the result.
    pub fn layout(self) -> Layout {
        if self.dialect() == Dialect::Tosa {
            let property = |it: &tosa::Property| Property {
                name: key::spelling(it.key),
                storage: if it.is_optional { Storage::Optional } else { Storage::Required },
                is_recent: it.is_recent,
            };
            let properties = tosa::properties(self).iter().map(property).collect();
            return Layout { properties, segments: 0 };
        }
        let (dialect, op) = self.name().split_once('.').unwrap_or_default();
        let rows = LAYOUTS.iter().filter(|entry| entry.0 == dialect).flat_map(|entry| entry.1);
        let named = rows.flat_map(|row| row.0.split(' ').map(move |pattern| (pattern, row)));
        let matching = named.filter(|&(pattern, _)| {
            pattern.strip_suffix('*').map_or(pattern == op, |start| op.starts_with(start))
        });
        let Some((_, &(_, properties, segments))) = matching.max_by_key(|found| found.0.len())
        else {
            return Layout::default();
        };
        let property = |word: &'static str| Property {
            name: word.trim_matches(['+', '?', '!']),
            storage: match word.as_bytes().last() {
                Some(b'?') => Storage::Optional,
                Some(b'!') => Storage::Boolean,
                _ => Storage::Required,
            },
            is_recent: word.starts_with('+'),
        };
        Layout { properties: properties.split_whitespace().map(property).collect(), segments }
    }
}

impl Layout {
    /// Whether `key` may be left out of the op.
    pub fn is_optional(&self, key: &str) -> bool {
        self.properties.iter().any(|it| it.name == key && it.storage != Storage::Required)
    }
}

impl Context {
    /// Whether `value` is what an optional property called `key` has when it is left out.
    pub fn is_default_property(&self, key: Name, value: Attr) -> bool {
        let text = match self.attr_kind(value) {
            AttrKind::Int(0, _) => "0",
            AttrKind::Foreign(text) => text,
            _ => return false,
        };
        DEFAULTS.contains(&(self.text(key), text))
    }
}
