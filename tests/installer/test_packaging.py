"""The manifests, and the wheel as pip installs it. Nothing here needs the network."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from functools import partial
from importlib.util import find_spec

import pytest
from builders import NOT_FOUND, START, sh, write
from checkout import clean_copy
from sources import add_strays, names_below, older_release
from support import RECORDINGS, ROOT, clean_env

from lib import VERSION
from pixel_retro.installer import payload

MARKETPLACES = (".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json")
PIP = (
    os.path.dirname(find_spec("pip").origin),
    "--isolated",
    "--quiet",
    "--disable-pip-version-check",
    "--no-cache-dir",
)


def call(*command, code=0, cwd="/", **env):
    done = subprocess.run(
        list(map(str, command)), env=clean_env(**env), cwd=cwd, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr if code else done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return clean_copy(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built by pip from a git URL, so a file that git ignores would be missed."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ("--no-index", "--no-build-isolation", "--wheel-dir", folder)
    call(sys.executable, *PIP, "wheel", *options, f"git+{source.as_uri()}", HOME=folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def command(wheel, tmp_path_factory):
    """The command, in a new environment that holds nothing else."""
    folder = tmp_path_factory.mktemp("an environment")
    call(sys.executable, "-m", "venv", "--without-pip", folder, HOME=folder)
    call(folder / "bin/python", *PIP, "install", "--no-index", "--ignore-installed", wheel, HOME=folder)
    return folder / "bin/pixel-retro"


def test_there_is_one_version():
    found = {name: json.loads((ROOT / name).read_text())["plugins"][0]["version"] for name in MARKETPLACES}
    found["package.json"] = json.loads((ROOT / "package.json").read_text())["version"]
    found["pyproject.toml"] = re.search(r'(?m)^version = "(.+)"', (ROOT / "pyproject.toml").read_text())[1]
    assert found == dict.fromkeys(found, VERSION)


def test_nothing_renames_or_doubles_the_skills_in_codex(source):
    assert not list(source.glob(".*-plugin/plugin.json"))
    assert {str(path.relative_to(source)) for path in source.rglob("SKILL.md")} == {"SKILL.md", "skills/retro/SKILL.md"}


@pytest.mark.skipif(sys.version_info < (3, 11), reason="the validator needs Python 3.11")
@pytest.mark.parametrize("skill", [".", "skills/retro"])
def test_the_agent_skills_validator_passes(source, skill):
    import skills_ref

    assert skills_ref.validate(source / skill) == []


def test_the_wheel_is_one_package_with_one_command_and_no_dependency(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        names, info = archive.namelist(), f"pixel_retro-{VERSION}.dist-info"
        assert "Requires-Dist" not in archive.read(f"{info}/METADATA").decode()
        assert archive.read(f"{info}/entry_points.txt").decode().count("=") == 1
    assert {name.partition("/")[0] for name in names} == {"pixel_retro", info}
    packed = sorted(name.removeprefix("pixel_retro/skill/") for name in names if name.startswith("pixel_retro/skill/"))
    assert packed == payload.names(source)
    assert "lib/.gitignore" in packed


def test_the_demo_runs_and_so_does_a_command_that_it_prints(command):
    assert "command not found" in call(command, "--demo")
    findings = json.loads(call(command, "--demo", "--json"))["findings"]
    program, *arguments = shlex.split(findings[0]["recount"])
    assert program == "pixel-retro"
    assert call(command, *arguments)


@pytest.mark.parametrize("way", ["wheel", "git URL"])
def test_a_retro_and_an_audit_run_once_the_source_is_gone(way, wheel, tmp_path):
    clone, shop, home = clean_copy(tmp_path), tmp_path / "my shop", tmp_path / "home"
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    wanted = wheel if way == "wheel" else f"git+{clone.as_uri()}"
    options = ("--no-index", "--no-build-isolation", "--ignore-installed")
    call(tmp_path / "env/bin/python", *PIP, "install", *options, wanted, PYTHONPATH=os.path.dirname(PIP[0]))
    shutil.rmtree(clone)
    call("git", "init", "--quiet", shop)
    (shop / "CLAUDE.md").write_text("- Keep commits small.\n")
    for day in range(3):
        write(
            home, "claude", sh("python x.py", NOT_FOUND, 127), sh("python3 x.py"), cwd=shop, start=START + day * 90_000
        )
    installed = partial(call, tmp_path / "env/bin/pixel-retro", cwd=shop, HOME=home)
    [finding] = json.loads(installed("all", "--json"))["findings"]
    assert (finding["occurrences"], finding["recovery"]["command"]) == (3, "python3 x.py")
    assert "Keep commits small." in installed("audit", "all")


def test_every_script_is_a_job_whose_help_names_the_command(source, command):
    overview = call(command, "--help")
    for job in (script.stem.replace("_", "-") for script in source.glob("*.py")):
        assert f"\n  {job} " in overview
        text = call(command, job, "--help")
        assert text.startswith(f"usage: pixel-retro {job} ")
        assert "pixel-retro " in text.partition("Examples:")[2]


def test_a_mistyped_job_gets_the_list(command):
    [line] = call(command, "instal", code=2).splitlines()
    assert "install" in line
    assert json.loads(call(command, "all", "--json"))["window"]["since"] is None


def test_the_wheel_installs_the_same_skill_as_the_checkout(source, command, tmp_path):
    def installed(name, *installer):
        (tmp_path / name).mkdir()
        call(*installer, tmp_path / name)
        return (tmp_path / name / ".claude/skills/pixel-retro/.pixel-retro.json").read_text()

    assert installed("a", command, "install") == installed("b", sys.executable, source / "install.py")


@pytest.mark.parametrize("job", ["retro", "recall events", "adherence --all-repos", "lead-time --all-repos --no-gh"])
def test_spawned_workers_do_the_work(command, job, tmp_path):
    """A worker that cannot start is covered for by its parent, so equal output alone would prove nothing."""
    log = tmp_path / "readers"
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def note(event, args):\n"
        "    if event == 'open' and str(args[0]).endswith('.jsonl'):\n"
        f"        with open({str(log)!r}, 'a') as file:\n"
        "            print('worker' if '--multiprocessing-fork' in argv else 'parent', file=file)\n"
        "argv = sys.argv[:]\n"
        "sys.addaudithook(note)\n"
    )
    arguments = (command, *job.split(), "all", "--json", "--now", "2027-01-01", "--home", RECORDINGS / "claude")
    spawned = call(*arguments, "--jobs", 2, PIXEL_RETRO_START_METHOD="spawn", PYTHONPATH=tmp_path)
    readers = log.read_text().split()
    assert readers.count("worker") > readers.count("parent")
    assert spawned == call(*arguments, "--jobs", 1)


def test_an_upgrade_over_an_older_wheel_leaves_nothing_of_it(wheel, command, tmp_path):
    older = older_release(tmp_path / "old")
    project = older / "pyproject.toml"
    project.write_text(project.read_text().replace(f'version = "{VERSION}"', 'version = "0.0.1"'))
    call(sys.executable, *PIP, "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, older)
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    install = (tmp_path / "env/bin/python", *PIP, "install", "--no-index", "--upgrade")
    call(*install, *tmp_path.glob("*.whl"))
    [package] = tmp_path.glob("env/lib/*/site-packages/pixel_retro")
    assert "skill/lib/sources/deep/claude.py" in names_below(package)
    call(*install, wheel)
    [clean] = command.parent.parent.glob("lib/*/site-packages/pixel_retro")
    assert names_below(package) == names_below(clean)


def test_the_list_of_files_is_up_to_date(source):
    assert payload.names(source) == payload.tracked(source), (
        "`git add`, then run: python3 -m pixel_retro.installer.payload"
    )


def test_a_wheel_built_in_a_used_folder_holds_no_stray_file(wheel, tmp_path):
    used = clean_copy(tmp_path)
    add_strays(used)
    call(sys.executable, *PIP, "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, used)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as built, zipfile.ZipFile(wheel) as clean:
        assert built.namelist() == clean.namelist()
