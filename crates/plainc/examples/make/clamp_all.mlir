func.func @clamp_all(%values: memref<5xi32>, %low: i32, %high: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  scf.for %i = %c0 to %c5 step %c1 {
    %value = memref.load %values[%i] : memref<5xi32>
    %raised = arith.maxsi %value, %low : i32
    %clamped = arith.minsi %raised, %high : i32
    memref.store %clamped, %values[%i] : memref<5xi32>
  }
  return
}
