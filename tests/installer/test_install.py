import compileall
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from checkout import clean_copy
from sources import add_strays, older_release
from support import ROOT, clean_env, run, run_json

import install
from pixel_retro.installer import owned_files, payload

SKILL = ".agents/skills/pixel-retro"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A small stand-in for the source, which a test can upgrade."""
    folder = tmp_path / "release"
    for name in ("SKILL.md", "retro.py", "lib/old/gone.py", "skills/retro/SKILL.md", "tests/test_x.py"):
        put(folder / name, f"{name}\n")
    put(folder / payload.LIST, "SKILL.md\nlib/old/gone.py\nretro.py\nskills/retro/SKILL.md\n")
    monkeypatch.setattr(install, "SOURCE", folder)
    return folder


def put(path, text="mine\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def main(*arguments):
    return install.main(list(map(str, arguments)))


def tree(folder):
    """Every file, link and folder below a folder."""
    paths = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        for path in paths
    }


def git(project, *arguments):
    return subprocess.run(["git", *arguments], cwd=project, env=clean_env(), capture_output=True, text=True).stdout


def test_only_what_runs_is_copied_and_it_runs_after_a_move(project):
    run("install.py", project)
    moved = project.rename(project.with_name("moved"))
    top = {path.name for path in (moved / SKILL).iterdir()}
    scripts = {path.name for path in ROOT.glob("*.py")}
    assert top - scripts == {
        ".gitignore",
        owned_files.RECORD,
        "LICENSE",
        "SKILL.md",
        "demo",
        "lib",
        "pixel_retro",
        "references",
        "skills",
    }
    assert (moved / ".claude/skills/retro/SKILL.md").read_bytes() == (ROOT / "skills/retro/SKILL.md").read_bytes()
    assert run_json(moved / ".claude/skills/pixel-retro/retro.py", "--demo")["findings"]

    run(moved / SKILL / "install.py", moved, "--uninstall")
    assert tree(moved) == {}


@pytest.mark.parametrize("flags", [(), ("--copy",)])
def test_claude_codes_retro_names_the_scripts_folder(project, flags):
    assert main(project, *flags) == 0
    skill = project / ".claude/skills/retro"
    below = re.search(r"\$\{CLAUDE_SKILL_DIR\}/([^`]+)`", (skill / "SKILL.md").read_text())[1]
    assert (skill / below / "retro.py").is_file()


def test_git_takes_the_whole_copy_and_no_bytecode_whatever_the_project_ignores(project):
    put(project / ".gitignore", "lib/\n*.jsonl\n.claude/\n.codex/\n")
    git(project, "init")
    run("install.py", project)
    run(project / SKILL / "retro.py", "--demo")
    listed = git(project / SKILL, "ls-files", "--others", "--exclude-standard").splitlines()
    assert set(listed) == {*payload.names(project / SKILL), ".gitignore", owned_files.RECORD}
    assert any(name.endswith(".jsonl") for name in listed)


@pytest.mark.parametrize("flags", [(), ("--copy",)])
def test_a_rerun_changes_nothing_and_a_dry_run_tells_the_truth(project, release, flags, capsys):
    def changes(*more):
        before = tree(project)
        assert main(project, "--json", "--dry-run", *more) == 0
        planned = json.loads(capsys.readouterr().out)["changes"]
        assert tree(project) == before
        assert main(project, "--json", *more) == 0
        assert json.loads(capsys.readouterr().out)["changes"] == planned
        return planned

    assert changes(*flags)
    assert (project / ".claude/skills/retro").is_symlink() == (not flags)
    assert changes(*flags) == changes() == []
    assert bool(changes("--copy")) == (not flags)
    assert changes("--uninstall")
    assert changes("--uninstall") == []
    assert tree(project) == {}


def test_where_links_fail_copies_are_made_and_upgraded(project, release, monkeypatch):
    def refuse(*_, **__):
        raise OSError(1, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    assert main(project) == 0
    put(release / payload.LIST, "SKILL.md\nretro.py\nskills/retro/SKILL.md\n")
    put(release / "retro.py", "new\n")
    put(release / "skills/retro/SKILL.md", "newer\n")
    notes = put(project / SKILL / "notes.md")
    assert main(project) == 0
    for copy in (project / SKILL, project / ".claude/skills/pixel-retro"):
        assert (copy / "retro.py").read_text() == "new\n"
        assert not (copy / "lib").exists()
    assert (project / ".claude/skills/retro/SKILL.md").read_text() == "newer\n"
    assert notes.read_text() == "mine\n"


@pytest.mark.parametrize(
    "path", [f"{SKILL}/SKILL.md", f"{SKILL}/lib", SKILL, ".agents", ".claude", ".claude/skills/pixel-retro/SKILL.md"]
)
def test_a_file_in_the_way_is_named_and_nothing_changes(project, release, path, capsys):
    put(project / path)
    before = tree(project)
    assert main(project) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert str(project / path) in line and "nothing was changed" in line
    main(project, "--uninstall")
    assert tree(project) == before


def test_an_edited_file_survives_an_upgrade_and_an_uninstall(project, release, capsys):
    main(project)
    edited = put(project / SKILL / "retro.py")
    put(release / "SKILL.md", "new\n")
    before = tree(project)
    assert main(project) == 1
    assert tree(project) == before
    assert main(project, "--uninstall") == 1
    assert capsys.readouterr().err.count(str(edited)) == 2
    assert [content for content in tree(project).values() if content is not True] == [b"mine\n"]


def test_another_retro_skill_is_left_alone(project, release, capsys):
    theirs = put(project / ".claude/skills/retro/SKILL.md")
    before = tree(project)
    assert main(project) == 1
    assert str(theirs) in capsys.readouterr().err
    assert (project / ".claude/skills/pixel-retro/retro.py").is_file()
    assert main(project, "--uninstall") == 0
    assert tree(project) == before


def test_line_ends_converted_by_git_are_not_edits(project, release):
    main(project)
    for path in filter(Path.is_file, (project / SKILL).rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    put(release / "retro.py", "new\n")
    assert main(project) == 0
    assert (project / SKILL / "retro.py").read_text() == "new\n"


def test_nothing_outside_is_reached_through_a_link_or_the_record(project, release):
    main(project)
    outside = shutil.move(project / SKILL / "lib", project / "outside")
    (project / SKILL / "lib").symlink_to(outside)
    record = json.loads((project / SKILL / owned_files.RECORD).read_text())
    record["files"]["../../../outside/old/gone.py"] = record["files"]["lib/old/gone.py"]
    put(project / SKILL / owned_files.RECORD, json.dumps(record))
    put(release / "lib/old/gone.py", "new\n")
    before = tree(project / "outside")
    assert (main(project), main(project, "--uninstall")) == (1, 1)
    assert tree(project / "outside") == before


@pytest.mark.parametrize("text", ["", "[]", '{"files": 3}', "<<<<<<< HEAD"])
def test_a_damaged_record_is_named(project, release, text, capsys):
    main(project)
    put(project / SKILL / owned_files.RECORD, text)
    before = tree(project)
    assert (main(project), main(project, "--uninstall")) == (1, 1)
    assert capsys.readouterr().err.count(owned_files.RECORD) == 2
    assert tree(project) == before


@pytest.mark.parametrize("upgrade", [False, True])
@pytest.mark.parametrize("writes", range(4))
def test_the_next_run_finishes_an_interrupted_one(project, release, tmp_path, monkeypatch, upgrade, writes):
    if upgrade:
        main(project)
    for name in ("SKILL.md", "retro.py", "added.py"):
        put(release / name, "new\n")
    put(release / payload.LIST, "\n".join([*payload.names(release), "added.py"]))
    allowed, replace = iter(range(writes)), Path.replace

    def until_the_disk_is_full(draft, path):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")
        replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", until_the_disk_is_full)
        assert main(project) == 1
    (tmp_path / "clean").mkdir()
    assert (main(project), main(tmp_path / "clean")) == (0, 0)
    assert tree(project) == tree(tmp_path / "clean")


def test_a_user_install_follows_claudes_own_folder(scratch_home, release, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    assert main("--user") == 0
    assert (tmp_path / "claude/skills/pixel-retro").resolve() == (scratch_home / SKILL).resolve()
    assert main("--user", "--uninstall") == 0
    assert tree(scratch_home) == tree(tmp_path / "claude") == {}


@pytest.mark.parametrize(("link", "folder"), [(".claude/skills", ".agents/skills"), (".claude", "dotfiles/a/b")])
def test_the_users_own_links_are_followed_and_kept(project, release, link, folder):
    put(project / folder / "keep")
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(project / folder)
    before = tree(project)
    assert (main(project), main(project, "--copy")) == (0, 0)
    assert (project / ".claude/skills/pixel-retro/retro.py").is_file()
    assert (project / ".claude/skills/retro/SKILL.md").is_file()
    assert (project / ".claude/skills/retro").is_symlink() == (folder == ".agents/skills")
    assert main(project, "--uninstall") == 0
    assert tree(project) == before


def test_a_copy_made_by_hand_is_only_linked_and_unlinked(project, release, monkeypatch):
    monkeypatch.setattr(install, "SOURCE", shutil.copytree(release, project / SKILL))
    before = tree(project)
    assert main(project) == 0
    assert (project / ".claude/skills/retro/SKILL.md").is_file()
    main(project, "--uninstall")
    assert tree(project) == before


def test_a_second_install_that_codex_would_trip_on_is_pointed_out(project, release, capsys):
    main("--user")
    assert not capsys.readouterr().err
    assert main(project) == 0
    assert "also installed in" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [(), (".", "--user"), ("missing",)])
def test_wrong_usage_gets_one_line(arguments, scratch_home):
    assert len(run("install.py", *arguments, code=2).stderr.splitlines()) == 1
    assert tree(scratch_home) == {}


@pytest.mark.parametrize("flags", [(), ("--copy",)])
def test_an_upgrade_over_an_older_layout_leaves_nothing_of_it(project, tmp_path, flags):
    run(older_release(tmp_path / "old") / "install.py", project, *flags)
    assert compileall.compile_dir(project / SKILL / "lib", quiet=1)
    assert (project / SKILL / "lib/sources/deep/__pycache__").is_dir()
    (tmp_path / "clean").mkdir()
    assert (main(project, *flags), main(tmp_path / "clean", *flags)) == (0, 0)
    assert tree(project) == tree(tmp_path / "clean")


@pytest.mark.parametrize("source", ["a clone", "a copied folder", "an installed copy"])
def test_a_users_own_files_in_the_source_are_not_installed(project, tmp_path, source):
    folder = clean_copy(tmp_path)
    if source == "a copied folder":
        shutil.rmtree(folder / ".git")
    elif source == "an installed copy":
        run(folder / "install.py", tmp_path)
        folder = tmp_path / SKILL
    add_strays(folder)
    run(folder / "install.py", project)
    (tmp_path / "clean").mkdir()
    main(tmp_path / "clean")
    assert tree(project) == tree(tmp_path / "clean")


@pytest.mark.parametrize("name", ["lib/old/gone.py", payload.LIST])
def test_an_incomplete_source_is_refused(project, release, name, capsys):
    (release / name).unlink()
    assert (main(project), tree(project)) == (1, {})
    assert f"{name} is missing" in capsys.readouterr().err


@pytest.mark.parametrize("way", ["--copy", "by hand"])
def test_bytecode_never_shows_in_git_status(project, tmp_path, way):
    git(project, "init")
    copy = project / ".claude/skills/pixel-retro"
    if way == "by hand":
        shutil.copytree(clean_copy(tmp_path), copy, ignore=shutil.ignore_patterns(".git"))
    else:
        main(project, way)
    before = git(project, "status", "--porcelain", "--untracked-files=all")
    assert "retro.py" in before and compileall.compile_dir(copy, quiet=1)
    assert git(project, "status", "--porcelain", "--untracked-files=all") == before


@pytest.mark.parametrize("where", [(".",), ("--user",)])
def test_it_says_how_to_start_the_skill_in_each_host_that_loads_it(project, release, where, monkeypatch, capsys):
    monkeypatch.chdir(project)
    main(*where)
    typed = dict(re.findall(r"(?m)^  (.+?)  +(.+)$", capsys.readouterr().out))
    assert set(typed) == {"Claude Code", "Codex", "pi", "Pixir", "OpenCode", "Gemini CLI", "Copilot CLI", "Cursor"}
    assert (typed["Codex"], typed["Copilot CLI"]) == ("$pixel-retro 7d", "/pixel-retro 7d")
    assert typed["OpenCode"] == "Use the pixel-retro skill on 7d"
