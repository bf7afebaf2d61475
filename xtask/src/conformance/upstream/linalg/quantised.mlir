#both = affine_map<(i, j) -> (i, j)>
func.func @kernel(%a: tensor<24x64xi8>, %b: tensor<64x32xi8>) -> tensor<24x32xi8> {
  %zeros = arith.constant dense<0> : tensor<24x32xi32>
  %a_zero = arith.constant 3 : i32
  %b_zero = arith.constant -5 : i32
  %sums = linalg.quantized_matmul ins(%a, %b, %a_zero, %b_zero : tensor<24x64xi8>, tensor<64x32xi8>, i32, i32)
      outs(%zeros : tensor<24x32xi32>) -> tensor<24x32xi32>
  %empty = tensor.empty() : tensor<24x32xi8>
  %out = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%sums : tensor<24x32xi32>) outs(%empty : tensor<24x32xi8>) {
  ^bb0(%sum: i32, %unused: i8):
    %scale = arith.constant 0.002 : f32
    %least = arith.constant -128.0 : f32
    %most = arith.constant 127.0 : f32
    %real = arith.sitofp %sum : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %whole = math.roundeven %scaled : f32
    %raised = arith.maximumf %whole, %least : f32
    %capped = arith.minimumf %raised, %most : f32
    %byte = arith.fptosi %capped : f32 to i8
    linalg.yield %byte : i8
  } -> tensor<24x32xi8>
  return %out : tensor<24x32xi8>
}
