import shutil

import pytest
from playwright.sync_api import sync_playwright

import gpu_embed as ge

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.mark.skipif(not CHROMIUM, reason="install Chromium to test the report in a browser")
def test_the_report_loads_alone_and_shows_markup_as_text(marked_up, tmp_path):
    address = ge.write_report(marked_up, tmp_path / "report.html").as_uri()
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert problems == []
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        assert page.locator("script, main i, main b").count() == 0
        text = page.inner_text("#neighbours")
        assert "<script>document.title='run'</script>" in text
        assert "<b>$x^$ 電影: " in text
        assert "<img src=x> 喜劇" in page.inner_text("#answers")
        assert page.locator("#map span").first.get_attribute("title").startswith("<script>")
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
