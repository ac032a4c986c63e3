"""What can be checked in a proposal: its evidence and its form. Its wording is for the agent and the user to judge."""

from __future__ import annotations

import ast
import json
import os
import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lib import process, redact
from pixel_retro.fixes import applied, changes, diffs, mechanical, place, refs
from pixel_retro.fixes.changes import Change
from pixel_retro.fixes.diffs import Op, Patch
from pixel_retro.fixes.proposal import Broken, Proposal
from pixel_retro.fixes.refs import Cited
from pixel_retro.friction import allow
from pixel_retro.friction.model import Finding
from pixel_retro.setup import faults, inventory, markdown, permissions
from pixel_retro.setup.git import Git
from pixel_retro.setup.hosts import LOADERS, Folder, Loader, is_personal
from pixel_retro.transcripts import repos
from pixel_retro.transcripts.events import Transcript
from pixel_retro.transcripts.scan import Scan

MAX_RULE_LINES = 10  # more than before, in a file that every session loads
MAX_RULE_WORDS = 150
MAX_LINES = 150  # added to any other file, or removed from any; twice that for a new script
MAX_FILES = 8
MAX_NEW_SKILLS = 2
SKILL_LINES_UNDER = 100
_MAX_DESCRIPTION_CHARS = 1024
_MASKS = (redact.SECRET, redact.EMAIL, redact.MESSAGE, redact.HEREDOC)
_PATH_OR_HOST = re.compile(r"[\w-]+(?:(?:/[\w.-]*\w)+|(?:\.[\w-]+){2,})")
# Emoji, Persian and Indic scripts are spelt with these.
_JOINERS = re.compile(r"\ufe0f|(?<=[^\0-\x7f\u200c\u200d])[\u200c\u200d](?=[^\0-\x7f\u200c\u200d])")
_PARSERS: dict[str, tuple[str, Callable[[str], object]]] = {".json": ("JSON", json.loads), ".py": ("Python", ast.parse)}
if sys.version_info >= (3, 11):
    import tomllib

    _PARSERS[".toml"] = ("TOML", tomllib.loads)


class Checked(NamedTuple):
    planned: list[Change]
    cited: Cited
    agents: list[str]  # those of its evidence
    personal: set[str]  # the names of the changed files that git ignores
    broken: list[Broken]
    warnings: list[str]


class Grounds(NamedTuple):
    """What is known of a proposal besides its text."""

    faulty: Sequence[str]  # the files with a certain fault
    loaded: Sequence[str]  # the instruction files that an agent in use loads at the start
    in_use: frozenset[str]  # agents with a session anywhere
    beside: Mapping[str, str]  # the new files of the proposals that are checked with it
    lone: bool  # one session is enough
    finding: Finding | None = None


def grounds_for(offers: Sequence[Proposal], scanned: Scan[Any], root: str, lone: bool) -> Grounds:
    """Take them before any is applied, since one proposal may mend the fault that another relies on."""
    setup, in_use = inventory.of(scanned.scope, root), frozenset(file.agent for file in scanned.files)
    found = faults.find(setup, {one.file.agent for one in scanned.summaries if place.is_same_project(one.repo, root)})
    new = (patch for one in offers for patch in one.patches if not os.path.lexists(os.path.join(root, patch.path)))
    return Grounds(
        faulty=[name.partition(":")[0] for fault in found for name in (fault.where, fault.what, *fault.also)],
        loaded=[each.shown for each in setup.instructions if in_use.intersection(each.loaded_by)],
        in_use=in_use,
        beside={patch.path: "\n".join(patch.marked("+")) for patch in new if patch.hunks},
        lone=lone,
    )


