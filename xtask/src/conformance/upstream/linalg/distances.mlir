#point = affine_map<(i, j) -> (i)>
#other = affine_map<(i, j) -> (j)>
#both = affine_map<(i, j) -> (i, j)>
func.func @kernel(%x: tensor<96xf32>, %y: tensor<96xf32>) -> tensor<96x96xf32> {
  %empty = tensor.empty() : tensor<96x96xf32>
  %out = linalg.generic {indexing_maps = [#point, #point, #other, #other, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y, %x, %y : tensor<96xf32>, tensor<96xf32>, tensor<96xf32>, tensor<96xf32>) outs(%empty : tensor<96x96xf32>) {
  ^bb0(%x0: f32, %y0: f32, %x1: f32, %y1: f32, %unused: f32):
    %dx = arith.subf %x1, %x0 : f32
    %dy = arith.subf %y1, %y0 : f32
    %dx2 = arith.mulf %dx, %dx : f32
    %dy2 = arith.mulf %dy, %dy : f32
    %square = arith.addf %dx2, %dy2 : f32
    %distance = math.sqrt %square : f32
    linalg.yield %distance : f32
  } -> tensor<96x96xf32>
  return %out : tensor<96x96xf32>
}
