"""A recurrent layer's state can stay on the device between runs."""

from pathlib import Path

import numpy as np
from building import run

from harness import Builder, assert_close, call


def test_steps_in_turn_equal_the_whole_sequence(installed, tmp_path):
    model = Builder()
    x = model.feed(np.float32([-1, 0, 1, 2]).reshape(4, 1, 1), declared=["steps", 1, 1])
    inputs = x, model.weight([1, 24, 1]), model.weight([1, 24, 8]), "", "", model.feed(np.zeros([1, 1, 8], np.float32))
    model.output(model.node_outputs("GRU", *inputs, count=2, hidden_size=8)[1])
    case = model.save(tmp_path)
    call("clcc", case.model, "-o", tmp_path, "--name", "gru", "--dim", "steps=1")
    sources = Path(__file__).with_name("stream.c"), tmp_path / "gru.c"
    printed = run(installed.link(tmp_path / "stream", *sources, f"-I{tmp_path}"))
    assert_close([np.array(printed.split(), np.float32)], [case.reference()[0].ravel()])
