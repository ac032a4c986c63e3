import subprocess

import pytest
from drafting import Project


@pytest.fixture
def project(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    return Project((tmp_path / "shop").resolve(), tmp_path / "history")
