"""Files of each format version, as clcc once wrote them, must still load. Never write them again."""

import numpy as np

from harness import ROOT, Builder, Plan, assert_close

FORMATS = ROOT / "tests/formats"


def the_model(folder):
    model = Builder()
    x = model.feed(np.arange(36, dtype=np.float32).reshape(1, 4, 3, 3), "x")
    weights = model.constant(np.arange(32, dtype=np.float32).reshape(8, 4, 1, 1) / 2048)
    model.output(model.node("Tanh", model.node("Conv", x, weights), name="y"))
    return model.save(folder)


def test_a_plan_of_version_1(tmp_path):
    case = the_model(tmp_path)
    assert_close(Plan(FORMATS / "1.plan", case.input_flags).run(), case.reference())


def test_a_tuning_file_of_version_1(tmp_path):
    case = the_model(tmp_path)
    tuned = case.compile("-t", "bifrost", "--tuning", FORMATS / "1.tuning")
    assert "m0=3 n0=2" in tuned.main_launch["schedule"]
    assert "m0=3 n0=2" not in case.compile("-t", "bifrost").main_launch["schedule"]
    assert_close(tuned.run(), case.reference())
