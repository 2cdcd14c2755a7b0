"""OpenVINO's side of the benchmarks."""

import copy
import sys
from typing import Any

import numpy
import torch
from torch_jobs import Sentences, Work, padded_batches

# Importing OpenVINO sends telemetry, unless this module is missing: then it uses a stub of its own.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
from openvino import opset13  # noqa: E402

VERSION = openvino.__version__.partition("-")[0]
INT8_GROUP = 128  # activations that share a scale


def convert(model: Any, masked: bool) -> Any:
    """Attention is exported as plain products, of which OpenVINO fuses more than of SDPA."""
    model = copy.deepcopy(model).eval()
    model.set_attn_implementation("eager")
    [(ids, real)] = padded_batches([[1, 2, 3], [1, 2]], 2)
    example = {"input_ids": ids, "attention_mask": real} if masked else {"input_ids": ids}
    shapes = {name: [torch.export.Dim.DYNAMIC] * 2 for name in example}
    return openvino.convert_model(torch.export.export(model, (), example, dynamic_shapes=shapes))


def with_int8_weights(graph: Any) -> Any:
    """Each output's weights get a scale. OpenVINO then quantises the activations as it runs."""
    graph = graph.clone()
    for product in (op for op in graph.get_ops() if op.get_type_name() == "MatMul"):
        source = product.input_value(1).get_node()
        if source.get_type_name() == "Constant":
            scales = abs(source.data).max(axis=1, keepdims=True) / 127
            rounded = opset13.constant((source.data / scales).round().astype(numpy.int8))
            weights = opset13.multiply(opset13.convert(rounded, "f32"), scales)
            product.input(1).replace_source_output(weights.output(0))
    return graph


def compile_graph(graph: Any, threads: int, precision: str, hint: str) -> Any:
    """The hint is latency, where the threads share a request, or throughput, with one each."""
    settings = {
        "PERFORMANCE_HINT": hint.upper(),
        "NUM_STREAMS": str(threads if hint == "throughput" else 1),
        "INFERENCE_NUM_THREADS": threads,
        # Left alone, it picks bf16 wherever the processor has it.
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
    }
    if precision == "int8":
        graph = with_int8_weights(graph)
        settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = INT8_GROUP
    compiled = openvino.Core().compile_model(graph, "CPU", settings)
    layers = [op.get_rt_info()["layerType"].value for op in compiled.get_runtime_model().get_ops()]
    if "Softmax" in layers:
        print(f"  OpenVINO has not fused attention in {precision}")
    return compiled


def feeds(compiled: Any, sentences: Sentences, size: int) -> list[list[Any]]:
    return [
        [tensor.numpy() for tensor in batch[: len(compiled.inputs)]]
        for batch in padded_batches(sentences, size)
    ]


def inference(compiled: Any, sentences: Sentences, size: int) -> Work:
    """In batches sorted by length. The longest go first, so that the streams end together."""
    batches = feeds(compiled, sorted(sentences, key=len), size)[::-1]
    streams = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
    request = compiled.create_infer_request()
    queue = openvino.AsyncInferQueue(compiled, 2 * streams)  # so that no stream waits for Python

    def in_turn() -> None:
        for batch in batches:
            request.infer(batch, share_inputs=True, share_outputs=True)

    def at_once() -> None:
        for batch in batches:
            queue.start_async(batch, share_inputs=True)
        queue.wait_all()

    return at_once if streams > 1 else in_turn
