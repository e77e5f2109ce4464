"""`velador pulse`: heart rate and HRV from a face video or a skin trace."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velador.cli.output import each_file, files_argument, json_option, print_json, rate_option, report_option

if TYPE_CHECKING:
    from velador.camera.rate import Method
    from velador.monitors.camera_clip import ClipPulse


@click.command()
@files_argument
@click.option(
    "--method",
    type=click.Choice(["pos", "paper"]),
    default="pos",
    show_default=True,
    help="pos measures best; paper is the green of one rectangle through the paper's four filters.",
)
@rate_option
@report_option
@json_option
def pulse(files: tuple[Path, ...], method: "Method", rate: float | None, report: Path | None, as_json: bool) -> None:
    """Heart rate and HRV from a face video or a skin trace.

    A skin trace is a table of t_s (or frame, with --rate), then REGION_r, REGION_g and REGION_b for each region.
    """
    from velador.files.sightings import is_trace, read_sightings
    from velador.monitors.camera_clip import clip_pulse

    def analyse(path: Path) -> "ClipPulse":
        with_faces = bool(report) and not is_trace(path)
        return clip_pulse(read_sightings(path, rate, with_faces), method, waves=bool(report), expression=with_faces)

    drawn = []
    for path, clip in each_file(files, analyse, as_json):
        if as_json:
            print_json({"file": str(path), "method": method, **json_keys(clip)})
        else:
            click.echo(summary(path, clip))
        if report:
            drawn.append((path.name, clip))
    if report and drawn:
        from velador.reports.pulse import page

        report.write_text(page(drawn, method), encoding="utf-8")


def json_keys(clip: "ClipPulse") -> dict[str, object]:
    from velador.camera.beats import HRV_KEYS

    return {
        **{key: getattr(clip, key) for key in ("withheld", "hr_bpm", "duration_s", "pulse_pct", "hrv_withheld")},
        **dict.fromkeys(HRV_KEYS),
        **clip.hrv,
        "beats_s": None if clip.beats_s is None else clip.beats_s.round(4),
        "windows": [
            {"t_s": round(window.t_s, 3), "hr_bpm": None, "snr_db": None, **window.values, "withheld": window.withheld}
            for window in clip.windows
        ],
    }


def summary(path: Path, clip: "ClipPulse") -> str:
    rates = [rate for window in clip.windows if isinstance(rate := window.values.get("hr_bpm"), float)]
    reasons = Counter(window.withheld for window in clip.windows if window.withheld)
    rate = (
        f"{clip.hr_bpm:.1f} bpm, from {clip.pulse_pct:.0f}% of the clip"
        if clip.hr_bpm
        else f"withheld: {clip.withheld}"
    )
    named = {
        "RMSSD {:.0f} ms": "rmssd_ms",
        "SDNN {:.0f} ms": "sdnn_ms",
        "LF/HF {:.2f}": "fft_lf_hf",
        "SD2/SD1 {:.2f}": "sd2_sd1",
    }
    hrv = ", ".join(text.format(clip.hrv[key]) for text, key in named.items() if clip.hrv.get(key) is not None)
    spread = f", from {min(rates):.0f} to {max(rates):.0f} bpm" if rates else ""
    return "\n".join(
        [
            f"{path} ({clip.duration_s:.1f} s)",
            f"  Heart rate   {rate}",
            f"  HRV          {hrv or f'withheld: {clip.hrv_withheld}'}",
            f"  Each second  {len(rates)} of {len(clip.windows)} read{spread}",
            *(f"               {count} withheld: {reason}" for reason, count in reasons.most_common()),
        ]
    )
