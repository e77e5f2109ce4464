import json
import queue
import re
import socket
import subprocess
from pathlib import Path

import paho.mqtt.client as mqtt
import psutil
import pytest

from velador.files.private import token, token_path


def test_every_feed_reaches_the_store_and_a_wrong_rate_scales_nothing(site):
    site.simulate("ppg ppg --bpm 66 --rate 125")
    site.simulate("eeg cyton --protocol cyton")
    site.simulate("eog eog --rate 200")
    site.node(
        "--person P01 --consent all --ppg ppg --ppg-rate 100 --eeg cyton --eeg-protocol cyton --eog eog --eog-unit uV "
        "--camera simulated:66"
    )
    site.until(lambda: "waiting for the broker" in site.log("bed1"))
    site.host()
    for source in ("ppg", "camera"):
        assert site.until(lambda source=source: site.live("heart_rate", source))["hr_bpm"] == pytest.approx(66, abs=3)
    assert "125 samples a second, not 100" in site.bed()["sensors"]["ppg"]["note"]
    assert site.until(lambda: site.live("eeg_bands", "eeg"))["alpha_uv2"] > 20
    assert site.until(lambda: site.live("eye_activity", "eog"))["saccades_per_min"] == pytest.approx(67, abs=15)
    assert site.until(lambda: site.live("expression", "camera"))["label"]

    site.stop("ppg")
    site.until(lambda: "Plug the board in" in site.bed()["sensors"]["ppg"].get("problem", ""))
    assert not site.live("heart_rate", "ppg")
    assert site.live("eeg_bands", "eeg")
    site.simulate("ppg ppg --bpm 66")
    site.until(lambda: site.live("heart_rate", "ppg"))

    assert site.stop("bed1") == 0
    site.until(lambda: site.bed()["state"] == "stopped")
    assert site.stop("host") == 0
    stored = site.export()
    assert sorted(record["seq"] for record in stored) == list(range(1, len(stored) + 1))
    assert all(record["simulated"] for record in stored)
    assert [r["values"]["duration_s"] for r in stored if (r["kind"], r["source"]) == ("gap", "ppg")]


def test_sensors_are_open_only_under_a_stay_and_its_scopes(site):
    site.simulate("ppg ppg")
    site.host()
    node = psutil.Process(site.node("--ppg ppg --camera simulated").pid)
    port = (site.folder / "ppg").resolve()

    def has_port():
        descriptors = (site.folder / f"/proc/{node.pid}/fd").iterdir()
        return port in [descriptor.resolve() for descriptor in descriptors]

    site.until(lambda: site.bed().get("state") == "online")
    assert "no stay" in site.log("bed1")
    assert not has_port()
    assert site.run("admit", "bed1", "--data", "host", "--person", "P01", "--consent", "contact").returncode == 0
    site.until(lambda: site.live("heart_rate", "ppg"))
    assert has_port()
    assert not any("cv2" in region.path for region in node.memory_maps())
    assert site.run("discharge", "bed1", "--data", "host").returncode == 0
    site.until(lambda: site.log("bed1").count("no stay") == 2)
    assert not has_port()
    assert {(r["person"], r["source"], r["model"]) for r in site.export()} == {("P01", "ppg", None)}


def log_in(site, password):
    client, heard = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), queue.Queue()
    client.on_connect = lambda _client, _data, _flags, code, _more: heard.put(code)
    client.on_message = lambda _client, _data, message: heard.put(message)
    if password:
        client.username_pw_set("velador", password)
    client.connect("127.0.0.1", site.mqtt_port)
    client.loop_start()
    return client, heard


