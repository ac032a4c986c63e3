"""The sentences that advice is made of."""

from pixel_retro.report.language import Sentences

# A line for AGENTS.md or CLAUDE.md, by the recovery that the occurrences agree on, else by family.
RULES: Sentences = {
    "program": "Use `{detail}`, not `{tool}`.",
    "runner": "Run `{tool}` through `{detail}`.",
    "flag": "`{name}` takes `{new}`, not `{old}`.",
    "no_flag": "`{name}` does not accept `{detail}`.",
    "moved": "`{subject}` does not exist; look in `{detail}`.",
    "named": "When `{name}` fails, run `{detail}`.",
    "added": "Pass `{detail}` to `{name}`.",
    "env": "Set {detail} when running `{name}`.",
    "folder": "Run `{name}` from `{detail}`.",
    "path": "Look in `{detail}` for these files; list a folder before guessing a path.",
    "setup": "Run `{detail}` before `{name}`.",
    "edit_mismatch": "Copy the old text of an edit from a fresh read of those lines, never from memory; keep each hunk small.",
    "edit_ambiguous": "Give each edit enough surrounding lines to match once, or ask to replace all.",
    "edit_unread": "Open a file with the read tool before editing it; `cat` and `grep` do not count.",
    "no_glob_match": "The shell is zsh, where a pattern that matches no file stops the command: pass patterns quoted, as in `--include='*.md'`.",
    "hidden_red": "Start with `set -o pipefail` when piping a check into `head`, `tail` or `grep`.",
    "wrong_platform": "A binary for another platform cannot run here; what works is `{worked}`.",
    "timeout": "`{name}` can time out here: narrow it, or run it in the background.",
    "refused_by_user": "Ask before running `{name}`.",
    "refused_by_rule": "Do not run `{name}`; a permission rule refuses it.",
    "signer": "When `{name}` fails because the signing key or the SSH agent is locked, keep the work staged and ask the user to unlock it. Do not retry, and keep signing on.",
    "wrong_folder": "The shell keeps its folder between calls: give `cd` an absolute path, and start each command that needs a folder with that `cd`.",
    "same_path": "`{subject}` does not exist; list its folder to find the right file.",
    "git_bash_path": "Paths such as `/tmp/x` and `/c/x` exist only inside Git Bash; give other programs and tools Windows paths, such as `C:/x`.",
    "mangled_script": "A script passed to `{tool}` on the command line is mangled here; write it to a file and run that.",
}


FIXES: Sentences = {
    "rule": "Add to {file}: “{rule}”",
    "request": "Make it a skill, in {path}, from the commands that the agent ran for it. You then type only its name.",
    "review": "Have the agent fetch review comments itself, with a skill: {path}.",
    "red_check": "Add a hook that runs `{command}` when the agent says it is done, and sends it back to work if that fails.",
    "not_installed": "Add a hook that runs `{command}` in each new worktree, before the agent starts.",
    "replace": "Correct {place}: it says `{old}`, and what works is `{new}`.",
    "remove": "{place} tells the agent to use `{old}`, which keeps failing. Remove that line, unless you know what it should say.",
    "once": "Seen once: no change warranted yet.",
}






