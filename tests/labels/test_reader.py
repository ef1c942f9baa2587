import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collarkit.errors import CollarError
from collarkit.labels.apply import label_samples
from collarkit.labels.reader import read_labels
from collarkit.labels.spans import timeline
from collarkit.recordings.options import ReadOptions
from collarkit.recordings.reader import read_samples
from tests.recordings.damage import EXAMPLES, damaged
from tests.recordings.helpers import save, table

EXPECTED = [(1.5, 4.25, "walking"), (65, 70.125, "lying down")]
SRT = (
    "1\n00:00:01,500 --> 00:00:04,250\n<i>walking</i>\n\n"
    "2\n00:01:05,000 --> 00:01:10,125\n lying\ndown\n"
)
PLAIN = "start,end,label\n1.5,4.25,walking\n65,70.125,lying down\n"
TABULAR = (
    "Observation id\tone\n\nTime\tSubject\tBehavior\tComment\tStatus\n"
    '1.5\tRex\twalking\t"two\nlines"\tSTART\n2\tBo\twalking\t\tSTART\n3\tBo\twalking\t\tSTOP\n'
    "4.25\tRex\twalking\t\tSTOP\n65\tRex\tlying down\t\tSTART\n70.125\tRex\tlying down\t\tSTOP\n"
)
AGGREGATED = (
    "Observation id,Time offset (s),label,Subject,Behavior,Modifier #1,Behavior type,"
    "Start (s),Stop (s),Duration (s),Image index start\n"
    "one,0,x,Rex,walking,,STATE,1.5,4.25,2.75,NA\none,0,x,Bo,bark,,POINT,2,2,NA,NA\n"
    "one,0,x,Rex,lying down,,STATE,65,70.125,5.125,NA\n"
)
ELAN = (
    '<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><TIME_ORDER>'
    + "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{ms}" TIME_VALUE="{ms}"/>\n'
        for ms in (1500, 4250, 65000, 70125)
    )
    + '</TIME_ORDER><TIER TIER_ID="Rex">'
    + "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{a * 1000:.0f}" '
        f'TIME_SLOT_REF2="t{b * 1000:.0f}"><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>\n"
        for a, b, label in EXPECTED
    )
    + "</TIER></ANNOTATION_DOCUMENT>"
)
WEBVTT = (
    "WEBVTT - a walk\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nfirst\n"
    "00:01.500 --> 00:04.250 align:start\n<v Rex><c.a>walking</c>\n\nNOTE see\n00:02.000 again\n\n"
    "second\n00:01:05.000 --> 01:10.125\n<v Rex>lying\ndown\n"
)
OBSERVER = (
    '"Time_Relative_hmsf";"Time_Relative_hms";"Duration_sf";"Subject";"Behavior";"Event_Type"\n'
    "00:00:01,500;00:00:01;2,75;Rex;walking;State start\n00:00:02,000;00:00:02;0;Rex;;\n"
    "00:00:03,000;00:00:03;0;Bo;bark;State point\n00:01:05,000;00:01:05;5,125;Rex;lying down;"
    "State start\n"
)
STOPS = "00:00:04,250;;0;Rex;walking;State stop\n00:01:10,125;;0;Rex;lying down;State stop\n"
SOLOMON = "Time;Rex;Voice\n" + "".join(
    f"{t};{''.join(label for a, b, label in EXPECTED if a <= t < b)};{'bark' * (t == 2)}\n"
    for t in (np.arange(561) / 8).tolist()
).replace(".", ",")


def regions(spans):
    return [{"start": a, "end": b, "timeserieslabels": [label]} for a, b, label in spans]


def label_studio(spans):
    results = [{"value": each} for each in [*regions(spans), {"choices": ["good"]}]]
    skipped = {"id": 2, "was_cancelled": True, "result": results[:1]}
    return json.dumps([{"id": 7, "annotations": [{"id": "Rex", "result": results}, skipped]}])


