"""Find out why one session looks stuck or wrong: what its log shows, what to do next, and the evidence.

ID is a session of any agent; `recall.py sessions` lists them, and its start is enough. Nothing is changed, except that
`pixir doctor`, which runs if Pixir is installed, writes and removes a test file (--no-doctor skips it).

Examples:
  python3 diagnose.py 20260717T170157-94806e --workspace ~/code/shop
  python3 diagnose.py claude:5e6585e2
  python3 diagnose.py --t3-thread 0b9c6f0e-5d0a-4c56-9d1e-3f2a7c8e4b11 --bundle ~/incident
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import partial

from lib import Refused, UsageError, cli, redact
from pixel_retro.incident import binary, checks, facts, t3
from pixel_retro.incident.locate import Located, NotFound, locate
from pixel_retro.incident.model import FAILED, NOTE, PASSED, SKIPPED, UNDER_WAY, WARNING, Log, check
from pixel_retro.report import bundle, language
from pixel_retro.report.diagnosis import Diagnosis, document, write_text
from pixel_retro.report.language import tr
from pixel_retro.report.terminal import Terminal
from pixel_retro.transcripts import lookup
from pixel_retro.transcripts.hosts import pixir_audit, pixir_files
from pixel_retro.transcripts.hosts.table import on_disk
from pixel_retro.transcripts.scan import secrets_of
from pixel_retro.transcripts.scope import Scope, add_common, scope_from

DEFAULT_SECONDS = 20
WORST_FIRST = (FAILED, WARNING, SKIPPED, NOTE, PASSED)


def diagnose(args: argparse.Namespace, scope: Scope) -> Diagnosis:
    environ = environment(scope)
    t3_folders = t3.data_folders(scope.homes or [scope.user_home], args.t3_dir)
    thread = t3.read_thread(args.t3_thread, t3_folders) if args.t3_thread else None
    name = args.id or session_of(thread)
    try:
        found = locate(name, scope, args.workspace, thread.cwd if thread and os.path.isdir(thread.cwd) else "", environ)
    except NotFound as error:
        if thread and thread.cwd and thread.sessions[:1] == [name]:
            return without_log(thread, str(error))
        raise
    is_pixir = found.file.agent == pixir_files.AGENT
    diagnosis, log = examine(found, scope, environ)
    if is_pixir:
        add_pixir(diagnosis, log, found, args, thread, environ)
    if thread:
        layer, compared = t3.compare(thread, log, bool(args.symptom)) if is_pixir else (None, [])
        diagnosis.checks += compared or [check("t3_thread", SKIPPED, "t3_pixir_only")]
        diagnosis.thread = {"thread": thread.id, "folder": thread.folder, "first_layer_without_answer": layer}
        diagnosis.evidence += filter(os.path.isfile, (thread.log_path, thread.database))
    return diagnosis


def environment(scope: Scope) -> dict[str, str]:
    """Under --home, Pixir and its global folder follow that home too."""
    if not scope.homes:
        return dict(scope.environ)
    return {**{name: value for name, value in scope.environ.items() if name != "PIXIR_HOME"}, "HOME": scope.homes[0]}


def session_of(thread: t3.Thread | None) -> str:
    if thread is None:
        raise UsageError("give a session ID, or --t3-thread (see --help)")
    if not thread.sessions:
        why = f"{thread.log_path}: {thread.log_problem or 'no session id in it'}"
        raise Refused(
            f"no session for T3 thread {thread.id} ({why}); looked in {', '.join(thread.searched)}. Give its ID"
        )
    return thread.sessions[0]


def without_log(thread: t3.Thread, searched: str) -> Diagnosis:
    """T3 proves that the session ran, so the absence of its log is itself the finding."""
    cause = "log_missing" if os.path.isdir(thread.cwd) else "workspace_gone"
    finding = check("lines", FAILED, cause, cause, workspace=thread.cwd, searched=searched)
    diagnosis = Diagnosis(thread.sessions[0], pixir_files.AGENT, [finding], evidence=[thread.log_path])
    diagnosis.checks += binary.skipped("no_log_to_ask").checks
    diagnosis.thread = {"thread": thread.id, "folder": thread.folder, "first_layer_without_answer": "log"}
    return diagnosis


def examine(found: Located, scope: Scope, environ: Mapping[str, str]) -> tuple[Diagnosis, Log]:
    """Check the log, its subagents' logs and, for a subagent, what its parent says of it."""
    read = partial(facts.read_log, now=scope.now, environ=environ, known=secrets_of(scope))
    log = read(found.file)
    if log.transcript.damage.unreadable.startswith("not read:"):
        raise Refused(f"{log.file.path}: {log.transcript.damage.unreadable}")
    relatives = facts.Relatives(found.relatives, read)
    parent, link = relatives.parent_of(log) or (None, None)
    if parent and link and link.status in UNDER_WAY:
        log.live = log.live or parent.live
    log.heard.secrets |= parent.heard.secrets if parent else set()
    tree = relatives.grow(log, link)
    logs = [node.log for node in tree.walk()] + [parent]
    evidence = [on_disk(one.file.path) for one in logs if one]
    return Diagnosis(
        log.transcript.session, log.file.agent, checks.check_tree(tree, parent, scope.now), tree, evidence
    ), log


