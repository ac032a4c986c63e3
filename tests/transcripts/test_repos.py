"""Which folders are one repository."""

import pytest
from builders import AGENTS, read, say, sh, write
from support import events, run_json

from pixel_retro.transcripts import repos

FILES = {"src/cart/total.py", "src/cart/tax.py"}


@pytest.mark.parametrize(
    ("seen", "files", "count"),
    [
        ([("/a/old", "h/o/old"), ("/a/new", "h/o/old"), ("/a/new", "h/p/new"), ("/b/new", "h/p/new")], {}, 1),
        ([("/a/shop", ""), ("/b/shop", "")], {"/a/shop": FILES, "/b/shop": FILES}, 1),
        ([("/a/cart", ""), ("/a/basket", "")], {"/a/cart": FILES, "/a/basket": FILES}, 1),
        ([("/a/shop", ""), ("/a/shop/web", "")], {"/a/shop": set()}, 1),
        ([("D:/Shop", ""), ("D:/shop", "")], {}, 1),
        ([("/a/shop", ""), ("/b/shop", "")], {"/a/shop": {"README.md", "go.mod"}, "/b/shop": {"README.md", "go.mod"}}, 2),
        ([("/a/shop", ""), ("/a/blog", "")], {"/a/shop": FILES, "/a/blog": FILES}, 2),
        ([("/a/web", ""), ("/b/web", "")], {"/a/web": FILES, "/b/web": FILES}, 2),
        ([("/a/shop", "h/a/shop"), ("/b/shop", "h/b/shop")], {"/a/shop": FILES, "/b/shop": FILES}, 2),
        ([("/home/ann", ""), ("/home/ann/shop", "")], {"/home/ann/shop": FILES}, 2),
    ],
)  # fmt: skip
def test_a_renamed_or_twice_cloned_repository_is_one_and_a_namesake_is_not(seen, files, count):
    assert len(set(repos.merge_roots(seen, files).values())) == count


def test_clones_are_recognised_from_what_their_sessions_did(tmp_path):
    pushed = sh("git push", "To example.com:acme/shop.git\n   1..2  main -> main")
    for root in "/gone/a/shop", "/gone/b/shop":
        write(tmp_path, "claude", pushed, *(read(f"{root}/{name}") for name in FILES), cwd=root, branch="main")
    write(tmp_path, "claude", pushed, cwd="/gone/store")
    write(tmp_path, "claude", sh("git push fork", "To example.com:acme/shop.git"), cwd="/gone/other")
    assert len({event["repo"] for event in events("all", "--home", tmp_path)}) == 2


@pytest.mark.parametrize("left_out", ["shop", "/gone/shop"])
def test_an_excluded_repository_leaves_nothing(tmp_path, left_out):
    for agent in AGENTS:
        for root in "/gone/shop", "/gone/shop/.claude/worktrees/x", "/gone/shopping":
            write(tmp_path, agent, say("Go."), sh("ls"), cwd=root)
    coverage = run_json("retro.py", "all", "--home", tmp_path, "--exclude", left_out)["coverage"]
    assert [(coverage[agent]["calls"], coverage[agent]["human_turns"]) for agent in AGENTS] == [(1, 1)] * 3


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_deleted_worktree_that_is_named_after_its_branch_counts_with_its_repository(tmp_path, agent):
    write(tmp_path, agent, sh("ls"), cwd="/gone/shop/feat/cart", branch="feat/cart")
    assert [event["repo"] for event in events("all", "--home", tmp_path)] == ["/gone/shop"]


@pytest.mark.parametrize(
    ("folder", "root"),
    [
        ("/gone/shop.feat-cart", "/gone/shop"),
        ("/gone/worktrees/shop/feat-cart", "/gone/worktrees/shop"),
        ("/gone/code/feat-cart", "/gone/code/feat-cart"),
    ],
)
def test_a_branch_s_slash_may_be_a_dash_in_its_worktree_s_name(folder, root):
    assert repos.root_of_session(folder, "feat/cart") == root


def test_windows_paths():
    assert repos.root_of(r"c:\code\shop\.claude\worktrees\fix\src") == "C:/code/shop"
    assert repos.is_wanted("C:/code/SHOP", "C:/code/shop", "")
    assert (
        repos.relative(r"no /c/code/shop/a.py or C:\code\shopping\b", "C:/code/shop")
        == r"no a.py or C:\code\shopping\b"
    )
