"""A small trace whose every number can be worked out by hand, and a way to point at its events."""

from contextlib import contextmanager

from builders import event, gpu_span, process_name, span, thread_name, trace_text
from playwright.sync_api import expect

# 2023-11-14 22:13:20 UTC.
BASE_NS = 1_700_000_000 * 10**9
RULER_Y, PADDING, LANE = 20, 3, 17


def small_trace(shift=0):
    """1000 µs. `main` works for 750 of them, `worker` for 350 and the GPU for 350."""
    api = {"cat": "cuda_runtime"}
    events = [
        process_name(100, "app"),
        thread_name(1, "main"),
        thread_name(2, "worker"),
        span("step", 0, 800),
        span("load", 50 + shift, 200 - shift, args={"file": "alpha.bin"}),
        span("compute", 300, 400),
        span("cudaLaunchKernel", 320, 40, args={"correlation": 1}, **api),
        span("cudaDeviceSynchronize", 500, 200, **api),
        span("save", 850, 150, args={"file": "=beta()"}),
        span("decode", 100, 100, tid=2),
        span("decode", 400, 200, tid=2),
        span("Decoder", 900, 50, tid=2),
        gpu_span("gemm", 400, 200, correlation=1, context=3),
        gpu_span("Memcpy DtoH", 620, 50, "gpu_memcpy", bytes=64),
        gpu_span("ncclKernel_AllReduce", 500, 250, stream=9),
        event("i", "epoch", 450, s="g"),
        event("C", "queue", 0, args={"ready": 2, "blocked": 1}),
        event("C", "queue", 500, args={"ready": 6, "blocked": 3}),
        *(event(ph, "request", ts, cat="net", id=1) for ph, ts in (("b", 100), ("e", 500))),
        *(event(ph, "request", ts, cat="net", id=2) for ph, ts in (("b", 300), ("e", 700))),
    ]
    return trace_text(events, schemaVersion=1, baseTimeNanoseconds=BASE_NS)


class Driver:
    """Times are microseconds on the timeline's axis."""

    def __init__(self, page):
        self.page = page
        self.root = page.locator("article:not([hidden]) .timeline")
        self.canvas = self.root.locator(".tl-area > canvas")
        self.details = self.root.locator(".tl-details")
        self.tooltip = page.locator('[role="tooltip"]')
        self.settle()

    def settle(self):
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    @property
    def view(self):
        self.settle()
        return tuple(int(time) / 1000 for time in self.canvas.get_attribute("data-view").split("_"))

    @property
    def names(self):
        """The rows on screen, from top to bottom."""
        self.settle()
        script = """(all) => all
            .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
            .map((name) => name.textContent)"""
        return self.root.locator(".tl-name").evaluate_all(script)

    def label(self, name, nth=0):
        self.settle()
        return (
            self.root.locator(".tl-label")
            .filter(has=self.page.get_by_text(name, exact=True))
            .nth(nth)
        )

    def point(self, time, row=None, lane=0, nth=0):
        """On the ruler unless a row is named."""
        (start, end), box = self.view, self.canvas.bounding_box()
        x = box["x"] + box["width"] * (time - start) / (end - start)
        if row is None:
            return x, box["y"] + RULER_Y
        return x, self.label(row, nth).bounding_box()["y"] + PADDING + (lane + 0.5) * LANE

    @contextmanager
    def holding(self, key):
        if key:
            self.page.keyboard.down(key)
        yield
        if key:
            self.page.keyboard.up(key)

    def hover(self, *place, **more):
        self.page.mouse.move(*self.point(*place, **more))

    def click(self, *place, key=None, **more):
        with self.holding(key):
            self.page.mouse.click(*self.point(*place, **more))

    def drag(self, start, end, key=None):
        with self.holding(key):
            self.page.mouse.move(*start)
            self.page.mouse.down()
            self.page.mouse.move(*end, steps=3)
            self.page.mouse.up()

    def select_range(self, start, end):
        """Shift snaps it to the event edges at these times."""
        self.drag(self.point(start + 2), self.point(end - 2), "Shift")

    def press(self, *keys):
        self.root.locator(".tl-main").focus()
        for key in keys:
            self.page.keyboard.press(key)

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def choose(self, menu, item):
        self.button(f"{menu} ▾").click()
        self.button(item).click()

    def row_menu(self, row, item):
        self.label(row).get_by_role("button", name="Menu of").click()
        self.button(item).click()

    def display(self, label, value):
        self.button("Display ▾").click()
        control = self.root.locator(".tl-menu").get_by_label(label)
        if isinstance(value, bool):
            control.set_checked(value)
        else:
            control.select_option(label=value)
        self.page.keyboard.press("Escape")

    def pixel(self, point):
        x, y = point
        box = self.canvas.bounding_box()
        script = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"
        self.settle()
        return tuple(self.canvas.evaluate(script, [round(x - box["x"]), round(y - box["y"])]))

    def colour(self, *place, **more):
        """Near the foot of a lane, below any text."""
        x, y = self.point(*place, **more)
        return self.pixel((x, y + 6))

    def picture(self):
        self.settle()
        return self.canvas.evaluate("(canvas) => canvas.toDataURL()")

    def facts(self, scope=None):
        scope = scope or self.details
        return dict(
            zip(
                scope.locator("dt").all_inner_texts(),
                scope.locator("dd").all_inner_texts(),
                strict=True,
            )
        )

    def expect_selected(self, name):
        expect(self.details.locator(".tl-facts > strong")).to_have_text(name)

    def table(self, label):
        """The cells of the rows on screen."""
        script = """(rows) => rows.map((row) =>
            [...row.cells].map((cell) => cell.textContent.replace(/^[▸▾]/, '')))"""
        return self.root.locator(f'table[aria-label="{label}"] tbody tr').evaluate_all(script)

    def event_cells(self, *headings):
        titles = self.details.locator("thead th").all_text_contents()
        return [tuple(row[titles.index(one)] for one in headings) for row in self.table("Events")]

    def clipboard(self):
        expect(self.page.locator(".toast")).to_have_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")
