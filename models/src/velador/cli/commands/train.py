"""`velador train`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velador.cli.output import json_option, print_json, report_option
from velador.cli.overwriting import check_replaceable
from velador.errors import InputError

if TYPE_CHECKING:
    from velador.learn.training import Trained

FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(1, 1000)
POSITIVE = click.FloatRange(1e-6, 1e6)
PERMUTATIONS, SLOW_PERMUTATIONS = 199, 39


@click.command()
@click.argument("table", type=FILE)
@click.option("--model", "method", required=True, type=click.Choice(["oner", "mlp", "forest", "pls-knn", "pls-svm"]))
@click.option("--label", default="label", show_default=True, metavar="COL", help="The column to predict.")
@click.option("--person", metavar="COL", help="The column that says whose row it is. Folds keep a person together.")
@click.option("--ignore", multiple=True, metavar="COL", help="A column that is not a feature. Can be repeated.")
@click.option("--independent-rows", is_flag=True, help="Every row is a different person, and no column is an id.")
@click.option("--baseline", metavar="LABEL", help="Rows with this label are each person's baseline, never scored.")
@click.option("--positive", metavar="LABEL", help="The class that sensitivity refers to.")
@click.option("--folds", type=click.IntRange(2, 1000), default=10, show_default=True)
@click.option("--leave-one-out", is_flag=True, help="Hold out one person at a time, in place of --folds.")
@click.option("--repeats", type=COUNT, default=5, show_default=True, help="Random splits into folds, averaged.")
@click.option("--test", type=FILE, metavar="TABLE", help="Also score the finished model on other people's rows.")
@click.option(
    "--permutations",
    type=click.IntRange(0, 100_000),
    help=f"Shuffles of the labels. [default: {PERMUTATIONS}; {SLOW_PERMUTATIONS} for mlp, --grid or --leave-one-out]",
)
@click.option("--grid", is_flag=True, help="Search for the settings inside each fold, in place of the paper's.")
@click.option("--bucket", type=COUNT, help="oner, mlp: the least rows of its class in an interval. [default: 7]")
@click.option("--best", type=COUNT, help="mlp: how many of OneR's best features it takes. [default: 8]")
@click.option("--hidden", type=COUNT, help="mlp: hidden units. [default: 5]")
@click.option("--learning-rate", type=click.FloatRange(1e-6, 10), help="mlp. [default: 0.2]")
@click.option("--momentum", type=click.FloatRange(0, 0.99), help="mlp. [default: 0.1]")
@click.option("--epochs", type=click.IntRange(1, 100_000), help="mlp. [default: 1000]")
@click.option(
    "--screen",
    type=click.Choice(["states", "both", "none"]),
    help="forest: keep features whose states differ; with both, only if people do not. [default: states]",
)
@click.option("--trees", type=COUNT, help="forest. [default: 10]")
@click.option("--depth", type=COUNT, help="forest. [default: 30]")
@click.option("--leaf", type=COUNT, help="forest: the least rows in a leaf. [default: 4]")
@click.option("--split", type=click.IntRange(2, 1000), help="forest: the least rows to split. [default: 5]")
@click.option("--components", type=COUNT, help="pls-knn, pls-svm. [default: 2]")
@click.option("--neighbours", type=COUNT, help="pls-knn. [default: 3]")
@click.option("--cost", type=POSITIVE, help="pls-svm: C. [default: 1.6]")
@click.option("--sigma", type=POSITIVE, help="pls-svm: the kernel's width. [default: 1]")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes for a long validation. [default: one a core]")
@click.option("--title", help="What staff see above the model's answers.")
@click.option("--source", help="Where the data came from, with its credit, for the card.")
@click.option("--out", required=True, type=FILE, metavar="MODEL.json", help="The model, with its card.")
@report_option
@json_option
def train(table: Path, out: Path, report: Path | None, as_json: bool, **options: Any) -> None:
    """Validate a classifier on TABLE, then fit it to every row.

    Every column is a feature but the label, the person, those ignored and those named meta.*. A column of text is a
    category. Each method defaults to its paper's settings.
    """
    from velador.learn import model_file

    check_replaceable(out, model_file.FORMAT.encode(), [report])
    trained = run(table, options)
    out.write_bytes(model_file.encode(trained.model))
    if report:
        from velador.reports.training import page

        report.write_text(page(trained), encoding="utf-8")
    if as_json:
        print_json({"file": str(table), "withheld": None, "out": str(out), **card_keys(trained)})
    else:
        click.echo(summary(trained, out))


def run(path: Path, options: dict[str, Any]) -> "Trained":
    from velador.files.tables import read_table
    from velador.learn import training
    from velador.learn.dataset import Roles
    from velador.learn.settings import GRIDS, USED_BY, Settings, Validation

    method = options["method"]
    given = {name: options[name] for names in USED_BY.values() for name in names if options[name] is not None}
    for name in given:
        if name not in USED_BY[method] or (options["grid"] and name in GRIDS[method]):
            clash = "--grid, which chooses it" if name in USED_BY[method] else f"--model {method}"
            raise InputError(f"--{name.replace('_', '-')} does not go with {clash}. Leave it out.")
    if (permutations := options["permutations"]) is None:
        is_slow = method == "mlp" or options["grid"] or options["leave_one_out"]
        permutations = SLOW_PERMUTATIONS if is_slow else PERMUTATIONS
    folds = None if options["leave_one_out"] else options["folds"]
    roles = Roles(*(options[name] for name in ("label", "person", "ignore", "baseline", "independent_rows")))
    as_text = [name for name in (roles.label, roles.person) if name]
    with progress() as advance:
        return training.train(
            read_table(path, as_text),
            roles,
            Settings(method, grid=options["grid"], seed=options["seed"], **given),
            Validation(folds, options["repeats"], permutations, options["jobs"] or -1),
            test=options["test"] and read_table(options["test"], as_text),
            advance=advance,
            **{name: options[name] for name in ("positive", "title", "source")},
        )


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    with click.progressbar(length=1000, label="Validating", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        yield lambda done, total: bar.update(1000 * done // total - bar.pos)


def card_keys(trained: "Trained") -> dict[str, object]:
    import msgspec

    from velador.learn.oner import rule_text

    model, evidence = trained.model, msgspec.to_builtins(trained.evidence)
    return {
        **msgspec.to_builtins(model.card),
        "method": model.method,
        "classes": model.classes,
        "features": [feature.name for feature in model.features],
        "windows": model.windows,
        "baseline": model.baseline,
        "rule": rule_text(model),
        "beats_chance": trained.evidence.shortfall() is None,
        **evidence.pop("cross_validation"),
        **evidence,
    }


def summary(trained: "Trained", out: Path) -> str:
    from velador.learn.oner import rule_text

    card = trained.model.card
    settings = ", ".join(f"{name} {value}" for name, value in trained.evidence.settings.items())
    paragraphs = (
        f"{card.title}\n{card.summary}\nData: {card.data}\nSettings: {settings}",
        rule_text(trained.model),
        "\n".join(card.performance),
        "\n".join(f"- {limit}" for limit in card.limits),
        f"Wrote {out} ({card.id}).",
    )
    return "\n\n".join(filter(None, paragraphs))
