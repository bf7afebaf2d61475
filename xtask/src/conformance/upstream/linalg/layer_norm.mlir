#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
func.func @kernel(%x: tensor<32x96xf32>, %gain: tensor<96xf32>) -> tensor<32x96xf32> {
  %zeros = arith.constant dense<0.0> : tensor<32xf32>
  %count = arith.constant 96.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %sums:2 = linalg.generic {indexing_maps = [#both, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<32x96xf32>) outs(%zeros, %zeros : tensor<32xf32>, tensor<32xf32>) {
  ^bb0(%v: f32, %sum: f32, %squares: f32):
    %square = arith.mulf %v, %v : f32
    %a = arith.addf %sum, %v : f32
    %b = arith.addf %squares, %square : f32
    linalg.yield %a, %b : f32, f32
  } -> (tensor<32xf32>, tensor<32xf32>)
  %out = linalg.generic {indexing_maps = [#row, #row, #column, #both], iterator_types = ["parallel", "parallel"]}
      ins(%sums#0, %sums#1, %gain : tensor<32xf32>, tensor<32xf32>, tensor<96xf32>) outs(%x : tensor<32x96xf32>) {
  ^bb0(%sum: f32, %squares: f32, %g: f32, %v: f32):
    %mean = arith.divf %sum, %count : f32
    %power = arith.divf %squares, %count : f32
    %bias = arith.mulf %mean, %mean : f32
    %variance = arith.subf %power, %bias : f32
    %safe = arith.addf %variance, %epsilon : f32
    %scale = math.rsqrt %safe : f32
    %centred = arith.subf %v, %mean : f32
    %normal = arith.mulf %centred, %scale : f32
    %r = arith.mulf %normal, %g : f32
    linalg.yield %r : f32
  } -> tensor<32x96xf32>
  return %out : tensor<32x96xf32>
}
