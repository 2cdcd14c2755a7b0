"""ONNX Runtime's side of the benchmarks.

The graph is written directly in the fused operators that its transformer optimiser aims for, so the
result does not depend on whether an exporter and that optimiser suit each other.
"""

import os
import tempfile
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and starts with the import

import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from torch_jobs import Sentences, Work, padded_batches

VERSION = onnxruntime.__version__


def fused_graph(model: Any, depth: int) -> Any:
    nodes: list[Any] = []
    weights: list[Any] = []

    def name_of(value: Any) -> str:
        if isinstance(value, str):
            return value
        weights.append(numpy_helper.from_array(value.detach().numpy(), f"w{len(weights)}"))
        return str(weights[-1].name)

    def add(op: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> list[str]:
        names = [f"n{len(nodes)}_{i}" for i in range(outputs)]
        domain = "" if op == "MatMul" else "com.microsoft"
        given = [name_of(value) for value in inputs]
        nodes.append(helper.make_node(op, given, names, names[0], domain=domain, **attributes))
        return names

    def project_and_norm(block: Any, x: str, residual: str) -> str:
        [product] = add("MatMul", x, block.dense.weight.T)
        norm = [block.LayerNorm.weight, block.LayerNorm.bias, block.dense.bias]
        return add("SkipLayerNormalization", product, residual, *norm, epsilon=epsilon)[0]

    epsilon, e = model.config.layer_norm_eps, model.embeddings
    tables = [e.word_embeddings, e.position_embeddings, e.token_type_embeddings, e.LayerNorm]
    inputs = ["ids", "types", *(table.weight for table in tables), e.LayerNorm.bias, "real"]
    x, lengths = add("EmbedLayerNormalization", *inputs, outputs=2, epsilon=epsilon)
    for layer in model.encoder.layer[:depth]:
        qkv = [layer.attention.self.query, layer.attention.self.key, layer.attention.self.value]
        weight, bias = torch.cat([p.weight for p in qkv]).T, torch.cat([p.bias for p in qkv])
        heads = model.config.num_attention_heads
        [attended] = add("Attention", x, weight, bias, lengths, num_heads=heads)
        middle = project_and_norm(layer.attention.output, attended, x)
        [raised] = add("MatMul", middle, layer.intermediate.dense.weight.T)
        [activated] = add("BiasGelu", raised, layer.intermediate.dense.bias)
        x = project_and_norm(layer.output, activated, middle)

    shape = ["batch", "length"]
    graph = helper.make_graph(
        nodes,
        "bert",
        [
            helper.make_tensor_value_info(n, TensorProto.INT32, shape)
            for n in ["ids", "types", "real"]
        ],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, [*shape, model.config.hidden_size])],
        weights,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def feeds(sentences: Sentences, size: int) -> list[dict[str, Any]]:
    return [
        {"ids": ids.int().numpy(), "types": 0 * ids.int().numpy(), "real": real.int().numpy()}
        for ids, real in padded_batches(sentences, size)
    ]


def open_session(model: Any, threads: int, depth: int, int8: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(fused_graph(model, depth), path)
        if int8:
            types = {"DefaultTensorType": TensorProto.FLOAT}
            quantize_dynamic(
                path, path, op_types_to_quantize=["MatMul", "Attention"], extra_options=types
            )
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def inference(session: Any, sentences: Sentences, size: int) -> Work:
    """In batches sorted by length."""
    batches = feeds(sorted(sentences, key=len), size)

    def work() -> None:
        for batch in batches:
            session.run(None, batch)

    return work