def check(offered: Proposal, patches: Sequence[Patch], root: str, scanned: Scan[Any], grounds: Grounds) -> Checked:
    """Hold a proposal to every rule. `patches` are those still to make."""
    finding = grounds.finding
    cited = refs.gather(offered.prose, scanned, root)
    if finding and not (cited.refs or cited.broken):
        cited = refs.gather(" ".join(newest_refs(finding, root)), scanned, root)
    planned, unplanned = changes.plan(patches, root)
    agents = sorted({*(one.agent for one in cited.transcripts), *(finding.agents if finding else ())} & LOADERS.keys())
    git = Git(root)
    ignored = git.ignored(changes.relative(change.path, root) for change in planned)
    personal = {change.name for change in planned if changes.relative(change.path, root) in ignored}
    shared = [change for change in planned if change.name not in personal and not _is_own(change.name)]
    broken = [*cited.broken, *offered.unreadable, *unplanned]
    if not (_has_evidence(offered, cited, grounds) or _mends_a_fault(planned, grounds.faulty)):
        way_out = "cite two sessions, or add a line `Cost: what it cost` (with one ref, or none to reword a false line)"
        broken.append(Broken("evidence", f"sessions cited: {cited.sessions}; {way_out}"))
    texts = [(change.name, "\n".join(change.marked("+"))) for change in planned]
    for name, text in (*texts, *(("the text for the user", block.text) for block in offered.by_hand)):
        broken += _of_text(name, text, scanned)
    broken += (
        *_of_size(planned),
        *_of_files(planned),
        *_of_skills(planned, root, grounds.in_use),
        *_of_hiding(planned, root, grounds.in_use),
    )
    broken += (*_of_moves(planned, root, grounds.loaded), *_of_losses(planned, git))
    broken += _of_sharing(shared, cited, scanned, git)
    warnings = [*_warnings(planned, root, agents, grounds.beside)]
    for name in (change.name for change in planned if change.after and change.before is None):
        if _is_own(name) and name not in personal and not any(c.name.endswith(".gitignore") for c in planned):
            warnings.append(f"git does not ignore {name}; the user can add that name to .git/info/exclude")
    return Checked(planned, cited, agents, personal, list(dict.fromkeys(broken)), warnings)


def newest_refs(finding: Finding, root: str, most: int = 4) -> list[str]:
    """Return one ref from each of a finding's last sessions, those of this repository first."""
    newest = {(item.agent, item.session): item for item in finding.occurrences if item.ref}.values()
    ranked = sorted(newest, key=lambda item: (not (root and place.is_same_project(item.repo, root)), -item.time))
    return [item.ref for item in ranked[:most]]


def _is_own(name: str) -> bool:
    return is_personal(name) or ".local/" in name


def _is_skill(change: Change) -> bool:
    return posixpath.basename(change.name) == "SKILL.md" and change.after is not None and not change.is_link


def _is_always_loaded(change: Change) -> bool:
    return posixpath.basename(change.name) in map(posixpath.basename, inventory.ENTRY_FILES)


def _text(content: bytes | None) -> str:
    return "\n".join(line.rstrip("\r\n") for line in diffs.lines_of(diffs.text_of(content))).lstrip("\ufeff")


def _has_evidence(offered: Proposal, cited: Cited, grounds: Grounds) -> bool:
    if not (offered.patches or offered.unreadable or offered.by_hand) or (grounds.finding and grounds.finding.fault):
        return True
    imports = {f"+@{host.fallback}" for host in LOADERS.values() if host.fallback}
    lines = [line for patch in offered.patches for hunk in patch.hunks for line in hunk.lines if line[0] != " "]
    if len(offered.patches) == len(lines) == 1 and lines[0] in imports:
        return True  # it only sees to it that their own rules are loaded
    has_cost = len(offered.labels.get("cost", "").split()) > 1
    # That a line is wrong shows in the repository, and needs no session.
    corrects = all(0 < len(patch.marked("+")) <= len(patch.marked("-")) for patch in offered.patches)
    if not cited.refs:
        return has_cost and corrects and not offered.by_hand
    return cited.sessions > 1 or has_cost or grounds.lone


def _mends_a_fault(planned: Sequence[Change], faulty: Sequence[str]) -> bool:
    """Whether the change is to a file with a certain fault, which needs no session to prove it."""
    # Mending a file that is not loaded may take a new one that imports it.
    named = {name for c in planned for p in c.patches for name in (p.path, p.source, *markdown.imports(_text(c.after)))}
    return any(f"{a}/".startswith(f"{b}/") or b.startswith(f"{a}/") for a in faulty for b in named if b)


