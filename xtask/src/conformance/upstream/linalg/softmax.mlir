// sizes: 48 100
#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @kernel(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %lows = linalg.fill ins(%lowest : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<?x?xf32>) outs(%lows : tensor<?xf32>) dimensions = [1]
  %exp = linalg.generic {indexing_maps = [#row, #both], iterator_types = ["parallel", "parallel"]}
      ins(%top : tensor<?xf32>) outs(%x : tensor<?x?xf32>) {
  ^bb0(%t: f32, %v: f32):
    %below = arith.subf %v, %t : f32
    %e = math.exp %below : f32
    linalg.yield %e : f32
  } -> tensor<?x?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %sum = linalg.reduce { arith.addf } ins(%exp : tensor<?x?xf32>) outs(%zeros : tensor<?xf32>) dimensions = [1]
  %out = linalg.generic {indexing_maps = [#row, #both], iterator_types = ["parallel", "parallel"]}
      ins(%sum : tensor<?xf32>) outs(%exp : tensor<?x?xf32>) {
  ^bb0(%s: f32, %e: f32):
    %share = arith.divf %e, %s : f32
    linalg.yield %share : f32
  } -> tensor<?x?xf32>
  return %out : tensor<?x?xf32>
}
