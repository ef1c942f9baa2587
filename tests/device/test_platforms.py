"""Where the project installs, as the lock file's wheels show."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

from packaging.markers import Marker

ROOT = Path(__file__).parents[2]
LOCKED = tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))["package"]


SYSTEMS = {"linux": "linux", "macosx": "darwin", "win": "win32"}


def installed_on(system):
    """The locked packages that collarkit and its tests ask for on that system."""
    by_name = {package["name"]: package for package in LOCKED}
    names = ["collarkit"]
    for name in names:
        package = by_name[name]
        wanted = package.get("dependencies", []) + package.get("dev-dependencies", {}).get(
            "dev", []
        )
        for each in wanted:
            applies = "marker" not in each or Marker(each["marker"]).evaluate(
                {"sys_platform": system}
            )
            if applies and each["name"] not in names:
                names.append(each["name"])
    return [package for package in LOCKED if package["name"] in names]


def without_wheels(platform):
    return {
        package["name"]
        for package in installed_on(SYSTEMS[re.match("[a-z]+", platform)[0]])
        if "wheels" in package  # the few that have none at all are plain Python
        and not any(re.search(f"none-any|{platform}", wheel["url"]) for wheel in package["wheels"])
    }


def test_the_promised_platforms_have_every_wheel():
    for platform in ("linux.*x86_64", "linux.*aarch64", "macosx.*(arm64|universal2)", "win_amd64"):
        assert without_wheels(platform) == set()


def test_an_intel_mac_is_told_at_once_what_it_lacks(tmp_path):
    uname = tmp_path / "uname"
    uname.write_text("#!/bin/sh\necho Darwin x86_64\n")
    uname.chmod(0o755)
    for name in ("pyproject.toml", "uv.lock"):
        (tmp_path / name).touch()
    made = subprocess.run(
        ["make", "-f", ROOT / "Makefile", "demo", "PYTHON=false"],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert made.returncode and "Intel Mac" in made.stderr
    lacking = without_wheels("macosx.*(x86_64|universal2|intel)")
    assert lacking and all(name in made.stderr for name in lacking)


def test_time_zones_are_installed_where_the_system_has_none():
    (ours,) = (package for package in LOCKED if package["name"] == "collarkit")
    assert {"name": "tzdata"} in ours["dependencies"]
