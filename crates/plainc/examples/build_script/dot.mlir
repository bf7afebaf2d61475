func.func @dot4(%a: memref<4xf32>, %b: memref<4xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %dot = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> f32 {
    %x = memref.load %a[%i] : memref<4xf32>
    %y = memref.load %b[%i] : memref<4xf32>
    %product = arith.mulf %x, %y : f32
    %next = arith.addf %sum, %product : f32
    scf.yield %next : f32
  }
  return %dot : f32
}
