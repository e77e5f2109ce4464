import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from velador.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test reads or makes the user's own token or data."""
    home = tmp_path_factory.getbasetemp() / "home"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which may not be republished and so is no part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real recordings in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a system program. Without it the test skips, but in CI, which installs them all, it fails."""

    def find(name):
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the program {name}")

    return find


@pytest.fixture
def velador():
    """Runs the command in this process; the result has exit_code, stdout and stderr."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
