"""The mixtures of experts in `transformers`, with static shapes."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from shardwright._errors import Unsupported


@contextlib.contextmanager
def dense_experts(model: nn.Module) -> Iterator[None]:
    """Lets every expert of `model` see every token, since how many it is routed depends on their values."""
    mixtures = [it for it in model.modules() if _are_experts(it)]
    for experts in mixtures:
        vars(experts)["forward"] = functools.partial(_forward, experts)
    try:
        yield
    finally:
        for experts in mixtures:
            del vars(experts)["forward"]


def _are_experts(module: nn.Module) -> bool:
    marks = ("has_gate", "has_bias", "is_transposed", "down_proj", "config")
    return all(hasattr(module, it) for it in marks) and "forward" not in vars(module)


def _forward(experts: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    def project(inputs: Tensor, name: str) -> Tensor:
        weights: Tensor = getattr(experts, name)
        product = inputs @ (weights if experts.is_transposed else weights.mT)
        return product.add(getattr(experts, f"{name}_bias")[:, None]) if experts.has_bias else product

    if getattr(experts, "has_post_expert_norm", False):
        raise Unsupported("experts with a norm of their own cannot be exported")
    if experts.has_gate:
        inner = experts._apply_gate(project(hidden_states, "gate_up_proj"))
    else:
        inner = experts.act_fn(project(hidden_states, "up_proj"))
    is_picked = top_k_index == torch.arange(len(experts.down_proj))[:, None, None]
    shares = torch.where(is_picked, top_k_weights, 0).sum(-1, keepdim=True)
    # What an expert makes of a token that is not its own may overflow.
    outputs = torch.where(is_picked.any(-1, keepdim=True), project(inner, "down_proj"), 0)
    return (outputs * shares).sum(0).to(hidden_states.dtype)
