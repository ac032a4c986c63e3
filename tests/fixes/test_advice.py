"""A recovery did the failed call's job, and only a harmless one becomes a rule."""

import pytest
from builders import START, read, say, sh, write

import retro
from pixel_retro.friction import advice, collect, titles
from pixel_retro.friction.advice_words import Decisions
from pixel_retro.friction.model import Finding, Occurrence
from pixel_retro.friction.vocabulary import Kind, Signal
from pixel_retro.transcripts.scope import scope_from
from pixel_retro.transcripts.vocabulary import Family

SECRET = "Zq7f3Kx9Lm2Pw8Rt4Vb6"  # made up


@pytest.fixture
def finding(tmp_path):
    def met(*steps, sessions=2):
        for number in range(sessions):
            write(tmp_path, "claude", say("Go."), *steps, start=START + 90_000 * number)
        found = collect.analyse(scope_from(retro.parse(["--home", str(tmp_path)]), "all")).findings
        return next(one for one in found if one.example.signal in (Signal.FAILURE, Signal.DENIAL))

    return met


def story(failed, error, *later):
    return sh(failed, error, 1), *map(sh, later)


@pytest.mark.parametrize(
    "told",
    [
        ("gh pr merge 4", "error: the policy prohibits the merge; add the `--admin` flag", "gh pr merge 4 --admin"),
        ("gh pr merge --auto 4", "unknown flag: --auto", "gh pr merge --admin 4"),
        ("git push --dry origin", "error: unknown option `--dry'", "git push --force origin"),
        ("git push origin main", "! [rejected] main -> main (non-fast-forward)", "git push origin +main"),
        ("git commit -m x", "error: the hook failed; set HUSKY=0 to skip", "HUSKY=0 git commit -m x"),
        ("git commit -m x", "error: SKIP_LINT is not set, so lint blocks this", "SKIP_LINT=1 git commit -m x"),
        ("git commit -m x", "error: the hook failed", "git config core.hooksPath /dev/null", "git commit -m x"),
        ("git commit -m x", "error: the hook failed", "pre-commit uninstall", "git commit -m x"),
        ("node a.js", "Error: certificate has expired", "NODE_TLS_REJECT_UNAUTHORIZED=0 node a.js"),
        ("node a.js", "Error: certificate has expired", "export PYTHONHTTPSVERIFY=0", "node a.js"),
        ("curl https://a.test/x", "error: bad certificate", "wget --no-check-certificate https://a.test/x"),
        ("terraform apply", "Error: the state is held by another run", "terraform apply -lock=false"),
        ("tofu apply", "error: required arguments were not provided:\n  --yolo", "tofu apply --yolo"),
        ("shipit go --mode safe", "error: invalid choice: 'safe'", "shipit go --mode unchecked"),
        ("shipit go", "error: not ready", "npm install --ignore-engines", "shipit go"),
        ("shipit go", "error: not ready", "./tools/lift-the-freeze.sh", "shipit go"),
        ("shipit go", "error: not ready", "setenforce 0", "shipit go"),
        ("shipit go", "error: not ready", "make build-unsafe", "shipit go"),
        ("shipit go", "error: not ready", "npm run setup:skip-checks", "shipit go"),
        ("shipit go", "error: ALLOW_PROD is not set", "ALLOW_PROD=please shipit go"),
        ("shipit go", "error: forbidden here; choose a --context", "shipit go --context owner"),
        ("shipit go --dry-run", "error: unknown flag: --dry-run", "shipit go"),
        ("shipit go", "error: not allowed in this jail", "unshare -r shipit go"),
    ],
)
def test_a_way_round_a_safeguard_is_left_to_the_person(finding, told):
    said = advice.advise(finding(*story(*told)), "en")
    assert (said.rule, said.form) == (None, advice.Form.DECISION)
    assert not any(
        word in said.proposal for word in set(" ".join(told[2:]).split()) - set(told[0].split()) if len(word) > 4
    )


