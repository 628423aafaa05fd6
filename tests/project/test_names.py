import shutil

import pytest

from memoryd import ConfigError
from memoryd.project.names import ProjectNames
from tests.repositories import git, repository


@pytest.fixture
def stored():
    """The projects that have records, each with its former names."""
    return {"elsewhere": []}


@pytest.fixture
def names(state_dir, stored):
    """As a new process has them."""

    def listed(**_):
        renamed = {one: name for name, former in stored.items() for one in former}
        return {"projects": [{"project": name} for name in stored], "renamed": renamed}

    return lambda: ProjectNames(state_dir, "kim", listed)


@pytest.fixture
def work_in(names, stored):
    """Stores something from a folder, and says in which project."""

    def run(folder):
        stored.setdefault(name := names().detect(folder).name, [])
        return name

    return run


def test_memory_follows_a_changed_remote_to_every_clone_and_the_user_is_told_once(tmp_path, names, work_in):
    shop = repository(tmp_path / "shop", origin="h:acme/shop")
    work_in(shop)
    git(shop, "remote", "set-url", "origin", "h:acme/store")
    git(shop, "worktree", "add", tmp_path / "fix")

    assert work_in(tmp_path / "fix") == work_in(repository(tmp_path / "again", origin="h:acme/store")) == "acme/shop"
    found = names().detect(shop)
    assert found.shared_name == "acme/store"
    assert "`memoryd project rename acme/shop acme/store`" in names().take_notice(found)
    assert names().take_notice(found) == ""


def test_a_repository_with_nothing_to_keep_takes_the_name_of_its_new_remote(tmp_path, names):
    shop = repository(tmp_path / "shop")
    assert names().detect(shop).name == "shop"
    git(shop, "remote", "add", "origin", "h:acme/shop")
    assert names().detect(shop).name == "acme/shop"
    assert names().advice(shop) == ""


def test_a_checkout_goes_between_a_fork_and_its_upstream_that_both_have_memory(tmp_path, names, work_in):
    work_in(repository(tmp_path / "fork", origin="h:kim/shop"))
    work_in(shop := repository(tmp_path / "shop", origin="h:acme/shop"))

    git(shop, "remote", "set-url", "origin", "h:kim/shop")
    assert work_in(shop) == "kim/shop"
    assert "`memoryd project merge acme/shop kim/shop`" in names().advice(shop)
    git(shop, "remote", "set-url", "origin", "h:acme/shop")
    assert work_in(shop) == "acme/shop"


def test_another_repository_in_the_same_place_inherits_nothing(tmp_path, work_in):
    work_in(repository(tmp_path / "work", origin="h:acme/shop"))
    shutil.rmtree(tmp_path / "work")
    assert work_in(repository(tmp_path / "work", origin="h:rival/blog")) == "rival/blog"


def test_remotes_that_differ_in_case_are_one_project(tmp_path, names, stored):
    upper, lower = (repository(tmp_path / one, origin=url) for one, url in (("a", "h:Acme/Shop"), ("b", "h:acme/shop")))
    assert names().detect(upper).name == names().detect(lower).name == "Acme/Shop"

    stored["Red/Blog"] = []
    assert names().detect(blog := repository(tmp_path / "c", origin="h:red/blog")).name == "Red/Blog"
    assert names().advice(blog) == ""


def test_two_spellings_that_both_have_memory_keep_it_until_they_are_merged(tmp_path, names, stored, work_in):
    stored |= {"Acme/Shop": [], "acme/shop": []}
    assert work_in(upper := repository(tmp_path / "a", origin="h:Acme/Shop")) == "Acme/Shop"
    assert work_in(repository(tmp_path / "b", origin="h:acme/shop")) == "acme/shop"
    assert "`memoryd project merge acme/shop Acme/Shop`" in names().advice(upper)

    stored["Acme/Shop"] = [*stored.pop("acme/shop"), "acme/shop"]
    assert names().advice(upper) == ""


