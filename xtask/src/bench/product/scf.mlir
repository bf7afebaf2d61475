func.func @product(%a: memref<64x64xf32>, %b: memref<64x64xf32>, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %c64 step %c1 {
    scf.for %j = %c0 to %c64 step %c1 {
      %sum = scf.for %k = %c0 to %c64 step %c1 iter_args(%so_far = %zero) -> f32 {
        %left = memref.load %a[%i, %k] : memref<64x64xf32>
        %right = memref.load %b[%k, %j] : memref<64x64xf32>
        %term = arith.mulf %left, %right : f32
        %next = arith.addf %so_far, %term : f32
        scf.yield %next : f32
      }
      memref.store %sum, %c[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