def _of_text(name: str, added: str, scanned: Scan[Any]) -> Iterator[Broken]:
    unjoined = _JOINERS.sub("", added)
    if redact.printable(unjoined) != unjoined or "\ufffd" in added:
        yield Broken("visible", f"{name}: an added line holds a character that a reviewer cannot see; type it again")
    elif mask := next((mask for mask in _MASKS if mask in added), ""):
        yield Broken("secret", f"{name}: {mask} stands for hidden text; leave it out, or write a <placeholder>")
    elif redact.secrets_in(added) or redact.mask(added, scanned.secrets) != redact.mask(added):
        line = next((line for line in redact.mask(added, scanned.secrets).split("\n") if redact.SECRET in line), "")
        yield Broken("secret", f"{name}: {line[:150]!r} holds a secret; name a $VARIABLE in its place")


def _of_size(planned: Sequence[Change]) -> Iterator[Broken]:
    if len(planned) > MAX_FILES:
        yield Broken("small", f"{len(planned)} files change, and the limit is {MAX_FILES}; split the proposal")
    taken = [line for change in planned for line in change.marked("-") if line.strip()]
    for change in planned:
        added, removed = ([line for line in change.marked(sign) if line.strip()] for sign in "+-")
        limit = MAX_LINES * (2 if change.before is None else 1)
        lines, words = len(added) - len(taken), len(" ".join(added).split()) - len(" ".join(taken).split())
        if _is_always_loaded(change) and (lines > MAX_RULE_LINES or words > MAX_RULE_WORDS):
            size = f"{lines} lines and {words} words; the limit is {MAX_RULE_LINES} and {MAX_RULE_WORDS}"
            yield Broken(
                "small", f"{change.name}, which every session loads, grows by {size}: shorten it, or use a skill"
            )
        elif change.after is not None and max(len(added), len(removed)) > limit:
            size = f"+{len(added)} -{len(removed)} lines; the limit is {limit} each way"
            yield Broken("small", f"{change.name}: {size}, so split the proposal")


def _of_files(planned: Sequence[Change]) -> Iterator[Broken]:
    for change in (change for change in planned if change.after and not change.is_link):
        if (fault := _fault(change.name, change.after)) and not (change.before and _fault(change.name, change.before)):
            yield Broken("valid", f"{change.name} would not be valid {fault}")
        # Context would show that it is meant.
        blind = (hunk for patch in change.patches for hunk in patch.hunks if not (hunk.old or hunk.section))
        old = _text(change.before).split("\n")
        if change.name.endswith(".md") and any(place.ends_enclosed(old[: hunk.old_start]) for hunk in blind):
            way_out = "give the diff a line of context, or a line `@@ ## Heading`"
            yield Broken("applies", f"{change.name}: the new line would land in a code block or a comment; {way_out}")


def _fault(name: str, content: bytes | None) -> str:
    """Return the language in which a file is not valid, why, and what to do; "" if it is valid."""
    text, suffix = _text(content), os.path.splitext(name)[1].lower()
    shell = re.match(r"#!.*\b(bash|sh)\b", text)
    if shell or (suffix == ".sh" and not text.startswith("#!")):
        done = process.run([shell[1] if shell else "bash", "-n"], 10, feed=text + "\n")  # -n: it runs nothing
        return f"shell ({done.stderr.strip()}); mend that line" if done.code and done.stderr else ""
    if suffix in (".md", ".mdc") and text.startswith("---\n"):
        head, closed, _ = f"{text[3:]}\n".partition("\n---\n")
        unquoted = re.search(r"""(?m)^([\w-]+): +[^\s"'>|[{].*: """, head)
        why = f"put the value of `{unquoted[1]}` in quotes, as it holds `: `" if unquoted else ""
        return why and f"front matter; {why}" if closed else "front matter; end it with a `---` line"
    language, parser = _PARSERS.get(suffix, ("", str))
    try:
        parser(text)
    except (ValueError, SyntaxError, RecursionError) as error:
        return f"{language} ({error}); " + (
            "add entries with ```json merge PATH" if language == "JSON" else "mend that"
        )
    return ""


