"""Two vessel networks that are too large to ship. They label photographs for the one that does."""

from pathlib import Path

import timm
import torch
from torch import nn
from torch.nn import functional

from training.networks import Encoder, VesselNetwork


class CloseEncoder(nn.Module):
    """An ImageNet ConvNeXt, which reads the frame at twice its size."""

    widths = (96, 192, 384, 768)

    def __init__(self) -> None:
        super().__init__()
        self.large = timm.create_model(
            "convnext_tiny.fb_in22k", pretrained=True, num_classes=0, drop_path_rate=0.15
        )
        self.field, self.hint = nn.Conv2d(2, 3, 1, bias=False), nn.Conv2d(128, 384, 1, bias=False)
        nn.init.zeros_(self.field.weight)

    def forward(self, x: torch.Tensor, hint: torch.Tensor) -> list[torch.Tensor]:
        x = x[:, :3] + self.field(x[:, 3:])
        x = self.large.stem(functional.interpolate(x, scale_factor=2, mode="bilinear"))
        features = []
        for depth, stage in enumerate(self.large.stages):
            x = stage(x + self.hint(hint) if depth == 3 else x)
            features.append(x)
        return features


class WideEncoder(Encoder):
    """The shipped encoder beside DINOv2, in which each patch attends to the whole crop."""

    def __init__(self) -> None:
        super().__init__()
        self.large = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m",
            pretrained=True,
            dynamic_img_size=True,
            drop_path_rate=0.1,
        )
        self.joins = nn.ModuleList(nn.Conv2d(2 * 384, width, 1) for width in self.widths[2:])

    def forward(self, x: torch.Tensor, hint: torch.Tensor) -> list[torch.Tensor]:
        features = super().forward(x, hint)
        size = [side // 32 * 3 * 14 for side in x.shape[2:]]  # three patches to 32 pixels
        enlarged = functional.interpolate(x[:, :3], size, mode="bilinear")
        layers = self.large.get_intermediate_layers(enlarged, [5, 11], reshape=True, norm=True)
        for level, join in enumerate(self.joins, 2):
            seen, size = join(torch.cat(layers, 1)), features[level].shape[2:]
            features[level] = features[level] + functional.interpolate(seen, size, mode="bilinear")
        return features


ENCODERS = {"shipped": Encoder, "close": CloseEncoder, "wide": WideEncoder}


def vessel_network(encoder: str, checkpoint: Path | None = None) -> VesselNetwork:
    """Build a network on one of `ENCODERS`, with a checkpoint's averaged weights if given."""
    network = VesselNetwork(ENCODERS[encoder]())
    if checkpoint:
        averaged = torch.load(checkpoint, "cpu", weights_only=True)[2]
        network.load_state_dict({name: averaged[f"module.{name}"] for name in network.state_dict()})
    return network