FILES = {
    "WebVTT": WEBVTT,
    "WebVTT without its first line": "00:01.500 --> 00:04.250\nwalking\n\n" + SRT.split("\n\n")[1],
    "Observer XT": OBSERVER + STOPS,
    "Observer XT, starts only": OBSERVER,
    "Solomon Coder": SOLOMON,
    "Label Studio": label_studio(EXPECTED),
    "Label Studio, JSON-MIN": json.dumps([{"id": 7, "label": regions(EXPECTED)}]),
    "SRT": SRT,
    "SRT from BORIS": (
        '1\n00:00:01,500 --> 00:00:04,250\n<font color="red">Rex: walking\nfast</font>\n\n'
        "2\n00:01:05,000 --> 00:01:10,125\nRex: lying down\n"
    ),
    "plain": PLAIN,
    "plain, German": PLAIN.replace(",", ";").replace(".", ","),
    "plain, typed": (
        "My notes\n\n Label , START,End\nwalking,0:01.5,4.25E0\n,,\nlying down ,1:05,0:01:10.125"
    ),
    "plain, in ms": "start_ms,end_ms,label\n1500,4250,walking\n65000,70125,lying down\n",
    "Audacity": "A title\n1,5\t4.25\twalking\n\\\t100\t200\n65\t70.125\tlying down\n",
    "BORIS aggregated": AGGREGATED,
    "BORIS tabular, old": TABULAR,
    "BORIS tabular, new": TABULAR.replace("Status", "Behavior type").partition("\n\n")[2],
    "ELAN": ELAN,
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_spans(tmp_path, name, encoding):
    text = FILES[name] if encoding == "utf-8" else FILES[name].replace("\n", "\r\n")
    assert read_labels(save(tmp_path / "a", text.encode(encoding)), subject="rex") == EXPECTED


def test_an_arrow_in_a_subtitle_is_text(tmp_path):
    path = save(tmp_path / "a", SRT.replace("walking", "sit -> stand"))
    assert read_labels(path)[0].label == "sit -> stand"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SRT.replace("00:01:05,000", "00:01:o5,000"), "line 6: .* is not like"),
        (SRT.replace("00:01:10", "00:00:10"), "line 6: the label ends before"),
        (SRT.replace("walking", "café").encode("cp1252"), "`encoding="),
        (PLAIN.replace("65", ""), "line 3: start is ''"),
        (PLAIN.replace("70.125", '"1,200"'), "line 3: end is '1,200'"),
        (PLAIN.replace("walking", '"walking'), "line 2: a quote is never closed"),
        ("x\t2\ta\n3\t4\tb\n", "line 1: start is 'x'"),
        (TABULAR, "`subject`: 'Bo', 'Rex'"),
        (TABULAR.replace("STOP", "POINT"), "line 4: this START has no STOP"),
        (AGGREGATED.replace("one", "two", 1), "`observation`"),
        ("t,ax,ay,az\n0,0,0,1\n", "not a label file"),
        ("time,x,y,z\n0,0.1,0,1\n1,0.1,0,1\n", "not a label file"),
        (WEBVTT.replace("00:04.250", "00:o4.250"), "line 8: .* is not like 01:23.500"),
        ("time,label\n0,a\n1,b\n2,a\n9,b\n", "line 5: .* even steps"),
        (SOLOMON, "`subject`: 'Rex', 'Voice'"),
        (OBSERVER + STOPS.partition("\n")[0], "line 5: this START has no STOP"),
        (label_studio(EXPECTED)[:-5], "not a whole Label Studio"),
        (ELAN.replace(' TIME_VALUE="4250"', ""), "tier 'Rex' has no time"),
    ],
    ids=range(18),
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(CollarError, match=message):
        read_labels(save(tmp_path / "a", content))


def test_elans_dependent_tiers_take_their_times_from_their_parents(tmp_path):
    def tier(name, kind, *notes):
        cells = (
            f"<ANNOTATION><{kind}_ANNOTATION {links}><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
            f"</{kind}_ANNOTATION></ANNOTATION>"
            for links, label in notes
        )
        return f'<TIER TIER_ID="{name}">{"".join(cells)}</TIER>'

    def with_tiers(*tiers):
        text = ELAN.replace('TIME_SLOT_REF1="t1500"', 'ANNOTATION_ID="a" TIME_SLOT_REF1="t1500"')
        return save(tmp_path / "a", text.replace("</TIER>", "</TIER>" + "".join(tiers)))

    slots = 'TIME_SLOT_REF1="{}" TIME_SLOT_REF2="{}"'.format
    words = tier("words", "REF", ('ANNOTATION_REF="a"', "slow"), ('ANNOTATION_REF="a"', "fast"))
    assert read_labels(with_tiers(words)) == EXPECTED
    parts = tier(
        "parts", "ALIGNABLE", (slots("t1500", "u"), "slow"), (slots("u", "t4250"), "fast")
    )
    path = with_tiers(words, parts, tier("broken", "ALIGNABLE", (slots("v", "w"), "x")))
    assert read_labels(path, subject="Rex") == EXPECTED
    for name in ("words", "parts"):
        assert read_labels(path, subject=name) == [(1.5, 2.875, "slow"), (2.875, 4.25, "fast")]


@pytest.mark.parametrize(
    ("heading", "stamp"),
    [
        ("t", lambda row: 150 + row / 50),
        ("timestamp", lambda row: row * 20),
        ("time", lambda row: 1_700_000_000_000 + row * 20),
        ("time", lambda row: f"2025-04-12 09:41:{row / 50:06.3f}"),
        ("row", lambda row: row),
    ],
)
def test_label_studios_times_are_the_recordings_own_stamps(tmp_path, heading, stamp):
    rows = np.arange(500)
    text = table(f"{heading},x,y,z", list(map(stamp, rows)), rows * 0, rows * 0, rows * 0 + 1)
    [(_, samples)] = read_samples(save(tmp_path / "a.csv", text), ReadOptions(rate_hz=50))
    spans = read_labels(save(tmp_path / "a", label_studio([(stamp(2), stamp(200), "sit")])))
    labelled = label_samples(samples, spans).samples
    assert np.flatnonzero(labelled.label_codes == 0).tolist() == list(range(2, 200))
    spans = read_labels(save(tmp_path / "a", label_studio([(0, 10**6, "sit")])))
    with pytest.raises(CollarError, match="are not those of"):
        label_samples(samples, spans)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("audacity.txt", 18, (0.101385, 0.36752, "SP")),
        ("boris-aggregated.tsv", 2, (266.165, 276.69, "s")),
        ("boris-tabular.tsv", 3, (3.3, 7.75, "s")),
        ("subtitles.srt", 3, (27, 30.73, "ascii")),
    ],
)
def test_real_files(real_data, name, count, first):
    spans = read_labels(real_data / "formats" / name, subject="subject1")
    assert (len(spans), spans[0]) == (count, first)


@pytest.mark.filterwarnings("error")
@settings(max_examples=EXAMPLES)
@given(name=st.sampled_from(list(FILES)), data=st.data())
def test_damaged_files_give_sound_spans_or_a_clear_error(tmp_path_factory, name, data):
    path = save(
        tmp_path_factory.getbasetemp() / "fuzz.txt", data.draw(damaged(FILES[name].encode()))
    )
    try:
        spans = read_labels(path, subject="Rex")
    except CollarError as error:
        assert path.name in str(error)
        assert "\n" not in str(error)
        return
    assert all(span.start <= span.end and span.label for span in spans)
    assert all(span.start < span.end for span in timeline(spans)[0])
