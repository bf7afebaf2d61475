// sizes: 50 90
#reversed = affine_map<(i, j) -> (23 - j)>
#folded = affine_map<(i, j) -> ((i * 3 + j floordiv 5) mod 24)>
#row = affine_map<(i, j) -> (i)>
#both = affine_map<(i, j) -> (i, j)>
func.func @kernel(%table: tensor<?x24xf32>, %keys: tensor<?xi32>, %weights: tensor<24xf32>) -> tensor<?x24xf32> {
  %c0 = arith.constant 0 : index
  %entries = tensor.dim %table, %c0 : tensor<?x24xf32>
  %count = tensor.dim %keys, %c0 : tensor<?xi32>
  %empty = tensor.empty(%count) : tensor<?x24xf32>
  %out = linalg.generic {indexing_maps = [#row, #reversed, #folded, #both], iterator_types = ["parallel", "parallel"]}
      ins(%keys, %weights, %weights : tensor<?xi32>, tensor<24xf32>, tensor<24xf32>) outs(%empty : tensor<?x24xf32>) {
  ^bb0(%key: i32, %a: f32, %b: f32, %unused: f32):
    %j = linalg.index 1 : index
    %signed = arith.index_cast %key : i32 to index
    %entry = affine.apply affine_map<(k)[n] -> (k mod n)>(%signed)[%entries]
    %v = tensor.extract %table[%entry, %j] : tensor<?x24xf32>
    %weight = arith.subf %a, %b : f32
    %r = arith.mulf %v, %weight : f32
    linalg.yield %r : f32
  } -> tensor<?x24xf32>
  return %out : tensor<?x24xf32>
}
