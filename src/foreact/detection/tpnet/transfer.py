"""Starts a network from a trained one: the single-frame stage, or an earlier model."""

from typing import cast

import torch

from foreact.core.errors import SettingError
from foreact.detection.tpnet.network import Branch, TpnetNetwork
from foreact.detection.tpnet.priors import PER_CELL


def start_from(network: TpnetNetwork, trained: TpnetNetwork, same_classes: bool) -> None:
    """Take the trunks, and those heads that mean the same in both."""
    ours, theirs = network.config, trained.config
    for name in ("trunk", "width"):
        if getattr(ours, name) != getattr(theirs, name):
            raise SettingError(
                f"The model to start from has another {name}. "
                f"Add --set {name}={getattr(theirs, name)}."
            )
    if not set(ours.modalities) <= set(theirs.modalities):
        raise SettingError(
            f"The model to start from has only one stream. Add --set streams={theirs.streams}."
        )
    for name, trunk in network.encoder.trunks.items():
        trunk.load_state_dict(trained.encoder.trunks[name].state_dict())

    sources = cast(dict[str, Branch], dict(trained.heads.branches))
    for name, branch in cast(dict[str, Branch], dict(network.heads.branches)).items():
        names = ours.modalities if name == "fused" else [name]
        heads = [head for head in branch.outputs if same_classes or head != "classes"]
        if ours.timing == theirs.timing and (
            ours.streams == theirs.streams or name in sources.keys() - {"fused"}
        ):
            for head in heads:
                branch.get_submodule(head).load_state_dict(
                    sources[name].get_submodule(head).state_dict()
                )
        elif ours.warm_heads and len(theirs.timing.offsets) == 1 and names[0] in sources:
            for head in heads:
                _warm(network, branch, head, [sources[modality] for modality in names])


@torch.no_grad()
def _warm(network: TpnetNetwork, branch: Branch, head: str, singles: list[Branch]) -> None:
    """Make `head` answer as the single-frame heads would.

    The class is the mean over frames and modalities, and each box is that of the nearer frame.
    """
    timing = network.config.timing
    if head == "classes":
        reads = torch.full((1, timing.frames), 1 / timing.frames)
    else:
        offsets = (
            timing.offsets[: timing.frames] if head == "tube" else timing.offsets[timing.frames :]
        )
        reads = torch.eye(timing.frames)[[-1 if offset > 0 else 0 for offset in offsets]]
    sources = [single.head("classes" if head == "classes" else "tube") for single in singles]
    for layer, priors, *layers in zip(branch.head(head), PER_CELL, *sources, strict=True):
        weights = [each.weight for each in layers]
        joined = (
            torch.stack(weights).sum(0)
            if network.config.streams == "sum"
            else torch.cat(weights, 1)
        )
        spread = torch.einsum("kf,pocyx->pkofcyx", reads, joined.unflatten(0, (priors, -1)))
        bias = torch.stack([each.bias for each in layers]).sum(0).view(priors, 1, -1)
        layer.load_state_dict(
            {
                "weight": spread.reshape(layer.weight.shape) / len(layers),
                "bias": bias.expand(-1, len(reads), -1).flatten() / len(layers),
            }
        )
