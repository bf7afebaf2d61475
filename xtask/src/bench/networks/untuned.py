"""Writes small networks of unusual shapes, each as int8 and as f32, into folders that are laid out
as those of the corpus's mlperf-tiny are. The expected results are TFLite Micro's."""

import math
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from tflite_micro.python.tflite_micro import runtime

Shape = tuple[int, ...]
Data: TypeAlias = NDArray[np.int8] | NDArray[np.int32] | NDArray[np.float32]

ACTIVATION_SCALE = 1 / 32
ACTIVATION_ZERO_POINT = -100
OPERATORS = [schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.DEPTHWISE_CONV_2D]


@dataclass
class Convolution:
    """With padding that keeps the size, a bias and a ReLU. No `channels` makes it depthwise."""

    window: tuple[int, int]
    channels: int | None = None
    stride: int = 1
    dilation: int = 1


NETWORKS: dict[str, tuple[Shape, list[Convolution]]] = {
    "odd_channels": (
        (1, 23, 19, 7),
        [Convolution((3, 3), 13), Convolution((3, 3)), Convolution((1, 1), 37), Convolution((3, 3), 11, 2)],
    ),
    "batch_of_3": (
        (3, 14, 14, 12),
        [Convolution((3, 3), 24), Convolution((3, 3), stride=2), Convolution((1, 1), 40)],
    ),
    "window_5x5": (
        (1, 28, 28, 3),
        [Convolution((5, 5), 20), Convolution((5, 5)), Convolution((5, 5), 18, 2)],
    ),
    "window_1d": (
        (1, 1, 250, 6),
        [Convolution((1, 9), 28), Convolution((1, 7)), Convolution((1, 3), 44, dilation=4)],
    ),
}


class Builder:
    """One TFLite graph, with seeded weights."""

    def __init__(self, shape: Shape, quantised: bool) -> None:
        self.quantised = quantised
        self.random = np.random.default_rng(1)
        self.buffers = [schema.BufferT()]
        self.graph = schema.SubGraphT()
        self.graph.name, self.graph.tensors, self.graph.operators = "main", [], []
        self.shape = shape
        self.graph.inputs = self.graph.outputs = [self.activation()]

    def noise(self, shape: Shape, scale: float) -> Data:
        values = self.random.integers(-127, 128, shape)
        return values.astype(np.int8) if self.quantised else (values * scale).astype(np.float32)

    def tensor(self, shape: Shape, scales: list[float], data: Data | None, axis: int = 0) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", list(shape)
        if self.quantised:
            is_bias = data is not None and data.dtype == np.int32
            tensor.type = schema.TensorType.INT32 if is_bias else schema.TensorType.INT8
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.quantizedDimension = scales, axis
            tensor.quantization.zeroPoint = [ACTIVATION_ZERO_POINT if data is None else 0] * len(scales)
        if data is not None:
            tensor.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT())
            self.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def activation(self) -> int:
        return self.tensor(self.shape, [ACTIVATION_SCALE], None)

    def add(self, layer: Convolution) -> None:
        batch, height, width, depth = self.shape
        channels, is_depthwise = layer.channels or depth, layer.channels is None
        shape = (1 if is_depthwise else channels, *layer.window, depth)
        # This keeps the activations about as large in each layer as in the one before.
        scale = 1 / (64 * math.sqrt(math.prod(shape) / channels))
        scales = [scale * float(self.random.uniform(0.5, 1.5)) for _ in range(channels)]
        weights = self.tensor(shape, scales, self.noise(shape, scale), 3 if is_depthwise else 0)
        offsets = self.noise((channels,), scale)
        bias_scales = [scale * ACTIVATION_SCALE for scale in scales]
        bias = self.tensor((channels,), bias_scales, offsets.astype(np.int32) if self.quantised else offsets)
        self.shape = (batch, math.ceil(height / layer.stride), math.ceil(width / layer.stride), channels)

        operator = schema.OperatorT()
        operator.opcodeIndex = int(is_depthwise)
        if is_depthwise:
            operator.builtinOptionsType = schema.BuiltinOptions.DepthwiseConv2DOptions
            options = schema.DepthwiseConv2DOptionsT()
            options.depthMultiplier = 1
        else:
            operator.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
            options = schema.Conv2DOptionsT()
        options.strideH = options.strideW = layer.stride
        options.dilationWFactor = layer.dilation
        options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        operator.builtinOptions = options
        operator.inputs = [*self.graph.outputs, weights, bias]
        operator.outputs = self.graph.outputs = [self.activation()]
        self.graph.operators.append(operator)

    def finish(self) -> bytes:
        model = schema.ModelT()
        model.version, model.subgraphs, model.buffers = 3, [self.graph], self.buffers
        model.operatorCodes = [schema.OperatorCodeT() for _ in OPERATORS]
        for code, operator in zip(model.operatorCodes, OPERATORS):
            code.builtinCode = code.deprecatedBuiltinCode = operator
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def write(folder: Path, shape: Shape, layers: list[Convolution], quantised: bool) -> None:
    builder = Builder(shape, quantised)
    for layer in layers:
        builder.add(layer)
    model, sample = builder.finish(), builder.noise(shape, ACTIVATION_SCALE)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=1 << 22)
    interpreter.set_input(sample, 0)
    interpreter.invoke()

    folder.mkdir()
    (folder / "model.tflite").write_bytes(model)
    np.save(folder / "inputs.npy", sample[np.newaxis])
    np.save(folder / "expected.npy", interpreter.get_output(0)[np.newaxis])
    converter = Path(sys.executable).with_name("tosa-converter-for-tflite")
    subprocess.run([converter, "model.tflite", "-o", "model.mlirbc"], cwd=folder, check=True)


def main() -> None:
    for name, (shape, layers) in NETWORKS.items():
        for suffix, quantised in [("i8", True), ("f32", False)]:
            write(Path(sys.argv[1]) / f"{name}_{suffix}", shape, layers, quantised)


if __name__ == "__main__":
    main()
