"""Reads a label file of any format into spans, in the video's seconds."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

import srt

from collarkit.errors import CollarError, Option
from collarkit.labels.spans import Entry, Span
from collarkit.labels.tables import read_table
from collarkit.recordings.cells import clean_name, listed, name_key, quoted
from collarkit.recordings.streams import read_small_text

MAX_BYTES = 20_000_000
MAX_LABELS = 500
_CUE_TIMES = re.compile(r"^[ \t]*\d+:\d+:\d[\d,.]* *-+ ?>", re.MULTILINE)
_STYLING = re.compile(r"</?(?:b|i|u|font)\b[^<>]*>|\{\\[^{}]*\}", re.IGNORECASE)


def read_labels(
    path: Path,
    *,
    subject: str | None = None,
    observation: str | None = None,
    encoding: str | None = None,
) -> list[Span]:
    """The spans in order of time. A file of several subjects or observations needs one named."""
    text = read_small_text(Path(path), MAX_BYTES, "a label file", encoding)
    if "<ANNOTATION_DOCUMENT" in text:
        entries = _read_elan(path, text)
    elif _CUE_TIMES.search(text):
        entries = _read_subtitles(path, text)
    else:
        entries = read_table(path, text)
    entries = [entry for entry in entries if entry.span.label]
    chosen = _choose(path, "observation", observation, [entry.observation for entry in entries])
    entries = [entry for entry in entries if name_key(entry.observation) == chosen]
    chosen = _choose(path, "subject", subject, [e.subject for e in entries if not e.span.is_sync])
    own = [entry.span for entry in entries if name_key(entry.subject) == chosen]
    if not any(span.is_sync for span in own):  # Shakes are often coded with no subject.
        own += [entry.span for entry in entries if entry.span.is_sync]
    if not own:
        raise CollarError(f"{path} holds no labels")
    if len({span.label for span in own}) > MAX_LABELS:
        raise CollarError(f"{path} has over {MAX_LABELS} different labels; is it the right file?")
    return sorted(own)


def _choose(path: Path, kind: str, wanted: str | None, present: list[str]) -> str:
    keys = set(map(name_key, present))
    if wanted is None and len(keys) > 1:
        raise CollarError(
            f"{path} has several {kind}s", "choose with ", Option(kind), f": {listed(present)}"
        )
    if wanted is None or keys <= {""}:
        return next(iter(keys), "")
    if name_key(wanted) not in keys:
        raise CollarError(f"{path} has no {kind} {quoted(wanted)}; it has {listed(present)}")
    return name_key(wanted)


def _read_subtitles(path: Path, text: str) -> list[Entry]:
    lines = [line.strip() for line in text.split("\n")]
    # One cue at a time: given the whole file, the library takes a cue whose times are mistyped
    # for more text of the cue before it.
    starts = [n for n, line in enumerate(lines) if re.search(r"\d *-+ ?> *\d|^\d+:\d+:\d", line)]
    cues = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        try:
            [cue] = srt.parse(f"1\n{lines[start][:100]}\ntext\n")
        except (srt.SRTParseError, ValueError, OverflowError):
            problem = "is not like 00:01:23,500 --> 00:01:27,000"
            raise CollarError(
                f"{path}, line {start + 1}: {quoted(lines[start])} {problem}"
            ) from None
        if cue.end < cue.start:
            raise CollarError(f"{path}, line {start + 1}: the label ends before it starts")
        body = lines[start + 1 : stop]
        if stop < len(lines) and body and body[-1].isdecimal():  # The next cue's number.
            body.pop()
        paragraph = "\n".join(body).strip().partition("\n\n")[0]
        content = html.unescape(_STYLING.sub("", paragraph)).strip()
        cues.append(Span(cue.start.total_seconds(), cue.end.total_seconds(), content))
    # BORIS writes "subject: behaviour", with any modifiers on the next line.
    with_subjects = all(": " in cue.label for cue in cues if cue.label and not cue.is_sync)
    entries = []
    for cue in cues:
        subject, label = "", cue.label
        if with_subjects and ": " in label:
            subject, _, label = label.partition(": ")
            label = label.partition("\n")[0]
        entries.append(Entry(cue._replace(label=clean_name(label)), clean_name(subject)))
    return entries


def _read_elan(path: Path, text: str) -> list[Entry]:
    """Each tier counts as a subject."""
    try:
        document = ElementTree.fromstring(text)
        slots = {
            slot.get("TIME_SLOT_ID"): int(slot.attrib["TIME_VALUE"]) / 1000
            for slot in document.iterfind(".//TIME_SLOT[@TIME_VALUE]")
        }
        entries = []
        for tier in document.iter("TIER"):
            for note in tier.iter("ALIGNABLE_ANNOTATION"):
                start, end = sorted(slots[note.get(f"TIME_SLOT_REF{n}")] for n in (1, 2))
                label = clean_name(note.findtext("ANNOTATION_VALUE", ""))
                entries.append(Entry(Span(start, end, label), tier.get("TIER_ID", "")))
    except KeyError as slot:
        raise CollarError(f"{path}: time slot {slot} has no time; align it in ELAN") from None
    except (ElementTree.ParseError, ValueError, OverflowError) as error:
        raise CollarError(f"{path} is not a whole ELAN file: {error}") from None
    return entries
