"""Setting bookmarks, and getting around with links and the browser's buttons."""

SHOWN = "article:not([hidden])"


def settle(page):
    page.wait_for_selector(f"{SHOWN}[data-ready]")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def bookmarks_pane(page):
    settle(page)
    page.locator(f"{SHOWN} .timeline").get_by_role("button", name="Bookmarks").click()
    return page.locator(f"{SHOWN} .tl-details")


def add_bookmark(page, note):
    pane = bookmarks_pane(page)
    pane.get_by_role("button", name="Add", exact=True).click()
    pane.get_by_label("Note").last.fill(note)


def notes(page):
    return bookmarks_pane(page).get_by_label("Note").evaluate_all("all => all.map(i => i.value)")


def side_link(page, title):
    page.locator(".side").get_by_role("link", name=title, exact=True).click()
    settle(page)


def travel(page, way):
    """`back` or `forward`, within the report."""
    page.evaluate(f"new Promise((done) => {{ onpopstate = () => done(); history.{way}(); }})")
    settle(page)


def reload(page):
    page.reload()
    settle(page)
