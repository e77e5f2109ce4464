import re
import signal

import psutil
from playwright.sync_api import expect

from velador.files.private import token

expect.set_options(timeout=60_000)


def test_the_demo_shows_three_simulated_beds_and_leaves_no_process(site, page):
    demo = site.start("demo", "demo")
    try:
        page.goto(site.until(lambda: re.search(r"http://\S+", site.log("demo")))[0])
        assert "token" not in page.url
        expect(page.locator(".bed.online .simulated")).to_have_count(3)
        for name, bpm in (("bed1", 72), ("bed2", 58), ("bed3", 96)):
            assert abs(int(page.locator(f"[data-bed={name}] .ppg .live").inner_text(timeout=60_000)) - bpm) <= 4
        expect(page.locator("[data-bed=bed1] .camera .live")).to_have_text(re.compile("6[89]|7[0-6]"))
        expect(page.locator("[data-bed=bed1] .line.ppg")).to_have_attribute("d", re.compile("M.*L"))
        expect(page.locator("[data-bed=bed2] .channel")).to_have_count(8)
        expect(page.locator("[data-bed=bed3]")).to_contain_text("Camera: off, since the person has not agreed to it")
        page.locator("[data-bed=bed1] .inferred").get_by_role("button", name="Expression").click()
        expect(page.get_by_role("dialog")).to_contain_text("FER")
        site.until(lambda: "bpm (simulated)" in site.log("demo"))
    finally:
        children = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(signal.SIGINT)
    assert demo.wait(20) == 0
    assert len(children) >= 4
    assert [child for child in children if child.is_running()] == []


def test_the_page_never_shows_a_stale_value_as_live(site, page):
    words = "--person <img/src=x> --consent contact --ppg ppg"
    site.simulate("ppg ppg")
    site.host()
    site.node(words)
    site.until(site.bed)
    page.goto(f"{site.url}/?token={token()}")
    bed, value = page.locator(".bed"), page.locator(".rate .live")
    expect(bed.locator(".person")).to_have_text("<img/src=x>")
    expect(value).to_be_visible()
    expect(bed.locator(".rate .age")).to_have_text(re.compile(r"\d s ago"))

    site.stop("bed1")
    expect(bed.locator(".state")).to_contain_text("Stopped")
    assert value.count() == 0
    site.node(words)
    expect(bed.locator(".rate .reason")).to_have_text("Collecting enough signal")
    expect(value).to_be_visible()

    site.processes["host"].send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("nothing on this page is live")
    assert value.count() == 0
    site.processes["host"].send_signal(signal.SIGCONT)
    expect(value).to_be_visible()

    site.processes["bed1"].send_signal(signal.SIGSTOP)  # as with a pulled cable, no Will is sent
    expect(bed.locator(".state")).to_contain_text("Offline")
    assert value.count() == 0
