import pytest

from memoryd.project.git_config import remote_of
from tests.repositories import git, repository

REWRITE = '[url "h:acme/"]\n\tinsteadOf = work:\n'


def included_if(condition):
    return {".gitconfig": f'[includeIf "{condition}"]\npath = more', "more": REWRITE}


@pytest.mark.parametrize(
    ("files", "url"),
    [
        ({".gitconfig": REWRITE}, "h:acme/shop"),
        ({"git/config": REWRITE}, "h:acme/shop"),
        ({".gitconfig": REWRITE + '[url "h:long/s"]\ninsteadOf = work:s\n[url "h:w"]\ninsteadOf = w'}, "h:long/shop"),
        ({"git/config": '[url "h:first/"]\ninsteadOf = work:', ".gitconfig": REWRITE}, "h:first/shop"),
        ({".gitconfig": '\ufeff[URL "h:acme/"] INSTEADOF = "wo"\\\r\nrk: ; for work\r\n'}, "h:acme/shop"),
        ({".gitconfig": '[url "h:acme/"]\n# insteadOf = work:\npushInsteadOf = work:'}, "work:shop"),
        ({".gitconfig": '[alias]\nx = "!echo [url \\"h:a/\\"] insteadOf = work:"'}, "work:shop"),
        ({".gitconfig": "[include]\npath = ~/more\npath = gone", "more": REWRITE}, "h:acme/shop"),
        (included_if("gitdir:~/code/"), "h:acme/shop"),
        (included_if("gitdir:./code/*/.git"), "h:acme/shop"),
        (included_if("gitdir:~/*/.git"), "work:shop"),
        (included_if("gitdir:CODE/"), "work:shop"),
        (included_if("gitdir/i:CODE/"), "h:acme/shop"),
        (included_if("hasconfig:remote.*.url:work:*"), "h:acme/shop"),
        (included_if("hasconfig:remote.*.url:play:*"), "work:shop"),
    ],
)
def test_a_remote_is_rewritten_as_git_does_it(tmp_path, files, url):
    folder = repository(tmp_path / "home/code/shop", origin="work:shop")
    for name, text in files.items():
        (path := tmp_path / "home" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())

    assert git(folder, "remote", "get-url", "origin") == url
    assert remote_of(folder / ".git") == ("work:shop", url)


def test_a_file_that_includes_itself_is_read_once(tmp_path):
    folder = repository(tmp_path / "shop", origin="work:shop")
    with (folder / ".git/config").open("a") as file:
        file.write("[include]\npath = config\n" + REWRITE)
    assert remote_of(folder / ".git").url == "h:acme/shop"
