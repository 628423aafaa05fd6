"""Files that are imported together. Each is sent alone, so what they mean for each other is worked out first."""

from collections.abc import Sequence

from memoryd.errors import MemorydError
from memoryd.schemas.transfer import Import, ImportReport, LineFault
from memoryd.transfer.imports.conflicts import conflicting_files
from memoryd.transfer.imports.dangling_links import answered_within
from memoryd.transfer.imports.import_folder import Input
from memoryd.transfer.imports.transcript_projects import origins_of


class FileSet:
    def __init__(self, inputs: Sequence[Input], options: Import) -> None:
        self.origins = origins = origins_of(inputs, options)
        """Of those that are transcripts."""
        self.inputs = sorted(inputs, key=lambda one: origins[one.path].started if one.path in origins else "")
        """The oldest transcript first, so that turns which a fork has copied stay with their own session."""
        others = [one for one in inputs if one.path not in origins and options.on_conflict == "newer"]
        self.conflicts = conflicting_files(others, options)
        """The files to import with `keep`, each with the earlier one that it contradicts."""
        self._answered = answered_within(inputs, options)

    def lasting_remarks(self, one: Input, report: ImportReport) -> list[LineFault]:
        """Without those on links that another of the files answers."""
        return [said for said in report.remarks if (one, said.reason) not in self._answered]


def refused(error: MemorydError) -> ImportReport:
    """The report on a file that cannot be read at all, and must not stop the others."""
    return ImportReport(format="unknown", errors=[LineFault(line=1, reason=error.detail)])
