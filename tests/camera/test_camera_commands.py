import json

import cv2
import numpy as np
import pytest
from tests.camera.scenes import Scene, beat_times, blood, trace

from velador.camera.expression import CLASSES
from velador.camera.faces import NO_FACE
from velador.files.video import frames

T_S = np.arange(40 * 20) / 20
COLOURS = trace(T_S, blood(T_S, beat_times(40)), noise=0.01, regions=2).reshape(-1, 6)
NAMES = "forehead_r,forehead_g,forehead_b,cheek_r,cheek_g,cheek_b"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return Scene(seconds=10).film(tmp_path_factory.mktemp("camera") / "a <b> 100%d.avi")


def table(path, header, *columns, delimiter=","):
    np.savetxt(path, np.column_stack(columns), "%.4f", delimiter, header=header.replace(",", delimiter), comments="")
    return path


def objects(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_video_and_a_trace_give_the_same_keys_in_order(velador, clip, tmp_path):
    video, traced = objects(velador("pulse", clip, table(tmp_path / "t.csv", f"t_s,{NAMES}", T_S, COLOURS), "--json"))
    assert video["hr_bpm"] == pytest.approx(72, abs=1)
    assert (video["withheld"], video["rmssd_ms"], len(video["windows"])) == (None, None, 9)
    assert traced["rmssd_ms"] == pytest.approx(35, abs=8)
    assert video.keys() <= traced.keys()


def test_a_trace_reads_alike_however_it_is_saved(velador, tmp_path):
    files = [
        table(tmp_path / "plain.csv", f"t_s,{NAMES}", T_S, COLOURS),
        table(tmp_path / "unix.csv.gz", f"T_S,{NAMES.upper()}", T_S + 1.7e9, COLOURS, delimiter=";"),
        table(tmp_path / "frames.txt", f"frame,{NAMES}", 20 * T_S + 1, COLOURS, delimiter="\t"),
        table(tmp_path / "holes.csv", f"t_s,{NAMES}", T_S, np.where(T_S[:, None] % 3, COLOURS, np.nan)),
        table(
            tmp_path / "spare.csv", f"t_s,{NAMES},nose_r,nose_g,nose_b", T_S, COLOURS, COLOURS[:, :3] * [1, 1, np.nan]
        ),
        table(tmp_path / "units.csv", f"Time (s),{NAMES.replace(',', ' (level),')}", T_S, COLOURS),
    ]
    first, *others = (result["hr_bpm"] for result in objects(velador("pulse", *files, "--rate", 20, "--json")))
    assert others == pytest.approx([first] * 5, abs=0.1)


def test_a_background_region_exposes_a_lamp_in_a_trace(velador, tmp_path):
    path = table(tmp_path / "t.csv", f"t_s,{NAMES.replace('cheek', 'background')}", T_S, COLOURS)
    assert "flickering" in objects(velador("pulse", path, "--json"))[0]["withheld"]


@pytest.mark.parametrize("rows", ["0,90,80,70", "0,,,\n1,9,8,7", "0,90,80,70\n86400,90,80,70", "0,0,0,0\n30,0,0,0"])
def test_a_trace_with_next_to_nothing_in_it_is_withheld_and_drawn(velador, tmp_path, rows):
    (tmp_path / "t.csv").write_text(f"t_s,skin_r,skin_g,skin_b\n{rows}\n")
    [result] = objects(velador("pulse", tmp_path / "t.csv", "--json", "--report", tmp_path / "r.html"))
    assert result["hr_bpm"] is None
    assert result["withheld"] in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("command", "name", "content", "fix"),
    [
        ("pulse", "gone.avi", None, "Check the path"),
        ("pulse", "empty.mp4", "", "not a video"),
        ("pulse", "words.avi", "no video at all", "not a video"),
        ("pulse", "bare.h264", "x", "--rate"),
        ("pulse", "face.png", "x", "still picture"),
        ("pulse", "frames.csv", "frame,a_r,a_g,a_b\n0,3,2,1\n1,3,2,1\n", "--rate"),
        ("pulse", "ppg.csv", "t_s,ppg\n0,1\n1,2\n", "REGION_r"),
        ("pulse", "back.csv", "t_s,a_r,a_g,a_b\n1,3,2,1\n0,3,2,1\n", "must rise"),
        ("expression", "broken.jpg", "x", "not a picture"),
        ("expression", "empty.png", "", "not a picture"),
        ("expression", "gone.png", None, "Check the path"),
        ("expression", "table.csv", "a,b\n", "holds no pictures"),
    ],
)
def test_bad_input_exits_2_with_the_file_and_the_fix(velador, tmp_path, command, name, content, fix):
    if content is not None:
        (tmp_path / name).write_text(content)
    result = velador(command, tmp_path / name, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert name in result.stderr
    assert fix in result.stderr


def test_a_bare_stream_runs_at_the_rate_given(tmp_path):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", frame)[1].tobytes() for _, frame in Scene(seconds=0.2).frames()))
    assert [t_s for t_s, _ in frames(path, 10)] == [0, 0.1, 0.2]


def test_expression_of_a_folder_and_a_video(velador, clip, tmp_path):
    frame = next(frames(clip))[1]
    cv2.imwrite(str(tmp_path / "a.PNG"), frame)
    cv2.imwrite(str(tmp_path / "b.jpg"), frame[200:])
    (tmp_path / "notes.txt").write_text("not a picture")
    face, no_face, video = objects(velador("expression", tmp_path, clip, "--json"))
    assert face["probabilities"].keys() == set(CLASSES)
    assert sum(face["probabilities"].values()) == pytest.approx(1, abs=0.001)
    assert (no_face["withheld"], no_face["label"], no_face["probabilities"]) == (NO_FACE, None, None)
    assert video["probabilities"] == pytest.approx(face["probabilities"], abs=0.2)
    assert (video["negative_pct"], len(video["windows"])) == (0, 4)


@pytest.mark.parametrize(("command", "figures", "said"), [("pulse", 2, "bpm"), ("expression", 1, "negative 0%")])
def test_a_report_holds_its_figures_the_card_and_no_other_image(velador, clip, tmp_path, command, figures, said):
    assert said in velador(command, clip, "--report", tmp_path / "r.html").stdout
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image") == figures
    assert "FER2013" in page
    assert "<b>" not in page
