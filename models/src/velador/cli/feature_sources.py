"""Where `velador features` gets readings: from recordings, by the code that a node runs, or from a host's export."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from velador.errors import InputError
from velador.files.exports import read_export
from velador.files.recordings import read_recording
from velador.learn.columns import META, person_key
from velador.learn.feature_rows import Rows, hrv_readings, rows_of
from velador.learn.feature_sets import ERP, STEP_TEST, Keys
from velador.learn.labels import Span, as_one
from velador.readings import Reading

Found = Iterator[tuple[Span, Rows]]


@dataclass(frozen=True)
class Options:
    keys: Keys
    step_s: float
    window_s: float
    preset: str
    first_beats: int | None
    rate_hz: float | None
    column: str | None
    unit: str | None


def batches(spans: Sequence[Span], keys: Keys) -> list[list[Span]]:
    """Spans that are measured together: the runs of one test, or the stretches of one file."""
    groups: dict[object, list[Span]] = {}
    for span in spans:
        groups.setdefault((span.person, span.label, span.event) if keys in (ERP, STEP_TEST) else span.file, []).append(
            span
        )
    return list(groups.values())


def from_files(batch: Sequence[Span], options: Options) -> Found:
    paths = [span.file for span in batch if span.file]
    if options.keys in (ERP, STEP_TEST):
        readings = (
            erp_readings_of(paths, batch[0].event, options) if options.keys == ERP else step_test_of(paths, options)
        )
        yield batch[0], rows_of(readings, as_one(batch), options.keys, options.step_s, str(paths[0]))
        return
    measure = pulse_windows if "ppg.hrv" in options.keys else camera_windows
    for span, readings in zip(batch, measure(paths[0], batch, options), strict=True):
        yield span, rows_of(readings, span, options.keys, options.step_s, str(paths[0]))


def pulse_windows(path: Path, spans: Sequence[Span], options: Options) -> list[list[Reading]]:
    from velador.pulse.channels import beats_in

    beats, _ = beats_in(read_recording(path, options.rate_hz, options.unit, options.column), options.column)
    settings = options.window_s, options.step_s, options.preset, options.first_beats
    return [hrv_readings(beats, span, *settings) for span in spans]


def camera_windows(path: Path, spans: Sequence[Span], options: Options) -> list[list[Reading]]:
    from velador.files.sightings import is_trace, read_sightings
    from velador.monitors.camera_clip import replay

    with_faces = "camera.expression" in options.keys
    if with_faces and is_trace(path):
        raise InputError("a skin trace holds no expression. Give a video, or use --set camera-hrv.")
    readings = replay(read_sightings(path, options.rate_hz, crops=with_faces), expression=with_faces)
    return [[reading for reading in readings if reading.kind != "heart_rate"]] * len(spans)


def erp_readings_of(paths: Sequence[Path], event: str | None, options: Options) -> list[Reading]:
    from velador.cli.erp_runs import FileOptions, measure_person
    from velador.neuro.erp_results import erp_readings
    from velador.neuro.erp_settings import ErpSettings

    settings = ErpSettings({event: (event,)} if event else {})
    return erp_readings(measure_person(paths, settings, FileOptions(options.rate_hz, options.unit)).erp)


def step_test_of(paths: Sequence[Path], options: Options) -> list[Reading]:
    from velador.neuro.saccades import measure_eyes
    from velador.neuro.step_test import StepTest, headline

    tests = []
    for path in paths:
        test = measure_eyes(read_recording(path, options.rate_hz), None, (options.column, None))
        if not isinstance(test, StepTest):
            raise InputError(f"{path}: it has no stimulus_deg channel, so it is no step test. Leave it out.")
        tests.append(test)
    good = [test for test in tests if not test.withheld]
    return [Reading(0.0, "step_test", "eog", headline(good) if good else {}, None if good else tests[0].withheld)]


def from_export(path: Path, spans: Sequence[Span], options: Options) -> Found:
    feeds = read_export(path, options.keys)
    for span in spans:
        own = [feed for feed in feeds if person_key(feed.person) == person_key(span.person)]
        found = Rows(withheld=Counter([] if own else [f"{path.name} has no such readings of this person"]))
        for feed in own:
            if feed.time_uncertain and not span.is_whole:
                found.withheld["the node's clock was uncertain"] += 1
                continue
            part = rows_of(feed.readings, span, options.keys, options.step_s, "host")
            found.rows += [row | {META + "simulated": int(feed.simulated)} for row in part.rows]
            found.withheld += part.withheld
        yield span, found
