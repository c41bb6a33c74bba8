"""The training loop that both networks share, and their export for onnxruntime."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

_ENCODER_RATE = 0.35  # of the decoder's, to keep what ImageNet taught


def fit(
    network: nn.Module,
    loss: Callable[..., torch.Tensor],
    batches: Callable[[np.random.Generator], Iterator[list[torch.Tensor]]],
    steps: int,
    checkpoint: Path,
    rate: float = 1.0,
) -> nn.Module:
    """Train on a CPU, going on from `checkpoint` if it exists. Returns the averaged weights."""
    network.to(memory_format=torch.channels_last)
    named = dict(network.named_parameters())
    kernels = {name: p for name, p in named.items() if p.ndim == 4 and min(p.shape[:2]) >= 32}
    # Muon takes matrices; these are views of the channels-last kernels.
    matrices = {name: p.data.permute(0, 2, 3, 1).view(len(p), -1) for name, p in kernels.items()}
    others = {name: p for name, p in named.items() if name not in kernels}

    def groups(parameters: dict, peak: float) -> list[dict]:
        return [
            {"params": [p for name, p in parameters.items() if ("encoder" in name) == early]}
            | {"peak": peak * rate * (_ENCODER_RATE if early else 1)}
            for early in (True, False)
        ]

    optimisers = [
        torch.optim.Muon(groups(matrices, 0.012), weight_decay=0.03, ns_steps=4),
        torch.optim.AdamW(groups(others, 0.003), weight_decay=0),
    ]
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.97), use_buffers=True)
    kept, done = [network, averaged, *optimisers], 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(kept, states, strict=True):
            part.load_state_dict(state)
    compiled, stream = torch.compile(loss), batches(np.random.default_rng(done))
    total, start = 0, time.time()
    for step in range(done + 1, steps + 1):
        terms = compiled(network, *next(stream))
        network.zero_grad()
        terms.sum().backward()
        for name, matrix in matrices.items():
            matrix.grad = kernels[name].grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(step / 60, 1, 1.5 * (1 - step / steps) + 0.01)
            optimiser.step()
        if step % 5 == 0:
            averaged.update_parameters(network)
        total += terms.detach()
        if step % 100 == 0:
            print(step, f"{time.time() - start:.0f} s", (total.numpy() / 100).round(4), flush=True)
            total = 0
            torch.save(
                [step, *(part.state_dict() for part in kept)], checkpoint.with_suffix(".new")
            )
            checkpoint.with_suffix(".new").replace(checkpoint)
    return averaged.module


def export(network: nn.Module, inputs: dict[str, torch.Tensor], out: Path) -> None:
    """Write ONNX for any size in steps of 32, with the large weights stored at half precision."""
    rows, columns = torch.export.Dim("rows", min=2), torch.export.Dim("columns", min=2)
    sides = [x.shape[-1] // 8 for x in inputs.values()]
    program = torch.onnx.export(
        network.eval().to(memory_format=torch.contiguous_format),
        tuple(inputs.values()),
        input_names=list(inputs),
        dynamic_shapes=[{2: side * rows, 3: side * columns} for side in sides],
        verbose=False,
    )
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]  # stack traces, with the paths of the training machine
    for weights in graph.initializer:
        if np.prod(weights.dims) > 1000:
            name, values = weights.name, numpy_helper.to_array(weights)
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
    onnx.save(model, out)
