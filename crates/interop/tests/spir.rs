//! The readable form, the version gate, mangling and demangling.

use plainc_interop::spir::{self, NAME_BYTES, Signature, Version};
use plainc_ir::types::c::{AddressSpace, Qualifiers};
use plainc_ir::types::opencl::Access;
use plainc_ir::{Context, Type};
use pretty_assertions::assert_eq;

fn mangle(params: &str, version: Version) -> Result<String, String> {
    let ctx = Context::new();
    let signature = Signature::parse(&ctx, "f", params.split_terminator("; "));
    signature.and_then(|it| spir::mangle(&ctx, &it, version)).map_err(|error| error.to_string())
}

fn demangle(symbol: &str) -> Result<String, String> {
    let ctx = Context::new();
    spir::demangle(&ctx, symbol).and_then(|it| it.print(&ctx)).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl ToString>, cause: &str) {
    let error = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(error.contains(cause), "{error:?} does not say {cause:?}");
}

/// Parameters, and what follows `_Z1f` in their symbol.
const EXACT: &[(&str, &str)] = &[
    ("", "v"),
    ("bool; uchar; char; ushort; short; uint; int", "bhctsji"),
    ("ulong; long; half; half; float; double; ...", "mlDhDhfdz"),
    ("half3; uchar16; half3", "Dv3_DhDv16_hS_"),
    ("__private short *; __private short *", "PsS0_"),
    ("__local int2 *; int2; __local int2 *", "PU3AS3Dv2_iS_S1_"),
    ("volatile const __constant Cell *; Cell", "PU3AS2VK4CellS_"),
    ("const __generic restrict __global char * *", "PU3AS4rKPU3AS1c"),
    ("atomic_uint; volatile __local atomic_uint *", "U7_AtomicjPU3AS3VS_"),
    ("void (long2, ...)*; long2; void (long2, ...)*", "U13block_pointerFvDv2_lzES_S1_"),
    ("image1d_buffer_wo_t; sampler_t; sampler_t", "21ocl_image1d_buffer_wo11ocl_samplerS0_"),
    ("pipe_ro_t; pipe_wo_t; pipe_wo_t", "8ocl_pipe8ocl_pipeS0_"),
    ("ndrange_t; memory_scope; queue_t", "9ndrange_t12memory_scope9ocl_queue"),
    ("struct float4; struct atomic_counter; Dv4_f", "6float414atomic_counter5Dv4_f"),
];

#[test]
fn signatures_mangle_and_come_back() {
    for (params, encoding) in EXACT {
        let symbol = format!("_Z1f{encoding}");
        assert_eq!(mangle(params, Version::V2_0), Ok(symbol.clone()));
        assert_eq!(demangle(&symbol), Ok(format!("f({})", params.replace(';', ","))));
    }
}

#[test]
fn what_a_symbol_does_not_keep_makes_no_difference() {
    for (params, same) in [
        ("void", ""),
        ("const sampler_t; volatile float4", "sampler_t; float4"),
        ("restrict __local int *; __local int *", "__local int *; __local int *"),
        ("void (restrict __local int *)*", "void (__local int *)*"),
        ("__local clk_profiling_info *; __local int *", "__local int *; __local int *"),
        ("__local size_t *; __local ulong *", "__local ulong *; __local ulong *"),
        ("atomic_flag; atomic_int", "atomic_int; atomic_int"),
    ] {
        assert_eq!(mangle(params, Version::V2_0).unwrap(), mangle(same, Version::V2_0).unwrap());
    }
}

#[test]
fn back_references_count_in_base_36() {
    let names: Vec<String> = (0..40).map(|index| format!("T{index}")).collect();
    let params = format!("{}; T0; T1; T11; T36; T37", names.join("; "));
    let symbol = mangle(&params, Version::V2_0).unwrap();
    assert!(symbol.ends_with("3T39S_S0_SA_SZ_S10_"), "{symbol}");
    assert_eq!(demangle(&symbol), Ok(format!("f({})", params.replace(';', ","))));
}

#[test]
fn readable_types_are_the_types_of_modules() {
    let ctx = Context::new();
    let local = ctx.pointer(ctx.qualified(Type::I32, Qualifiers::in_space(AddressSpace::Local)));
    let held = ctx.qualified(local, Qualifiers::CONST | Qualifiers::in_space(AddressSpace::Global));
    assert_eq!(spir::parse(&ctx, " const __global\t__local int**\r\n"), Ok(ctx.pointer(held)));
    assert_ne!(spir::parse(&ctx, "const __local int *").unwrap(), local);
    let pipe = ctx.opencl_pipe(Type::F32, Access::WriteOnly);
    assert_eq!(spir::print(&ctx, pipe).unwrap(), "write_only pipe float");
    assert_eq!(spir::parse(&ctx, "write_only pipe float"), Ok(pipe));
    assert_eq!(spir::parse(&ctx, "float4"), Ok(ctx.vector(4, Type::F32)));
    assert_eq!(spir::parse(&ctx, "struct float5"), Ok(ctx.named_struct("float5")));
}

