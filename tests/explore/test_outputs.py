import csv
import shutil
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from nearword.explore.outputs import Map
from nearword.explore.picture import figure_of

HOSTILE = ["</script><img src=x onerror=alert(1)>", "=cmd()", "$\\frac{$ & \x1b[2J", "_猫"]


@pytest.fixture
def hostile():
    return Map(HOSTILE, np.array([[0, 0], [-1, -1], [1, 1], [1, -1]]), HOSTILE, legend=HOSTILE[0])


@pytest.mark.parametrize(("size", "fewest"), [(1, 1), (80, 75), (3000, 20)])
def test_labels_stay_inside_and_never_overlap(size, fewest):
    random = np.random.default_rng(0)
    points = random.normal(size=(size, 2)) + 6 * random.integers(0, 2, (size, 2))
    figure = figure_of(Map([f"label {row}" for row in range(size)], points))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) >= fewest
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_text_stays_text_in_files(hostile, tmp_path, caplog):
    for suffix in ("csv", "svg", "png"):
        hostile.save(tmp_path / f"map.{suffix}", title=HOSTILE[2])
    with (tmp_path / "map.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[2] == ["'=cmd()", "-1", "-1", "'=cmd()"]
    texts = [each.text for each in ElementTree.parse(tmp_path / "map.svg").findall(".//{*}text")]
    assert texts.count("$\\frac{$ & [2J") == 3
    assert texts.count("_猫") == 2
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert caplog.text.count("font lacks") == 1


def test_the_page_hovers_zooms_finds_and_fetches_nothing(hostile, tmp_path):
    hostile.save(tmp_path / "map.html", title=HOSTILE[0])
    with sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        except Error:
            pytest.skip("needs Chromium: playwright install chromium")
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "map.html").as_uri())
        box, tip = page.locator("canvas").bounding_box(), page.get_by_role("tooltip")
        x, y, step = box["width"] / 2, box["height"] / 2, 0.46 * box["height"]
        page.mouse.move(x, y)
        expect(tip).to_contain_text(HOSTILE[0])
        page.mouse.move(x - step, y + step)
        expect(tip).to_contain_text(HOSTILE[1])
        page.mouse.wheel(0, -400)  # the point under the pointer stays; the others move away
        page.wait_for_function("() => view.zoom > 2")
        page.mouse.move(x, y)
        expect(tip).to_be_hidden()
        page.mouse.move(x - step, y + step)
        expect(tip).to_contain_text(HOSTILE[1])
        page.get_by_label("Find").fill("CMD")
        expect(page.locator("output")).to_have_text("1 found")
        expect(page.locator("h1")).to_have_text(HOSTILE[0])
        assert (page.locator("img").count(), faults, len(requests)) == (0, [], 1)
