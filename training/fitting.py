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
from torch.utils.data import DataLoader, IterableDataset

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_ENCODER_RATE = 0.35  # of the decoder's, to keep what ImageNet taught
_LARGE_RATE = 1.2e-4  # of a teacher's pretrained part

Batches = Callable[[np.random.Generator], Iterator[list[torch.Tensor]]]


class _Stream(IterableDataset):
    def __init__(self, batches: Batches) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[list[torch.Tensor]]:
        return self.batches(np.random.default_rng(torch.initial_seed()))  # each worker's own


def _optimisers(network: nn.Module, rate: float) -> tuple[list[torch.optim.Optimizer], list[tuple]]:
    """Muon for the wide kernels and AdamW for the rest. Also pairs each kernel with its matrix."""
    named = {name: p for name, p in network.named_parameters() if ".large." not in name}
    large = [p for name, p in network.named_parameters() if name not in named]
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

    gentle = {"params": large, "peak": _LARGE_RATE * rate}
    optimisers = [
        torch.optim.Muon(groups(matrices, 0.012), weight_decay=0.03, ns_steps=4),
        torch.optim.AdamW([*groups(others, 0.003), gentle], weight_decay=0, fused=True),
    ]
    return optimisers, list(zip(kernels.values(), matrices.values(), strict=True))


def fit(
    network: nn.Module,
    loss: Callable[..., torch.Tensor],
    batches: Batches,
    steps: int,
    checkpoint: Path,
    rate: float = 1.0,
    minutes: float = np.inf,
    workers: int = 0,
) -> nn.Module:
    """Train, going on from `checkpoint` if it exists. Returns the averaged weights.

    The schedule hurries where `steps` would take longer than `minutes`.
    """
    network.to(DEVICE, memory_format=torch.channels_last)
    optimisers, kernels = _optimisers(network, rate)
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.97), use_buffers=True)
    kept, step, spent = [network, averaged, *optimisers], 0, 0.0
    if checkpoint.exists():
        (step, spent), *states = torch.load(checkpoint, DEVICE, weights_only=True)
        for part, state in zip(kept, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(step)
    torch.backends.cudnn.benchmark = True
    on_gpu = DEVICE == "cuda"
    stream = iter(DataLoader(_Stream(batches), None, num_workers=workers, pin_memory=on_gpu))
    loss = torch.compile(loss, disable=on_gpu)  # there, compiling takes longer than it saves
    terms_so_far, start = [], time.time() - spent
    progress = max(step / steps, spent / 60 / minutes)
    while progress < 1:
        batch = [part.to(DEVICE, non_blocking=True) for part in next(stream)]
        terms = loss(network, *batch)
        network.zero_grad()
        terms.sum().backward()
        for kernel, matrix in kernels:
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        step, spent = step + 1, time.time() - start
        progress = max(step / steps, spent / 60 / minutes)
        pace = min(step / 60, 1, max(1.5 * (1 - progress), 0.01))
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * pace
            optimiser.step()
        if step % 5 == 0:
            averaged.update_parameters(network)
        terms_so_far.append(terms.detach())
        if step % 500 == 0 or progress >= 1:
            means, terms_so_far = torch.stack(terms_so_far).mean(0).cpu().numpy(), []
            print(step, f"{spent:.0f} s", means.round(4), flush=True)
            new = checkpoint.with_suffix(".new")
            torch.save([(step, spent), *(part.state_dict() for part in kept)], new)
            new.replace(checkpoint)
    return averaged.module.cpu()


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
