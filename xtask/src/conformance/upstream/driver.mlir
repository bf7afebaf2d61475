// What every linalg kernel is run with: data from a seed, and a hash of the result's bits.
#driver_each = affine_map<(i) -> (i)>
#driver_all = affine_map<(i) -> ()>

func.func private @noise(%count: index, %seed: i32) -> tensor<?xi32> {
  %empty = tensor.empty(%count) : tensor<?xi32>
  %noise = linalg.generic {indexing_maps = [#driver_each], iterator_types = ["parallel"]}
      outs(%empty : tensor<?xi32>) {
  ^bb0(%unused: i32):
    %golden = arith.constant -1640531535 : i32
    %c24 = arith.constant 24 : i32
    %index = linalg.index 0 : index
    %i = arith.index_cast %index : index to i32
    %start = arith.addi %i, %seed : i32
    %once = arith.muli %start, %golden : i32
    %twice = arith.muli %once, %start : i32
    %small = arith.shrsi %twice, %c24 : i32
    linalg.yield %small : i32
  } -> tensor<?xi32>
  return %noise : tensor<?xi32>
}

func.func private @hash(%bits: tensor<?xi32>) -> i64 {
  %start = arith.constant dense<1469598103> : tensor<i64>
  %hash = linalg.generic {indexing_maps = [#driver_each, #driver_all], iterator_types = ["reduction"]}
      ins(%bits : tensor<?xi32>) outs(%start : tensor<i64>) {
  ^bb0(%word: i32, %so_far: i64):
    %prime = arith.constant 1099511628211 : i64
    %wide = arith.extui %word : i32 to i64
    %scaled = arith.muli %so_far, %prime : i64
    %next = arith.addi %scaled, %wide : i64
    linalg.yield %next : i64
  } -> tensor<i64>
  %result = tensor.extract %hash[] : tensor<i64>
  return %result : i64
}
