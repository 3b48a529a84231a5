"""The Debian package, and clcc_add_model after find_package and FetchContent."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from building import SHAPES, builds_its_own_runtime, run

from harness import ROOT, Builder, assert_close


def save_convolution(path, side, seed=0):
    model = Builder(seed=seed)
    x = model.feed(np.arange(3 * side * side, dtype=np.float32).reshape(1, 3, side, side) % 7, "x", ["N", 3, "S", "S"])
    model.output(model.node("Conv", x, model.weight([4, 3, 3, 3]), name="y"))
    case = model.save(path.parent)
    onnx.save(model.proto(), path, save_as_external_data=True, location=f"{path.stem}.weights", size_threshold=0)
    return case


def write_project(folder, *lines):
    (folder / "CMakeLists.txt").write_text("\n".join(["cmake_minimum_required(VERSION 4.4)", *lines, ""]))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


def assert_links_two_models(build, project, *getting_clcc):
    cases = [save_convolution(project / "a.onnx", 5), save_convolution(project / "b.onnx", 6, seed=1)]
    shutil.copy(Path(__file__).with_name("two_models.cpp"), project)
    write_project(
        project,
        "project(app CXX)",
        "set(CMAKE_CXX_STANDARD 23)",
        *getting_clcc,
        "clcc_add_model(first MODEL a.onnx GPU bifrost DIM N=1 S=5)",
        "clcc_add_model(second MODEL b.onnx SHAPE x=1x3x6x6 CONV_METHOD gemm)",
        "add_executable(app two_models.cpp)",
        "target_link_libraries(app PRIVATE first second)",
    )
    build(project, project / "build")
    for case, line in zip(cases, run(project / "build/app").splitlines(), strict=True):
        assert_close([np.array(line.split(","), np.float32)], [case.reference()[0].ravel()])


def test_two_models_from_the_package(installed, project):
    assert_links_two_models(installed.cmake, project, "find_package(clcc 0.1 REQUIRED)")


@builds_its_own_runtime
def test_two_models_from_a_git_url(project, tmp_path):
    # A repository of the working tree, so that the test sees what is not yet committed.
    git = ["git", "--git-dir", tmp_path / "clcc.git", "--work-tree", ROOT, "-c", "user.name=a", "-c", "user.email=a@b"]
    run("git", "init", "--bare", "--initial-branch=main", tmp_path / "clcc.git")
    run(*git, "add", "--all")
    run(*git, "commit", "--message=All", "--no-gpg-sign")

    def build(source, folder):
        run("cmake", "-S", source, "-B", folder, "-G", "Ninja")
        run("cmake", "--build", folder, "--target", "app")

    declaration = f"FetchContent_Declare(clcc GIT_REPOSITORY file://{tmp_path}/clcc.git GIT_TAG main)"
    assert_links_two_models(build, project, "include(FetchContent)", declaration, "FetchContent_MakeAvailable(clcc)")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_model_is_compiled_again_only_after_a_change(installed, project, generator):
    save_convolution(project / "a.onnx", 5)
    (project / "a.tuning").write_text("clcc-tuning 1\n")
    (project / "main.c").write_text("int main(void) { return 0; }\n")
    compiler = Path(shutil.copy(installed.prefix / "bin/clcc", project.parent))
    write_project(
        project,
        "project(app C)",
        "find_package(clcc REQUIRED)",
        "clcc_add_model(first MODEL a.onnx SHAPE x=1x3x5x5 TUNING a.tuning)",
        "add_executable(app main.c)",
        "target_link_libraries(app PRIVATE first)",
    )
    installed.run("cmake", "-S", project, "-B", project / "build", "-G", generator, f"-DCLCC_EXECUTABLE={compiler}")

    def compiles():
        return "Compiling the model" in installed.run("cmake", "--build", project / "build")

    assert compiles() and not compiles()
    for unrelated in ["main.c", "CMakeLists.txt"]:
        (project / unrelated).touch()
        assert not compiles(), unrelated
    for changed in [project / "a.onnx", project / "a.weights", project / "a.tuning", compiler]:
        changed.touch()
        assert compiles() and not compiles(), changed


def test_new_weights_reach_the_program(installed, project):
    assert_links_two_models(installed.cmake, project, "find_package(clcc REQUIRED)")
    before = run(project / "build/app").splitlines()
    weights = project / "a.weights"
    (2 * np.fromfile(weights, np.float32)).tofile(weights)
    installed.run("cmake", "--build", project / "build")
    after = run(project / "build/app").splitlines()
    assert_close([np.array(after[0].split(","), np.float32)], [2 * np.array(before[0].split(","), np.float32)])
    assert after[1] == before[1]


def test_a_mistyped_keyword_is_named(installed, project):
    write_project(project, "project(app C)", "find_package(clcc REQUIRED)", "clcc_add_model(a MODEL a.onnx TARGET g52)")
    assert "TARGET;g52" in installed.run("cmake", "-S", project, "-B", project / "build", status=1)


def test_each_compile_option_has_a_keyword(installed):
    function = (installed.prefix / "share/cmake/clcc/clccAddModel.cmake").read_text()
    options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", installed.run("clcc", "--help"), re.MULTILINE)
    keywords = {option[2:].upper().replace("-", "_") for option in options}
    unneeded = {"HELP", "VERSION", "DUMP_IR", "OUTPUT", "DEPFILE", "TARGET"}
    assert "PRECISION" in keywords
    assert [keyword for keyword in keywords - unneeded if keyword not in function] == []


@pytest.mark.parametrize(("command", "option"), [("clcc", r"\-\-spirv"), ("clcc-run", r"\-\-save\-binary")])
def test_manual_pages(installed, command, option):
    page = (installed.prefix / f"share/man/man1/{command}.1").read_text()
    assert page.startswith(f".TH {command.upper()} 1") and f".B {option}" in page


@pytest.mark.parametrize(
    ("line", "completed"),
    [
        ("clcc m.onnx --prec", "--precision"),
        ("clcc m.onnx --precision fp1", "fp16"),
        ("clcc m.onnx -t bif", "bifrost"),
        ("clcc evalu", "evaluate"),
        ("clcc-run plan --save", "--save-binary"),
    ],
)
def test_completion(installed, tmp_path, line, completed):
    words = line.split()
    script = """source "$1"; COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
                _clcc "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    source = installed.prefix / "share/bash-completion/completions" / words[0]
    assert installed.run("bash", "-c", script, "bash", source, *words, folder=tmp_path).split() == [completed]


def test_the_same_bytes_in_any_folder(installed, tmp_path, offline_tools):
    plans = []
    for folder, model, variables in [
        ("a", "shapes.onnx", {}),
        ("b/c d", tmp_path / "b/c d/shapes.onnx", {"TZ": "UTC-9"}),
    ]:
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(SHAPES, tmp_path / folder)
        plan = tmp_path / folder / f"plan{len(plans)}"
        flags = "-t", "g610", "--precision=fp16", "--spirv", "--spir"
        installed.run("clcc", model, "-o", plan, *flags, folder=tmp_path / folder, **variables)
        plans.append({file.name: file.read_bytes() for file in plan.iterdir()})
    assert len(plans[0]) == 7 and plans[0] == plans[1]
