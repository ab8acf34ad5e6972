"""The interface for MLIR text."""

import _thread
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import shardwright

MODULE = """
func.func @main(%x: tensor<512x256xf32>, %w: tensor<256x256xf32>) -> tensor<512x256xf32> {
  %zeros = arith.constant dense<0.0> : tensor<512x256xf32>
  %y = linalg.matmul ins(%x, %w : tensor<512x256xf32>, tensor<256x256xf32>)
      outs(%zeros : tensor<512x256xf32>) -> tensor<512x256xf32>
  return %y : tensor<512x256xf32>
}
"""
PLAN = """
version = 1
grid = { axes = ["model"], shape = [2] }
shard = [{ arguments = "w", split = [["model"], []] }, { results = 0, split = [] }]
"""


def test_the_functions_and_the_command_agree(tmp_path: Path) -> None:
    model, plan = tmp_path / "model.mlir", tmp_path / "plan.toml"
    model.write_bytes(b"\xef\xbb\xbf" + MODULE.replace("\n", "\r\n").encode())
    shardwright.Plan(PLAN).save(plan)
    command = [sys.executable, "-m", "shardwright", "partition", "-", "--plan", plan]
    expected = subprocess.check_output(command, input=MODULE, text=True)
    assert shardwright.partition(model, plan=plan) == expected
    assert shardwright.partition(MODULE, plan=shardwright.Plan(PLAN)) == expected
    sent = 512 * 256 * 4
    assert shardwright.explain(str(model), plan=plan)["bytes_per_device"] == sent
    assert shardwright.check(model, plan=plan, values={"x": "positive"}) == shardwright.Checked(sent, 1.0)


def test_a_plan_is_found_within_the_memory() -> None:
    plan = shardwright.plan(MODULE, devices=4, machine="cpu")
    assert shardwright.explain(MODULE, plan=pickle.loads(pickle.dumps(plan)))["work"]["ratio"] == 1
    with pytest.raises(shardwright.Error, match="KiB"):
        shardwright.plan(MODULE, devices=4, machine="cpu", memory="1KiB")


def test_an_engine_answers_again_after_an_edit() -> None:
    module = shardwright.Engine().open(MODULE).configure(plan=shardwright.Plan(PLAN))
    assert module.layout("w").shard_type == "tensor<128x256xf32>"
    module.replace(MODULE.replace("256", "64"))
    assert module.layout("w").shard_type == "tensor<32x64xf32>"
    module.edit(0, 0, "?")
    with pytest.raises(shardwright.InvalidInput):
        module.output()
    module.close()
    with pytest.raises(shardwright.RequestError, match="not open"):
        module.output()


def test_exceptions_carry_their_diagnostics() -> None:
    with pytest.raises(shardwright.InvalidInput, match="return %z") as raised:
        shardwright.partition(MODULE.replace("return %y", "return %z"))
    assert [(it.severity, it.line) for it in raised.value.diagnostics] == [("error", 6)]
    with pytest.raises(shardwright.RequestError, match="80GiB"):
        shardwright.partition(MODULE, memory="plenty")
    with pytest.raises(shardwright.RequestError, match="h100"):
        shardwright.partition(MODULE, machine="h101")


def test_a_long_call_lets_other_threads_run_and_heeds_an_interrupt() -> None:
    endless = """
    func.func @main(%x: i64) -> i64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %end = arith.constant 9000000000000 : index
      %y = scf.for %i = %c0 to %end step %c1 iter_args(%a = %x) -> i64 { scf.yield %a : i64 }
      return %y : i64
    }"""
    # A job in the background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        shardwright.check(endless)


def test_no_framework_is_imported_until_it_is_used() -> None:
    code = "import sys, shardwright; print([it for it in ('jax', 'torch', 'numpy') if it in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