def _of_skills(planned: Sequence[Change], root: str, in_use: frozenset[str]) -> Iterator[Broken]:
    new = [change for change in planned if _is_skill(change) and change.before is None]
    if (count := len({skill.after for skill in new})) > MAX_NEW_SKILLS:
        yield Broken("skill-count", f"{count} new skills, and the limit is {MAX_NEW_SKILLS}; split the proposal")
    for skill in filter(_is_skill, planned):
        folder = os.path.basename(os.path.dirname(skill.path))
        if (wanted := _lacks(skill.after, folder)) and not (skill.before and _lacks(skill.before, folder)):
            yield Broken("skill-valid", f"{skill.name} must open with {wanted}")
        if skill in new and (lines := len(_text(skill.after).split("\n"))) >= SKILL_LINES_UNDER:
            yield Broken("skill-length", f"{skill.name}: {lines} lines; keep a new skill under {SKILL_LINES_UNDER}")
    for change in (change for change in planned if change.before is None):
        path = change.name.removesuffix("/SKILL.md").removesuffix(".md").removesuffix(".toml")
        top, name = posixpath.split(path)
        for host in LOADERS.values():
            if host.has_builtin(name) and _starts_by_name(host, top, root, in_use):
                yield Broken("skill-name", f"`{name}` is one of {host.title}'s own commands; choose another name")


def _starts_by_name(host: Loader, top: str, root: str, in_use: frozenset[str]) -> bool:
    """Whether what lies in a folder is a command of this host. Several read .claude/skills, but it is for one."""
    if top not in (*host.commands, *(host.skills if host.invocation else ())):
        return False
    owner = next(each for each in LOADERS.values() if top in (*each.commands, *each.skills))
    is_used = host.name in in_use or os.path.isdir(os.path.join(root, f".{host.name}"))
    return host is owner or (top == host.skills[0] and is_used)


def _lacks(content: bytes | None, folder: str) -> str:
    fields = markdown.front_matter(_text(content))
    if not (fields.get("name") and 0 < len(fields.get("description", "")) <= _MAX_DESCRIPTION_CHARS):
        return f"`name` and a `description` of at most {_MAX_DESCRIPTION_CHARS} characters, between `---` lines"
    if fields["name"] != folder or not re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*", folder):
        return "its folder's name as `name`, in at most 64 lower-case letters, digits and hyphens"
    return ""


def _of_hiding(planned: Sequence[Change], root: str, in_use: frozenset[str]) -> Iterator[Broken]:
    new = [change for change in planned if _is_always_loaded(change) and change.after and change.before is None]
    gone = [change.moved_from or change.path for change in planned if change.after is None]
    for change in (change for change in new if not change.is_link):
        name = next(
            filter(f"/{change.name}".endswith, sorted((f"/{n}" for n in inventory.ENTRY_FILES), key=len)[::-1]), ""
        )[1:]
        top, text = os.path.realpath(os.path.join(root, change.name.removesuffix(name))), _text(change.after)
        for host, hidden in Folder(top).hidden_by(name, text):
            is_lost = os.path.join(top, hidden) not in gone and (host.imports or hidden not in text)
            if is_lost and host.name in in_use:
                opening = f"`@{'../' * name.count('/')}{hidden}`" if host.imports else f"“Read `{hidden}` too.”"
                yield Broken(
                    "hides", f"a new {change.name} stops {host.title} loading {hidden}; begin it with {opening}"
                )


def _of_moves(planned: Sequence[Change], root: str, loaded: Sequence[str]) -> Iterator[Broken]:
    """Instructions that are moved must go where agents look, or be imported or linked from there."""
    led_to = [name for one in planned for name in markdown.imports(_text(one.after))]
    led_to += [patch.source for one in planned for patch in one.patches if patch.op == Op.LINK]
    usual = (*inventory.ENTRY_FILES, *(folder for host in LOADERS.values() for folder in host.rules))
    for move in (change for change in planned if change.moved_from):
        old = changes.relative(move.moved_from, root)
        is_found = any(f"{move.name}/".startswith(f"{name}/") for name in usual) or any(
            move.name in one for one in led_to
        )
        if not is_found and any(f"{name}/".startswith(f"{old}/") for name in loaded):
            yield Broken("hides", f"no agent would load {old} at {move.name}; add a line `@{move.name}`, or a `Link:`")


def _of_losses(planned: Sequence[Change], git: Git) -> Iterator[Broken]:
    """The record of a fix keeps no secret, so only git could bring such a line back."""
    for change in planned:
        removed = change.marked("-")
        if not applied.is_storable("\n".join(removed)):
            kept = git.committed(changes.relative(change.path, git.root)).splitlines()
            if not set(removed) <= set(kept):
                way_out = "leave that to the user, in a ```text by-hand block"
                yield Broken(
                    "secret", f"{change.name}: a removed line holds a secret, and could not be restored; {way_out}"
                )


