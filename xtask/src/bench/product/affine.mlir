func.func @product(%a: memref<64x64xf32>, %b: memref<64x64xf32>, %c: memref<64x64xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %sum = affine.for %k = 0 to 64 iter_args(%so_far = %zero) -> f32 {
        %left = affine.load %a[%i, %k] : memref<64x64xf32>
        %right = affine.load %b[%k, %j] : memref<64x64xf32>
        %term = arith.mulf %left, %right : f32
        %next = arith.addf %so_far, %term : f32
        affine.yield %next : f32
      }
      affine.store %sum, %c[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