def test_the_default_host_is_on_loopback_and_behind_the_token(site):
    host = psutil.Process(site.host().pid)
    site.until(lambda: "listening" in site.log("host") and "station" in site.log("host"))
    assert {c.laddr.ip for c in host.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert token_path().stat().st_mode & 0o077 == (site.folder / "host").stat().st_mode & 0o077 == 0
    for path in ("/", "/api/beds", "/api/cards/x", "/station.js", "/?token=wrong", "/?token=%C3%A9"):
        assert site.get(path, {})[0] == 401
    assert site.get("/api/beds", {"Authorization": f"Bearer {token()}", "Host": "other.invalid"})[0] == 400
    for password in (None, "wrong"):
        client, heard = log_in(site, password)
        assert heard.get(timeout=20).is_failure
        client.loop_stop()

    client, heard = log_in(site, token())
    assert not heard.get(timeout=20).is_failure
    client.subscribe("velador/v1/+/readings")
    client.publish("velador/v1/bed9/status", b"junk")
    site.node("--person P01 --consent all --ppg absent")
    batch = json.loads(heard.get(timeout=60).payload)
    client.loop_stop()
    assert (batch["run"]["stay"]["person"], batch["readings"][0]["kind"]) == ("P01", "sensor")
    assert json.loads(site.get("/api/beds")[1])["set_aside"] == 1


def test_mosquitto_with_tls_and_logins(site, program, monkeypatch):
    key, certificate, logins = (site.folder / name for name in ("key.pem", "ca.pem", "logins"))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    logins.touch(0o600)
    for user in ("host", "bed1", "untrusting"):
        subprocess.run([program("mosquitto_passwd"), "-b", logins, user, "p@ss"], check=True)
    manual = (Path(__file__).parents[2] / "docs" / "host.md").read_text()
    (site.folder / "acl").write_text(re.search(r"pattern write[^`]+", manual)[0])
    site.mosquitto(program, f"certfile {certificate}\nkeyfile {key}\npassword_file {logins}\nacl_file acl")
    url = f"mqtts://bed1@127.0.0.1:{site.mqtt_port}"
    monkeypatch.setenv("VELADOR_BROKER_PASSWORD", "p@ss")
    site.host("--broker", url.replace("bed1", "host"), "--broker-ca", certificate)
    site.node("--ppg absent --broker-ca ca.pem --person P01 --consent all", "bed1", url)
    site.node("--ppg absent", "untrusting", url.replace("bed1", "untrusting"))
    site.node("--ppg absent --broker-ca ca.pem", "misnamed", url)
    site.node("--ppg absent --broker-ca ca.pem", "mistaken", url.replace("bed1", "bed1:secret"))
    site.until(lambda: site.bed().get("state") == "online")
    site.until(lambda: "refused the login" in site.log("mistaken") and "--broker-ca" in site.log("untrusting"))
    assert site.bed("untrusting") == site.bed("mistaken") == site.bed("misnamed") == {}
    assert "secret" not in site.log("mistaken")
    site.until(site.export)
    site.until(lambda: site.bed()["backlog"] == 0)
    site.kill("bed1")
    site.until(lambda: site.bed()["state"] == "offline")


@pytest.mark.parametrize("flag", ["--mqtt-port", "--http-port"])
def test_a_busy_port_gives_one_message_with_the_fix(site, flag):
    ports = {"--mqtt-port": site.mqtt_port, "--http-port": site.http_port}
    with socket.create_server(("127.0.0.1", ports[flag])):
        result = site.run("host", "--data", "host", *(word for pair in ports.items() for word in pair))
    assert result.returncode == 2
    assert re.fullmatch(rf"Error: port {ports[flag]} is in use.* {flag}\.\n", result.stderr)


def test_an_unreadable_video_alone_gives_one_message(site):
    (site.folder / "clip.mp4").write_bytes(b"not a video" * 100)
    result = site.run("node", "--data", "node", "--broker", site.broker_url, "--camera", "clip.mp4")
    assert result.returncode == 2
    assert re.fullmatch(r"Error: clip\.mp4 is not a video.*\n", result.stderr)


def test_failing_sources_are_each_reported_once_while_the_others_carry_on(site):
    (site.folder / "clip.mp4").write_bytes(b"not a video" * 100)
    site.simulate("ppg ppg")
    site.simulate("ppg slow --rate 25")
    site.host()
    site.node("--person P01 --consent all --ppg ppg --eog absent --eeg slow --eeg-channels Fp1 --camera clip.mp4")
    site.until(lambda: site.live("heart_rate", "ppg"))
    problems = {source: sensor.get("problem") for source, sensor in site.bed()["sensors"].items()}
    for source, fix in (("eog", "Plug the board in"), ("camera", "not a video"), ("eeg", "Correct --eeg-channels")):
        assert fix in problems[source]
        assert site.log("bed1").count(fix) == 1
    second = site.run("node", "--data", "bed1", "--broker", site.broker_url, "--ppg", "ppg")
    assert "in use by another node" in second.stderr
