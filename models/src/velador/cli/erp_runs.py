"""The files behind `velador erp`: one person's runs, a cohort's list of them, and the table that it gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

from velador.cli.output import describe
from velador.errors import InputError
from velador.files.recordings import read_recording
from velador.files.tables import Table, list_names, read_table, write_table
from velador.learn.columns import person_key
from velador.neuro.erp import Erp, measure_erp, with_markers
from velador.neuro.erp_results import cleaning_sentences, difference_sentences, erp_features, erp_values, peak_cells
from velador.neuro.erp_settings import ErpSettings, matching
from velador.neuro.scalp import site
from velador.signals import Recording

PERSON, FILE = ("person", "participant_id", "participant", "subject", "id"), ("file", "files", "path", "run")


@dataclass(frozen=True)
class FileOptions:
    rate_hz: float | None
    unit: str | None


@dataclass(frozen=True)
class Person:
    name: str | None
    erp: Erp
    values: dict[str, Any]


def measure_person(
    paths: Sequence[Path], settings: ErpSettings, options: FileOptions, name: str | None = None
) -> Person:
    for n, path in enumerate(paths):
        if any(path.samefile(earlier) for earlier in paths[:n]):
            raise InputError(f"{path}: it is given twice, which would count its trials twice. Give it once.")
    recordings = [with_markers(read_recording(path, options.rate_hz, options.unit)) for path in paths]
    try:
        erp = measure_erp(recordings, settings)
        if name is None and not all(erp.run_faults):  # in a cohort, one person may well lack a label or a channel
            check_names(recordings, settings)
    except InputError as error:
        raise InputError(describe(error, paths[0])) from None
    runs = [
        {"file": str(path), "withheld": fault, "markers": len(recording.events), "notes": recording.notes}
        for path, recording, fault in zip(paths, recordings, erp.run_faults, strict=True)
    ]
    return Person(
        name, erp, {"file": str(paths[0]), **({"person": name} if name else {}), **erp_values(erp), "runs": runs}
    )


def check_names(recordings: Sequence[Recording], settings: ErpSettings) -> None:
    labels = {event.label: 1 for recording in recordings for event in recording.events}
    for word in (word for words in settings.conditions.values() for word in words):
        if not matching(word, labels):
            raise InputError(f"No marker is labelled {word!r}. Give --event one of: {list_names(sorted(labels))}.")
    channels = {site(channel.name): channel.name for recording in recordings for channel in recording.channels}
    for name in settings.exclude:
        if site(name) not in channels:
            raise InputError(
                f"No channel is named {name!r}. Give --exclude one of: {list_names(list(channels.values()))}."
            )


def measure_cohort(
    listing: Path, scores: Path | None, out: Path | None, settings: ErpSettings, options: FileOptions
) -> Iterator[Person]:
    """Each person in turn, and at the end the table. Both lists are checked before the first is measured."""
    table = read_table(listing, text=PERSON + FILE)
    runs, facts = runs_by_person(table), facts_by_person(table)
    if scores:
        more = facts_by_person(read_table(scores, text=PERSON))
        if unscored := [name for name in runs if person_key(name) not in more]:
            raise InputError(
                f"{scores}: no row for {list_names(unscored)}. Add one, with empty cells for missing scores."
            )
        for name in runs:
            for column, value in more[person_key(name)].items():
                agree(facts[person_key(name)], column, value, name, scores)
    rows, spellings = [], dict[str, str]()
    event = " and ".join("+".join(labels) for labels in settings.conditions.values())
    measured = {"meta.eeg.erp.event": event, "meta.eeg.erp.preset": settings.preset}
    for name, paths in runs.items():
        person = measure_person(paths, settings, options, name)
        features = erp_features(person.erp, lambda channel: spellings.setdefault(site(channel), channel))
        meta = measured | {"meta.eeg.erp.trials": person.values["trials"], "meta.withheld": person.erp.withheld}
        rows.append({"person": name, **facts[person_key(name)], **meta, **features})
        yield person
    if out:
        write_table(out, rows)


def required(table: Table, names: Sequence[str]) -> list[str]:
    if (column := table.find(*names)) is None:
        raise InputError(f"{table.path}: it needs a column named {names[0]!r}. It has: {list_names(table.names)}.")
    cells = table.text(column)
    if None in cells:
        raise InputError(f"{table.path}: data row {cells.index(None) + 1} has no {names[0]}. Fill it in.")
    return [cell or "" for cell in cells]


def runs_by_person(table: Table) -> dict[str, list[Path]]:
    """Files lie relative to the list, and a name may hold * to stand for several."""
    runs: dict[str, list[Path]] = {}
    owners: dict[Path, str] = {}
    spellings: dict[str, str] = {}
    for name, cell in zip(required(table, PERSON), required(table, FILE), strict=True):
        folder = table.path.parent
        found = [cell] if (folder / cell).is_file() else sorted(glob(cell.replace("\\", "/"), root_dir=folder))  # noqa: PTH207
        if not found:
            raise InputError(f"{table.path}: no file matches {cell!r}. Paths start from this table's folder.")
        for path in (folder / one for one in found):
            if path.resolve() in owners:
                raise InputError(
                    f"{table.path}: {path} is listed for {owners[path.resolve()]} and again for {name}. List it once."
                )
            owners[path.resolve()] = name
            runs.setdefault(spellings.setdefault(person_key(name), name), []).append(path)
    return runs


def facts_by_person(table: Table) -> dict[str, dict[str, object]]:
    """Every other column, such as a group or a questionnaire's score."""
    people = required(table, PERSON)
    facts: dict[str, dict[str, object]] = {person_key(name): {} for name in people}
    for column in table.names:
        if column not in (table.find(*PERSON), table.find(*FILE)):
            cells = table.numbers(column).tolist() if table.is_numeric(column) else table.text(column)
            for name, spelled, cell in zip(people, table.text(column), cells, strict=True):
                agree(facts[person_key(name)], column, None if spelled is None else cell, name, table.path)
    return facts


def agree(facts: dict[str, object], column: str, value: object, name: str, path: Path) -> None:
    if facts.get(column) is None:
        facts[column] = value
    elif value not in (None, facts[column]):
        raise InputError(
            f"{path}: {name} has both {facts[column]} and {value} as {column!r}. A person has one row of scores."
        )


def summary(person: Person) -> str:
    values, runs = person.values, person.values["runs"]
    lines = [f"left out {run['file']}: {run['withheld']}" for run in runs if run["withheld"] and len(runs) > 1]
    lines += [f"note: {note}" for note in dict.fromkeys(note for run in runs for note in run["notes"])]
    lines += cleaning_sentences(person.erp)
    for condition in (values, *values["other_conditions"]):
        label = f"{condition['event']}: " if condition["event"] else ""
        losses = "".join(f", {count} {why}" for why, count in condition["trials_lost"].items())
        lines.append(
            label
            + (
                f"withheld: {condition['withheld']}"
                if condition["withheld"]
                else f"{condition['trials']} trials{losses}"
            )
        )
        if not person.name:
            lines += [
                f"  {channel:<8}{peak_text(peaks, 'n170')}{peak_text(peaks, 'p300')}".rstrip()
                for channel, peaks in (condition["peaks"] or {}).items()
            ]
    lines += difference_sentences(values)
    return "\n  ".join([person.name or (values["file"] if len(runs) == 1 else f"{len(runs)} runs"), *lines])


def peak_text(peaks: dict[str, Any], name: str) -> str:
    ms, uv, doubt = peak_cells(peaks, name)
    return f" {name.upper()} {ms:>4} ms {uv:>11} µV {doubt:<12}"
