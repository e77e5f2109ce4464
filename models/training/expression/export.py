"""Convert a checkpoint to full int8 TFLite, with its class balance corrected."""

import argparse
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import torch
from faces import Faces, batch, load, soft_targets, spoiled
from numpy.typing import NDArray
from resnet import ResNet34
from scores import score
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from train import epoch_rows, logits

from velador.camera.expression_input import INPUT_PX

CALIBRATION_FACES = 300
CORRECTIONS = (0, 0.125, 0.25, 0.375, 0.5)


def convolved(x: keras.KerasTensor, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> keras.KerasTensor:
    fused, stride = fuse_conv_bn_eval(conv, norm), conv.stride[0]
    if stride > 1 and conv.padding[0]:  # Keras's "same" pads one side only there, and PyTorch both
        x = keras.layers.ZeroPadding2D(conv.padding)(x)
    layer = keras.layers.Conv2D(conv.out_channels, conv.kernel_size, stride, "same" if stride == 1 else "valid")
    x = layer(x)
    layer.set_weights([fused.weight.detach().permute(2, 3, 1, 0).numpy(), fused.bias.detach().numpy()])
    return x


def in_keras(model: ResNet34) -> keras.Model:
    face = keras.Input((INPUT_PX, INPUT_PX, 1), batch_size=1)
    x = keras.layers.ReLU()(convolved(face, model.conv1, model.bn1))
    x = keras.layers.MaxPool2D(3, 2)(keras.layers.ZeroPadding2D(1)(x))
    for block in [*model.layer1, *model.layer2, *model.layer3, *model.layer4]:
        inner = convolved(keras.layers.ReLU()(convolved(x, block.conv1, block.bn1)), block.conv2, block.bn2)
        x = keras.layers.ReLU()(inner + (convolved(x, *block.downsample) if block.downsample else x))
    last = keras.layers.Dense(model.fc.out_features)
    scores = last(keras.layers.GlobalAveragePooling2D()(x))
    last.set_weights([model.fc.weight.detach().T.numpy(), model.fc.bias.detach().numpy()])
    return keras.Model(face, scores)


def quantised(model: keras.Model, calibration: NDArray[np.float32]) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([face[None]] for face in calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def best_correction(model: ResNet34, validation: Faces, log_prior: NDArray[np.float64]) -> float:
    """The share of the log class prior to take off the logits: the best sum of accuracy and macro F1."""
    labelled = validation.label >= 0
    plain = logits(model, batch(validation.images[labelled]))
    scores = {share: score((plain - share * log_prior).argmax(1), validation.label[labelled]) for share in CORRECTIONS}
    for share, result in scores.items():
        print(f"float, less {share} of the log prior: {result}")
    return max(scores, key=lambda share: scores[share].accuracy_pct + 100 * scores[share].macro_f1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the folder of train-*.npz and val.npz")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("tflite", type=Path)
    args = parser.parse_args()
    torch.set_num_threads(1)

    model = ResNet34().eval()
    model.load_state_dict(torch.load(args.checkpoint)["model"])
    images, targets = soft_targets(load(args.faces, "train-*.npz"))
    log_prior = np.log(targets[epoch_rows(targets)].mean(0))  # as the network saw it, rare classes repeated
    share = best_correction(model, load(args.faces, "val.npz"), log_prior)
    model.fc.bias.data -= torch.from_numpy(share * (log_prior - log_prior.mean()))

    rng = np.random.default_rng(0)
    calibration = batch([spoiled(image, rng) for image in rng.choice(images, CALIBRATION_FACES, replace=False)])
    args.tflite.write_bytes(quantised(in_keras(model), calibration))
    print(f"wrote {args.tflite}, less {share} of the log prior")


if __name__ == "__main__":
    main()
