"""A U-Net that works at half the frame's size and predicts each 2×2 block of pixels."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from training.targets import DISC, FOVEA, OUTPUTS

WIDTHS = (32, 48, 64, 80, 96)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*(_layer(width, width) for _ in range(depth)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.body(x)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([nn.Sequential(_layer(5, 32, 4, 2), Residual(32, 1))])
        self.narrow, self.up = nn.ModuleList(), nn.ModuleList()
        for level, (fine, coarse) in enumerate(pairwise(WIDTHS)):
            depth = 1 if level == 0 else 2
            self.down.append(nn.Sequential(_layer(fine, coarse, 3, 2), Residual(coarse, depth)))
            self.narrow.append(_layer(coarse, fine, 1))
            self.up.append(Residual(fine, 2))
        self.head = nn.Conv2d(WIDTHS[0], 4 * OUTPUTS, 1)
        prior = torch.tensor([-2.0, -2.5, 0, 0, -2, -2, -4, -4, 0, 0])
        self.head.bias.data = prior.repeat_interleave(4)
        self.head.weight.data *= 0.2
        # Landmarks are broad, and would take fine channels away from the vessels.
        self.landmarks = nn.Conv2d(WIDTHS[3], 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for stage in self.down:
            x = stage(x)
            skips.append(x)
        for level in reversed(range(len(self.up))):
            x = functional.interpolate(self.narrow[level](x), scale_factor=2.0)
            x = self.up[level](x + skips[level])
            if level == 3:
                broad = self.landmarks(x)
        fine = functional.pixel_shuffle(self.head(x), 2)
        broad = functional.interpolate(broad, scale_factor=16.0, mode="bilinear") - 3
        return torch.cat([fine[:, :DISC], broad, fine[:, FOVEA + 1 :]], dim=1)
