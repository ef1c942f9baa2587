"""Nothing in the settings file is lost, and nothing of one dog is taken for the next one's."""

import json

import pytest

from collar import settings

STANDING = [355, 0, 2017]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "_PATH", str(tmp_path / "settings.json"))
    return tmp_path / "settings.json"


@pytest.mark.parametrize("odd", [{"colour": "red"}, {"bout_minutes": "ten"}])
def test_one_odd_entry_costs_no_other_and_stays_in_the_file(file, odd):
    stored = {"format": 1, "name": "Rex", "standing": STANDING, **odd}
    file.write_text(json.dumps(stored))
    values, fault = settings.load()
    assert values == settings.DEFAULTS | {"name": "Rex", "standing": STANDING}
    assert next(iter(odd)) in fault
    assert settings.store(values, "power", "battery") == fault
    assert json.loads(file.read_text()) == stored | {"power": "battery"}


def test_the_fault_counts_the_odd_entries(file):
    file.write_text('{"colour": "red", "name": "Rex", "bout_minutes": "ten"}')
    assert "is ignored (and 1 more)" in settings.load()[1]


def test_a_file_as_an_editor_saves_it(file):
    file.write_bytes('{\r\n "name": "Rex"\r\n}\r\n'.encode("utf-8-sig"))
    assert settings.load() == (settings.DEFAULTS | {"name": "Rex"}, "")


@pytest.mark.parametrize("text", ['{"format": 1, "name": "Rex",}', '{"format": 9, "name": "Rex"}'])
def test_an_unreadable_file_is_kept_when_a_setting_changes(file, text):
    for kept in ("settings.json.old", "settings.json.old~"):
        file.write_text(text)
        values, fault = settings.load()
        assert (values, "defaults apply" in fault) == (settings.DEFAULTS, True)
        assert settings.store(values, "power", "battery") == ""
        assert file.with_name(kept).read_text() == text


@pytest.mark.parametrize(
    ("old", "new", "standing"),
    [("", "Rex", STANDING), ("Rex", "rex ", STANDING), ("Rex", "Bella", None), ("Rex", "", None)],
)
def test_another_dog_does_not_inherit_the_calibration(file, old, new, standing):
    file.write_text(json.dumps({"format": 1, "name": old, "standing": STANDING}))
    values, _ = settings.load()
    settings.store(values, "name", new)
    assert values == settings.load()[0] == settings.DEFAULTS | {"name": new, "standing": standing}
