"""diagnose.py with a stand-in for the `pixir` binary."""

import json

import pytest
from diagnosing import details, in_workspace, verdict
from pixir_builders import SESSION, answer, ask, log
from support import stand_in

OPERATOR = ("PASS", "operator_workspace_or_binary")
FORMS = ["--version", "doctor --json", f"diagnose session {SESSION} --json", f"inspect-replay {SESSION} --json", f"tree {SESSION} --json"]  # fmt: skip


def pixir(folder, version="0.1.12", then="print(json.dumps({'ok': True, 'workspace': os.getcwd()}))"):
    """Write a binary that notes its arguments in `calls`, and return a PATH for it."""
    source = f"""import json, os, sys, time
with open({str(folder / "calls")!r}, "a") as calls:
    print(*sys.argv[1:], file=calls)
if sys.argv[1] == "--version":
    print({version!r})
else:
    {then}
"""
    stand_in(folder, "pixir", source)
    return str(folder)


@pytest.fixture
def shop(tmp_path):
    log(tmp_path / "shop", ask(), answer())
    return tmp_path / "shop"


def test_only_the_documented_forms_are_run(tmp_path, shop):
    found = in_workspace(shop, path=pixir(tmp_path / "bin"))
    assert (tmp_path / "bin/calls").read_text().splitlines() == FORMS
    assert verdict(found) == ("PASS", None)
    assert found["binary"] == {"source": "path", "path": str(tmp_path / "bin/pixir"), "version": "0.1.12"}
    assert "test file" in details(found, "pixir_doctor")


@pytest.mark.parametrize("flag, forms", [("--no-doctor", [FORMS[0], *FORMS[2:]]), ("--no-pixir", [])])
def test_commands_can_be_skipped(tmp_path, shop, flag, forms):
    path = pixir(tmp_path / "bin")
    (tmp_path / "bin/calls").touch()
    assert details(in_workspace(shop, flag, path=path), "pixir_doctor") == f"skipped: {flag} was given"
    assert (tmp_path / "bin/calls").read_text().splitlines() == forms


@pytest.mark.parametrize(
    "then, expected",
    [
        ("sys.exit('** (Protocol.UndefinedError)')", ("PASS", None)),
        ("print(json.dumps({'checks': [{'id': 'continuation', 'status': 'warning'}, 7]}))", ("PASS", None)),
        ("print(json.dumps({'workspace': '/elsewhere'}))", OPERATOR),
        ("print(json.dumps({'version': '0.1.3'}))", OPERATOR),
        ("print(json.dumps({'error': {'kind': 'not_found'}})); sys.exit(2)", OPERATOR),
        ("print(json.dumps({'provider_input': {'missing_output_ids': ['c']}}))", ("PASS", "pixir_provider_replay")),
    ],
)
def test_what_the_commands_say(tmp_path, shop, then, expected):
    assert verdict(in_workspace(shop, path=pixir(tmp_path / "bin", then=then))) == expected


def test_a_command_that_hangs_is_stopped(tmp_path, shop):
    path = pixir(tmp_path / "bin", then="time.sleep(600 * (sys.argv[1] == 'tree')); print('{}')")
    found = in_workspace(shop, "--timeout", 2, path=path)
    assert (verdict(found), details(found, "pixir_tree")) == (("PASS", None), "skipped: no answer within 2 s")


def test_a_workspaces_own_binary_runs_only_in_a_source_checkout(tmp_path, shop):
    pixir(shop, "0.1.9")
    assert in_workspace(shop)["binary"] is None and not (shop / "calls").exists()
    (shop / "mix.exs").write_text('[app: :pixir, version: "0.1.9"]')
    found = in_workspace(shop)
    assert (found["binary"]["source"], found["label"]) == ("source_checkout", None)
    assert "versions differ" in in_workspace(shop, path=pixir(tmp_path / "bin"))["reason"]
    (shop / "mix.exs").write_text('[app: :pixir, version: "0.1.12"]')
    assert verdict(in_workspace(shop)) == OPERATOR


def test_t3s_setting_names_the_binary(tmp_path, shop):
    settings = {"providers": {"codex": {"binaryPath": "codex"}, "pixir": {"binaryPath": str(tmp_path / "old/pixir")}}}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    assert "not an executable" in in_workspace(shop, "--t3-dir", tmp_path)["reason"]
    pixir(tmp_path / "old", "0.1.3")
    found = in_workspace(shop, "--t3-dir", tmp_path, path=pixir(tmp_path / "bin"))
    assert (found["binary"]["source"], verdict(found)) == ("t3_setting", OPERATOR)


def test_the_bundle_masks_what_the_commands_print(tmp_path, shop):
    then = "print(json.dumps({'config_effective': {'api_key': 'plainword', 'note': 'ann@example.com'}}))"
    in_workspace(shop, "--bundle", tmp_path / "out", path=pixir(tmp_path / "bin", then=then))
    saved = json.loads((tmp_path / "out/doctor.json").read_text())
    assert saved == {"config_effective": {"api_key": "[secret]", "note": "[email]"}}
