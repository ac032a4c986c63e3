"""Where a line lands in a Markdown file."""

from __future__ import annotations

import re
from collections.abc import Sequence


def ends_enclosed(lines: Sequence[str]) -> bool:
    """Whether a line put after these would lie in a code block, a comment or front matter, where it is no rule.

    >>> ends_enclosed(["````md", "```"]), ends_enclosed(["```sh", "make", "```"])
    (True, False)
    """
    fence = ""
    prose = []
    for line in map(str.strip, lines):
        if fence:
            fence = "" if line.startswith(fence) and not line.strip(fence[0]) else fence
        elif opening := re.match(r"`{3,}(?!.*`)|~{3,}", line):
            fence = opening[0]
        else:
            prose.append(re.sub(r"`[^`]*`", "", line))
    in_comment = "<!--" in "\n".join(prose).rpartition("-->")[2]
    return bool(fence) or in_comment or (prose[:1] == ["---"] and "---" not in prose[1:])
