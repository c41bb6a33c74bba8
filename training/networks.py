"""The two networks. Each is the first three stages of an ImageNet ResNet-18 and a light decoder."""

from itertools import pairwise

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

PRETRAINED = "timm/resnet18.a1_in1k"
STYLES = ("reference", "CHASE_DB1", "ORVS", "ARIA", "FIVES")


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Block(nn.Module):
    """ResNet's basic block, with the parameter names of the pretrained file."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = _layer(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (self.downsample(x) + change).relu()


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(5, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256, 2), Block(256, 256))
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights["conv1.weight"] = functional.pad(weights["conv1.weight"], (0, 0, 0, 0, 0, 2))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, x: torch.Tensor, hint: torch.Tensor | float = 0.0) -> list[torch.Tensor]:
        """Features at a half, a quarter, an eighth and a sixteenth of the size."""
        half = self.bn1(self.conv1(x)).relu()
        quarter = self.layer1(functional.max_pool2d(half, 3, 2, 1))
        eighth = self.layer2(quarter) + hint
        return [half, quarter, eighth, self.layer3(eighth)]


class Decoder(nn.Module):
    """Widens the view by one more halving, then climbs back through the encoder's features."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.context = nn.Sequential(_layer(256, 128, 3, 2), Block(128, 128), Block(128, 128))
        self.skip = nn.ModuleList(
            _layer(a, b, 1)[:2] for a, b in zip((256, 128, 64, 64), widths, strict=False)
        )
        self.narrow = nn.ModuleList(_layer(a, b, 1)[:2] for a, b in pairwise((128, *widths)))
        self.blend = nn.ModuleList(Block(width, width) for width in widths)

    def forward(self, features: list[torch.Tensor]) -> list[torch.Tensor]:
        levels = [self.context(features[-1])]
        for skip, narrow, blend, fine in zip(
            self.skip, self.narrow, self.blend, features[::-1], strict=False
        ):
            coarse = functional.interpolate(narrow(levels[-1]), scale_factor=2.0)
            levels.append(blend((coarse + skip(fine)).relu()))
        return levels


class LandmarkNetwork(nn.Module):
    """Reads a thumbnail of the whole field.

    At a quarter of its size: the disc, its centre and the fovea. At a 32nd: the log of an average
    disc's radius over 16 pixels, and whether this is a retina.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(), Decoder((96, 64, 32))
        self.places, self.whole = nn.Conv2d(32, 3, 1), nn.Conv2d(128, 2, 1)
        self.places.bias.data = torch.tensor([-3.0, -6, -6])
        self.whole.weight.data *= 0.1

    def forward(self, overview: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        levels = self.decoder(self.encoder(overview))
        return self.places(levels[-1]), self.whole(levels[0])


class VesselNetwork(nn.Module):
    """Reads the standard frame.

    At full size: vessel and centreline. At half: artery, vein, fork, crossing and the flow's two
    parts. At a sixteenth: where vessels are gradable.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(), Decoder((128, 96, 64, 32))
        self.bearings = nn.Conv2d(4, 128, 1, bias=False)
        self.lines, self.traits = nn.Conv2d(32, 4 * 2, 1), nn.Conv2d(32, 6, 1)
        self.gradable = nn.Conv2d(128, 1, 1)
        self.sharpen = nn.Sequential(nn.Conv2d(5, 8, 3, 1, 1), nn.ReLU(), nn.Conv2d(8, 2, 3, 1, 1))
        # How thick and how far each set's annotators draw. It is learnt apart, and not shipped.
        self.styles = nn.Parameter(torch.zeros(len(STYLES), 2, 32))
        self.bearings.weight.data *= 0.2
        self.sharpen[2].weight.data *= 0.1
        self.lines.bias.data.fill_(-2.2)
        self.traits.bias.data = torch.tensor([0.0, 0, -4, -4, 0, 0])

    def forward(
        self, contrast: torch.Tensor, bearings: torch.Tensor, style: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        levels = self.decoder(self.encoder(contrast, self.bearings(bearings)))
        half = levels[-1]
        blocks = self.lines(half)
        if style is not None:
            mixing = self.styles[style] * (style > 0)[:, None, None]
            blocks = blocks + torch.einsum("nkc,nchw->nkhw", mixing, half).repeat_interleave(4, 1)
        lines = functional.pixel_shuffle(blocks, 2)
        lines = lines + self.sharpen(torch.cat([lines / 4, contrast[:, :3].to(lines.dtype)], 1))
        return lines, self.traits(half), self.gradable(levels[1])
