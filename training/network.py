"""Train the network on a CPU and export it for onnxruntime."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from training import targets
from training.augment import CANVAS, augmented
from training.datasets import cases
from training.unet import UNet

PATCH, BATCH = 256, 4
SHARE = {"DRIVE": 0.55, "HRF": 0.33, "CHASE_DB1": 0.12}
LOSS_WEIGHTS = torch.tensor([1.5, 3.0, 1.5, 1.5, 0.5, 0.5, 2.0, 3.0, 0.5, 0.5])


def batches(examples: list[targets.Example], rng: np.random.Generator) -> Iterator[list]:
    sources = [example.source for example in examples]
    chance = np.array([SHARE[source] / sources.count(source) for source in sources])
    pool: list[tuple] = []
    while True:
        while len(pool) < 160:
            example = examples[rng.choice(len(examples), p=chance / chance.sum())]
            image, maps = augmented(example, rng)
            for row, col in rng.integers(0, CANVAS - PATCH, (13, 2)):
                window = np.s_[:, row : row + PATCH, col : col + PATCH]
                if image[window][-1].mean() > 0.5:
                    pool.append((image[window], maps[window], example.labelled))
        chosen = [pool.pop(rng.integers(len(pool))) for _ in range(BATCH)]
        yield [torch.from_numpy(np.stack(part)) for part in zip(*chosen, strict=True)]


def loss(net: UNet, image: torch.Tensor, maps: torch.Tensor, labelled: torch.Tensor):
    with torch.autocast("cpu", torch.bfloat16):
        output = net(image.contiguous(memory_format=torch.channels_last))
    inside, line = image[:, -1], maps[:, targets.CENTRELINE]
    terms = []
    for k in range(targets.OUTPUTS):
        logit, target, weight = output[:, k].float(), maps[:, k], inside
        if k >= targets.FLOW_ROW:
            error, weight = (logit - target) ** 2, inside * maps[:, targets.FLOW_KNOWN]
        else:
            error = functional.binary_cross_entropy_with_logits(logit, target, reduction="none")
        if k in (targets.ARTERY, targets.VEIN):
            weight = inside * maps[:, targets.KIND_KNOWN]
        if k == targets.CENTRELINE:
            weight = inside * (1 + line)  # a missed stretch costs a whole branch
        terms.append(((error * weight).mean(dim=(1, 2)) * labelled[:, k]).mean())
    return torch.stack(terms)


def train(net: UNet, examples: list[targets.Example], steps: int, seed: int, out: Path) -> None:
    kernels = [p for name, p in net.named_parameters() if p.ndim == 4 and name[0] in "dnu"]
    others = [p for p in net.parameters() if not any(p is kernel for kernel in kernels)]
    # Muon takes matrices; these are views of the channels-last kernels.
    matrices = [p.data.permute(0, 2, 3, 1).view(len(p), -1) for p in kernels]
    optimisers = [
        torch.optim.Muon(matrices, lr=0.012, weight_decay=0.02),
        torch.optim.AdamW(others, lr=0.004, weight_decay=0),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda s: min((s + 1) / 60, 1, 1.4 * (1 - s / steps)))
        for o in optimisers
    ]
    compiled, total, start = torch.compile(loss), 0, time.time()
    stream = batches(examples, np.random.default_rng(seed))
    for step in range(1, steps + 1):
        terms = compiled(net, *next(stream))
        net.zero_grad()
        (terms @ LOSS_WEIGHTS).backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        total += terms.detach()
        if step % 100 == 0:
            print(step, f"{time.time() - start:.0f} s", (total.numpy() / 100).round(4), flush=True)
            torch.save(net.state_dict(), out.with_suffix(".pt"))
            total = 0


def export(net: UNet, out: Path) -> None:
    sides = {2: 32 * torch.export.Dim("rows", min=2), 3: 32 * torch.export.Dim("cols", min=2)}
    program = torch.onnx.export(
        net.eval().to(memory_format=torch.contiguous_format),
        (torch.zeros(1, 5, 256, 256),),
        input_names=["contrast"],
        output_names=["maps"],
        dynamic_shapes=(sides,),
        verbose=False,
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of the training machine
    program.save(out, external_data=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="the .onnx file; a .pt checkpoint goes beside it")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from")
    parser.add_argument("--without", choices=list(SHARE), help="leave one data set out")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(args.seed)
    net = UNet().to(memory_format=torch.channels_last)
    if args.start:
        net.load_state_dict(torch.load(args.start, weights_only=True))
    chosen = [case for case in cases(args.data, "training") if case.source != args.without]
    args.out.parent.mkdir(parents=True, exist_ok=True)
    train(net, [targets.example(case) for case in chosen], args.steps, args.seed, args.out)
    export(net, args.out)


if __name__ == "__main__":
    main()
