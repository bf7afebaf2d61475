// The two .mlirbc files are this one, from `mlir-opt` 22 and IREE 3.14's `iree-opt`, with
// `--strip-debuginfo --emit-bytecode`.
module attributes {
  sample.numbers = [true, -3 : i8, 70000 : ui32, -1 : i128, 0.5 : f16, 1.5 : f8E4M3FN, array<i16: -1, 2>],
  sample.shapes = [dense<[true, false, true]> : tensor<3xi1>, dense<true> : vector<20xi1>,
                   dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>, sparse<[[1, 0]], [7]> : tensor<2x2xi8>],
  sample.terms = [@a::@b, affine_map<(d0, d1)[s0] -> (d1 floordiv 2 + s0, d0)>, tuple<none, index>,
                  affine_set<(d0) : (d0 >= 0, d0 + 4 == 0)>, memref<*xbf16, 3>, {"a key" = "\00\FF"}]
} {
  memref.global "private" constant @table : memref<2xi16> = dense_resource<pair>
  func.func @pick(%0: memref<?x4xf32>, %1: index, %2: i1) -> f32 {
    %3 = memref.subview %0[%1, 0] [1, 4] [1, 1] : memref<?x4xf32> to memref<4xf32, strided<[1], offset: ?>>
    cf.br ^bb2
  ^bb1(%4: f32):
    %5 = arith.addf %4, %6 fastmath<nnan> : f32
    return %5 : f32
  ^bb2:
    %6 = memref.load %3[%1] : memref<4xf32, strided<[1], offset: ?>>
    %7 = scf.if %2 -> f32 {
      %8 = arith.mulf %6, %6 : f32
      scf.yield %8 : f32
    } else {
      scf.yield %6 : f32
    }
    cf.cond_br %2 weights([3, 1]), ^bb1(%7 : f32), ^bb1(%6 : f32)
  }
}
{-# dialect_resources: { builtin: { pair: "0x080000000100FEFF" } } #-}
