"""The ops that are taken apart before torch-mlir sees them."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

aten = torch.ops.aten
_MEAN = 1


def _nll_loss_backward(
    gradient: Tensor,
    scores: Tensor,
    labels: Tensor,
    weights: Tensor | None,
    reduction: int,
    ignored: int,
    total: Tensor,
) -> Tensor:
    """By a comparison, which is split like the scores, where PyTorch has a scatter by flat indices."""
    gradient = (gradient / total if reduction == _MEAN else gradient).unsqueeze(-1)
    labels = labels.unsqueeze(-1)
    is_label = (torch.arange(scores.shape[-1]) == labels) & (labels != ignored)
    return torch.where(is_label, -gradient if weights is None else -gradient * weights, 0)


def _scatter(tensor: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """As an `index_put`. torch-mlir crashes on the scatter in the gradient of a top-k."""
    if index.dim() == 0:
        return cast(Tensor, NotImplemented)
    places = list(torch.meshgrid([torch.arange(size) for size in index.shape], indexing="ij"))
    places[dim] = index
    return tensor.index_put(tuple(places), source[tuple(slice(size) for size in index.shape)])


def decompositions() -> dict[Any, Callable[..., Any]]:
    """Those of torch-mlir, and a few more."""
    own = {aten.nll_loss_backward.default: _nll_loss_backward, aten.scatter.src: _scatter}
    return {**get_decomposition_table(), **own}
