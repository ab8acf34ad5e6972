"""The tensors in a model's inputs and outputs, by name."""

import copy
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

Change = Callable[[str, Tensor], Any]


def map_tensors(change: Change, node: Any, path: str = "", around: tuple[int, ...] = ()) -> Any:
    """`node` with what `change` makes of each tensor in it, which gets a path such as `layers.0.keys`.

    It looks into lists, dictionaries and the attributes of objects, such as a cache. What holds no changed
    tensor is not copied.
    """
    if isinstance(node, Tensor):
        return change(path, node)
    if isinstance(node, Mapping):
        parts = dict(node)
    elif isinstance(node, list | tuple):
        parts = dict(zip(getattr(node, "_fields", range(len(node))), node, strict=True))
    else:
        parts = {} if callable(node) or inspect.ismodule(node) else getattr(node, "__dict__", {})
    if id(node) in around:
        return node
    inside = (*around, id(node))
    new = {
        key: map_tensors(change, part, f"{path}.{key}" if path else str(key), inside)
        for key, part in parts.items()
    }
    if all(new[key] is part for key, part in parts.items()):
        return node
    if isinstance(node, list | tuple):
        return getattr(node, "_make", type(node))(new.values())
    changed = copy.copy(node)
    for key, part in new.items():
        (changed if isinstance(node, Mapping) else vars(changed))[key] = part
    return changed


def map_inputs(
    change: Change, model: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The same for the arguments of a call, which go by the names of `forward`'s parameters."""
    parameters = inspect.signature(model.forward).parameters.values()
    names = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
    names += [f"args.{index}" for index in range(len(args) - len(names))]
    positional = tuple(map_tensors(change, value, name) for name, value in zip(names, args, strict=False))
    return positional, {name: map_tensors(change, value, name) for name, value in kwargs.items()}


def named_outputs(outputs: Any) -> dict[str, Tensor]:
    """The tensors that a model has returned."""
    found: dict[str, Tensor] = {}
    map_tensors(lambda path, tensor: found.setdefault(path or "output", tensor), outputs)
    return found


def named_weights(model: nn.Module) -> list[tuple[list[str], Tensor]]:
    """Each parameter and buffer once, with all its names."""
    named: dict[Tensor, list[str]] = {}
    for name, tensor in (
        *model.named_parameters(remove_duplicate=False),
        *model.named_buffers(remove_duplicate=False),
    ):
        named.setdefault(tensor, []).append(name)
    return [(names, tensor) for tensor, names in named.items()]


def saved_names(model: nn.Module) -> set[str]:
    """The weights that each checkpoint has. A `transformers` model lists the buffers that one may lack."""
    optional = getattr(model, "_keys_to_ignore_on_load_missing", None) or ()
    buffers = (name for name, _ in model.named_buffers(remove_duplicate=False))
    return model.state_dict().keys() - {it for it in buffers if any(re.search(key, it) for key in optional)}


def has_values(tensor: Tensor) -> bool:
    """Whether it is neither on the `meta` device nor fake."""
    return not tensor.is_meta and not isinstance(tensor, torch._subclasses.FakeTensor)
