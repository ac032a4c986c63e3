"""Install pixel-retro as a skill for your coding agents: in one repository, or with --user for all of them.

The files go to .agents/skills/pixel-retro, where most agents look. Claude Code does not, so .claude/skills gets links
to them (or copies, where links fail). Run it again to upgrade. It never overwrites or removes a file that you added or
edited.

Examples:
  python3 install.py ~/code/shop
  python3 install.py --user
  python3 install.py ~/code/shop --dry-run
  python3 install.py ~/code/shop --uninstall
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lib import VERSION, Refused, Word, cli, redact
from pixel_retro.installer import owned_files, payload
from pixel_retro.setup.hosts import LOADERS, SHARED_SKILLS
from pixel_retro.transcripts.hosts.table import HOSTS

SOURCE = Path(cli.SKILL_FOLDER)
SESSION_SKILL = "skills/retro/SKILL.md"
# Many projects ignore `lib/`, `.claude/` or `*.jsonl`, which would leave a committed copy incomplete.
GITIGNORE = b"!/lib/\n!/demo/**\n__pycache__/\n"
NOT_OURS = "not written by this installer, or edited since"
CLAUDE = HOSTS["claude"]  # the one host that does not look in the shared folder


class Action(Word):
    WRITE = "write"
    LINK = "link"
    REMOVE = "remove"


class Entry(NamedTuple):
    """A skill's place in Claude Code's folder, and the installed folder that it stands for."""

    path: Path
    target: Path

    def leads_there(self) -> bool:
        return os.path.realpath(self.path) == os.path.realpath(self.target)

    def is_in_one_folder(self) -> bool:
        """Tell whether the user has linked .claude/skills and .agents/skills to each other."""
        return os.path.realpath(self.path.parent) == os.path.realpath(self.target.parent)

    def is_our_link(self) -> bool:
        return self.path.is_symlink() and self.leads_there() and not self.is_in_one_folder()


class Places(NamedTuple):
    skill: Path
    main_entry: Entry
    session_entry: Entry


@dataclass
class Outcome:
    """Makes the changes, unless this is a dry run, and lists them."""

    dry_run: bool
    complete: bool = True
    changes: list[tuple[Action, Path]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def carry_out(self, plan: owned_files.Plan) -> None:
        self.changes += [(Action.REMOVE, plan.folder / name) for name in plan.remove]
        self.changes += [(Action.WRITE, plan.folder / name) for name in plan.write]
        if not self.dry_run:
            owned_files.apply(plan)

    def unlink(self, link: Path) -> None:
        self.changes.append((Action.REMOVE, link))
        if not self.dry_run:
            link.unlink()

    def leave(self, paths: Sequence[Path], advice: str) -> None:
        self.complete = False
        self.warnings.append(f"kept {some(paths)} ({NOT_OURS}); {advice}")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    parser.add_argument("folder", nargs="?", metavar="DIR", help="the repository to install into")
    parser.add_argument("--user", action="store_true", help="install into your home, for every repository")
    parser.add_argument("--home", metavar="DIR", help="take this folder as your home")
    parser.add_argument("--copy", action="store_true", help="give Claude Code copies instead of links")
    parser.add_argument("--uninstall", action="store_true", help="remove what an install wrote")
    parser.add_argument("--dry-run", action="store_true", help="list the changes; make none")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    if args.user == bool(args.folder):
        parser.error("give either DIR (a repository, such as .) or --user")
    return args


def places_in(root: Path, claude_folder: str | None = None) -> Places:
    claude = Path(os.path.abspath(os.path.expanduser(claude_folder))) if claude_folder else root / CLAUDE.config.default
    skill = root / SHARED_SKILLS / "pixel-retro"
    entries = claude / "skills"
    return Places(skill, Entry(entries / "pixel-retro", skill), Entry(entries / "retro", skill / "skills" / "retro"))


def some(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return ", ".join(map(str, paths[:3])) + more


def make_link(entry: Entry) -> bool:
    """Link relatively, so that the link survives a clone or a move. False where links fail."""
    entry.path.parent.mkdir(parents=True, exist_ok=True)
    try:
        target = os.path.relpath(os.path.realpath(entry.target), os.path.realpath(entry.path.parent))
        entry.path.symlink_to(target, target_is_directory=True)
    except (OSError, NotImplementedError, ValueError):  # Windows without the privilege, FAT, another drive
        return False
    return entry.path.is_symlink()  # Wine reports success and makes nothing


def in_the_way(entry: Entry, files: owned_files.Files) -> list[Path]:
    return [] if entry.leads_there() else owned_files.plan(entry.path, files).in_the_way


def show_to_claude(entry: Entry, files: owned_files.Files, copy: bool, outcome: Outcome) -> None:
    if copy and entry.is_our_link():
        outcome.unlink(entry.path)
        outcome.carry_out(owned_files.Plan(entry.path, files, list(files), [], [], []))
    elif entry.leads_there():
        return
    elif not copy and not entry.path.exists() and (outcome.dry_run or make_link(entry)):
        outcome.changes.append((Action.LINK, entry.path))
    else:
        outcome.carry_out(owned_files.plan(entry.path, files))


def install(places: Places, copy: bool, outcome: Outcome) -> None:
    try:
        files = {".gitignore": GITIGNORE, **{name: (SOURCE / name).read_bytes() for name in payload.names(SOURCE)}}
    except FileNotFoundError as error:
        raise Refused(f"{error.filename} is missing; install from a complete copy of pixel-retro") from None
    # Where it cannot be a link, Claude Code's /retro sits beside the scripts' folder and not below it.
    session_files = {"SKILL.md": files[SESSION_SKILL].replace(b"_SKILL_DIR}/../..", b"_SKILL_DIR}/../pixel-retro")}
    for folder in (places.skill.parent, places.main_entry.path.parent):
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise Refused(f"{nearest}: not a folder; nothing was changed")
    in_place = os.path.realpath(SOURCE) == os.path.realpath(places.skill)  # copied there by hand: only link it
    plan = None if in_place else owned_files.plan(places.skill, files)
    if foreign := [*(plan.in_the_way if plan else ()), *in_the_way(places.main_entry, files)]:
        raise Refused(
            f"{some(foreign)}: {NOT_OURS}; nothing was changed. "
            "Move what you want to keep, delete the rest, and run this again"
        )
    other_retro = in_the_way(places.session_entry, session_files)  # a common name, so no reason to refuse the rest
    if places.main_entry.is_in_one_folder():
        copy = False  # Codex would take a copy of `retro` for a second skill, and then ignore $retro

    if plan:
        outcome.carry_out(plan)
    show_to_claude(places.main_entry, files, copy, outcome)
    if other_retro:
        outcome.leave(other_retro, "Claude Code's /retro is not this one: type `/pixel-retro this session`")
    else:
        show_to_claude(places.session_entry, session_files, copy, outcome)


def uninstall(places: Places, outcome: Outcome) -> None:
    entries = (places.session_entry, places.main_entry)
    folders = [*(entry.path for entry in entries if not entry.leads_there()), places.skill]
    plans = [owned_files.plan(folder, {}) for folder in folders]
    for entry in entries:
        if entry.is_our_link():
            outcome.unlink(entry.path)
    for plan in plans:
        installed = (plan.folder / owned_files.RECORD).exists()
        if plan.kept and (installed or plan.folder != places.session_entry.path):  # another /retro is no concern
            outcome.leave(plan.kept, "delete by hand what you do not need")
        if installed:
            outcome.carry_out(plan)
    if outcome.changes and not outcome.dry_run:
        for skills in (places.skill.parent, places.main_entry.path.parent):
            owned_files.remove_if_empty(skills)
            owned_files.remove_if_empty(skills.parent)


def next_steps(for_user: bool) -> list[str]:
    """Say how to start the skill in each host that loads it from where it now is."""
    lines = ["Start a new session of your agent, then type:"]
    for host in LOADERS.values():
        if host.name == CLAUDE.name or (f"~/{SHARED_SKILLS}" if for_user else SHARED_SKILLS) in host.skills:
            typed = (host.invocation or "Use the {name} skill on").format(name="pixel-retro")
            lines.append(f"  {host.title:<14}{typed} 7d")
    return [*lines, "", "7d means the last seven days. To look back on the session you are in, write `this session`."]


def summary(args: argparse.Namespace, places: Places, outcome: Outcome) -> list[str]:
    if args.dry_run:
        return [f"would {action} {path}" for action, path in outcome.changes] or ["Nothing would change."]
    if args.uninstall:
        return [f"Removed from {places.skill}" if outcome.changes else f"Nothing to remove in {places.skill}"]
    state = "is installed" if outcome.changes else "is up to date"
    return [f"pixel-retro {VERSION} {state} in {places.skill}", "", *next_steps(args.user)]


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    home = Path(cli.existing_folder(args.home, "--home") if args.home else os.path.expanduser("~"))
    for_user = places_in(home, None if args.home else CLAUDE.config.moved(os.environ))
    places = for_user if args.user else places_in(Path(cli.existing_folder(args.folder, "DIR")))
    outcome = Outcome(args.dry_run)
    try:
        if args.uninstall:
            uninstall(places, outcome)
        else:
            install(places, args.copy, outcome)
    except OSError as error:
        raise Refused(
            f"{error.filename or places.skill}: {error.strerror}; "
            "run it again where that can be read and written (outside a sandbox), and it will finish the job"
        ) from None
    elsewhere = os.path.realpath(for_user.skill) != os.path.realpath(places.skill)
    if elsewhere and not args.uninstall and os.path.exists(for_user.skill / "SKILL.md"):
        outcome.warnings.append(
            f"also installed in {for_user.skill}; remove one with --uninstall, or Codex will not find $pixel-retro"
        )
    if args.json:
        changes = [{"action": action, "path": str(path)} for action, path in outcome.changes]
        cli.print_json({"version": VERSION, "folder": str(places.skill), **vars(outcome), "changes": changes})
    else:
        print("\n".join(map(redact.printable, summary(args, places, outcome))))
    cli.warn(outcome.warnings, None)
    return 0 if outcome.complete else 1


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
