"""`velador predict`."""

from pathlib import Path

import click

from velador.cli.output import json_option, print_json
from velador.errors import InputError


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("table_path", metavar="TABLE", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def predict(model_path: Path, table_path: Path, as_json: bool) -> None:
    """Give MODEL's answer for each row of TABLE. Columns that the model does not use are ignored."""
    from velador.files.tables import read_table
    from velador.learn import model_file, prediction

    try:
        with model_path.open("rb") as file:
            model = model_file.decode(file.read(model_file.MAX_BYTES + 1))
    except InputError as error:
        raise InputError(f"{model_path}: {error}") from None
    named = [name for name in (model.evidence.person, model.evidence.label) if name] if model.evidence else []
    table = read_table(table_path, named)
    person = model.evidence and model.evidence.person
    people = table.text(person) if person and person in table else [None] * len(table)
    answers = prediction.predict(model, table)
    for note in table.notes:
        click.echo(f"{table_path}: {note}.", err=True)
    if not as_json:
        click.echo("\n".join([f"{model.card.title} ({model.card.id})", *model.card.performance, ""]))
    for row, (who, answer) in enumerate(zip(people, answers, strict=True), 1):
        if as_json:
            print_json({"file": str(table_path), "row": row, "person": who, **answer._asdict(), "model": model.card.id})
        else:
            share = "" if answer.probability is None else f" ({answer.probability:.2f})"
            words = f"withheld: {answer.withheld}" if answer.withheld else f"{answer.label}{share}"
            click.echo("  ".join(filter(None, (f"{row:>5}", who, words))))
