import shutil
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
TOKEN = "sixteen-letters-or-more"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def visiting(serving, folder):
    """Open a tab that must meet no script error, and load nothing from elsewhere."""
    with serving("-i", folder, NEARWORD_TOKEN=TOKEN) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())

        @contextmanager
        def visit(unlocked=True, **device):
            errors, urls = [], []
            with browser.new_context(base_url=server.url, **device) as context:
                if unlocked:
                    context.add_init_script(f"sessionStorage.token = '{TOKEN}'")
                page = context.new_page()
                page.on("pageerror", lambda error: errors.append(error))
                page.on("request", lambda request: urls.append(request.url))
                yield page
            assert not errors and all(url.startswith(f"{server.url}/") for url in urls)

        yield visit


@pytest.fixture
def page(visiting):
    with visiting() as page:
        yield page


def shows(page, hits):
    assert hits
    expect(page.locator(".title")).to_have_text([hit.title or hit.id for hit in hits])


def state(page):
    return parse_qs(urlsplit(page.url).query)


def test_results_come_as_you_type_and_by_keyboard_alone(page, index):
    page.goto("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("lightho")
    expect(page.locator("mark:not(.related)").first).to_have_text("lighthouse")
    page.keyboard.type("use keel")
    shows(page, hits := index.search("lighthouse keel"))
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#reader-text")).to_have_text(hits[1].text)
    assert state(page) == {"q": ["lighthouse keel"], "doc": [hits[1].id]}
    page.keyboard.press("Escape")
    expect(page.locator(".title").nth(1)).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_filters_and_the_slider_live_in_the_url(page, index):
    page.goto("/?q=rose+anchor&utm_source=mail")
    page.get_by_role("button", name="topic garden").first.click()
    shows(page, index.search("rose anchor", where="topic=garden"))
    page.get_by_role("button", name="+ Filter").click()
    page.get_by_label("Field").select_option("year")
    page.get_by_label("Comparison").select_option("is at least")
    page.get_by_label("Value").fill("2023")
    page.keyboard.press("Enter")
    page.get_by_role("slider").press("End")
    where = ["topic=garden", "year>=2023"]
    shows(page, by_meaning := index.search("rose anchor", ranker="cosine", where=where))
    page.reload()
    shows(page, by_meaning)
    expect(page.get_by_role("slider")).to_have_value("1")
    page.go_back()
    shows(page, index.search("rose anchor", where=where))
    page.get_by_label("Remove year>=2023").click()
    shows(page, index.search("rose anchor", where="topic=garden"))


def test_more_results_more_like_this_and_related_words(page, index):
    page.goto("/?q=oven")
    page.get_by_role("button", name="More results").click()
    shows(page, hits := index.search("oven", 20))
    page.get_by_role("button", name="More like this").first.click()
    shows(page, index.search(like=hits[0].id))
    page.get_by_role("button", name="Back to the search").click()
    word = index.related("oven")[0].word
    page.locator("#related").get_by_role("button", name=word, exact=True).click()
    shows(page, index.search(f"oven {word}"))


def test_why_adds_up_to_the_score(page, index):
    page.goto("/?q=oven+crust")
    page.get_by_role("button", name="Why this rank?").nth(1).click()
    hit = index.search("oven crust")[1]
    expect(page.locator(".why tfoot")).to_contain_text(f"{hit.score:.3f}")
    oven = sum(share.value for share in hit.explanation if share.term == "oven")
    expect(page.locator(".why").get_by_text("oven", exact=True).locator("..")).to_contain_text(
        f"{oven:.3f}"
    )


def test_misspellings_and_mistakes_are_explained(page, index):
    page.goto("/?q=harbuor")
    expect(page.get_by_role("status")).to_contain_text("No document has “harbuor”")
    page.get_by_role("status").get_by_role("button", name="harbour").click()
    shows(page, index.search("harbour"))
    page.get_by_label("Operators").check()
    page.get_by_role("searchbox").fill('"harbour')
    expect(page.get_by_role("status")).to_contain_text("not closed")


def test_marks_follow_characters_outside_the_basic_plane(page):
    page.goto("/?q=confetti&meaning=0")
    expect(page.locator("#hits mark")).to_have_text(["confetti"])


def test_markup_shows_as_text_even_with_no_content_security_policy(visiting, markup):
    with visiting(bypass_csp=True) as page:
        page.goto("/?q=hostile&meaning=0")
        expect(page.locator(".snippet")).to_have_text(f"{markup} hostile")
        page.locator(".field").click()
        expect(page.get_by_role("status")).to_have_text("1 result with these filters")
        page.get_by_role("button", name=markup).click()
        expect(page.locator("#reader-title")).to_have_text(markup)
        page.get_by_role("button", name="Close").click()
        page.get_by_role("button", name="More like this").click()
        expect(page.get_by_role("status")).to_contain_text(markup)
        assert page.locator("body script, body i, img[src=x]").count() == 0
        assert page.evaluate("window.ran") is None


def test_a_phone_is_asked_for_the_token_and_never_scrolls_sideways(visiting):
    phone = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
    with visiting(unlocked=False, **phone) as page:
        page.goto("/?q=hostile+rose")
        for token in ("wrong", TOKEN):
            page.get_by_label("Token", exact=True).fill(token)
            page.get_by_role("button", name="Unlock").tap()
        page.get_by_role("button", name="+ Filter").tap()
        page.get_by_role("button", name="Why this rank?").first.tap()
        expect(page.locator(".why table")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert TOKEN not in page.url
