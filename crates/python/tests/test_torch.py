"""Exports of small models, checked and run against PyTorch."""

import copy
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import torch
import transformers
from jobs.train_torch import batch, llama
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch._subclasses import FakeTensorMode
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh

import shardwright.torch

TENSOR_PARALLEL = """
version = 1
grid = { axes = ["data", "model"], shape = [2, 2] }
shard = [
  { arguments = "{input_ids,labels}", split = [["data"], []] },
  { arguments = "*{q_proj,k_proj,v_proj,gate_proj,up_proj,tokens,head}.weight", split = [["model"], []] },
  { arguments = "*.{o,down}_proj.weight", split = [[], ["model"]] },
]
"""
FSDP = """
version = 1
grid = { axes = ["data"], shape = [4] }
shard = [
  { arguments = "*norm.weight", split = [["data"]] },
  { arguments = ["input_ids", "labels", "*.weight"], split = [["data"], []] },
]
"""
BOTH = TENSOR_PARALLEL.replace('[["model"], []]', '[["model", "data"], []]').replace(
    '[[], ["m', '[["data"], ["m'
)
IDS = torch.randint(0, 64, (2, 8), generator=torch.Generator().manual_seed(0))
needs_mpi = pytest.mark.skipif(
    not (shutil.which("mlir-opt-22") and shutil.which("mpicc")), reason="needs MLIR and an MPI"
)


def command(folder: Path, words: str) -> None:
    subprocess.run([sys.executable, "-m", "shardwright", *words.split()], cwd=folder, check=True)


def run(
    folder: Path, program: shardwright.torch.Program, inputs: dict[str, Tensor], more: str = ""
) -> dict[str, Tensor]:
    """The results of the native program on two ranks, by a found plan."""
    program.save(folder / "model.mlir")
    save_file(inputs, folder / "in.safetensors")
    command(folder, "plan model.mlir --machine cpu --devices 2 -o plan.toml")
    command(folder, "partition model.mlir --plan plan.toml --deny-fallback -o model.spmd.mlir")
    command(folder, f"run model.mlir --plan plan.toml --inputs in.safetensors {more} -o out.safetensors")
    results = load_file(folder / "out.safetensors")
    return {name: results[f"result{index}"] for index, name in enumerate(program.results)}


def gpt2() -> tuple[Any, dict[str, Tensor]]:
    config = transformers.GPT2Config(
        vocab_size=64, n_embd=32, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
    )
    return transformers.GPT2LMHeadModel(config), {"input_ids": IDS}


def t5() -> tuple[Any, dict[str, Tensor]]:
    config = transformers.T5Config(vocab_size=64, d_model=32, d_kv=8, d_ff=64, num_layers=1, num_heads=4)
    inputs = {"input_ids": IDS, "attention_mask": (IDS > 9).long(), "decoder_input_ids": IDS[:, :4].clone()}
    return transformers.T5ForConditionalGeneration(config), inputs


def vit() -> tuple[Any, dict[str, Tensor]]:
    config = transformers.ViTConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64, image_size=32
    )
    return transformers.ViTForImageClassification(config), {"pixel_values": torch.randn(2, 3, 32, 32)}


def test_a_buffer_that_a_checkpoint_may_lack_is_a_constant() -> None:
    sizes = dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "d_model", "vocab_size"], 64)
    config = transformers.BartConfig(encoder_layers=1, decoder_layers=1, **sizes)
    model = transformers.BartForConditionalGeneration(config).eval()
    arguments = shardwright.torch.export(model, kwargs={"input_ids": IDS}).arguments
    assert "final_logits_bias" in model.state_dict()
    assert "final_logits_bias" not in arguments
    assert "model.shared.weight" in arguments


@needs_mpi
@pytest.mark.parametrize("make", [gpt2, t5, vit])
def test_a_saved_model_runs_from_its_sharded_bf16_checkpoint(make: Any, tmp_path: Path) -> None:
    model, inputs = make()
    model.to(torch.bfloat16).save_pretrained(tmp_path / "checkpoint", max_shard_size="8KB")
    model = model.float().eval()
    results = run(tmp_path, shardwright.torch.export(model, kwargs=inputs), inputs, "--inputs checkpoint")
    torch.testing.assert_close(results["logits"], model(**inputs).logits, rtol=1e-4, atol=1e-4)


@needs_mpi
@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.SGD])
def test_a_training_step_updates_as_the_optimizer_does(kind: Any, tmp_path: Path) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(64, 8), nn.BatchNorm1d(8), nn.Linear(8, 64), nn.Flatten(0, 1))
    options = {"lr": 0.1, "weight_decay": 0.1} | (
        {"momentum": 0.9} if kind is torch.optim.SGD else {"eps": 1e-3}
    )
    optimizer = kind(model.parameters(), **options)

    def loss(scores: Tensor) -> Tensor:
        return nn.functional.cross_entropy(scores, torch.arange(16), ignore_index=3)

    def step() -> dict[str, Tensor]:
        optimizer.zero_grad()
        loss(model(IDS)).backward()
        optimizer.step()
        values = dict(model.state_dict())
        for name, weight in model.named_parameters():
            state = optimizer.state[weight].items()
            values |= {
                "optimizer.step" if key == "step" else f"optimizer.{key}.{name}": it for key, it in state
            }
        return copy.deepcopy(values)

    before, program = step(), shardwright.torch.export(model, (IDS,), train=optimizer, loss=loss)
    results = run(tmp_path, program, before | {"input": IDS})
    del results["loss"]
    torch.testing.assert_close(results, step(), rtol=1e-4, atol=1e-5)


