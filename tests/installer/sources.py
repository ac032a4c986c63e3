"""Sources that differ from a clean clone: a made-up earlier release, and a folder that its user has worked in."""

from checkout import clean_copy

from pixel_retro.installer import payload

MOVED_SINCE = ("lib/scan.py", "lib/sources/__init__.py", "lib/sources/deep/claude.py", "references/old/gone.md")


def older_release(folder):
    folder.mkdir()
    source = clean_copy(folder)
    for name in MOVED_SINCE:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("OLD = 1\n")
    (source / payload.LIST).write_text("\n".join([*payload.names(source), *MOVED_SINCE]))
    return source


def add_strays(source):
    for name in (
        "my_scratch.py",
        "lib/.env",
        "lib/mine.py",
        "references/notes.md",
        "demo/.claude/projects/a/mine.jsonl",
    ):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("TOKEN = 'made-up'\n")
    (source / "pixel_retro/linked.py").symlink_to(source / "lib/.env")


def names_below(folder):
    """Every file and folder, but for the bytecode of a module that is there."""
    current = {
        path
        for path in folder.rglob("__pycache__/*")
        if (path.parent.parent / f"{path.name.split('.')[0]}.py").exists()
    }
    paths = set(folder.rglob("*")) - current - {path.parent for path in current}
    return {path.relative_to(folder).as_posix() for path in paths}
