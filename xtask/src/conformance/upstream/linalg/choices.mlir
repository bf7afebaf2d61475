// Tensors that are chosen at run time, so that who frees a buffer is known only then.
func.func private @doubled_unless(%skip: i1, %x: tensor<8x12xi32>) -> tensor<8x12xi32> {
  %twos = arith.constant dense<2> : tensor<8x12xi32>
  %out = scf.if %skip -> tensor<8x12xi32> {
    scf.yield %twos : tensor<8x12xi32>
  } else {
    %empty = tensor.empty() : tensor<8x12xi32>
    %doubled = linalg.mul ins(%x, %twos : tensor<8x12xi32>, tensor<8x12xi32>) outs(%empty : tensor<8x12xi32>) -> tensor<8x12xi32>
    scf.yield %doubled : tensor<8x12xi32>
  }
  return %out : tensor<8x12xi32>
}

func.func @kernel(%x: tensor<8x12xi32>) -> tensor<6x16xi32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %first = tensor.extract %x[%c0, %c0] : tensor<8x12xi32>
  %is_low = arith.cmpi slt, %first, %zero : i32
  %is_high = arith.cmpi sgt, %first, %zero : i32
  %a = call @doubled_unless(%is_low, %x) : (i1, tensor<8x12xi32>) -> tensor<8x12xi32>
  %b = call @doubled_unless(%is_high, %x) : (i1, tensor<8x12xi32>) -> tensor<8x12xi32>
  %empty = tensor.empty() : tensor<8x12xi32>
  %sum = linalg.add ins(%a, %b : tensor<8x12xi32>, tensor<8x12xi32>) outs(%empty : tensor<8x12xi32>) -> tensor<8x12xi32>
  %chosen = arith.select %is_low, %sum, %a : tensor<8x12xi32>
  %flat = tensor.collapse_shape %chosen [[0, 1]] : tensor<8x12xi32> into tensor<96xi32>
  %out = tensor.expand_shape %flat [[0, 1]] output_shape [6, 16] : tensor<96xi32> into tensor<6x16xi32>
  return %out : tensor<6x16xi32>
}
