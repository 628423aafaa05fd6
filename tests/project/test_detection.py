import pytest
from pydantic import TypeAdapter

from memoryd import ConfigError, InvalidInputError
from memoryd.project.detection import Detected, checkout_at, detect_project
from memoryd.schemas.queries import View
from memoryd.schemas.values import Name
from tests.repositories import git, repository


def claude_project(folder, content):
    (folder / ".claude").mkdir(parents=True)
    (folder / ".claude/project.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def detect(cwd, *, given=None, known=None):
    def listed():
        assert known is not None, "the store was asked, though an earlier rule applies"
        return known

    return detect_project(given=given, cwd=cwd, known=listed)


@pytest.mark.parametrize(
    ("remotes", "name", "rule"),
    [({"origin": "git@example.org:acme/shop.git"}, "acme/shop", "git remote"), ({}, "shop", "git folder")],
)
def test_a_repository_its_subfolder_and_its_worktree_agree_and_a_namesake_differs(tmp_path, remotes, name, rule):
    main = repository(tmp_path / "a/shop", **remotes)
    (main / "src/deep").mkdir(parents=True)
    git(main, "worktree", "add", tmp_path / "fix-login")
    namesake = repository(tmp_path / "b/shop", origin="https://example.org/rival/shop")

    assert {detect(one) for one in (main, main / "src/deep", tmp_path / "fix-login")} == {Detected(name, rule, main)}
    assert detect(namesake).name == "rival/shop"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://example.org/acme/shop.git/", "acme/shop"),
        ("ssh://git@example.org:2222/acme/shop.git", "acme/shop"),
        ("gh:acme/shop", "acme/shop"),
        ("https://acme@dev.example.org/org/acme/_git/shop", "acme/shop"),
        ("git@ssh.example.org:v3/org/acme/shop", "acme/shop"),
        ("https://example.org/scm/acme/shop.git", "acme/shop"),
        ("example.org:/srv/git/acme/shop.git", "acme/shop"),
        ("/mnt/backups/acme/shop.git", "acme/shop"),
        ("C:\\repos\\acme\\shop.git", "acme/shop"),
        ("https://kim:secret@example.org/shop.git", "shop"),
        ("https://kim:se/cr@et@example.org/shop.git", "shop"),
        ("https://example.org/acme/shop.git?token=secret", "acme/shop"),
        ("https://kim:se/cr#et@example.org/acme/shop.git", "folder"),
        ("https://kim:secret@example.org", "folder"),
    ],
)
def test_a_remote_gives_owner_and_name_and_never_its_credentials(tmp_path, url, name):
    assert detect(repository(tmp_path / "folder", origin=url)).name == name


def test_origin_is_preferred_and_any_remote_will_do(tmp_path):
    assert detect(repository(tmp_path / "a", upstream="h:acme/shop", origin="h:kim/shop")).name == "kim/shop"
    assert detect(repository(tmp_path / "b", upstream="h:acme/shop")).name == "acme/shop"


def test_a_submodule_is_its_own_project(tmp_path):
    main = repository(tmp_path / "shop", origin="h:acme/shop")
    git(main, "submodule", "add", repository(tmp_path / "acme/lib"), "vendored")
    assert detect(main / "vendored") == Detected("acme/lib", "git remote", main / "vendored")


@pytest.mark.parametrize("bare", ["shop.git", "shop/.bare"])
def test_a_worktree_of_a_bare_repository_takes_that_repository_s_name(tmp_path, bare):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "source"), bare)
    git(tmp_path / bare, "remote", "remove", "origin")
    git(tmp_path / bare, "worktree", "add", tmp_path / "fix-login")
    assert detect(tmp_path / "fix-login").name == "shop"


def test_the_rules_apply_in_order(tmp_path):
    folder = tmp_path / "shop/src"
    assert detect(folder, known=["global", "sho"]) == Detected(View().project, "fallback", None)
    assert detect(folder, known=["shop", tmp_path.name]) == Detected("shop", "known name", folder.parent)
    claude_project(folder.parent, '{"name": "Web shop", "project": "other"}')
    assert detect(folder) == Detected("Web shop", "claude project", folder.parent)
    git(tmp_path, "init")
    assert detect(folder) == Detected(tmp_path.name, "git folder", tmp_path)
    assert detect(folder, given="mine") == Detected("mine", "given", tmp_path)


