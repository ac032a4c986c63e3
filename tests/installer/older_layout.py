"""A made-up earlier release, whose files lie in folders that today's has not."""

from checkout import clean_copy

from pixel_retro.installer import payload

MOVED_SINCE = ("lib/scan.py", "lib/sources/__init__.py", "lib/sources/deep/claude.py", "references/old/gone.md")


def older_release(folder):
    folder.mkdir()
    source = clean_copy(folder)
    for name in MOVED_SINCE:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("OLD = 1\n")
    assert set(MOVED_SINCE) <= set(payload.names(source))
    return source


def names_below(folder):
    """Every file and folder, but for the bytecode of a module that is there."""
    current = {
        path
        for path in folder.rglob("__pycache__/*")
        if (path.parent.parent / f"{path.name.split('.')[0]}.py").exists()
    }
    paths = set(folder.rglob("*")) - current - {path.parent for path in current}
    return {path.relative_to(folder).as_posix() for path in paths}
