// sizes: 33 47
func.func @kernel(%x: tensor<?x?xi32>, %y: tensor<5x54xi32>) -> tensor<?x54xi32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %fill = arith.constant -7 : i32
  %rows = tensor.dim %x, %c0 : tensor<?x?xi32>
  %extra = arith.remui %rows, %c8 : index
  %padded = tensor.pad %x low[%extra, 3] high[2, 4] {
  ^bb0(%i: index, %j: index):
    tensor.yield %fill : i32
  } : tensor<?x?xi32> to tensor<?x?xi32>
  %known = tensor.cast %padded : tensor<?x?xi32> to tensor<?x54xi32>
  %out = tensor.concat dim(0) %y, %known : (tensor<5x54xi32>, tensor<?x54xi32>) -> tensor<?x54xi32>
  return %out : tensor<?x54xi32>
}
