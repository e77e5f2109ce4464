"""Measure the int8 network on validation through the product's own code, and write its card."""

import argparse
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import msgspec
import numpy as np
from faces import Grey, dim, misaligned, small
from numpy.typing import NDArray
from scores import Score, score

from velador.camera.expression import CLASSES, NEGATIVE, PictureReader
from velador.camera.network import packaged
from velador.readings import Card

SUMMARY = (
    "How a face looks, as one of seven expressions, from a ResNet-34 run in 8-bit integers on a grey 48 px crop."
    " E_MO is the share of time in which it looks angry, disgusted, afraid or sad."
)
DATA = (
    "Fine-tuned from ImageNet weights (torchvision's, BSD-3) on the training split of FER2013: web pictures gathered by"
    " Pierre-Luc Carrier and Aaron Courville (Goodfellow et al. 2013), with the votes of ten annotators each from FER+"
    " (Barsoum, Zhang, Canton Ferrer and Zhang 2016; Microsoft, MIT licence). FER2013 states no licence."
)
LIMITS = (
    "A label is what annotators would see in a still picture. It is not what the person feels, nor a sign of pain.",
    "Many training pictures are posed. It has not been tested on patients, sleepers, masks, tubes or facial palsy.",
    "The data records no age, sex or skin tone, so nothing is known of how accuracy differs between them.",
    "Its class balance was chosen on the same validation pictures, so the figures are slightly optimistic.",
    "It withholds faces that are too small, too dark, too grainy or turned away, which would tend to read as calm.",
    "It raises no alarm, and must not decide anything about a person.",
)


def classify(reader: PictureReader, pictures: Iterable[Grey]) -> NDArray[np.int64]:
    labels = (
        reader.read(np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), np.uint8)).label for picture in pictures
    )
    return np.array([CLASSES.index(label) if label else -1 for label in labels])


def in_a_scene(face: Grey, rng: np.random.Generator) -> Grey:
    """At any roll and 72 to 144 px wide, somewhere in a 320 by 240 frame."""
    matrix = cv2.getRotationMatrix2D((23.5, 23.5), rng.uniform(0, 360), rng.uniform(1.5, 3))
    matrix[:, 2] += np.array([160, 120]) - 23.5 + rng.uniform(-20, 20, 2)
    scene = cv2.warpAffine(face, matrix, (320, 240), flags=cv2.INTER_CUBIC, borderValue=(int(face.mean()),))
    return np.asarray(scene, np.uint8)


def negative_pct(got: NDArray[np.int64]) -> float:
    return float(100 * np.isin(got[got >= 0], [CLASSES.index(name) for name in NEGATIVE]).mean())


def recall_sentence(result: Score, truth: NDArray[np.int8]) -> str:
    classes = zip(CLASSES, result.recall, np.bincount(truth), strict=True)
    return f"Recall: {', '.join(f'{name} {recall:.0%} of {count:,}' for name, recall, count in classes)}."


def performance(images: Grey, truth: NDArray[np.int8], near_train: NDArray[np.bool_]) -> tuple[str, ...]:
    rng, cropped = np.random.default_rng(0), PictureReader(cropped=True)
    plain = classify(cropped, images)
    sentences = [
        f"On {len(truth):,} validation pictures with a majority label, withheld ones counted wrong:"
        f" {score(plain, truth)}; {negative_pct(plain):.1f}% read as negative.",
        f"Without the {near_train.sum()} that repeat a training picture:"
        f" {score(plain[~near_train], truth[~near_train])}.",
        recall_sentence(score(plain, truth), truth),
    ]
    trials: dict[str, tuple[PictureReader, Callable[[Grey], Grey]]] = {
        "With a quarter of the light, and noise": (cropped, lambda face: dim(face, 0.25, 3, rng)),
        "At 28 px": (cropped, lambda face: small(face, 28)),
        "Slightly misaligned": (cropped, lambda face: misaligned(face, rng)),
        "Found, aligned and cropped from a larger frame, at any roll": (PictureReader(), lambda f: in_a_scene(f, rng)),
    }
    for name, (reader, spoil) in trials.items():
        got = classify(reader, map(spoil, images))
        read = got >= 0
        sentences.append(
            f"{name}: {1 - read.mean():.1%} withheld. Of the rest, {(got == truth)[read].mean():.1%} right and"
            f" {negative_pct(got):.1f}% negative, against {(plain == truth)[read].mean():.1%} and"
            f" {negative_pct(plain[read]):.1f}% for the same pictures unchanged."
        )
    return tuple(sentences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the folder of val.npz")
    validation = np.load(parser.parse_args().faces / "val.npz")
    labelled = validation["label"] >= 0
    sentences = performance(*(validation[key][labelled] for key in ("images", "label", "near_train")))
    print("\n".join(sentences))
    digest = hashlib.sha256(Path(packaged("expression.tflite")).read_bytes()).hexdigest()
    card = Card(f"expression-{digest[:8]}", "Facial expression", SUMMARY, DATA, sentences, LIMITS)
    Path(packaged("expression.card.json")).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")


if __name__ == "__main__":
    main()
