// sizes: 37 37
func.func @kernel(%a: tensor<?x30xf32>, %b: tensor<30x26xf32>, %c: tensor<?x26xf32>) -> tensor<?x26xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %a, %c0 : tensor<?x30xf32>
  %out = scf.forall (%i, %j) = (0, 0) to (%rows, 26) step (8, 16) shared_outs(%whole = %c) -> tensor<?x26xf32> {
    %height = affine.min affine_map<(i)[n] -> (8, n - i)>(%i)[%rows]
    %width = affine.min affine_map<(j) -> (16, 26 - j)>(%j)
    %left = tensor.extract_slice %a[%i, 0] [%height, 30] [1, 1] : tensor<?x30xf32> to tensor<?x30xf32>
    %right = tensor.extract_slice %b[0, %j] [30, %width] [1, 1] : tensor<30x26xf32> to tensor<30x?xf32>
    %tile = tensor.extract_slice %whole[%i, %j] [%height, %width] [1, 1] : tensor<?x26xf32> to tensor<?x?xf32>
    %done = linalg.matmul ins(%left, %right : tensor<?x30xf32>, tensor<30x?xf32>) outs(%tile : tensor<?x?xf32>) -> tensor<?x?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %whole[%i, %j] [%height, %width] [1, 1] : tensor<?x?xf32> into tensor<?x26xf32>
    }
  }
  return %out : tensor<?x26xf32>
}
