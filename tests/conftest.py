import os

import pytest
from hypothesis import HealthCheck, settings

HOST_VARIABLES = ("CLAUDE", "CODEX", "PI_", "PIXIR", "OPENCODE", "GEMINI", "COPILOT", "CURSOR")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("seeded"), derandomize=False, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test may see the developer's own transcripts, state, locale or session."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith((*HOST_VARIABLES, "XDG_", "LC_", "GH_", "GITHUB_TOKEN", "COLUMNS")):
            monkeypatch.delenv(name)
    for name, value in {"HOME": home, "USERPROFILE": home, "LANG": "C.UTF-8", "TZ": "UTC"}.items():
        monkeypatch.setenv(name, str(value))
    return home