/// The symbols are clang 22's, for these same words.
#[test]
fn opencl_c_spellings_mangle_as_in_clang() {
    for (params, encoding) in [
        (
            "intptr_t; uintptr_t; generic atomic_intptr_t *; generic atomic_uintptr_t *; \
             generic atomic_size_t *",
            "lmPU3AS4U7_AtomiclPU3AS4U7_AtomicmS4_",
        ),
        (
            "image2d_t; read_only image2d_t; __write_only image3d_t; __read_write image1d_t",
            "14ocl_image2d_roS_14ocl_image3d_wo14ocl_image1d_rw",
        ),
        ("unsigned int; unsigned; char unsigned; long int; unsigned long; signed short", "jjhlms"),
        (
            "pipe int; write_only pipe float4; read_only pipe int; read_only pipe float",
            "8ocl_pipe8ocl_pipeS_8ocl_pipe",
        ),
        (
            "global const int *; const global int *; global int const *; global int *restrict",
            "PU3AS1KiS0_S0_PU3AS1i",
        ),
    ] {
        assert_eq!(mangle(params, Version::V2_0), Ok(format!("_Z1f{encoding}")));
    }
}

#[test]
fn a_mistyped_builtin_is_not_taken_for_a_struct() {
    let names = "float5 bool2 int32 uint8_t cl_float4 float4x4 quad2 image2d image4d_t \
                 image2d_rd_t pipe_t intel_sub_group_avc_mce_payload_t";
    for name in names.split(' ') {
        for param in [name, &format!("__global {name} *"), &format!("atomic_{name}")] {
            assert_refused(mangle(param, Version::V2_0), &format!("'{name}' is no type"));
        }
    }
    for name in names.split(' ').chain(["intptr_t", "image2d_t", "pipe", "unsigned", "private"]) {
        let symbol = format!("_Z1f{}{name}", name.len());
        assert_eq!(mangle(&format!("struct {name}"), Version::V2_0), Ok(symbol.clone()));
        assert_eq!(demangle(&symbol), Ok(format!("f(struct {name})")));
    }
    assert!(mangle("interval; float_pair; image_desc_t; int2_pair", Version::V2_0).is_ok());
}

#[test]
fn an_unstated_address_space_is_that_of_the_version() {
    let ctx = Context::new();
    let params = vec![ctx.pointer(Type::SI32), ctx.const_of(Type::INDEX)];
    assert_eq!(spir::print(&ctx, params[0]).unwrap(), "__private int *");
    let signature = Signature { name: "f".into(), params, variadic: false };
    assert_eq!(spir::mangle(&ctx, &signature, Version::V1_2).unwrap(), "_Z1fPim");
    assert_eq!(spir::mangle(&ctx, &signature, Version::V2_0).unwrap(), "_Z1fPU3AS4im");
}

#[test]
fn the_gate_names_the_parameter_and_the_version() {
    for param in ["pipe_wo_t", "atomic_short", "void (char)*", "__local __global queue_t * *"] {
        let message = format!("Type {param} is not supported in SPIR 1.2");
        assert_eq!(mangle(&format!("int; {param}"), Version::V1_2), Err(message));
        assert!(mangle(param, Version::V2_0).is_ok());
    }
    assert!(mangle("event_t; image3d_ro_t; __local half8 *", Version::V1_2).is_ok());
}

#[test]
fn what_spir_cannot_express_is_named() {
    let ctx = Context::new();
    let returns_int = ctx.block_pointer(ctx.c_function(Type::I32, [], false));
    for (ty, lost) in [
        (ctx.const_of(Type::I32), "the outermost 'const' would be lost"),
        (ctx.pointer(ctx.array([2], Type::I8)), "the type '!emitc.array<2xi8>' would be lost"),
        (ctx.vector(32, Type::I8), "the shape of 'vector<32xi8>'"),
        (ctx.vector(2, Type::I1), "the element type of"),
        (ctx.named_struct("a b"), "the tag of"),
        (returns_int, "the result of"),
    ] {
        assert_refused(spir::print(&ctx, ty), lost);
    }
}

