"""The peers that exner meets in each job on one model, each at its best settings."""

import copy
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import onnx_jobs
import openvino_jobs
import torch
import torch_jobs
from peer import seconds_of, settle
from torch_jobs import Sentences, Work

Maker = Callable[[Sentences, int], Work]  # the second argument is the batch size

BATCH_SIZES = [4, 8, 16, 32]
HINTS = {"bulk": ["latency", "throughput"], "single": ["latency"]}
TOLERANCES = {"fp32": 1e-4, "bf16": 0.05, "int8": 0.15}  # of the error's norm over the states'


class Peers:
    """Converts and compiles each peer once, when it is first needed. `model` is never changed."""

    def __init__(self, model: Any, threads: int) -> None:
        self.model = model.eval()
        depth = model.config.num_hidden_layers
        graph = cache(lambda masked: openvino_jobs.convert(model, masked))
        self.openvino = cache(
            lambda kind, precision, hint: openvino_jobs.compile_graph(
                graph(kind == "bulk"), threads, precision, hint
            )
        )
        self.onnx = cache(
            lambda precision: onnx_jobs.open_session(model, threads, depth, precision == "int8")
        )
        self.torch = cache(
            lambda precision: copy.deepcopy(model).bfloat16() if precision == "bf16" else model
        )

    def makers(self, kind: str, precision: str) -> dict[str, Maker]:
        makers: dict[str, Maker] = {}
        if precision != "bf16":
            makers["ONNX Runtime"] = partial(onnx_jobs.inference, self.onnx(precision))
        for hint in HINTS[kind]:
            compiled = self.openvino(kind, precision, hint)
            makers[f"OpenVINO, {hint} hint"] = partial(openvino_jobs.inference, compiled)
        if precision != "int8":
            makers["PyTorch"] = partial(torch_jobs.inference, self.torch(precision))
        return makers

    def trainers(self, precision: str, sentences: Sentences) -> dict[str, Work]:
        """Each trains a copy of its own."""
        fresh = partial(copy.deepcopy, self.model)
        works = {
            "PyTorch, padded": torch_jobs.padded_training(fresh(), sentences, "cpu", precision),
            "PyTorch, packed": torch_jobs.packed_training(fresh(), sentences, "cpu", precision),
        }
        if precision == "fp32" and torch.backends.mkldnn.is_available():  # bf16 uses it already
            model = torch_jobs.through_onednn(fresh())
            works["PyTorch, packed, oneDNN"] = torch_jobs.packed_training(model, sentences)
        return works

    def works(self, kind: str, precision: str, sentences: Sentences) -> dict[str, Work]:
        """Each has already run, as its warm-up."""
        if kind == "bulk":
            makers = self.makers(kind, precision)
            best = {name: best_batch(make, sentences) for name, make in makers.items()}
            return {f"{name}, batches of {size}": work for name, (size, work) in best.items()}
        if kind == "single":
            works = {n: make(sentences, 1) for n, make in self.makers(kind, precision).items()}
        else:
            works = self.trainers(precision, sentences)
        for work in works.values():
            work()
        return works


def best_batch(make: Maker, sentences: Sentences) -> tuple[int, Work]:
    """Times each size, and the best two again."""
    works = {size: make(sentences, size) for size in BATCH_SIZES}
    settle()
    trials = sorted((seconds_of(work), size) for size, work in works.items())
    _, size = min(trials + [(seconds_of(works[size]), size) for _, size in trials[:2]])
    return size, works[size]


def check_peers(peers: Peers, kind: str, precision: str, sentences: Sentences) -> None:
    """The peers that are written or converted here must compute what Hugging Face does."""
    sentences = sentences[: 1 if kind == "single" else 8]
    [(ids, real)] = torch_jobs.padded_batches(sentences, 8)
    with torch.no_grad():
        expected = peers.model(ids, attention_mask=real).last_hidden_state[real.bool()]

    def check(name: str, states: Any) -> None:
        error = float((torch.as_tensor(states) - expected).norm() / expected.norm())
        if not error <= TOLERANCES[precision]:
            raise SystemExit(f"{name} in {precision} differs from Hugging Face by {error:.2%}")

    if kind == "train":
        with torch.no_grad(), torch_jobs.precision_of("cpu", precision):
            check("Packed PyTorch", torch_jobs.packed_forward(peers.model, ids, real))
        return
    kept = real.bool().numpy()
    if precision == "fp32":
        [batch] = onnx_jobs.feeds(sentences, 8)
        check("ONNX Runtime", peers.onnx(precision).run(None, batch)[0][kept])
    for hint in HINTS[kind]:
        compiled = peers.openvino(kind, precision, hint)
        check("OpenVINO", compiled(openvino_jobs.feeds(compiled, sentences, 8)[0])[0][kept])
