"""Run by `torchrun`: trains a small Llama by each plan file given, and compares it with one process."""

import collections
import copy
import json
import sys

import torch
import transformers
from torch import Tensor, nn
from torch.distributed import checkpoint
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode

import shardwright.torch

STEPS = 4


def llama() -> nn.Module:
    torch.manual_seed(0)
    sizes = {"vocab_size": 128, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=4, num_key_value_heads=2)
    return transformers.LlamaForCausalLM(config)


def batch() -> dict[str, Tensor]:
    """Its rows have different numbers of labels, so the mean of the processes' losses is not the loss."""
    ids = torch.randint(0, 128, (8, 16), generator=torch.Generator().manual_seed(1))
    return {"input_ids": ids, "labels": ids.masked_fill(torch.arange(16) < torch.arange(8)[:, None], -100)}


def train(model: nn.Module) -> tuple[list[float], dict[str, int]]:
    """The losses, and the collectives of a step."""
    optimizer, losses = torch.optim.AdamW(model.parameters(), lr=1e-2), []
    with CommDebugMode() as collectives:
        for _ in range(STEPS):
            loss = model(**batch()).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
    counts = collections.Counter[str]()
    for op, count in collectives.get_comm_counts().items():
        counts[op.__name__.removesuffix("_tensor").removesuffix("_into")] += count // STEPS
    return losses, counts


def restored(plan: shardwright.Plan, mesh: DeviceMesh, folder: str) -> nn.Module:
    """A model of which no process has ever held more than its shards."""
    with torch.device("meta"):
        model = llama()
    shardwright.torch.parallelize(model, plan, mesh).to_empty(device="cpu")
    model.model.rotary_emb = type(model.model.rotary_emb)(model.config)
    checkpoint.load(model.state_dict(), storage_reader=checkpoint.HuggingFaceStorageReader(folder))
    return model


def main() -> None:
    torch.distributed.init_process_group("gloo")
    whole = llama()
    whole.save_pretrained("checkpoint")
    torch.distributed.barrier()
    expected, _ = train(copy.deepcopy(whole))
    for path in sys.argv[1:]:
        plan = shardwright.Plan.load(path)
        mesh = init_device_mesh("cpu", tuple(plan.grid.values()), mesh_dim_names=tuple(plan.grid))
        model = shardwright.torch.parallelize(copy.deepcopy(whole), plan, mesh)
        losses, counts = train(model)
        torch.testing.assert_close(losses, expected, rtol=1e-4, atol=1e-5)
        if path == sys.argv[1]:
            assert train(restored(plan, mesh, "checkpoint")) == (losses, counts)
        held = sum(it.to_local().numel() for it in model.parameters()) / sum(
            it.numel() for it in whole.parameters()
        )
        if torch.distributed.get_rank() == 0:
            print(json.dumps({"plan": path, "held": held, "collectives": counts, "losses": losses}))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
