"""The assets of format 4 that a job of format 3 had in its delivery and its outputs."""

import hashlib
from pathlib import Path
from typing import Any

from agnes_mcp.store.rows import id_from

Json = dict[str, Any]
_FILE_FIELDS = ("path", "pixels", "format", "bytes", "digest")
# Format 3 told from a job's notes what had become of its file. For each: the state, and the value that holds the cause.
_ENDINGS = {
    "outputs.failed": ("failed", "reason"),
    "outputs.only_the_original": ("failed", "why"),
    "job.only_original": ("failed", "cause"),
    "outputs.interrupted": ("failed", None),
    "outputs.cancelled": ("cancelled", None),
    "outputs.claimed": ("cancelled", None),
}
_ABOUT_A_CALL = ("call.joined", "call.made_before")  # which a record now says with `reused`


def path_of(job: Json) -> str:
    """Where its main file was meant to go, or nothing."""
    delivery = job.get("delivery", {})
    if not (destination := delivery.get("destination")):
        return ""
    suffix = destination.get("suffix") or f".{delivery.get('recipe', {}).get('format', 'png')}"
    return str(Path(destination["folder"], destination["stem"] + suffix))


def assets_of(job: Json, *, holds_its_claim: bool) -> list[Json]:
    """The main one comes first. Its `other_notes` are the generation's."""
    outputs = job.get("outputs", ())
    main_file = next((output for output in outputs if output.get("main")), None)
    common = {
        "generation": job["id"],
        "output_dir": job["delivery"]["output_dir"],
        "batch": job["batch"],
        "created": job.get("created", 0),
        "private": job.get("private", False),
    }
    main = common | _main(job, main_file) | _outcome(job, main_file, holds_its_claim)
    exports = [output for output in outputs if output is not main_file]
    source = {"made_from": main_file["path"] if main_file else None}
    return [main, *(common | source | _export(job, output, number) for number, output in enumerate(exports))]


def _main(job: Json, file: Json | None) -> Json:
    delivery = job["delivery"]
    recipe = delivery.get("recipe", {})
    encoding = {name: recipe[name] for name in ("format", "max_bytes", "any_format", "faithful") if name in recipe}
    encoding["keeps_pixels"] = bool(recipe.get("max_bytes") and (recipe.get("keeps_pixels") or recipe.get("pixels")))
    resize = {"kind": "resize", "size": _size(recipe.get("pixels")), "ratio": recipe.get("crop"), "anchor": "center"}
    asset = {
        "id": job["id"],
        "sources": [{"kind": "original", "generation": job["id"]}],
        "steps": [*_master_steps(job), resize],
        "encoding": encoding,
        "destination": _destination(job, file),
        "preview": delivery.get("preview", False),
    }
    if file and _was_exported_over(job, file):
        return asset | _how_it_was_exported(job, file)
    return asset


def _was_exported_over(job: Json, file: Json) -> bool:
    """An export into a job's own file took the main one's place, and the recipe no longer says how it was made."""
    recipe = job["delivery"].get("recipe", {})
    if file.get("basis") == "itself":
        return True
    if recipe.get("pixels"):
        return bool(file["pixels"] != recipe["pixels"])
    if not (crop := file.get("crop")) or recipe.get("max_bytes"):
        return False
    return bool(file["pixels"] != [crop[2] - crop[0], crop[3] - crop[1]])


def _destination(job: Json, file: Json | None) -> Json | None:
    """One that took a free name keeps it."""
    destination: Json | None = job["delivery"].get("destination")
    if not destination or not file or destination.get("exact"):
        return destination
    path = Path(file["path"])
    if path.parent != Path(destination["folder"]):
        return destination
    return destination | {"stem": path.stem, "suffix": path.suffix}


def _outcome(job: Json, file: Json | None, holds_its_claim: bool) -> Json:
    notes = [note for note in job.get("notes", ()) if note["key"] not in _ABOUT_A_CALL]
    ending = next((note for note in notes if note["key"] in _ENDINGS), None)
    outcome: Json = {"other_notes": [note for note in notes if note["key"] not in _ENDINGS]}
    if file:
        return outcome | {"state": "written", "file": _file(file)}
    if ending:
        state, cause = _ENDINGS[ending["key"]]
        if state == "cancelled":
            return outcome | {"state": state, "notes": [ending]}
        error = ending["values"][cause] if cause else ending
        return outcome | {"state": state, "error": error, "unfit": cause == "why"}
    if job.get("phase") == "done":
        return outcome | {"state": "written"}
    if path_of(job) and (job.get("unwanted") or not holds_its_claim):
        why = {
            "key": "outputs.cancelled" if job.get("unwanted") else "outputs.claimed",
            "values": {"path": path_of(job)},
        }
        return outcome | {"state": "cancelled", "notes": [why]}
    builder = job["assignment"]["runner"] if job.get("phase") == "processing" else None
    return outcome | {"state": "waiting", "builder": builder}


def _export(job: Json, output: Json, number: int) -> Json:
    return _how_it_was_exported(job, output) | {
        "id": id_from(hashlib.sha256(f"{job['id']} {number}".encode()).digest()) + "x",  # longer, and so unused
        "is_export": True,
        "state": "written",
        "file": _file(output),
    }


def _how_it_was_exported(job: Json, output: Json) -> Json:
    """Only a crop and its size were kept. Any other file is all that is left of itself."""
    if output.get("basis") == "itself" or not output.get("crop"):
        return {"sources": [], "steps": _master_steps(job)}
    before = _master_steps(job) if output.get("basis") == "master" else []
    return {
        "sources": [{"kind": "original", "generation": job["id"]}],
        "steps": [
            *before,
            {"kind": "crop", "box": output["crop"]},
            {"kind": "resize", "size": _size(output["pixels"])},
        ],
    }


def _master_steps(job: Json) -> list[Json]:
    request, patch, steps = job["request"], job.get("patch"), []
    if request.get("background") == "transparent":
        steps.append({"kind": "cut_out", "required": not patch or request.get("extending", False)})
    if patch:
        steps.append({"kind": "stitch"} | patch)
    return steps


def _file(output: Json) -> Json:
    return {name: output[name] for name in _FILE_FIELDS if name in output}


def _size(pixels: list[int] | None) -> str | None:
    return f"{pixels[0]}x{pixels[1]}" if pixels else None
