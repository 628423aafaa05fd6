"""Links that lead nowhere. Each file is imported alone, so only its sender knows which a later file will answer."""

from collections.abc import Sequence

from memoryd.schemas.transfer import Import
from memoryd.transfer.formats.markdown.link_syntax import Link, link_name, links_in, names_of
from memoryd.transfer.imports.import_folder import MARKDOWN, Input


def dangling(link: Link) -> str:
    shown = link.target if link.is_path else f"[[{link.target}]]"
    return f"The link to {shown} leads to no file imported so far. It will work once that file is."


def answered_within(inputs: Sequence[Input], options: Import) -> set[tuple[Input, str]]:
    """The remarks on dangling links that another of these files will make untrue, each with the file that gets it."""
    files = [one for one in inputs if one.path.is_file() and one.name.lower().endswith(MARKDOWN)]
    names: set[str] = set()
    links: list[tuple[Input, Link]] = []
    for one in files if len(files) > 1 else ():
        for passage in one.passages(options):
            names.update(names_of(passage.file, passage.names))
            links += [(one, link) for link in links_in(passage.fields.get("title"), passage.fields["content"])]
    paths = {(one.folder, link_name(one.name)) for one in files}

    def is_answered(one: Input, link: Link) -> bool:
        if link.is_path:
            return (link.folder_from(one.folder or ""), link.names[0]) in paths
        return not names.isdisjoint(link.names)

    return {(one, dangling(link)) for one, link in links if is_answered(one, link)}