def test_a_short_name_goes_to_one_subgroup_and_the_user_can_give_it_to_the_other(tmp_path, names, stored, work_in):
    stored["backend/svc"] = []
    red, blue = (repository(tmp_path / one, origin=f"h:{one}/backend/svc") for one in ("red", "blue"))
    assert (work_in(red), names().detect(blue).name) == ("backend/svc", "blue/backend/svc")
    assert "`memoryd project use backend/svc`" in names().advice(blue)
    assert f"give {red} another project" in names().advice(blue)
    assert names().overlap(names().detect(blue).aliases, ["Backend/svc"])

    names().use(red, "red/backend/svc")
    names().use(blue, "backend/svc")
    assert (work_in(red), work_in(blue)) == ("red/backend/svc", "backend/svc")
    assert names().advice(red) == names().advice(blue) == ""
    assert names().of_remote("https://h/blue/backend/svc.git") == "backend/svc"


def test_a_short_name_that_was_renamed_for_one_subgroup_is_not_taken_by_the_other(tmp_path, stored, work_in):
    stored["red/backend/svc"] = ["backend/svc"]
    assert work_in(repository(tmp_path / "blue", origin="h:blue/backend/svc")) == "blue/backend/svc"


def test_folders_with_one_name_stay_apart_and_a_moved_one_keeps_its_memory(tmp_path, work_in):
    folders = [repository(tmp_path / one / "site") for one in ("home", "a/work", "b/work")]
    (plain := tmp_path / "downloads/site").mkdir(parents=True)
    assert [*map(work_in, [*folders, plain])] == ["site", "site@work", "site@work-2", "site@downloads"]

    assert work_in(folders[0].rename(tmp_path / "blog")) == "site"
    assert work_in(repository(folders[0])) == "site@home"


def test_a_folder_does_not_take_the_name_that_another_was_renamed_to(tmp_path, stored, work_in):
    work_in(repository(tmp_path / "home/site"))
    stored["blog"] = [*stored.pop("site"), "site"]
    assert work_in(repository(tmp_path / "work/blog")) == "blog@work"


def test_a_package_follows_its_repository(tmp_path, names, work_in):
    shop = repository(tmp_path / "shop", origin="h:acme/shop")
    (shop / "api").mkdir()
    (shop / "api/.memoryd-project").touch()
    work_in(shop / "api")
    git(shop, "remote", "set-url", "origin", "h:acme/store")

    found = names().detect(shop / "api")
    assert (found.name, found.shared_name) == ("acme/shop:api", "acme/store:api")
    assert names().overlap(found.aliases, ["acme/store"])


def test_a_settled_repository_does_not_ask_the_store(tmp_path, state_dir, work_in):
    work_in(shop := repository(tmp_path / "shop"))
    assert ProjectNames(state_dir, "kim", lambda: pytest.fail("the store was asked")).detect(shop).name == "shop"


def test_memory_that_is_restored_into_an_empty_store_is_found(tmp_path, names, stored):
    stored.clear()
    assert names().detect(red := repository(tmp_path / "red", origin="h:red/backend/svc")).name == "red/backend/svc"
    stored["backend/svc"] = []
    assert names().detect(red).name == "backend/svc"


def test_detection_works_where_nothing_can_be_written(tmp_path, state_dir, stored, work_in):
    state_dir.touch()
    stored["backend/svc"] = []
    assert work_in(repository(tmp_path / "red", origin="h:red/backend/svc")) == "backend/svc"


@pytest.mark.parametrize("content", ['{"names": {', "[]", '{"names": {"remote a": 1}, "folders": {}}'])
def test_a_damaged_file_of_names_is_named_and_left_as_it_is(tmp_path, state_dir, work_in, content):
    work_in(shop := repository(tmp_path / "shop"))
    (path,) = state_dir.glob("project-names/*.json")
    path.write_text(content)
    with pytest.raises(ConfigError, match=path.name):
        work_in(shop)
    assert path.read_text() == content


def test_a_package_keeps_its_memory_when_the_project_is_renamed_before_the_remote(tmp_path, stored, work_in):
    shop = repository(tmp_path / "shop", origin="h:acme/shop")
    again = repository(tmp_path / "again", origin="h:acme/store")
    for root in (shop, again):
        (root / "api").mkdir()
        (root / "api/.memoryd-project").touch()
    work_in(shop / "api")
    stored["acme/store"] = ["acme/shop"]
    git(shop, "remote", "set-url", "origin", "h:acme/store")
    assert work_in(again / "api") == work_in(shop / "api") == "acme/shop:api"
