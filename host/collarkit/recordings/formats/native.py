"""Files that are not text, which are refused with the name of the program that exports them."""

from pathlib import Path

from collarkit.errors import CollarError
from collarkit.recordings.head import Head
from collarkit.recordings.layout import UnknownTable

LOGGERS = {
    ".cwa": ("Axivity", "OMGUI"),
    ".gt3x": ("ActiGraph", "ActiLife"),
    ".ard": ("TechnoSmart", "X Manager"),
    ".mtb": ("Xsens", "MT Manager"),
}
"""Suffixes that always mean a recording, with the logger's maker and its program."""
_OTHERS = {
    ".agd": ("ActiGraph", "ActiLife, as raw data"),
    ".cbor": ("Edge Impulse", "its Studio"),
    ".xlsx": ("Excel", "Excel"),
    ".xls": ("Excel", "Excel"),
}


def refuse_suffix(path: Path, suffix: str) -> None:
    if known := (LOGGERS | _OTHERS).get(suffix):
        raise _own_format(path, *known)


def refuse_content(head: Head) -> None:
    if head.search("^device identity", within=1) and head.search("geneactiv", within=10):
        raise _own_format(head.path, "GENEActiv", "the GENEActiv software's Data Converter")
    if head.path.suffix.lower() == ".bin" and "\0" in "".join(head.lines[:10]):
        raise UnknownTable(
            f"{head.path} is not text, and may be in its logger's own format",
            "export it as CSV with the logger's program",
        )


def _own_format(path: Path, maker: str, program: str) -> CollarError:
    return CollarError(f"{path} is in {maker}'s own format", f"export it as CSV with {program}")