# Where no fix follows from the evidence alone: by family, else by kind.
DECISIONS: Sentences = {
    "any": "Nothing that the agent tried mended `{name}`. Decide whether to fix the cause that its error names, or to say in {file} what to do instead.",
    "named": "Needs your judgement: you told the agent which command mends `{name}`. If it is safe to run unasked, say so in {file}.",
    "missing_program": "Decide whether `{subject}` should be there. If so, install it or put it on the PATH of the agent's shell; if not, name its replacement in {file}.",
    "missing_module": "Add `{subject}` to the project's dependencies, or name in {file} the environment that has it.",
    "not_installed": "Decide which command gets a new checkout ready for `{name}`; the history shows none that is safe to run unasked. Name it in {file}, or run it when a worktree is made.",
    "red_check": "Decide which command must pass before the agent says it is done, and name it in {file}. The history shows no one command that would have caught these failures.",
    "preference": "Decide how to word this as one line in {file}; part of what you typed is masked.",
    "always_red": "`{name}` reports `{subject}` in session after session. Decide whether to fix that once, or to say in {file} that it is known and what to run instead.",
    "shell_setting": "Your shell's aliases and options (such as noclobber) also apply to the agent. In ~/.zshrc or ~/.bashrc, decide which ones to set only when the agent is not running; Claude Code sets `CLAUDECODE`, and Codex `CODEX_THREAD_ID`.",
    "hook_crash": "Your {tool} hook `{command}` fails, so it does not do its job. Decide whether to mend it or to take it out of the agent's settings.",
    "hook_slow": "The agent waits for your {tool} hook `{command}` each time. Decide whether it can check less, or run only when files have changed.",
    "hook_noisy": "Decide which commands your {tool} hook `{subject}` is meant for. Have it exit 0 at once for the others, by testing `tool_input.command` in the JSON that it reads.",
    "needs_approval": "Decide whether unattended runs may use `{name}`. If so, allow it in their permissions; if not, say so in {file}.",
    "refused_by_hook": "A hook keeps blocking `{name}`. If it is right to, state its rule in {file}, so that the agent does not try; if not, narrow the hook.",
    "refused_by_user": "Read what you said when you refused `{name}`, at the refs. If it is the same each time, write it in {file}.",
    "service_down": "`{name}` needs a service that was not running. Decide who starts it: you, or the agent, with the command named in {file}.",
    "port_in_use": "Decide whether the agent should use the server that is already running or pick another port for `{name}`, and say so in {file}.",
    "lock": "`{name}` finds a lock that something else holds. If that is the agent's own parallel calls, say in {file} to run them one at a time; otherwise decide whether the other program must run.",
    "auth": "Decide whether the agent should have access through `{name}`. If so, sign in before you start it; if not, say so in {file}.",
    "wrong_platform": "Say in {file} which form of `{name}` compiles without running, or give the agent a build for this machine.",
    "shell_syntax": "Name the agent's shell in {file}, and tell it to write long or quoted text to a file first.",
    "interrupted": "Read what you said next, at the refs. If `{name}` is unwanted or takes too long, say so in {file}.",
    "missing_file": "See at the refs which paths the agent guessed. If they are the same ones, name the right ones in {file}.",
    "usage": "The agent keeps calling `{name}` in a form that it refuses. Write the right form in {file}; or, if the program is yours, have it accept this one.",
    "stuck": "The agent reran `{name}` and learnt nothing new. Decide whether its error can say what to change; if not, say in {file} to read the failing code after a second identical result.",
    "correction": "Read the refs. If they ask for the same thing, write it as one line in {file}.",
    "search_loop": "If the agent often needs `{subject}`, say in {file} where it is.",
    "call_loop": "Read the refs, and decide whether {file} should give the answer that the agent kept asking for.",
    "rework": "Read the refs, and decide whether {file} should say what the agent got wrong about `{subject}`.",
    "bug": "Decide whether `{name}` fails from a fault in the project. If so, reproduce it from a ref and fix it with a test.",
    "environment": "`{name}` is stopped by this machine's set-up. Decide whether to change what its error names, or to say in {file} what to do instead.",
    "unclear_error": "If `{name}` is yours to change, make it handle this or say what to run instead. If not, decide what {file} should tell the agent to do when it fails.",
    "slow_read": "Profile `{name}` on that repository before changing anything; slow.py gives the route.",
    "searched_again": "Compare the two answers at the refs: mend pixel's output if it lacked something, else its prompt.",
    "passed_over": "Check that the prompt the agent reads names `pixel {subject}` for this job.",
    "old_name": "Find the old name in prompts and instructions, and replace it with the current one.",
    "drift": "Run `pixel install`, then `pixel doctor`.",
    "weak_answer": "Improve what `{name}` prints here, with the next command to run; a louder rule will not mend it.",
}
