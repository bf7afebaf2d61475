//! The rows of the ops.

/// The `linalg` dialect.
///
/// Subscripts are written as for `einsum`, with a letter for each loop and the output last. `[Hh]`
/// is a window: `H * stride + h * dilation`. The loops are those of the output and then the others
/// as they appear, unless they are listed before a colon.
pub mod linalg {
    use crate::Sign;
    use crate::ops::LinalgFamily::*;
    use crate::ops::LoopsFamily::*;
    use crate::ops::StructuredFamily::{self, Linalg, Loops};

    const fn product(subscripts: &'static str) -> StructuredFamily {
        Loops(Product(subscripts, Sign::Signed))
    }

    const fn quantized(subscripts: &'static str) -> StructuredFamily {
        Loops(Quantized(subscripts))
    }

    const fn pool(subscripts: &'static str, function: &'static str) -> StructuredFamily {
        Loops(Pool(subscripts, function))
    }

    op_table! { Linalg "linalg" Structured:
        GENERIC "generic" Loops(Generic), Write;
        YIELD "yield" Linalg(Yield), Jump;
        INDEX "index" Linalg(Index), Pure;
        MAP "map" Loops(Map), Write;
        REDUCE "reduce" Loops(Reduce), Write;
        TRANSPOSE "transpose" Loops(Transpose), Write;
        BROADCAST "broadcast" Loops(Broadcast), Write;
        ELEMENTWISE "elementwise" Loops(Elementwise), Write;
        SOFTMAX "softmax" Linalg(Softmax), Write;
        PACK "pack" Linalg(Pack), Write;
        UNPACK "unpack" Linalg(Unpack), Write;
        COPY "copy" Loops(Copy), Write;
        FILL "fill" Loops(Copy), Write;
        FILL_RNG_2D "fill_rng_2d" Loops(Random), Write;
        EXP "exp" Loops(Apply("exp")), Write;
        LOG "log" Loops(Apply("log")), Write;
        ABS "abs" Loops(Apply("abs")), Write;
        CEIL "ceil" Loops(Apply("ceil")), Write;
        FLOOR "floor" Loops(Apply("floor")), Write;
        NEGF "negf" Loops(Apply("negf")), Write;
        RECIPROCAL "reciprocal" Loops(Apply("reciprocal")), Write;
        ROUND "round" Loops(Apply("round")), Write;
        SQRT "sqrt" Loops(Apply("sqrt")), Write;
        RSQRT "rsqrt" Loops(Apply("rsqrt")), Write;
        SQUARE "square" Loops(Apply("square")), Write;
        TANH "tanh" Loops(Apply("tanh")), Write;
        ERF "erf" Loops(Apply("erf")), Write;
        ADD "add" Loops(Apply("add")), Write;
        SUB "sub" Loops(Apply("sub")), Write;
        MUL "mul" Loops(Apply("mul")), Write;
        DIV "div" Loops(Apply("div")), Write;
        DIV_UNSIGNED "div_unsigned" Loops(Apply("div_unsigned")), Write;
        MAX "max" Loops(Apply("max_signed")), Write;
        MIN "min" Loops(Apply("min_signed")), Write;
        POWF "powf" Loops(Apply("powf")), Write;
        SELECT "select" Loops(Apply("select")), Write;
        CONTRACT "contract" product(""), Write;
        DOT "dot" product("k,k,"), Write;
        MATVEC "matvec" product("mk,k,m"), Write;
        VECMAT "vecmat" product("k,kn,n"), Write;
        MATMUL "matmul" product("mk,kn,mn"), Write;
        QUANTIZED_MATMUL "quantized_matmul" quantized("mk,kn,mn"), Write;
        MMT4D "mmt4d" product("MKmk,NKnk,MNmn"), Write;
        BATCH_MATVEC "batch_matvec" product("bmk,bk,bm"), Write;
        BATCH_VECMAT "batch_vecmat" product("bk,bkn,bn"), Write;
        BATCH_MATMUL "batch_matmul" product("bmk,bkn,bmn"), Write;
        QUANTIZED_BATCH_MATMUL "quantized_batch_matmul" quantized("bmk,bkn,bmn"), Write;
        BATCH_MMT4D "batch_mmt4d" product("bMKmk,bNKnk,bMNmn"), Write;
        BATCH_REDUCE_MATMUL "batch_reduce_matmul" product("bmnk:bmk,bkn,mn"), Write;
        CONV_1D "conv_1d" product("[Ww],w,W"), Write;
        CONV_2D "conv_2d" product("[Hh][Ww],hw,HW"), Write;
        CONV_3D "conv_3d" product("[Dd][Hh][Ww],dhw,DHW"), Write;
        CONV_1D_NWC_WCF "conv_1d_nwc_wcf" product("n[Ww]c,wcf,nWf"), Write;
        CONV_1D_NCW_FCW "conv_1d_ncw_fcw" product("nc[Ww],fcw,nfW"), Write;
        CONV_2D_NHWC_HWCF "conv_2d_nhwc_hwcf" product("n[Hh][Ww]c,hwcf,nHWf"), Write;
        CONV_2D_NHWC_HWCF_Q "conv_2d_nhwc_hwcf_q" quantized("n[Hh][Ww]c,hwcf,nHWf"), Write;
        CONV_2D_NHWC_FHWC "conv_2d_nhwc_fhwc" product("n[Hh][Ww]c,fhwc,nHWf"), Write;
        CONV_2D_NHWC_FHWC_Q "conv_2d_nhwc_fhwc_q" quantized("n[Hh][Ww]c,fhwc,nHWf"), Write;
        CONV_2D_NCHW_FCHW "conv_2d_nchw_fchw" product("nc[Hh][Ww],fchw,nfHW"), Write;
        CONV_2D_NCHW_FCHW_Q "conv_2d_nchw_fchw_q" quantized("nc[Hh][Ww],fchw,nfHW"), Write;
        CONV_2D_NGCHW_FGCHW "conv_2d_ngchw_fgchw" product("ngc[Hh][Ww],fgchw,ngfHW"), Write;
        CONV_2D_NGCHW_GFCHW "conv_2d_ngchw_gfchw" product("ngc[Hh][Ww],gfchw,ngfHW"), Write;
        CONV_2D_NGCHW_GFCHW_Q "conv_2d_ngchw_gfchw_q" quantized("ngc[Hh][Ww],gfchw,ngfHW"), Write;
        CONV_2D_NHWGC_GFHWC "conv_2d_nhwgc_gfhwc" product("n[Hh][Ww]gc,gfhwc,nHWgf"), Write;
        CONV_2D_NHWGC_GFHWC_Q "conv_2d_nhwgc_gfhwc_q" quantized("n[Hh][Ww]gc,gfhwc,nHWgf"), Write;
        CONV_3D_NDHWC_DHWCF "conv_3d_ndhwc_dhwcf" product("n[Dd][Hh][Ww]c,dhwcf,nDHWf"), Write;
        CONV_3D_NDHWC_DHWCF_Q "conv_3d_ndhwc_dhwcf_q" quantized("n[Dd][Hh][Ww]c,dhwcf,nDHWf"), Write;
        CONV_3D_NCDHW_FCDHW "conv_3d_ncdhw_fcdhw" product("nc[Dd][Hh][Ww],fcdhw,nfDHW"), Write;
        DEPTHWISE_CONV_1D_NWC_WC "depthwise_conv_1d_nwc_wc" product("n[Ww]c,wc,nWc"), Write;
        DEPTHWISE_CONV_1D_NCW_CW "depthwise_conv_1d_ncw_cw" product("nc[Ww],cw,ncW"), Write;
        DEPTHWISE_CONV_1D_NWC_WCM "depthwise_conv_1d_nwc_wcm" product("n[Ww]c,wcm,nWcm"), Write;
        DEPTHWISE_CONV_2D_NHWC_HWC "depthwise_conv_2d_nhwc_hwc" product("n[Hh][Ww]c,hwc,nHWc"), Write;
        DEPTHWISE_CONV_2D_NHWC_HWC_Q "depthwise_conv_2d_nhwc_hwc_q" quantized("n[Hh][Ww]c,hwc,nHWc"), Write;
        DEPTHWISE_CONV_2D_NCHW_CHW "depthwise_conv_2d_nchw_chw" product("nc[Hh][Ww],chw,ncHW"), Write;
        DEPTHWISE_CONV_2D_NHWC_HWCM "depthwise_conv_2d_nhwc_hwcm" product("n[Hh][Ww]c,hwcm,nHWcm"), Write;
        DEPTHWISE_CONV_2D_NHWC_HWCM_Q "depthwise_conv_2d_nhwc_hwcm_q" quantized("n[Hh][Ww]c,hwcm,nHWcm"), Write;
        DEPTHWISE_CONV_3D_NDHWC_DHWC "depthwise_conv_3d_ndhwc_dhwc" product("n[Dd][Hh][Ww]c,dhwc,nDHWc"), Write;
        DEPTHWISE_CONV_3D_NCDHW_CDHW "depthwise_conv_3d_ncdhw_cdhw" product("nc[Dd][Hh][Ww],cdhw,ncDHW"), Write;
        DEPTHWISE_CONV_3D_NDHWC_DHWCM "depthwise_conv_3d_ndhwc_dhwcm" product("n[Dd][Hh][Ww]c,dhwcm,nDHWcm"), Write;
        POOLING_NWC_SUM "pooling_nwc_sum" pool("n[Ww]c,w,nWc", "add"), Write;
        POOLING_NWC_MAX "pooling_nwc_max" pool("n[Ww]c,w,nWc", "max_signed"), Write;
        POOLING_NWC_MAX_UNSIGNED "pooling_nwc_max_unsigned" pool("n[Ww]c,w,nWc", "max_unsigned"), Write;
        POOLING_NWC_MIN "pooling_nwc_min" pool("n[Ww]c,w,nWc", "min_signed"), Write;
        POOLING_NWC_MIN_UNSIGNED "pooling_nwc_min_unsigned" pool("n[Ww]c,w,nWc", "min_unsigned"), Write;
        POOLING_NCW_SUM "pooling_ncw_sum" pool("nc[Ww],w,ncW", "add"), Write;
        POOLING_NCW_MAX "pooling_ncw_max" pool("nc[Ww],w,ncW", "max_signed"), Write;
        POOLING_NHWC_SUM "pooling_nhwc_sum" pool("n[Hh][Ww]c,hw,nHWc", "add"), Write;
        POOLING_NHWC_MAX "pooling_nhwc_max" pool("n[Hh][Ww]c,hw,nHWc", "max_signed"), Write;
        POOLING_NHWC_MAX_UNSIGNED "pooling_nhwc_max_unsigned" pool("n[Hh][Ww]c,hw,nHWc", "max_unsigned"), Write;
        POOLING_NHWC_MIN "pooling_nhwc_min" pool("n[Hh][Ww]c,hw,nHWc", "min_signed"), Write;
        POOLING_NHWC_MIN_UNSIGNED "pooling_nhwc_min_unsigned" pool("n[Hh][Ww]c,hw,nHWc", "min_unsigned"), Write;
        POOLING_NCHW_SUM "pooling_nchw_sum" pool("nc[Hh][Ww],hw,ncHW", "add"), Write;
        POOLING_NCHW_MAX "pooling_nchw_max" pool("nc[Hh][Ww],hw,ncHW", "max_signed"), Write;
        POOLING_NDHWC_SUM "pooling_ndhwc_sum" pool("n[Dd][Hh][Ww]c,dhw,nDHWc", "add"), Write;
        POOLING_NDHWC_MAX "pooling_ndhwc_max" pool("n[Dd][Hh][Ww]c,dhw,nDHWc", "max_signed"), Write;
        POOLING_NDHWC_MIN "pooling_ndhwc_min" pool("n[Dd][Hh][Ww]c,dhw,nDHWc", "min_signed"), Write;
        // LLVM 21 and older have these.
        MATMUL_TRANSPOSE_A "matmul_transpose_a" product("km,kn,mn"), Write;
        MATMUL_TRANSPOSE_B "matmul_transpose_b" product("mk,nk,mn"), Write;
        BATCH_MATMUL_TRANSPOSE_A "batch_matmul_transpose_a" product("bkm,bkn,bmn"), Write;
        BATCH_MATMUL_TRANSPOSE_B "batch_matmul_transpose_b" product("bmk,bnk,bmn"), Write;
        MATMUL_UNSIGNED "matmul_unsigned" Loops(Product("mk,kn,mn", Sign::Unsigned)), Write;
        ELEMWISE_UNARY "elemwise_unary" Loops(CastAndApply("exp")), Write;
        ELEMWISE_BINARY "elemwise_binary" Loops(CastAndApply("add")), Write;
    }
}

