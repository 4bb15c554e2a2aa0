"""manifest.json: what a results folder holds, and in which format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.folders import write_text

NAME = "manifest.json"
FORMAT = "gradient-harness sweep"
FORMAT_VERSION = 1
REPORT = "report.html"
TEMPORARY_PREFIX = "harness-"  # of the folder of a sweep without `out`
FIGURES = ("loss", "discrepancy", "convergence", "gradient_norm", "drift", "holdout")
SECTIONS = ("settings", "grid", "data", "versions")


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The folder's manifest, or None if no sweep wrote one."""
    try:
        text = (folder / NAME).read_text("utf-8", errors="replace")
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise InputError(f"{folder / NAME}: cannot be read ({error.strerror}).") from None
    if FORMAT not in text:
        return None
    try:
        manifest: dict[str, Any] = json.loads(text)
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade gradient-harness."
            )
        for section in SECTIONS:
            manifest[section].keys()
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / NAME} is damaged ({error}). Restore it, or sweep into another folder."
        ) from None
    return manifest


def write_manifest(folder: Path, content: dict[str, Any]) -> None:
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **content}
    write_text(folder / NAME, json.dumps(manifest, indent=1) + "\n")


def has_trained(manifest: dict[str, Any]) -> bool:
    """The libraries' versions are noted once a grid's training has finished."""
    return bool(manifest["versions"])


def identity(manifest: dict[str, Any]) -> str:
    """As much of a manifest as `differences` reads."""
    parts = {
        "data": {name: manifest["data"].get(name) for name in ("name", "summary", "target_mean")},
        "scaling": {"target_unit": manifest.get("scaling", {}).get("target_unit")},
    }
    return json.dumps({"settings": manifest["settings"], "data_digest": manifest["data_digest"], **parts})


def _has_other_units(stored: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """The digest is of the scaled data, but the held-out RMSE is in the target's own units."""
    part, name = ("scaling", "target_unit") if "scaling" in stored else ("data", "target_mean")
    return not np.allclose(stored[part][name] or 0, wanted[part][name] or 0, rtol=1e-9, atol=0)


def differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """Why the runs of one sweep cannot stand beside the other's."""
    wanted = json.loads(identity(wanted))
    found = [
        f"{name} is {stored['settings'].get(name)} there and {value} here"
        for name, value in wanted["settings"].items()
        if stored["settings"].get(name) != value
    ]
    there, here = stored["data"], wanted["data"]
    if stored.get("data_digest") != wanted["data_digest"]:
        if there.get("summary") != here["summary"]:
            found.insert(0, f"the data differs (there {there.get('summary')}; here {here['summary']})")
        elif not any(text.startswith(("dtype", "scale", "holdout", "output")) for text in found):
            found.append(f"the data differs (some values of {here['name']})")
    elif wanted["settings"]["holdout"] and _has_other_units(stored, wanted):
        found.append("the target is in other units")
    return found


def figure_paths(folder: Path, name: str) -> list[Path]:
    return [folder / "figures" / f"{name}.{kind}" for kind in ("png", "pdf")]


def report_paths(folder: Path) -> list[Path]:
    return [folder / REPORT, *(path for name in FIGURES for path in figure_paths(folder, name))]
