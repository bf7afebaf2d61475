"""Writes a pretrained sentence encoder into a folder, laid out as those of the corpus's onnx are."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

WORDS = 32
VOCABULARY = 20_000
PIPELINE = "torch-onnx-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline"


def main() -> None:
    folder = Path(sys.argv[1]) / "sentence_encoder"
    folder.mkdir()
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for tensor in [*model.graph.input, *model.graph.output]:
        batch, length, *_ = tensor.type.tensor_type.shape.dim
        batch.dim_value, length.dim_value = 1, WORDS
    model.graph.name = "main"
    onnx.save(model, folder / "model.onnx")

    words = np.random.default_rng(1).integers(VOCABULARY, size=(1, WORDS))
    inputs = [words, np.ones_like(words), np.zeros_like(words)]
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    outputs = session.run(None, {name.name: array for name, array in zip(model.graph.input, inputs)})
    for prefix, arrays in [("input", inputs), ("expected", outputs)]:
        for index, array in enumerate(arrays):
            np.save(folder / f"{prefix}{index}.npy", array)

    tools = Path(sys.executable).parent
    for tool, *arguments in [
        ["iree-import-onnx", "model.onnx", "--opset-version", "17", "-o", "torch.mlir"],
        ["iree-opt", "torch.mlir", f"--pass-pipeline=builtin.module({PIPELINE})", "-o", "module.mlir"],
    ]:
        subprocess.run([tools / tool, *arguments], cwd=folder, check=True)
    (folder / "torch.mlir").unlink()


if __name__ == "__main__":
    main()