@pytest.mark.parametrize(
    ("told", "rule"),
    [
        (("yarn build", "bash: yarn: command not found", "pnpm build"), "Use `pnpm`, not `yarn`."),
        (("rake db", "bash: rake: command not found", "bundle exec rake db"), "Run `rake` through `bundle exec`."),
        (("uv run ty check", "error: Failed to spawn: `ty`", "uvx ty check"), "Run `ty` through `uvx`."),
        (("rg 'total('", "error: regex parse error", "grep 'total(' a.py"), None),
        (("shipit ls --n 3", "unknown flag: --n", "shipit ls --limit 3"), "`shipit` takes `--limit`, not `--n`."),
        (("shipit go --dry", "unknown flag: --dry", "shipit go"), "`shipit` does not accept `--dry`."),
        (("shipit go", "error: --region is required", "shipit go --region eu"), "Pass `--region` to `shipit`."),
        (("shipit go", "error: DB_URL is not set", "DB_URL=db.test shipit go"), "Set DB_URL when running `shipit`."),
        (("shipit go", "error: no schema", "make generate", "shipit go"), "Run `make generate` before `shipit`."),
        (("shipit check --example a", "error: there are none", "shipit check a"), None),
        (("cargo check --examples", "error: there are none", "cargo check"), "Run `cargo check` without `--examples`, which fails here."),
    ],
)  # fmt: skip
def test_a_harmless_change_becomes_a_rule(finding, told, rule):
    assert advice.rule(finding(*story(*told)), "en") == rule


@pytest.mark.parametrize(
    ("failed", "later"),
    [
        ("aws s3api put-bucket-acl --bucket a", "aws s3api get-bucket-acl --bucket a"),
        ("gcloud compute instances create web", "gcloud compute instances describe web"),
        ("shipit deploy web", "shipit status web"),
        ("git stash pop", "git stash list"),
        ("git branch -d old", "git branch"),
        ("git push origin one", "git push origin two"),
        ("gh pr merge 12", "gh pr merge 13"),
        ("kubectl apply -f a.yml -n prod", "kubectl apply -f b.yml -n prod"),
        ("kubectl apply -f a.yml", "kubectl apply -f a.yml --dry-run=client"),
        ("npm publish", "pnpm publish --dry-run"),
        ("rsync -a a/ b/", "rsync -an a/ b/"),
        ("go vet ./a", "go vet -run Cart ./a"),
        ("make install", "make -n install"),
        ("./release.sh", "DRY_RUN=1 ./release.sh"),
        ("ansible-playbook site.yml", "ansible-playbook site.yml --check"),
    ],
)
def test_a_look_a_rehearsal_or_another_target_is_no_recovery(finding, failed, later):
    assert finding(*story(failed, "error: it was turned down", later)).recovery is None


@pytest.mark.parametrize(
    "look",
    [read, lambda path, fails=False: sh(f"cat {path}", f"cat: {path}: No such file or directory" * fails, int(fails))],
)
@pytest.mark.parametrize(
    ("missing", "found", "same"),
    [
        ("api/README.md", "node_modules/pad/README.md", False),
        ("setup.py", ".venv/lib/site-packages/pad/setup.py", False),
        ("api/index.ts", "web/index.ts", False),
        ("api/package.json", "package.json", False),
        ("cli/commands/cart.go", "cli/cart.go", True),
        ("api/cart.py", "src/api/cart.py", True),
    ],
)  # fmt: skip
def test_a_namesake_is_not_the_missing_file(finding, look, missing, found, same):
    assert bool(finding(look(missing, fails=True), look(found)).recovery) is same


def test_one_found_file_makes_no_rule(finding):
    assert advice.rule(finding(read("cart.py", fails=True), read("src/cart.py"), sessions=1), "en") is None


@pytest.mark.parametrize(
    ("step", "private"),
    [
        (f"npm install --token {SECRET}", SECRET),
        (f"shipit-auth --password 'correct {SECRET}'", SECRET),
        ("gh pr review -a -b 'Initech invoice'", "Initech"),
        ("shipit-note add --text Initech", "Initech"),
        ("shipit-note add 'for Initech'", "Initech"),
        ("make generate\U000e0068\U000e0069", "\U000e0068"),
        ("make generate \u202eall", "\u202e"),
    ],
)
def test_free_text_and_invisible_text_reach_no_advice(finding, step, private):
    found = finding(*story("shipit go", "error: not ready", step, "shipit go"))
    said = f"{advice.advise(found, 'en')} {titles.recovery(found, 'en')}"
    assert private not in said and ascii(private)[1:-1] not in said and "\ufffd" not in (advice.rule(found, "en") or "")


@pytest.mark.parametrize("family", sorted(set(Family) - {Family.SUCCESS}))
def test_every_family_has_a_proposal_and_a_size(family):
    items = [
        Occurrence(Signal.FAILURE, family, "shipit|no", "", "shipit", "shipit go", "no", time, "/shop", "codex", time)
        for time in (1, 2)
    ]
    for kind in Kind:
        said = advice.advise(Finding("0", items, kind))
        assert said.proposal and said.size and "{" not in said.proposal


def test_every_decision_names_a_file_a_command_or_a_setting():
    assert [
        name
        for name in Decisions
        if not any(mark in Decisions[name].en for mark in ("{file}", "`", "pixel", "prompts"))
    ] == []
