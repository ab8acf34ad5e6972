"""`export`, and the program that it gives."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from shardwright import _files, _text
from shardwright._engine import Checked, Module
from shardwright._errors import RequestError, Unsupported
from shardwright._files import StrPath
from shardwright._plan import Plan
from shardwright._report import Report
from shardwright.torch._experts import dense_experts
from shardwright.torch._structure import named_weights
from shardwright.torch._trace import Loss, trace


@dataclasses.dataclass(frozen=True)
class Program:
    """A model as one MLIR function. `shardwright.Module` describes the options of its methods."""

    text: str = dataclasses.field(repr=False)
    """The module, with the names of its arguments and results."""
    arguments: tuple[str, ...]
    """The inputs, then the weights, then the optimiser's state."""
    results: tuple[str, ...]
    """The outputs. A result with the name of an argument is its new value."""

    def save(self, path: StrPath) -> None:
        """Writes the module, for the command line. It holds no weights."""
        _files.write(path, self.text)

    def plan(
        self,
        *,
        devices: int | None = None,
        machine: StrPath,
        memory: int | str | None = None,
        plan: Plan | StrPath | None = None,
    ) -> Plan:
        """The fastest plan that fits and that `parallelize` can apply. It completes any `plan`."""
        return self._module(plan, machine, memory).plan(devices, dtensor=True)

    def explain(
        self, plan: Plan | StrPath, *, machine: StrPath | None = None, memory: int | str | None = None
    ) -> Report:
        """What a call costs under `plan`, and why."""
        return self._module(plan, machine, memory).explain()

    def check(self, plan: Plan | StrPath, **options: Any) -> Checked:
        """Raises `shardwright.Mismatch` unless the partitioned program gives the whole one's results."""
        return self._module(plan, None, None).check(**options)

    def _module(
        self, plan: Plan | StrPath | None, machine: StrPath | None, memory: int | str | None
    ) -> Module:
        return _text.opened(self.text, "<export>").configure(plan=plan, machine=machine, memory=memory)


def export(
    model: nn.Module,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    train: torch.optim.Optimizer | bool = False,
    loss: Loss | None = None,
) -> Program:
    """Traces a call of `model`, with its weights as arguments.

    Only the shapes and types of inputs and weights count, so they may be on the `meta` device, or fake.

    Args:
        model: It is traced in the mode that it is in, and is not changed.
        args: The positional arguments of the call.
        kwargs: Its keyword arguments.
        train: An optimiser, or `True` for `AdamW` with its defaults. The program is then a training step,
            which gives the loss, the new weights and the new state.
        loss: Gives the loss from the outputs. By default it is their `loss`, or the only output.
    """
    # Only exporting needs torch-mlir.
    from shardwright.torch._lower import lower

    if isinstance(args, torch.Tensor):
        raise RequestError("`args` is a tuple, as in `(x,)`")
    if loss is not None and not train:
        raise RequestError("`loss` needs `train`")
    optimizer = torch.optim.AdamW(model.parameters()) if train is True else train or None
    try:
        with dense_experts(model):
            traced = trace(model, args, kwargs or {}, optimizer, loss)
    except (DataDependentOutputException, DynamicOutputShapeException, GuardOnDataDependentSymNode) as error:
        raise Unsupported(f"a shape or a branch of the model depends on values: {error}") from error
    return Program(lower(traced, _aliases(model)), tuple(traced.arguments), tuple(traced.results))


def _aliases(model: nn.Module) -> dict[str, list[str]]:
    """The other names of each weight: those that it is tied to, and those that its checkpoints use."""
    weights = named_weights(model)
    aliases = {names[0]: names[1:] for names, _ in weights}
    if "transformers" in sys.modules and isinstance(model, sys.modules["transformers"].PreTrainedModel):
        # The library renames some tensors as it loads them, and undoes that when it saves them.
        loading = sys.modules.get("transformers.core_model_loading")
        stand_ins = {name: torch.empty(it.shape, device="meta") for names, it in weights for name in names}
        owners = {stand_ins[name]: names[0] for names, _ in weights for name in names}
        for key, tensor in (loading.revert_weight_conversion(model, stand_ins) if loading else {}).items():
            if tensor in owners and key not in stand_ins:
                aliases[owners[tensor]].append(key)
    return aliases
