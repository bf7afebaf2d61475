// Steps of a stencil until they change little, with a scratch tensor in each.
#inner = affine_map<(i) -> (i)>
#none = affine_map<(i) -> ()>
func.func @kernel(%x: tensor<200xf32>) -> tensor<200xf32> {
  %far = arith.constant 1.0e9 : f32
  %near = arith.constant 0.5 : f32
  %half = arith.constant 0.5 : f32
  %out:2 = scf.while (%now = %x, %change = %far) : (tensor<200xf32>, f32) -> (tensor<200xf32>, f32) {
    %again = arith.cmpf ogt, %change, %near : f32
    scf.condition(%again) %now, %change : tensor<200xf32>, f32
  } do {
  ^bb0(%now: tensor<200xf32>, %unused: f32):
    %before = tensor.extract_slice %now[0] [199] [1] : tensor<200xf32> to tensor<199xf32>
    %after = tensor.extract_slice %now[1] [199] [1] : tensor<200xf32> to tensor<199xf32>
    %empty = tensor.empty() : tensor<199xf32>
    %none = arith.constant dense<0.0> : tensor<f32>
    %step:2 = linalg.generic {indexing_maps = [#inner, #inner, #inner, #none], iterator_types = ["reduction"]}
        ins(%before, %after : tensor<199xf32>, tensor<199xf32>) outs(%empty, %none : tensor<199xf32>, tensor<f32>) {
    ^bb0(%a: f32, %b: f32, %old: f32, %most: f32):
      %sum = arith.addf %a, %b : f32
      %mean = arith.mulf %sum, %half : f32
      %moved = arith.subf %mean, %b : f32
      %distance = math.absf %moved : f32
      %new_most = arith.maxnumf %most, %distance : f32
      linalg.yield %mean, %new_most : f32, f32
    } -> (tensor<199xf32>, tensor<f32>)
    %next = tensor.insert_slice %step#0 into %now[1] [199] [1] : tensor<199xf32> into tensor<200xf32>
    %change = tensor.extract %step#1[] : tensor<f32>
    scf.yield %next, %change : tensor<200xf32>, f32
  }
  return %out#0 : tensor<200xf32>
}
