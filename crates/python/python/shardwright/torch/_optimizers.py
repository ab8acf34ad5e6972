"""PyTorch's optimisers as functions from old values to new ones."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from shardwright._errors import Unsupported

Group = Mapping[str, Any]
STEP = "optimizer.step"


def state_name(kind: str, weight: str) -> str:
    """It ends like the weight's, so that a pattern such as `*.q_proj.weight` covers both."""
    return f"optimizer.{kind}.{weight}"


def with_state_names(weight: list[str]) -> list[str]:
    """The names of a weight, and those that its state may have."""
    return [*weight, *(state_name(kind, weight[0]) for kind in ("momentum_buffer", "exp_avg", "exp_avg_sq"))]


def state_kinds(optimizer: torch.optim.Optimizer, group: Group) -> tuple[str, ...]:
    """What `optimizer` keeps for each weight of a group. All of it starts from zeros."""
    for option in ("amsgrad", "dampening", "maximize"):
        if group.get(option):
            raise Unsupported(f"a training step cannot be exported with the optimiser's `{option}`")
    if type(optimizer) is torch.optim.SGD:
        return ("momentum_buffer",) if group["momentum"] else ()
    if type(optimizer) in (torch.optim.Adam, torch.optim.AdamW):
        return ("exp_avg", "exp_avg_sq")
    raise Unsupported(
        f"a training step can be exported with SGD, Adam or AdamW, not {type(optimizer).__name__}"
    )


def update(
    group: Group, weight: Tensor, gradient: Tensor, state: list[Tensor], step: Tensor | None
) -> list[Tensor]:
    """The new weight, and then its new state. `step` counts this one too, and only Adam has it."""
    rate, decay = float(group["lr"]), group["weight_decay"]
    if decay and group.get("decoupled_weight_decay"):
        weight = weight * (1 - rate * decay)
    elif decay:
        gradient = gradient + decay * weight
    if step is None:
        if state:
            state = [group["momentum"] * state[0] + gradient]
            gradient = gradient + group["momentum"] * state[0] if group["nesterov"] else state[0]
        return [weight - rate * gradient, *state]
    first, second = map(float, group["betas"])
    mean = first * state[0] + (1 - first) * gradient
    square = second * state[1] + (1 - second) * (gradient * gradient)
    scale = (square / (1 - second**step)).sqrt() + group["eps"]
    return [weight - rate / (1 - first**step) * mean / scale, mean, square]
