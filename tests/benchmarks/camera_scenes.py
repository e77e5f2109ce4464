"""The camera's pulse on generated scenes: every reading must be right or withheld.

Run from the repository's root: python -m tests.benchmarks.camera_scenes [WORD]. The H.264 scenes need ffmpeg.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from tests.camera.scenes import Scene, sightings_of, sine

from velador.files.video import frames
from velador.monitors.camera_clip import clip_pulse

WRONG_BPM = 5
ACROSS = np.linspace(-1, 1, 256)[None, :, None]
GREENISH, REDDISH = np.array([0.2, 1, 0.5]), np.array([0.2, 0.4, 1])
PLAIN = Scene(seconds=20)


def wander(px, seed=0):
    rng = np.random.default_rng(seed)
    hz, phases = rng.uniform(0.1, 1.5, (3, 8)), rng.uniform(0, 7, (3, 8))
    return lambda t: px * (np.sin(2 * np.pi * hz * t + phases) * 0.15 / hz).sum(1)


def nodding(hz, px):
    """The face's shade and hue change as it moves, as between a lamp and a window."""
    return {
        "move": lambda t: (0, sine(hz, px)(t), 0),
        "light": lambda t: 1 + sine(hz, px / 200)(t) * (1 + GREENISH / 2),
    }


def lamp(hz, depth, colour=1):
    return {"light": lambda t: 1 + sine(hz, depth)(t) * colour}


SCENES = {
    **{f"{bpm} bpm at {fps} fps": {"bpm": bpm, "fps": fps} for bpm in (40, 120, 200) for fps in (7.5, 30)},
    "100 fps": {"fps": 100},
    **{f"{bpm} bpm, out of range": {"bpm": bpm, "fps": 30} for bpm in (25, 32, 220)},
    **{f"roll {deg}": {"roll_deg": deg} for deg in (45, 90, 135, 180, 225)},
    "40 px face": {"face_px": 40, "size": (640, 480), "roll_deg": 70},
    **{f"skin returning {tone:.0%} of the light": {"tone": tone} for tone in (0.5, 0.3, 0.15)},
    "dark skin, moving": {"tone": 0.3, "move": wander(3)},
    **{f"wandering {px} px": {"move": wander(px, px)} for px in (2, 6, 20)},
    **{f"nodding {px} px at 1.7 Hz": nodding(1.7, px) for px in (0.5, 4)},
    "hidden for 1 s": {"cover": lambda t: 9 < t < 10},
    "light fading to a quarter": {"light": lambda t: 1 - t / 27},
    "lamp switched on": {"light": lambda t: 0.6 + 0.4 * REDDISH * (t > 9)},
    "shadow sweeping": {"light": lambda t: 0.85 + 0.15 * np.sin(2 * ACROSS + 3 * t)},
    "television": {"light": lambda t: 1 + 0.03 * np.random.default_rng(int(t * 0.8)).standard_normal(3)},
    "white flicker": lamp(1.8, 0.03),
    "green flicker": lamp(1.8, 0.012, GREENISH),
    "MJPEG": {"codec": "mjpeg -q:v 3"},
    **{f"H.264 CRF {crf}": {"codec": f"libx264 -crf {crf} -g 15", "fps": 30} for crf in (12, 18, 23, 28)},
    "H.264 CRF 23, dark skin": {"codec": "libx264 -crf 23 -g 20", "fps": 30, "tone": 0.3},
    "photograph": {"bpm": None},
    **{f"photograph swaying {px} px": {"bpm": None, **nodding(1.2, px)} for px in (0.1, 0.5, 4)},
    "photograph held by hand": {"bpm": None, "move": wander(3)},
    **{f"photograph, green flicker {d:.1%}": {"bpm": None, **lamp(1.2, d, GREENISH)} for d in (0.001, 0.003, 0.03)},
    "photograph, red flicker": {"bpm": None, **lamp(1.2, 0.01, REDDISH)},
    "photograph, white flicker": {"bpm": None, **lamp(1.2, 0.05)},
    "photograph, flicker from one side": {"bpm": None, **lamp(1.2, 0.006, GREENISH * (1 + ACROSS))},
    **{
        f"photograph, {codec.split()[0]}, key frame every {every}": {
            "bpm": None,
            "fps": 30,
            "codec": f"{codec} -g {every}",
        }
        for codec in ("libx264 -crf 20", "mpeg4 -q:v 3")
        for every in (12, 30, 40)
    },
}


def encoded(scene, codec, folder):
    path = Path(folder, "scene.mkv")
    raw = f"-f rawvideo -pix_fmt bgr24 -s {scene.size[0]}x{scene.size[1]} -r {scene.fps} -i -"
    colours = "yuvj420p" if "mjpeg" in codec else "yuv420p"
    words = f"ffmpeg -y -v error {raw} -threads 1 -c:v {codec} -pix_fmt {colours}".split()
    subprocess.run([*words, path], input=b"".join(frame.tobytes() for _, frame in scene.frames()), check=True)
    return sightings_of(frames(path))


def main():
    wrong = 0
    for name, changes in SCENES.items():
        if not all(word in name for word in sys.argv[1:]):
            continue
        scene = replace(PLAIN, **{key: value for key, value in changes.items() if key != "codec"})
        with tempfile.TemporaryDirectory() as folder:
            clip = clip_pulse(encoded(scene, changes["codec"], folder) if "codec" in changes else scene.sightings())
        rates = [window.values["hr_bpm"] for window in clip.windows if not window.withheld]
        errors = [abs(bpm - (scene.bpm or 0)) for bpm in filter(None, [*rates, clip.hr_bpm])]
        wrong += sum(error > WRONG_BPM for error in errors)
        reasons = Counter(window.withheld for window in clip.windows[7:] if window.withheld)
        worst = f"worst error {max(errors):.1f} bpm" if errors else ""
        print(f"{name:45}{len(rates):3} of {len(clip.windows) - 7} read  {worst:22}{''.join(list(reasons)[:1])[:40]}")
    print(f"{wrong} readings more than {WRONG_BPM} bpm wrong")


if __name__ == "__main__":
    main()