def test_a_known_owner_and_name_is_found_in_the_path(tmp_path):
    assert detect(tmp_path / "acme/shop/src", known=["acme/shop", "shop"]).name == "acme/shop"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_project_json_is_read_as_editors_save_it(tmp_path, encoding):
    assert detect(claude_project(tmp_path, '{"name": "", "project": "café"}\r\n'.encode(encoding))).name == "café"


@pytest.mark.parametrize("content", ['{"name": "shop",}', '["shop"]'])
def test_a_broken_project_json_is_named_and_not_passed_over(tmp_path, content):
    with pytest.raises(ConfigError, match=r"project\.json"):
        detect(claude_project(tmp_path, content))


@pytest.mark.parametrize("name", ["x" * 300, "a\\nb\\u0000\\u2028", "\\ud83d"])
def test_a_detected_name_is_always_valid(tmp_path, name):
    detected = detect(claude_project(tmp_path, f'{{"name": "{name}"}}'))
    assert TypeAdapter(Name).validate_python(detected.name) == detected.name


@pytest.mark.parametrize("given", ["", " ", "a\nb", "x" * 201])
def test_a_given_name_is_refused_and_never_repaired(tmp_path, given):
    with pytest.raises(InvalidInputError, match="project"):
        detect(tmp_path, given=given)


def test_the_branch_and_commit_are_read_without_git_from_any_working_tree(tmp_path):
    main, linked = repository(tmp_path / "shop").resolve(), tmp_path.resolve() / "linked"
    git(main, "checkout", "-b", "fix/tax")
    commit = (main / ".git/refs/heads/fix/tax").read_text().strip()
    git(main, "worktree", "add", "-b", "tax", linked)
    assert checkout_at(main / "src") == (main, "fix/tax", commit)

    git(main, "pack-refs", "--all")
    git(main, "checkout", "--detach")
    assert checkout_at(linked) == (linked, "tax", commit)
    assert checkout_at(main) == (main, None, commit)

    git(main, "checkout", "--orphan", "fresh")
    assert checkout_at(main) == (main, "fresh", None)


def test_a_subgroup_is_named_in_full_unless_its_memory_is_under_the_short_name(tmp_path):
    red = repository(tmp_path / "red", origin="git@example.org:red/backend/svc.git")
    assert detect(red, known=[]).name == "red/backend/svc"
    assert detect(red, known=["backend/svc"]).name == "backend/svc"


@pytest.mark.parametrize(
    ("url", "base", "start", "name"),
    [
        ("work:shop", "git@example.org:acme/", "work:", "acme/shop"),
        ("work:backend/svc", "git@example.org:red/", "work:", "red/backend/svc"),
        ("https://old.example.org/shop", "https://example.org/acme/", "https://old.example.org/", "acme/shop"),
        ("https://example.org/acme/shop", "https://mirror.test/cache/", "https://example.org/", "acme/shop"),
    ],
)
def test_a_rewritten_remote_is_named_as_a_teammate_without_the_rewrite_would(tmp_path, url, base, start, name):
    folder = repository(tmp_path / "folder", origin=url)
    git(folder, "config", f"url.{base}.insteadOf", start)
    assert detect(folder, known=[]).name == name


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"api\n", "api"),
        ("café\r\n".encode("utf-16"), "café"),
        ("\n api \r\n".encode("utf-8-sig"), "api"),
        (b"", "server"),
        (b"../../rival/secrets", "../../rival/secrets"),
    ],
)
def test_a_package_is_named_beneath_its_repository(tmp_path, content, name):
    main = repository(tmp_path / "shop", origin="h:acme/shop")
    (main / "server/src").mkdir(parents=True)
    for folder in (main, main / "server"):
        (folder / ".memoryd-project").write_bytes(content)

    assert detect(main / "server/src") == Detected(f"acme/shop:{name}", "package", main)
    assert detect(main).name == "acme/shop"


@pytest.mark.parametrize("content", [b"api\nweb", b"x" * 100, b"caf\xe9", None])
def test_a_package_file_that_is_a_link_or_holds_more_than_a_name_is_refused(tmp_path, content):
    marker = repository(tmp_path / "shop") / "server/.memoryd-project"
    marker.parent.mkdir()
    if content:
        marker.write_bytes(content)
    else:
        (tmp_path / "token").write_text("secret")
        marker.symlink_to(tmp_path / "token")

    with pytest.raises(ConfigError, match=r"server.\.memoryd-project"):
        detect(marker.parent)
    assert detect(marker.parent, given="mine").name == "mine"
