#all = affine_map<(i, j, k) -> (i, j, k)>
#outer = affine_map<(i, j, k) -> (i, k)>
func.func @kernel(%x: tensor<16x40x12xf32>) -> tensor<16x12xi32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<16x12xf32>
  %nowhere = arith.constant dense<-1> : tensor<16x12xi32>
  %best:2 = linalg.generic {indexing_maps = [#all, #outer, #outer], iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%x : tensor<16x40x12xf32>) outs(%lowest, %nowhere : tensor<16x12xf32>, tensor<16x12xi32>) {
  ^bb0(%v: f32, %top: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %wins = arith.cmpf ogt, %v, %top : f32
    %new_top = arith.maxnumf %v, %top : f32
    %new_where = arith.select %wins, %here, %where : i32
    linalg.yield %new_top, %new_where : f32, i32
  } -> (tensor<16x12xf32>, tensor<16x12xi32>)
  return %best#1 : tensor<16x12xi32>
}
