"""Fine-tune the expression ResNet-34 on the CPU. Started again, it resumes from its checkpoint."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from faces import Faces, batch, load, soft_targets, spoiled
from numpy.typing import NDArray
from resnet import ResNet34, pretrained

BATCH, PEAK_RATE, DECAY, WARM_UP = 64, 6e-4, 0.05, 0.08
RARE_BELOW, MOST_REPEATS = 0.08, 4


def tensor(inputs: NDArray[np.float32]) -> torch.Tensor:
    return torch.from_numpy(inputs).permute(0, 3, 1, 2)


def logits(model: ResNet34, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
    model.eval()
    with torch.inference_mode():
        return torch.cat([model(part) for part in tensor(inputs).split(BATCH)]).float().numpy()


def accuracy_pct(model: ResNet34, faces: Faces) -> float:
    labelled = faces.label >= 0
    with torch.autocast("cpu", torch.bfloat16):
        return float(100 * (logits(model, batch(faces.images[labelled])).argmax(1) == faces.label[labelled]).mean())


def epoch_rows(targets: NDArray[np.float32]) -> NDArray[np.int64]:
    """Every face once, and those of rare classes a few times: disgust is 0.5% of the data."""
    winner = targets.argmax(1)
    share = np.bincount(winner) / len(winner)
    repeats = np.clip(np.round(np.sqrt(RARE_BELOW / share)), 1, MOST_REPEATS).astype(int)
    return np.repeat(np.arange(len(targets)), repeats[winner])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the folder of train-*.npz and val.npz")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=16)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)

    images, targets = soft_targets(load(args.faces, "train-*.npz"))
    validation, rows = load(args.faces, "val.npz"), epoch_rows(targets)
    steps = len(rows) // BATCH
    model = pretrained().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), PEAK_RATE, weight_decay=DECAY, fused=True)
    done = 0
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["epochs"]

    for epoch in range(done, args.epochs):
        rng, began = np.random.default_rng(epoch), time.process_time()
        model.train()
        for step, picked in enumerate(rng.permutation(rows)[: steps * BATCH].reshape(steps, BATCH)):
            progress = (epoch + (step + 0.5) / steps) / args.epochs
            optimiser.param_groups[0]["lr"] = PEAK_RATE * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
            with torch.autocast("cpu", torch.bfloat16):
                scores = model(tensor(batch([spoiled(image, rng) for image in images[picked]])))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores.float(), torch.from_numpy(targets[picked])).backward()
            optimiser.step()
        partial = args.checkpoint.with_suffix(".partial")
        torch.save({"model": model.state_dict(), "optimiser": optimiser.state_dict(), "epochs": epoch + 1}, partial)
        partial.replace(args.checkpoint)
        score = accuracy_pct(model, validation)
        print(f"epoch {epoch + 1}: {score:.2f}% on validation, {time.process_time() - began:.0f} CPU-s", flush=True)


if __name__ == "__main__":
    main()