/// The `tensor` dialect.
pub mod tensor {
    use crate::ops::LinalgFamily::{Pack, Unpack, Yield};
    use crate::ops::StructuredFamily::{Linalg, Tensor};
    use crate::ops::TensorFamily::*;

    op_table! { Tensor "tensor" Structured:
        EMPTY "empty" Tensor(Empty), Pure;
        SPLAT "splat" Tensor(Splat), Pure;
        FROM_ELEMENTS "from_elements" Tensor(FromElements), Pure;
        GENERATE "generate" Tensor(Generate), Write;
        DIM "dim" Tensor(Dim), Pure;
        RANK "rank" Tensor(Rank), Pure;
        CAST "cast" Tensor(Cast), Pure;
        BITCAST "bitcast" Tensor(Bitcast), Pure;
        EXTRACT "extract" Tensor(Extract), Pure;
        INSERT "insert" Tensor(Insert), Pure;
        EXTRACT_SLICE "extract_slice" Tensor(ExtractSlice), Pure;
        INSERT_SLICE "insert_slice" Tensor(InsertSlice), Pure;
        PARALLEL_INSERT_SLICE "parallel_insert_slice" Tensor(InsertSlice), Write;
        COLLAPSE_SHAPE "collapse_shape" Tensor(Collapse), Pure;
        EXPAND_SHAPE "expand_shape" Tensor(Expand), Pure;
        RESHAPE "reshape" Tensor(Reshape), Pure;
        CONCAT "concat" Tensor(Concat), Pure;
        PAD "pad" Tensor(Pad), Write;
        GATHER "gather" Tensor(Gather), Pure;
        SCATTER "scatter" Tensor(Scatter), Pure;
        YIELD "yield" Linalg(Yield), Jump;
        // LLVM 20 and older have these.
        PACK "pack" Linalg(Pack), Pure;
        UNPACK "unpack" Linalg(Unpack), Pure;
    }
}

/// The `bufferization` dialect.
pub mod bufferization {
    use crate::ops::BufferFamily::*;
    use crate::ops::StructuredFamily::Buffer;

    op_table! { Bufferization "bufferization" Structured:
        ALLOC_TENSOR "alloc_tensor" Buffer(AllocTensor), Pure;
        DEALLOC_TENSOR "dealloc_tensor" Buffer(DeallocTensor), Write;
        TO_TENSOR "to_tensor" Buffer(ToTensor), Read;
        TO_BUFFER "to_buffer" Buffer(ToBuffer), Write;
        MATERIALIZE_IN_DESTINATION "materialize_in_destination" Buffer(Materialize), Write;
        CLONE "clone" Buffer(Clone), Write;
        DEALLOC "dealloc" Buffer(Dealloc), Write;
        // LLVM 20 and older have this.
        TO_MEMREF "to_memref" Buffer(ToBuffer), Write;
    }
}