def _of_sharing(shared: Sequence[Change], cited: Cited, scanned: Scan[Any], git: Git) -> Iterator[Broken]:
    """What others will read holds nothing of one person's machine, or of their other repositories."""
    root = git.root
    own = set(map(mechanical.home_path_in, {f"{scanned.scope.user_home}/", *(one.repo for one in scanned.summaries)}))
    ours = [one for one in cited.transcripts if place.is_same_project(scanned.repo_of(one.repo), root)]
    seen = {id(one): _words_in(one) for one in cited.transcripts}
    known = " ".join([*(seen[id(one)] for one in ours), *(_text(change.before) for change in shared)])
    others = [one for one in cited.transcripts if not any(one is each for each in ours)]
    for change in shared:
        added, way_out = "\n".join(change.marked("+")), "or put it in a personal file such as CLAUDE.local.md"
        for home in filter(None, map(mechanical.home_path_in, added.split())):
            # One that the project names itself is a container's, a CI runner's or a page's.
            if home not in _text(change.before) and (home in own or not git.mentions(home)):
                yield Broken(
                    "shared", f"{change.name}: {home} is on one machine only; write `~` or a relative path, {way_out}"
                )
        words = (word for word in _PATH_OR_HOST.findall(added) if word not in known and re.search("[a-z]{3}", word))
        # With no session from here, the transcripts may be this project's, under another name.
        for word in (word for word in words if ours and not os.path.exists(os.path.join(root, word))):
            if other := next((one for one in others if word in seen[id(one)]), None):
                source = f"only sessions in {repos.name_of(other.repo)} show"
                yield Broken("shared", f"{change.name}: {source} `{word}`; leave it out, {way_out}")


def _words_in(transcript: Transcript) -> str:
    typed = (f"{call.command} {call.target}" for call in transcript.calls)
    return " ".join([*typed, *(human.text for human in transcript.humans)])


def _warnings(planned: Sequence[Change], root: str, agents: Sequence[str], beside: Mapping[str, str]) -> Iterator[str]:
    after = Folder(root, {**beside, **{change.name: _text(change.after) for change in planned if change.after}})
    readers = {change.name: place.readers(after, change.name) for change in planned if change.after}
    # A change that reaches these agents may mend another agent's file too.
    is_read = any(change.is_link for change in planned) or any(set(agents) & (one or set()) for one in readers.values())
    for change in (change for change in planned if change.after and not change.is_link):
        if said := markdown.generated(_text(change.before)):
            yield f"{change.name} is generated (“{said[:100]}”), so the change may be erased; make it in its source"
        elif _is_always_loaded(change) and (said := markdown.opening_comment(_text(change.before))):
            way_out = "if that says it is generated, make the change in its source"
            yield f"{change.name} opens with “{redact.one_line(redact.mask(said), 100)}”; {way_out}"
        if agents and readers[change.name] is not None and not is_read:
            yield f"{', '.join(LOADERS[agent].title for agent in agents)} would not load {change.name}"
        for host in (LOADERS[agent] for agent in agents if agent in (readers[change.name] or ())):
            sure = any(after.same(change.name, name) for name in after.loaded_by(host))
            if change.name == host.fallback and not sure:
                way_out = f"add a {host.new_instructions} that holds `@{change.name}`, which every version loads"
                yield f"older versions of {host.title} never load {change.name}, so this may do nothing; {way_out}"
        for host in after.past_limit(change.name, len(change.after or b"")):
            yield f"{host.title} loads only the first {host.max_instruction_bytes >> 10} KiB of {change.name}"
        for host in LOADERS.values():
            if (rules := host.allow_rules) and posixpath.dirname(rules.file) == posixpath.dirname(change.name):
                old, new = (permissions.listed(_text(content), "allow") for content in (change.before, change.after))
                for rule in (rule for rule in new if rule not in old and not allow.is_safe(rule, rules)):
                    yield f"{change.name} would allow {rule} unasked, which may do more than read or check"
    if any(patch.op == Op.LINK for change in planned for patch in change.patches):
        yield "on Windows, a link needs Developer Mode, and git makes one only with core.symlinks"
