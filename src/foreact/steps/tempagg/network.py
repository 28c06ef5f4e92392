"""TempAgg: each branch couples one recent window with the spanning past at every scale."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from foreact.steps.tempagg.attention import NonLocal
from foreact.steps.tempagg.config import TempAggConfig


class Logits(NamedTuple):
    branches: list[Tensor]  # (branches, B, classes) of the action, then of the verb and the noun
    goals: list[Tensor]  # (B, classes) for each level


class Coupling(nn.Module):
    def __init__(self, snippets: int, width: int, config: TempAggConfig) -> None:
        super().__init__()
        recent = config.recent_snippets
        self.self_attn = NonLocal(snippets, snippets, width, config.latent, config.dropout)
        self.cross_attn = NonLocal(recent, snippets, width, config.latent, config.dropout)
        self.recent_mlp = _mlp(2 * recent * width, config)
        self.context_mlp = _mlp((snippets + 2 * recent) * width, config)

    def forward(self, spanning: Tensor, recent: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, H) recent and context vectors."""
        spanning = self.self_attn(spanning, spanning).relu()
        both = torch.cat([self.cross_attn(recent, spanning).relu(), recent], 1).flatten(1)
        return self.recent_mlp(both), self.context_mlp(torch.cat([spanning.flatten(1), both], 1))


class Branch(nn.Module):
    """The aggregation block, and its heads."""

    def __init__(self, width: int, classes: Mapping[str, int], config: TempAggConfig) -> None:
        super().__init__()
        snippets = config.spanning_snippets
        self.scales = nn.ModuleList(Coupling(count, width, config) for count in snippets)
        self.merge = nn.Linear(len(snippets) * config.hidden, config.hidden)
        self.heads = nn.ModuleDict(
            {kind: nn.Linear(2 * config.hidden, count) for kind, count in classes.items()}
        )

    def forward(self, spanning: Sequence[Tensor], recent: Tensor) -> tuple[Tensor, Tensor]:
        pairs = (scale(past, recent) for scale, past in zip(self.scales, spanning, strict=True))
        recents, contexts = zip(*pairs, strict=True)
        return self.merge(torch.cat(recents, 1)), torch.stack(contexts).amax(0)


class TempAgg(nn.Module):
    def __init__(
        self, width: int, classes: Mapping[str, int], goals: Sequence[int], config: TempAggConfig
    ) -> None:
        """`classes` counts the actions and then, if they have heads, the verbs and the nouns."""
        super().__init__()
        count = len(config.recent_s)
        self._groups = [*config.spanning_snippets, *[config.recent_snippets] * count]
        self.branches = nn.ModuleList(Branch(width, classes, config) for _ in range(count))
        self.goal_heads = nn.ModuleList(nn.Linear(count * config.hidden, size) for size in goals)

    def forward(self, snippets: Tensor) -> Logits:
        """From (B, snippets, D): the spanning groups, then each branch's recent one."""
        groups, count = snippets.split(self._groups, 1), len(self.branches)
        contexts, logits = [], []
        for branch, own in zip(self.branches, groups[-count:], strict=True):
            assert isinstance(branch, Branch)
            recent, context = branch(groups[:-count], own)
            both = torch.cat([recent, context], 1)
            contexts.append(context)
            logits.append([head(both) for head in branch.heads.values()])
        return Logits(
            [torch.stack(kind) for kind in zip(*logits, strict=True)],
            [head(torch.cat(contexts, 1)) for head in self.goal_heads],
        )


class Summed(nn.Module):
    """What is exported: each kind's logits added over the branches, then the goals'."""

    def __init__(self, network: TempAgg) -> None:
        super().__init__()
        self.network = network

    def forward(self, snippets: Tensor) -> tuple[Tensor, ...]:
        logits = self.network(snippets)
        return (*(kind.sum(0) for kind in logits.branches), *logits.goals)


def _mlp(inputs: int, config: TempAggConfig) -> nn.Module:
    layers = OrderedDict[str, nn.Module](
        hidden=nn.Linear(inputs, config.hidden),
        relu=nn.ReLU(),
        dropout=nn.Dropout(config.dropout),
        out=nn.Linear(config.hidden, config.hidden),
    )
    return nn.Sequential(layers)
