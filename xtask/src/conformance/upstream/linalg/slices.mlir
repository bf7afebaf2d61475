// sizes: 40 50
func.func @kernel(%x: tensor<?x?xf32>, %cube: tensor<6x8x20xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %third = arith.divui %rows, %c3 : index
  %corner = tensor.extract_slice %x[1, 2] [%third, 9] [2, 3] : tensor<?x?xf32> to tensor<?x9xf32>
  %moved = tensor.insert_slice %corner into %x[%c3, 5] [%third, 9] [1, 2] : tensor<?x9xf32> into tensor<?x?xf32>
  %out = scf.for %i = %c0 to %c6 step %c1 iter_args(%so_far = %moved) -> tensor<?x?xf32> {
    %line = tensor.extract_slice %cube[%i, 3, 0] [1, 1, 20] [1, 1, 1] : tensor<6x8x20xf32> to tensor<20xf32>
    %column = tensor.extract_slice %so_far[%i, %i] [20, 1] [1, 1] : tensor<?x?xf32> to tensor<20xf32>
    %empty = tensor.empty() : tensor<20xf32>
    %sum = linalg.add ins(%line, %column : tensor<20xf32>, tensor<20xf32>) outs(%empty : tensor<20xf32>) -> tensor<20xf32>
    %next = tensor.insert_slice %sum into %so_far[%i, 7] [1, 20] [1, 2] : tensor<20xf32> into tensor<?x?xf32>
    scf.yield %next : tensor<?x?xf32>
  }
  return %out : tensor<?x?xf32>
}
