"""The only words of a transcript that a public draft may repeat. None says anything about whose work it was."""

from __future__ import annotations

from pixel_retro.pixel import tables
from pixel_retro.transcripts.calls import pixel
from pixel_retro.transcripts.calls.commands import words

PROGRAMS = words(
    """act ag ansible apt apt-get awk aws az bash bat bazel biome black brew bun bundle bunx cargo cat cc cd chmod chown
    clang cmake cmp composer conda cp ctest curl cut cypress dart deno diff docker dotnet du echo env eslint fd find
    flake8 flutter g++ gcc gcloud gem gh git glab go gofmt golangci-lint gradle gradlew grep hatch head helm java javac
    jest jj jq just kill kubectl ln ls lsof make mise mix mkdir mocha mv mvn mvnw mypy ninja nix nl node nox npm npx nx
    oxlint patch pdm perl pgrep php phpunit pip pip3 pipenv pipx pixel pixel-dev pkill playwright pnpm podman poetry
    pre-commit prettier printf ps psql py pylint pyright pytest python python2 python3 rails rake rg rm rspec rsync
    rubocop ruby ruff rustc rustup scp sed sh shellcheck sleep sort source sqlite3 ssh stat sudo swift systemctl tail
    tar task tee terraform timeout tmux touch tox tr tree tsc tsx turbo unzip uv uvx vite vitest wc wget which xargs
    xcodebuild yarn yq zig zsh"""
)
HOST_TOOLS = words(
    """Agent AskUserQuestion Bash Edit ExitPlanMode Glob Grep MultiEdit NotebookEdit PowerShell Read Skill Task
    TaskOutput TodoWrite WebFetch WebSearch Write apply_patch edit exec exec_command read shell spawn_agent view_image
    wait_agent write write_stdin"""
)
# What follows these is a name that the project chose.
RUNS_PROJECT_NAMES = words("make just task rake turbo nx gradle gradlew mvn mvnw")
SUBCOMMANDS = words(
    """add api apply audit auth blame branch build check checkout checks cherry-pick ci clean clippy clone commit
    compose config create diff doctor download exec fetch fmt format generate get grep init install issue list lock log
    login logs ls merge mod pr publish pull push rebase remote remove reset restore rev-parse revert rm run show stash
    status switch sync tag test tidy tool uninstall update upgrade vet view watch worktree"""
)
PIXEL_COMMANDS = frozenset({*pixel.OLD_NAMES, *pixel.OLD_NAMES.values(), *tables.RETRIEVAL, *tables.REPAIRS}) | words(
    """audit classify config coverage diff doctor evaluate evidence index-pack index-unpack migrate note plan push recall
    rename review-gate setup status uninstall web-search workspace"""
)
MODULES = words("numpy pandas pip pytest requests setuptools typescript venv yaml")
VARIABLES = words(
    """CARGO_HOME CARGO_TARGET_DIR CGO_ENABLED CI GIT_EDITOR GOCACHE GOFLAGS GOLANGCI_LINT_CACHE GOMODCACHE GOPATH HOME
    NODE_ENV NODE_OPTIONS PATH PIXEL_DAEMON_AUTO_START PIXEL_METRICS PYTHONPATH TMPDIR UV_CACHE_DIR XDG_CACHE_HOME"""
)
CAPITALS = words(
    """EOF ERROR FAIL FAILED HEAD HTTP JSON NON_FAST_FORWARD NOTHING_TO_COMMIT SSH STALE_STATE TLS UNSUPPORTED_STATE URL
    InputValidationError ReferenceError"""
)
# The language of error messages and flags. It leaves out the nouns that people name things after.
ERROR_WORDS = words(
    """a aborted access address after again all allowed already ambiguous an and answer any approval are argument
    arguments as assertion assignable at authentication available bad be because been before between binary blocked
    blocks bounded branch broken built busy but by byte bytes call can can't cannot cap capped changed changes choice
    code color command commit compile conflict connect connection context could couldn't create credentials current
    daemon declared defined denied depth did differs directory disk do does doesn't dry due duplicate during empty
    error errors exceeded exclude exec executable exist exists exit exited expected exported failed failing failure
    false fatal file files find first flag for forbidden force format found from full gave given graph has have head held
    help hid hook host if ignored illegal import in include index input installed instead interrupted into invalid
    invocation is it its json killed limit line lines load loading lock locked lookup made many match matches max member
    memory min minute missing modified module more multiple must name named natively needs network no not nothing now
    of offset on one only open operation option or out output over overwritten package packages parse path pattern
    permission permitted pid pipe port process property provide provided providing push quiet read read-only
    recognized recursive red ref refused rejected remote repeated replace replace_all repository request required
    requires resolve result results returned revision rule run running same sandbox scope searched set should since
    slow snapshot socket specified stale status still string subcommand such supported symbol syntax system
    terminated text than that the there this time timed timeout to too true truncated try twice type unable
    unauthorized unchanged undefined undone unexpected unknown unreachable unrecognized unresolved unsupported unused
    up usage use used user valid validation value verbose verification version was were when while with without would
    write yet you your"""
)
ROUTE_WORDS = words(
    """daemon daemon_started in_process unattributed no_daemon auto_start_disabled newer_daemon start_failed
    start_timed_out daemon_absent daemon_error not_routed probe_ms start_ms request_ms open_ms handle_ms"""
)
