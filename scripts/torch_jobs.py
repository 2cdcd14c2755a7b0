"""PyTorch's side of the benchmarks: the jobs of `exner bench`, on a Hugging Face BERT.

Each function builds its batches in advance, and returns the work that is to be timed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

Sentences = list[list[int]]
Work = Callable[[], object]

STEP_SENTENCES = 32


def padded_batches(sentences: Sentences, size: int) -> list[tuple[Tensor, Tensor]]:
    """Ids, and which of them are real."""
    batches = []
    for first in range(0, len(sentences), size):
        rows = [torch.tensor(ids) for ids in sentences[first : first + size]]
        real = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        batches.append((pad_sequence(rows, batch_first=True), real))
    return batches


def precision_of(device: str, precision: str) -> Any:
    torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
    return torch.autocast(device, torch.bfloat16, enabled=precision == "bf16")


def inference(
    model: Any, sentences: Sentences, size: int, device: str = "cpu", precision: str = "fp32"
) -> Work:
    """In batches sorted by length. As in exner, the hidden states stay on the device."""
    batches = padded_batches(sorted(sentences, key=len), size)

    def work() -> None:
        model.eval()
        with torch.inference_mode(), precision_of(device, precision):
            for ids, real in batches:
                mask = real.to(device) if size > 1 else None
                model(ids.to(device), attention_mask=mask)
        if device == "cuda":
            torch.cuda.synchronize()

    return work


def training(model: Any, losses: list[Callable[[], Tensor]]) -> Work:
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)

    def work() -> None:
        model.train()
        for loss_of_batch in losses:
            loss = loss_of_batch()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            loss.item()

    return work


def padded_training(
    model: Any,
    sentences: Sentences,
    device: str = "cpu",
    precision: str = "fp32",
    size: int = STEP_SENTENCES,
) -> Work:
    """Hugging Face's own forward. The loss is the mean square of the real tokens' states."""

    def loss(ids: Tensor, real: Tensor) -> Tensor:
        real = real.to(device)
        with precision_of(device, precision):
            hidden: Tensor = model(ids.to(device), attention_mask=real).last_hidden_state
        return (hidden.square().mean(-1) * real).sum() / real.sum()

    return training(model, [partial(loss, *batch) for batch in padded_batches(sentences, size)])


def packed_forward(model: Any, ids: Tensor, real: Tensor) -> Tensor:
    """The same weights on [tokens, dim] rows. Only attention sees padding."""
    count, length = ids.shape
    rows = real.flatten().nonzero().squeeze(1)
    x: Tensor = model.embeddings(
        ids.flatten()[None, rows],
        position_ids=rows[None] % length,
        token_type_ids=torch.zeros_like(rows[None]),
    )[0]

    def by_head(packed: Tensor) -> Tensor:
        padded = packed.new_zeros(count * length, packed.shape[1]).index_copy_(0, rows, packed)
        return padded.view(count, length, model.config.num_attention_heads, -1).transpose(1, 2)

    for layer in model.encoder.layer:
        heads = layer.attention.self
        attended = functional.scaled_dot_product_attention(
            by_head(heads.query(x)),
            by_head(heads.key(x)),
            by_head(heads.value(x)),
            attn_mask=real.bool()[:, None, None],
            dropout_p=heads.dropout.p if model.training else 0,
        )
        attended = attended.transpose(1, 2).reshape(count * length, -1).index_select(0, rows)
        middle = layer.attention.output(attended, x)
        x = layer.output(layer.intermediate(middle), middle)
    return x


def packed_training(
    model: Any, sentences: Sentences, device: str = "cpu", precision: str = "fp32"
) -> Work:
    def loss(ids: Tensor, real: Tensor) -> Tensor:
        with precision_of(device, precision):
            hidden = packed_forward(model, ids.to(device), real.to(device))
        return hidden.square().mean()

    return training(
        model, [partial(loss, *batch) for batch in padded_batches(sentences, STEP_SENTENCES)]
    )


def through_onednn(model: Any) -> Any:
    """Moves the fp32 linear layers off MKL, which is half as fast on some AMD processors."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
            layer.register_forward_hook(lambda _, inputs, output: output.to_dense())
    return model