#[test]
fn malformed_types_are_refused() {
    for (params, cause) in [
        ("int; int *", "parameter 2: each star needs an address space"),
        ("__global int", "expected '*', found the end"),
        ("const restrict __global int *", "expected an address space"),
        ("unsigned long long", "no integer type"),
        ("signed char", "SPIR has no 'signed char'"),
        ("write_only int", "expected 'pipe', or an image"),
        ("void (int half)*", "expected ',' or ')'"),
        ("void (int,)*", "expected a type"),
        ("atomic_void", "cannot be atomic"),
        ("...; int", "'...' must be last"),
        ("int; void", "cannot be void"),
        ("4d", "not an identifier"),
    ] {
        assert_refused(mangle(params, Version::V2_0), cause);
    }
    let signature = Signature { name: "1st".into(), params: vec![], variadic: false };
    assert_refused(spir::mangle(&Context::new(), &signature, Version::V2_0), "not an identifier");
}

#[test]
fn malformed_symbols_are_refused() {
    for (symbol, cause) in [
        ("main", "expected '_Z'"),
        ("_Z1f", "found the end"),
        ("_Z9fi", "shorter than its length"),
        ("_Z99999999999999999999999fi", "shorter than its length"),
        ("_Z1\u{e9}i", "shorter than its length"),
        ("_Z1fS_", "has not occurred"),
        ("_Z1fPiSZZZZZZZZZZZZZZZZZZ_", "has not occurred"),
        ("_Z1fPiS_", "clang's rules"),
        ("_Z1fPri", "only a pointer can be 'restrict'"),
        ("_Z1fDv5_f", "expected 2, 3, 4, 8 or 16"),
        ("_Z1fU13block_pointerFvi", "found the end"),
        ("_Z1fzi", "'...' must be last"),
    ] {
        assert_refused(demangle(symbol), cause);
    }
}

#[test]
fn limits_are_named_and_what_is_within_them_works() {
    let pointers = |count| format!("{}int{}", "__local ".repeat(count), " *".repeat(count));
    let symbol = mangle(&pointers(120), Version::V2_0).unwrap();
    assert_eq!(demangle(&symbol), Ok(format!("f({})", pointers(120))));
    for deep in [pointers(200), pointers(200_000), "void (".repeat(200_000)] {
        assert_refused(mangle(&deep, Version::V2_0), "nesting is past the limit of 256");
    }
    for opener in ["P", "U7_Atomic", "U13block_pointerFv"] {
        assert_refused(demangle(&format!("_Z1f{}i", opener.repeat(200_000))), "limit of 256");
    }
    assert_refused(mangle(&"n".repeat(NAME_BYTES + 1), Version::V2_0), "limit of 1024 bytes");
}

#[test]
fn back_references_that_double_at_each_step_stop_at_the_limit() {
    let digit = |number| char::from_digit(number, 36).unwrap().to_ascii_uppercase();
    let double = |step: u32| format!("U13block_pointerFvS{0}_S{0}_E", digit(2 * step));
    let steps: String = (0..18).map(double).collect();
    assert_refused(demangle(&format!("_Z1fU13block_pointerFvvE{steps}")), "limit of 65536 parts");
}

/// A type that a symbol keeps in full, which is often one of `earlier`.
fn random_type(rng: &mut fastrand::Rng, earlier: &mut Vec<String>, depth: u32) -> String {
    let text = match rng.u8(..if depth == 0 { 2 } else { 5 }) {
        0 if !earlier.is_empty() => return earlier[rng.usize(..earlier.len())].clone(),
        0 | 1 => rng.choice(["int", "half", "char3", "S_", "event_t", "atomic_v"]).unwrap().into(),
        2 => {
            let count = rng.usize(..3);
            let params: Vec<_> = (0..count).map(|_| random_type(rng, earlier, depth - 1)).collect();
            format!("void ({})*", params.join(", "))
        }
        _ => {
            let prefix = ["__private", "const __private", "volatile __global", "__generic"];
            format!("{} {} *", rng.choice(prefix).unwrap(), random_type(rng, earlier, depth - 1))
        }
    };
    earlier.push(text.clone());
    text
}

#[test]
fn random_signatures_come_back() {
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..500 {
        let mut earlier = Vec::new();
        let params: Vec<_> = (0..6).map(|_| random_type(&mut rng, &mut earlier, 3)).collect();
        let symbol = mangle(&params.join("; "), Version::V2_0).unwrap();
        assert_eq!(demangle(&symbol), Ok(format!("f({})", params.join(", "))));
    }
}
