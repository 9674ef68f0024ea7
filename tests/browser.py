"""Headless Chromium with no network, for the report's tests and benchmark."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-webgl"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def open_report(browser, path):
    """The page, once drawn, and a list that gathers its console messages, errors and requests."""
    page = browser.new_context(offline=True, viewport={"width": 1400, "height": 1000}).new_page()
    address, complaints = Path(path).as_uri(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or complaints.append(sent.url))
    page.goto(address)
    shown_section(page)
    return page, complaints


def shown_section(page):
    section = page.locator("section[data-drawn]:not([hidden])")
    section.wait_for()
    return section