@needs_mpi
def test_a_mixture_of_experts_trains_as_in_pytorch(tmp_path: Path) -> None:
    sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 16, "num_local_experts": 4}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    model = transformers.MixtralForCausalLM(transformers.MixtralConfig(num_hidden_layers=1, **sizes, **heads))
    inputs, optimizer = {"input_ids": IDS, "labels": IDS.clone()}, torch.optim.SGD(model.parameters(), lr=10)
    program = shardwright.torch.export(model, kwargs=inputs, train=optimizer)
    results = run(tmp_path, program, inputs | model.state_dict())
    model(**inputs).loss.backward()
    optimizer.step()
    for name, weight in model.named_parameters():
        torch.testing.assert_close(results[name], weight, rtol=1e-4, atol=1e-5)


class Picking(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("picks", torch.tensor([3, 0]), persistent=False)

    def forward(self, x: Tensor, by_value: bool = False) -> Tensor:
        return x[x > 0].unique_consecutive() if by_value else x[self.picks]


@needs_mpi
def test_a_constant_may_be_an_index(tmp_path: Path) -> None:
    inputs = {"x": torch.randn(4, 6)}
    results = run(tmp_path, shardwright.torch.export(Picking(), kwargs=inputs), inputs)
    assert torch.equal(results["output"], inputs["x"][[3, 0]])


def test_a_shape_that_depends_on_values_is_refused() -> None:
    with pytest.raises(shardwright.Unsupported, match="depends on values"):
        shardwright.torch.export(Picking(), (torch.randn(4), True))


def test_a_llama_and_its_step_are_right_and_the_step_feeds_itself() -> None:
    model, plan = llama().eval(), shardwright.Plan(TENSOR_PARALLEL)
    forward = shardwright.torch.export(model, kwargs={"input_ids": IDS, "use_cache": False})
    assert forward.arguments == ("input_ids", *dict(model.named_parameters()))
    assert forward.results == ("logits",)
    step = shardwright.torch.export(model, kwargs={"input_ids": IDS, "labels": IDS}, train=True)
    for program in (forward, step):
        program.check(plan)
    report = step.explain(shardwright.Plan(FSDP))
    layouts = {it["name"]: it["layout"]["split"] for it in report["arguments"]}
    assert all(it["layout"]["split"] == layouts[it["name"]] for it in report["results"][1:])


@pytest.mark.parametrize("context", [torch.device("meta"), FakeTensorMode()])
def test_a_model_without_values_is_exported(context: Any) -> None:
    with context:
        model = nn.Sequential(nn.Linear(1 << 20, 1 << 20), nn.GELU())
        x = torch.empty(4, 1 << 20)
    program = shardwright.torch.export(model, (x,), train=True, loss=torch.sum)
    assert program.results[:3] == ("loss", "0.weight", "optimizer.exp_avg.0.weight")
    assert "tensor<1048576x1048576xf32>" in program.text


def test_a_llama_trains_on_four_processes_as_on_one(tmp_path: Path) -> None:
    found = shardwright.torch.export(llama(), kwargs=batch(), train=True).plan(devices=4, machine="cpu")
    plans = {"tensor": TENSOR_PARALLEL, "fsdp": FSDP, "both": BOTH, "found": str(found)}
    for name, text in plans.items():
        (tmp_path / name).write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"--master-addr=127.0.0.1 --master-port={free.getsockname()[1]}"
    job = [sys.executable, *f"-m torch.distributed.run --nproc-per-node=4 {address}".split()]
    job += [str(Path(__file__).parent / "jobs" / "train_torch.py"), *plans]
    printed = subprocess.check_output(
        job, cwd=tmp_path, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, text=True
    )
    runs = {run["plan"]: run for run in map(json.loads, re.findall(r"^\{.*", printed, re.MULTILINE))}
    assert [round(runs[name]["held"], 2) for name in ("tensor", "fsdp", "both")] == [0.5, 0.25, 0.25]
    assert runs["fsdp"]["collectives"]["reduce_scatter"] == len(list(llama().parameters()))
    assert "found" in runs


@pytest.fixture
def mesh() -> Any:
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=4)
    yield init_device_mesh("cpu", (2, 2), mesh_dim_names=("model", "data"))
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (
            'arguments = "weight", split = [["data", "model"], []]',
            r"\[\['data', 'model'\], \[\]\] of `weight`",
        ),
        ('product_of = "weight", split = [["data"], []]', "inside the model"),
        ("arguments = 1, split = []", "select them by name"),
        ('arguments = "bias", split = [["data"], []]', "`bias` has 1"),
    ],
)
def test_what_dtensor_cannot_express_is_named_and_changes_nothing(
    mesh: DeviceMesh, entry: str, words: str
) -> None:
    model = nn.Linear(4, 6)
    plan = shardwright.Plan(
        f'version = 1\ngrid = {{ axes = ["data", "model"], shape = [2, 2] }}\nshard = [{{ {entry} }}]'
    )
    with pytest.raises(shardwright.Error, match=words):
        shardwright.torch.parallelize(model, plan, mesh)
    assert all(type(it) is nn.Parameter for it in model.parameters())
