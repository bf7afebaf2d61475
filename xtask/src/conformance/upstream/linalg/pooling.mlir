func.func @kernel(%x: tensor<1x21x21x8xf32>, %filter: tensor<3x3x8xf32>) -> tensor<1x8x8x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x17x17x8xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<1x8x8x8xf32>
  %blurred = linalg.depthwise_conv_2d_nhwc_hwc {dilations = dense<2> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%x, %filter : tensor<1x21x21x8xf32>, tensor<3x3x8xf32>) outs(%zeros : tensor<1x17x17x8xf32>) -> tensor<1x17x17x8xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %out = linalg.pooling_nhwc_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
      ins(%blurred, %window : tensor<1x17x17x8xf32>, tensor<3x3xf32>) outs(%lowest : tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>
  return %out : tensor<1x8x8x8xf32>
}