def add_pixir(
    diagnosis: Diagnosis,
    log: Log,
    found: Located,
    args: argparse.Namespace,
    thread: t3.Thread | None,
    environ: Mapping[str, str],
) -> None:
    """Add the forks, the lease, whether the workspace was the right one, and what Pixir itself says."""
    assert diagnosis.tree is not None
    diagnosis.tree.forks = [file.id for file in found.relatives if pixir_audit.forked_from(file) == log.file.id]
    diagnosis.evidence += filter(os.path.isfile, [pixir_files.lease_path(log.file)])
    places = [pixir_files.project_of(log.file.path), pixir_files.workspace_of(log.file.path)]
    if args.workspace and places[0] and os.path.realpath(args.workspace) not in map(os.path.realpath, places):
        told = {"given": args.workspace, "there": places[0]}
        diagnosis.checks.append(check("workspace", WARNING, "wrong_workspace", "workspace", **told))
    if args.no_pixir:
        diagnosis.consulted = binary.skipped("no_pixir")
    else:
        t3_folder = thread.folder if thread else args.t3_dir
        configured, problems = t3.configured_binary(t3_folder) if t3_folder else ("", [])
        diagnosis.checks += problems
        options = binary.Options(args.pixir, configured, not args.no_doctor, args.timeout, environ)
        diagnosis.consulted = binary.consult(log, options)
    diagnosis.checks += diagnosis.consulted.checks


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("id", nargs="?", default="", metavar="ID", help="a session id or a ref; optional with --t3-thread")
    add("--workspace", default="", metavar="DIR", help="the folder that Pixir ran in; default: the current one")
    add("--t3-thread", default="", metavar="ID", help="also check that this T3 Code thread stored the answer")
    add("--t3-dir", default="", metavar="DIR", help="T3 Code's data folder, if it is not in a usual place")
    add("--symptom", default="", metavar="TEXT", help="what you saw; it is shown with the result, but not tested")
    add("--bundle", default="", metavar="DIR", help="also save the results in this folder, with secrets masked")
    add("--pixir", default="", metavar="FILE", help="the program to run; default: T3's, the workspace's, or PATH's")
    add("--no-doctor", action="store_true", help="skip `pixir doctor`, which writes and removes a test file")
    add("--no-pixir", action="store_true", help="run no program; read the logs only")
    limit = f"time allowed to each pixir command; default {DEFAULT_SECONDS}"
    add("--timeout", type=cli.positive, default=DEFAULT_SECONDS, metavar="SECONDS", help=limit)
    cli.add_brief(parser)
    cli.add_roots(parser)
    add_common(parser)
    args = parser.parse_args(argv)
    args.id = args.id and lookup.parse_ref(args.id)[0]
    args.timeout = min(args.timeout, 3600)
    args.workspace = args.workspace and cli.existing_folder(args.workspace, "--workspace")
    args.t3_dir, args.bundle, args.pixir = (
        path and os.path.abspath(os.path.expanduser(path)) for path in (args.t3_dir, args.bundle, args.pixir)
    )
    if args.t3_thread and not re.fullmatch(r"\w[\w.-]{0,199}", args.t3_thread):
        raise UsageError(f"bad --t3-thread {args.t3_thread[:80]!r}: give the thread's id, a UUID")
    if args.pixir and not shutil.which(args.pixir):
        raise UsageError(f"--pixir {args.pixir}: not an executable file")
    return args


def run(argv: Sequence[str]) -> int:
    args = parse(argv)
    language.choose(args.lang)
    scope = scope_from(args)
    if args.bundle:
        bundle.check_folder(args.bundle)
    diagnosis = diagnose(args, scope)
    diagnosis.symptom = args.symptom
    report = document(diagnosis)
    try:
        if args.bundle:  # first, so that `| head` cannot cut it short
            bundle.write(args.bundle, diagnosis, report)
            print(redact.printable(tr("bundle saved in {folder}", folder=args.bundle)), file=sys.stderr)
    finally:
        rest = tr("run it without --brief, or save everything with --bundle DIR")
        text = write_text(report, Terminal.for_stdout())
        if args.brief:  # so that the cut keeps the checks that found something
            report["checks"].sort(key=lambda one: WORST_FIRST.index(one["status"]))
        cli.show(args, report, text, ("do_not_infer",), rest)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(run, argv)


if __name__ == "__main__":
    raise SystemExit(main())
