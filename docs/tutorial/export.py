"""Exports a small transformer to model.mlir, and the names of its arguments to model.names."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch_mlir import fx

BATCH, TOKENS, WIDTH, HEADS, LAYERS = 8, 16, 64, 4, 2


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.mlp_norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.attention_norm(x)
        q, k, v = (
            linear(normed).view(BATCH, TOKENS, HEADS, -1).transpose(1, 2)
            for linear in (self.q, self.k, self.v)
        )
        weights = torch.softmax(q @ k.transpose(2, 3) * q.shape[-1] ** -0.5, dim=-1)
        x = x + self.out((weights @ v).transpose(1, 2).reshape(x.shape))
        return x + self.down(torch.relu(self.up(self.mlp_norm(x))))


class WeightsAsArguments(nn.Module):
    """Calls `model` with the weights that it is passed, so that none becomes a constant."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        # In a tuple, the model is no submodule, and its own weights are not exported.
        self.hidden = (model,)
        self.weights = dict(model.named_parameters()) | dict(model.named_buffers())

    def forward(self, x: Tensor, *weights: Tensor) -> Tensor:
        return torch.func.functional_call(self.hidden[0], dict(zip(self.weights, weights)), (x,))


def main() -> None:
    model = WeightsAsArguments(nn.Sequential(*(Layer() for _ in range(LAYERS))).eval())
    arguments = {"x": torch.randn(BATCH, TOKENS, WIDTH)} | model.weights
    examples = [tensor.detach().clone() for tensor in arguments.values()]
    module = fx.export_and_import(model, *examples, output_type="linalg-on-tensors")
    Path("model.mlir").write_text(str(module), encoding="utf-8")
    Path("model.names").write_text("".join(f"{name}\n" for name in arguments), encoding="utf-8")


if __name__ == "__main__":
    main()
