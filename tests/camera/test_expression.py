import hashlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from tests.camera.scenes import Scene

from velador.camera.expression import CLASSES, PictureReader, load_card
from velador.camera.faces import MANY_FACES, NO_FACE
from velador.camera.network import Network, packaged


def test_the_card_belongs_to_these_weights_and_they_are_int8():
    path = packaged("expression.tflite")
    network = Network(path)
    assert load_card().id == f"expression-{hashlib.sha256(Path(path).read_bytes()).hexdigest()[:8]}"
    assert network.input["dtype"] == network.outputs[0]["dtype"] == np.int8


def test_a_picture_reads_alike_at_any_roll_and_needs_exactly_one_face():
    reader = PictureReader()
    upright, lying = (next(Scene(roll_deg=deg).frames())[1] for deg in (0, 110))
    assert reader.read(lying).probabilities == pytest.approx(reader.read(upright).probabilities, abs=0.2)
    assert reader.read(np.hstack([upright, lying])).withheld == MANY_FACES
    assert reader.read(upright[200:]).withheld == NO_FACE


def test_accuracy_floor_in_good_and_dim_light(data):
    faces = np.load(data / "faces" / "val.npz")
    images, truth = (faces[key][faces["label"] >= 0][:400] for key in ("images", "label"))
    reader = PictureReader(cropped=True)
    for pictures, floor in ((images, 0.85), (images // 4, 0.84)):
        labels = [reader.read(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)).label for picture in pictures]
        assert np.mean(np.array(CLASSES)[truth] == labels) >= floor
