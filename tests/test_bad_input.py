"""Bad input gets exit status 1 and a message with the cause and the remedy. An earlier plan stays whole."""

import numpy as np
import pytest

from harness import Builder, Device, Refused, call


def save_model(folder, operator="Relu"):
    model = Builder()
    image = model.feed(model.random_array([1, 4]), "image", declared=["batch", 4])
    model.output(model.node(operator, image, name="only_node"))
    return model.save(folder)


def assert_refused(*arguments, saying, **options):
    with pytest.raises(Refused) as refusal:
        call(*arguments, **options)
    assert [part for part in saying if part not in str(refusal.value)] == [], refusal.value


@pytest.fixture
def case(tmp_path):
    return save_model(tmp_path)


@pytest.fixture
def assert_does_not_compile(case):
    """Compiles into the folder of a good plan, which must keep every byte."""
    folder = case.compile().folder
    before = {file: file.read_bytes() for file in folder.iterdir()}

    def check(model, *flags, saying):
        assert_refused("clcc", model, "-o", folder, *flags, saying=saying)
        assert {file: file.read_bytes() for file in folder.iterdir()} == before

    return check


def test_no_such_file(assert_does_not_compile, case, tmp_path):
    assert_does_not_compile(tmp_path / "model.onnx", saying=[str(tmp_path / "model.onnx"), "No such file"])
    assert_does_not_compile(case.model, "--dim=batch=1", "--tuning=absent.txt", saying=["absent.txt", "No such file"])
    assert_does_not_compile(case.model, "--bind=image=absent.npy", saying=["absent.npy", "No such file"])


@pytest.mark.parametrize(
    "content", [b"", b"<!DOCTYPE html>\n", b"PK\x03\x04" + bytes(60)], ids=["empty", "html", "zip"]
)
def test_not_onnx(assert_does_not_compile, tmp_path, content):
    (tmp_path / "model.onnx").write_bytes(content)
    assert_does_not_compile(tmp_path / "model.onnx", saying=["model.onnx", "ONNX"])


def test_truncated_model(assert_does_not_compile, case):
    case.model.write_bytes(case.model.read_bytes()[:40])
    assert_does_not_compile(case.model, saying=["model.onnx", "ONNX"])


def test_unknown_operator(assert_does_not_compile, tmp_path):
    model = save_model(tmp_path, "Frobnicate").model
    assert_does_not_compile(model, "--dim=batch=1", saying=["Frobnicate", "only_node"])


def test_unfixed_dimension(assert_does_not_compile, case):
    assert_does_not_compile(case.model, saying=["image", "--dim batch="])


def test_mistyped_names(assert_does_not_compile, case):
    assert_does_not_compile(case.model, "--shape=imgae=1x4", saying=["imgae", "did you mean 'image'?"])
    assert_does_not_compile(case.model, "--dim=bacth=1", saying=["bacth", "did you mean 'batch'?"])
    assert_does_not_compile(case.model, "--dim=batch=1", "--stop-at=only_nod", saying=["did you mean 'only_node'?"])
    assert_does_not_compile(case.model, "--dim=batch=1", "--image-input=imgae=rgb", saying=["did you mean 'image'?"])
    assert_does_not_compile(case.model, f"--bind=imgae={case.input_files['image']}", saying=["did you mean 'image'?"])


def test_shape_that_the_model_forbids(assert_does_not_compile, case):
    assert_does_not_compile(case.model, "--shape=image=1x5", saying=["image", "1x5", "4"])


@pytest.mark.parametrize("tool", ["clcc-run", "clcc"])
def test_wrong_tensor_files(case, tmp_path, tool):
    subject = [case.compile().folder] if tool == "clcc-run" else ["evaluate", case.model, "--dim=batch=1"]
    command = [tool, *subject, "--output-dir", tmp_path / "out"]
    file = tmp_path / "given.npy"
    np.save(file, np.zeros([4, 1], np.float32))
    assert_refused(*command, f"--input=image={file}", saying=["given.npy", "image", "4x1", "1x4"])
    np.save(file, np.zeros([1, 4], np.int32))
    assert_refused(*command, f"--input=image={file}", saying=["given.npy", "image", "int32", "float32"])
    assert_refused(*command, f"--input=imgae={file}", saying=["imgae", "did you mean 'image'?"])
    assert_refused(*command, saying=["--input image="])
    file.write_text("1, 2, 3, 4\n")
    assert_refused(*command, f"--input=image={file}", saying=["given.npy", "numpy.save"])
    assert not (tmp_path / "out/output_0.npy").exists()


def test_no_opencl_device(case, tmp_path):
    (tmp_path / "vendors").mkdir()
    nothing = Device({"OCL_ICD_VENDORS": str(tmp_path / "vendors")})
    command = ["clcc", case.model, "--dim=batch=1", "-o", tmp_path / "plan"]
    call(*command, "-t", "bifrost", device=nothing)
    assert_refused(*command, "-t", "native", device=nothing, saying=["OpenCL", "-t"])
    assert_refused("clcc-run", tmp_path / "plan", *case.input_flags, device=nothing, saying=["OpenCL", "install"])


def test_no_such_device(case):
    command = ["clcc-run", case.compile().folder, *case.input_flags, "--device", "Abacus"]
    assert_refused(*command, saying=["Abacus", "Portable Computing Language"])


def test_no_plan_to_run(case, tmp_path):
    assert_refused("clcc-run", tmp_path / "absent", saying=["absent", "No such file"])
    assert_refused("clcc-run", case.model, saying=["model.onnx", "plan"])
    assert_refused("clcc-run", case.model.parent, saying=[".plan", "clcc"])
