func.func @kernel(%x: tensor<12x20x30xi32>) -> tensor<60x120xi32> {
  %empty = tensor.empty() : tensor<30x12x20xi32>
  %t = linalg.transpose ins(%x : tensor<12x20x30xi32>) outs(%empty : tensor<30x12x20xi32>) permutation = [2, 0, 1]
  %split = tensor.expand_shape %t [[0], [1, 2], [3]] output_shape [30, 2, 6, 20] : tensor<30x12x20xi32> into tensor<30x2x6x20xi32>
  %out = tensor.collapse_shape %split [[0, 1], [2, 3]] : tensor<30x2x6x20xi32> into tensor<60x120xi32>
  return %out : tensor<60x120xi32>
}
