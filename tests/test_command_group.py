import subprocess
import sys

import pytest

from velador.cli.main import command_targets


def loaded(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_help_loads_no_heavy_library():
    modules = loaded("from velador.cli.main import main; main(['--help'], standalone_mode=False)")
    assert "velador_host.commands" in modules
    assert not modules & {"numpy", "sqlalchemy", "fastapi", "cv2"}


def test_a_node_loads_neither_the_web_stack_nor_the_training_one():
    monitors = ["ppg", "eeg", "eog", "erp", "step_test", "camera_pulse", "expression"]
    modules = loaded("import velador_node.loop, " + ", ".join(f"velador.monitors.{name}" for name in monitors))
    assert not modules & {"fastapi", "sqlalchemy", "sklearn", "matplotlib", "pandas"}


@pytest.mark.parametrize("command", sorted(command_targets()))
def test_every_command_has_its_help(velador, command):
    assert velador(command, "--help").stdout.startswith("Usage:")


def test_a_forgotten_report_name_overwrites_no_recording(velador, tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    for path in (first, second):
        path.write_text("800\n810\n" * 50)
    assert velador("hrv", "--report", first, second).exit_code == 2
    assert first.read_text() == second.read_text()
