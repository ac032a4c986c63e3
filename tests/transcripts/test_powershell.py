"""Command lines of Windows sessions, and commands printed for Windows."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.shell import Shell, spell
from pixel_retro.transcripts.calls.powershell import shell_for, stages_of


def stages(command):
    return stages_of(command, Shell.POWERSHELL)


@pytest.mark.parametrize(
    "command, program, argv",
    [
        (r".venv\Scripts\python.exe -m pytest tests\a.py", "python", [r".venv\Scripts\python.exe", "-m", "pytest", r"tests\a.py"]),
        (r'& "C:\Program Files\Go\go.EXE" vet .\...', "go", [r"C:\Program Files\Go\go.EXE", "vet", r".\..."]),
        (r". .\env.ps1", "env.ps1", [r".\env.ps1"]),
        (r".\gradlew.bat test", "gradlew", [r".\gradlew.bat", "test"]),
        (r'rg "a\.b" "src\" \\box\share', "rg", ["rg", r"a\.b", "src\\", r"\\box\share"]),
        ("rg 'it''s | $x' \"a \"\"b`\"`n\" c` d", "rg", ["rg", "it's | $x", 'a "b"\n', "c d"]),
        ("go test `\r\n  ./... # all; of it", "go", ["go", "test", "./..."]),
        ("<# rm x\n #> 7z x a#b.zip", "7z", ["7z", "x", "a#b.zip"]),
        ("git commit -m @'\r\nDon't; rm \"x\"\r\n'@ -q", "git", ["git", "commit", "-m", "Don't; rm \"x\"", "-q"]),
        ("get-content a.txt", "Get-Content", ["get-content", "a.txt"]),
        ("where.exe go", "where", ["where.exe", "go"]),
        ("golangci-lint run", "golangci-lint", ["golangci-lint", "run"]),
    ],
)  # fmt: skip
def test_one_command(command, program, argv):
    [stage] = stages(command)
    assert (stage.program, list(stage.argv)) == (program, argv)


@pytest.mark.parametrize(
    "command, expected",
    [
        (r"Set-Location C:\a\; npm ci && npm test 2>&1 | select -Last 3", "cd; npm&& npm| Select-Object"),
        ("git status |\n  sls x\nmake", "git| Select-String; make"),
        ('@"\nimport os; os.system("rm")\n"@ | python -', "python"),
        ("$text = gc a | sls b; $n = 3; make", "(Get-Content|) (Select-String;) make"),
        ("if (Test-Path a) { make } else { exit 1 }; ls", "(Test-Path) make exit; ls"),
        ("foreach ($f in gci) { go vet $f }", "(Get-Childitem) go"),
        ('"took $(Get-Date)"; [Math]::Min(0x1F, 2KB); @{ name = 1; size = du }', "(Get-Date;) (du)"),
        ("(Get-Item a).LastWriteTime = Get-Date", "(Get-Item) (Get-Date)"),
        ('powershell.exe -NoProfile -ExecutionPolicy Bypass -command "cd a; make" | sls x', "cd; make| Select-String"),
        ("pwsh -c { make }", "make"),
        ("pwsh -File build.ps1", "pwsh"),
        ("bash -c 'ls | wc'; make", "ls| wc; make"),
    ],
)
def test_the_stages_of_a_line(command, expected):
    shown = [("({}{})" if stage.captured else "{}{}").format(stage.program, stage.then) for stage in stages(command)]
    assert " ".join(shown) == expected


def test_variables_and_redirections_are_no_arguments():
    [stage] = stages(r"$env:CI='1'; $Env:OUT = 'C:\a b'; go test 2>$null *> out\log.txt")
    assert (stage.argv, stage.env) == (("go", "test"), ("CI=1", r"OUT=C:\a b"))
    assert stage.redirects == (("2>", "/dev/null"), ("&>", r"out\log.txt"))


@pytest.mark.parametrize(
    "command, argvs",
    [
        (r'cd /c/shop && "C:\my tools\rg.exe" a\ b', [("cd", "/c/shop"), (r"C:\my tools\rg.exe", "a b")]),
        (r".venv\Scripts\python.exe", [(".venvScriptspython.exe",)]),  # what Git Bash really runs
        (r"powershell -NoProfile -Command '.\a\b.exe c\d' | head", [(r".\a\b.exe", r"c\d"), ("head",)]),
    ],
)
def test_git_bash_stays_posix(command, argvs):
    assert [stage.argv for stage in stages_of(command, shell_for("Bash", r"C:\shop"))] == argvs


@pytest.mark.parametrize(
    "name, cwd, shell",
    [
        ("PowerShell", "/code", Shell.POWERSHELL),
        ("run_shell_command", r"\\box\share", Shell.POWERSHELL),
        (r"C:\Git\bin\bash.exe", "C:/shop", Shell.POSIX),
        ("exec_command", "/code", Shell.POSIX),
    ],
)
def test_which_shell_ran_it(name, cwd, shell):
    assert shell_for(name, cwd) == shell


NOISE = [*"'\"\\$`|&;()<>#\n {}=@.%", "@'\n", "\n'@", "$(", "<#", "$env:A=", "= ", "pwsh -c ", "if ", "rg", "2>&1"]


@given(st.text() | st.lists(st.sampled_from(NOISE)).map("".join))
def test_any_text_is_accepted(command):
    assert all(stage.argv for stage in stages(command))


@pytest.mark.parametrize("piece", ["(", "{", '"$(', "pwsh -c ", "@'\n", "<#", "$a = ", ")", "'", "`\n"])
def test_a_huge_or_deeply_nested_line_is_accepted(piece):
    assert stages("make; " + piece * 20_000)[0].program == "make"


@given(st.lists(st.text(st.sampled_from("ab -.,:/\\#@$`'\"&;(%é"), max_size=8), max_size=4))
def test_a_spelled_command_comes_back_as_its_words(words):
    [stage] = stages(spell(["python3", *words], windows=True))
    assert stage.argv == ("python", *words)
    assert shlex.split(spell(["python3", *words], windows=False)) == ["python3", *words]


def test_under_git_bash_a_word_that_it_would_expand_is_quoted_its_way(monkeypatch):
    monkeypatch.setenv("MSYSTEM", "MINGW64")
    words = ["it's $5", "C:\\my shop\\", r"C:\a b\c.py"]
    assert shlex.split(spell(["python3", *words], windows=True)) == ["python", *words]
