"""Reading and using a report's page as a person would."""

import csv
import io

FLAME_ROW = 20


def grid(section):
    """The cells of the rows that an interactive table shows."""
    return section.locator(".grid-view tbody tr[data-index]").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(c => c.textContent.replace(/^[▾▸]/, '')))"
    )


def names(section):
    return [row[0] for row in grid(section)]


def outline(section):
    """The names of a tree table, with a dot for each level."""
    levels = section.locator(".grid-view tbody tr[data-index]").evaluate_all(
        "rows => rows.map(row => row.ariaLevel - 1)"
    )
    return ["." * level + name for level, name in zip(levels, names(section), strict=True)]


def row(section, name):
    return section.locator(".grid-view tbody tr").nth(names(section).index(name))


def press(section, label):
    section.get_by_role("button", name=label, exact=True).click()


def sort_by(section, heading):
    section.locator("thead button").get_by_text(heading, exact=True).click()


def choose(section, label, option):
    section.get_by_label(label, exact=True).select_option(label=option)


def type_into(section, label, text):
    field = section.get_by_label(label, exact=True)
    field.clear()
    field.press_sequentially(text)


def clipboard(page):
    page.locator(".toast", has_text="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def download(section, label):
    with section.page.expect_download() as waiting:
        press(section, label)
    return waiting.value.suggested_filename, waiting.value.path().read_bytes()


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def flame_point(section, share, depth, *, icicle=False):
    """Where on the canvas a level is, at a share of the width. The root has depth 0."""
    box = section.locator(".flame canvas").bounding_box()
    down = (depth + 0.5) * FLAME_ROW
    return {"x": box["width"] * share, "y": down if icicle else box["height"] - down}


def flame_tip(section, share, depth, **options):
    section.locator(".flame canvas").hover(position=flame_point(section, share, depth, **options))
    return section.page.locator(".tooltip:visible :is(strong, dd)").all_text_contents()


def flame_colour(section, share, depth):
    """Red, green, blue and alpha at the top of a box, above its label."""
    return section.locator(".flame canvas").evaluate(
        "(canvas, {x, y}) => [...canvas.getContext('2d').getImageData(x, y - 8, 1, 1).data]",
        flame_point(section, share, depth),
    )


def chart(page, name):
    """A chart's panel, once plotly has drawn it."""
    panel = page.locator(f'article:visible [data-chart="{name}"]')
    panel.scroll_into_view_if_needed()
    panel.locator(".js-plotly-plot .main-svg").first.wait_for()
    return panel


def draw_all_charts(page):
    for panel in page.locator("article:visible [data-chart]").all():
        chart(page, panel.get_attribute("data-chart"))


def legend(panel):
    texts = panel.locator(".legendtext").all_text_contents()
    return [" ".join(text.replace("\u200b", "").split()) for text in texts]


def bars(panel):
    labels = panel.locator(".ytick text").all_text_contents()
    return list(zip(labels, panel.locator(".bartext").all_text_contents(), strict=True))
