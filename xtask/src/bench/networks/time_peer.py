"""Prints the seconds of the quickest call of a .tflite or .onnx model, on one thread."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

SPAN_SECONDS = 0.3
LEAST_CALLS = 9


def litert(model: Path) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(model), num_threads=1)
    interpreter.allocate_tensors()
    first = np.load(model.with_name("inputs.npy"))[0]
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], first)
    invoke: Callable[[], object] = interpreter.invoke
    return invoke


def onnx(model: Path) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = {
        argument.name: np.load(model.with_name(f"input{index}.npy"))
        for index, argument in enumerate(session.get_inputs())
    }
    return lambda: session.run(None, inputs)


def seconds_for(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    model = Path(sys.argv[1])
    call = litert(model) if model.suffix == ".tflite" else onnx(model)
    end = time.thread_time() + SPAN_SECONDS
    times: list[float] = []
    while len(times) < LEAST_CALLS or time.thread_time() < end:
        times.append(seconds_for(call))
    print(min(times))


if __name__ == "__main__":
    main()
