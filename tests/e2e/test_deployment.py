import json

import numpy as np
from paho.mqtt import publish
from playwright.sync_api import expect

from velador.files.private import token
from velador_node.simulators.signals import ppg_counts

NODE = "--person P01 --consent all --ppg ppg --hrv-window 30"


def record_study(folder):
    """Ten people, each with a slow and a fast pulse."""
    rng, times_s, rows = np.random.default_rng(0), np.arange(45 * 100) / 100, ["person,label,file"]
    for person in range(10):
        for label, bpm in (("rest", 58 + person), ("effort", 90 + person)):
            wave = np.column_stack([times_s, ppg_counts(times_s, bpm, rng)])
            np.savetxt(folder / f"{label}{person}.csv", wave, "%g", ",", header="time_s,ppg", comments="")
            rows.append(f"S{person},{label},{label}{person}.csv")
    (folder / "labels.csv").write_text("\n".join(rows))


def test_from_recordings_to_an_inferred_state_on_the_page(site, page):
    def run(words):
        result = site.run(*words.split())
        assert result.returncode == 0, result.stderr
        return result.stdout

    site.simulate("ppg ppg --bpm 95")
    site.host()
    site.node(NODE)
    record_study(site.folder)
    run("features labels.csv --set hrv --window 30 --out table.csv")
    train = "train table.csv --model oner --person person --title Exertion"
    run(f"{train} --permutations 0 --out untested.json")
    run(f"{train} --permutations 39 --out model.json")
    site.until(site.bed)
    assert "does not beat chance" in site.run("deploy", "untested.json", "--to", "bed1", "--data", "host").stderr
    model_id = run("deploy model.json --to bed1 --data host").split()[3]
    site.until(lambda: f"running the site's model {model_id}" in site.log("bed1"))

    damaged = json.dumps({"id": "other", "file": "{}"})
    login = {"username": "velador", "password": token()}
    publish.single("velador/v1/bed1/model", damaged, hostname="127.0.0.1", port=site.mqtt_port, auth=login)
    site.until(lambda: "refused the model other" in site.log("bed1"))
    site.stop("host")  # so that the model which runs after the restart is the one that the node kept
    site.stop("bed1")
    site.node(NODE)
    site.until(lambda: site.log("bed1").count(f"running the site's model {model_id}") == 2)
    site.host()

    assert site.until(lambda: site.live("state", "ppg"), 90)["label"] == "effort"
    page.goto(f"{site.url}/?token={token()}")
    row = page.locator(".inferred [data-kind=state]")
    expect(row).to_contain_text("effort")
    row.get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("Exertion")
    assert {record["model"] for record in site.export() if record["kind"] == "state"} == {model_id}

    run("deploy --withdraw --to bed1 --data host")
    site.until(lambda: "the site's model is withdrawn" in site.log("bed1"))
    expect(row).to_have_count(0)
