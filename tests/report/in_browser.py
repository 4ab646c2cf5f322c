"""The report in headless Chromium, used as a reader would use it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from browser import SHIFT, Browser, find_chromium

sys.path.insert(0, os.path.join(os.environ["SOURCE_DIR"], "tests", "import"))
from harness import TRACES, check, check_contains, finish  # noqa: E402

PLOT = ".timeline svg.plot"
PANEL = ".panel:not([hidden])"
POLICIES = ["-p", "torch@2.11", "-p", "torch@2.11,expandable_segments:True", "-p", "cuda-malloc"]

# Among 40,000 events, a spike of two: far narrower than a pixel. Then torch holds segments of 100
# and 900 MiB, expandable segments hold 900 MiB, and cuda-malloc nothing.
SPIKE = """
repeat 10000
  alloc a 100MiB
  free a
end
alloc spike 900MiB site=spike.py:5:forward
free spike
repeat 9999
  alloc a 100MiB
  free a
end
"""

# The request for 120 MiB fails on a card of 200 MiB, since 2 MiB pin a segment of 100 MiB.
PINNED = """
alloc other 40MiB
free other
empty_cache
alloc a 100MiB
free a
alloc pin 2MiB site=cache.py:3:remember
alloc b 120MiB site=model.py:9:forward
"""

MARKUP = "<img src=x onerror=alert(1)><i id=injected>\"'&amp;]]><!--{{version}}"
CLOSERS = "</script></style></title></text></svg><script>alert(2)</script>"


def vramsim(*arguments):
    subprocess.run([os.environ["VRAMSIM"], *arguments], check=True, stdout=subprocess.DEVNULL)


def make_report(name, trace, *flags):
    if isinstance(trace, str):
        Path(f"{name}.trace").write_text(trace, encoding="utf-8")
        trace = f"{name}.trace"
    vramsim("replay", trace, "--db", f"{name}.db", *flags)
    vramsim("report", "--db", f"{name}.db", "-o", f"{name}.html")
    return f"{name}.html"


def check_quiet(browser, name):
    check(f"{name}: nothing reaches the console", browser.problems, [])
    fetched = [url for url in browser.requests[1:] if not url.startswith("data:")]
    check(f"{name}: nothing is fetched but the file", fetched, [])


def tip(browser):
    return "".join(browser.texts("#tip"))


def shown_range(browser):
    return browser.texts(".timeline .x-title")[0]


def top_of(browser, path):
    """The highest point of a path, in the unit of the size axis."""
    highest = int(browser.texts(".timeline .y-axis text")[-1].replace(",", ""))
    height = int(browser.each(".canvas", "it.getAttribute('height')")[0])
    return round(highest * (1 - browser.each(path, "it.getBBox().y")[0] / height))


def test_sorting(browser):
    def order():
        return "".join(browser.texts(".runs tbody .letter"))

    check("runs start in their own order", order(), "ABC")
    browser.click(".runs th:nth-child(7) button")
    check("a click sorts by driver calls", order()[-1], "C")
    browser.click(".runs th:nth-child(2) button")
    check("1,000 MiB sorts after 900 MiB", order(), "BCA")
    browser.press("Enter")
    check("Enter reverses it, and ties keep their order", order(), "ABC")
    check("the heading says so", browser.each("[aria-sort]", "it.ariaSort"), ["descending"])
    browser.click(".runs th:first-child button")
    check("names sort as text", order(), "CAB")


def test_zoom(browser):
    check("thinning keeps a spike of one event", top_of(browser, ".reserved.colour-3"), 900)
    browser.drag(PLOT, 0.1, 0.3)
    start, end = (int(word.replace(",", "")) for word in shown_range(browser).split()[1::2])
    check("a drag zooms to its span", (round(start, -3), round(end, -3)), (4000, 12000))
    check("and the size axis follows", browser.texts(".timeline .y-axis text")[-1], "100")
    browser.click("[data-action=reset]")
    check("Reset shows it all", shown_range(browser), "Events")
    browser.click("[data-action=in]")
    check("a button zooms about the middle", shown_range(browser), "Events 10,000 to 30,000")
    check("where the spike still shows", top_of(browser, ".reserved.colour-3"), 900)
    browser.evaluate(f"document.querySelector('{PLOT}').focus()")
    browser.press("ArrowRight", SHIFT)
    check("Shift and an arrow pan", shown_range(browser), "Events 15,000 to 35,000")
    browser.press("0")
    check("0 resets", shown_range(browser), "Events")


def test_values(browser):
    browser.hover(PLOT, 0.25)
    check_contains("hovering gives values", tip(browser), "torch@2.11 100 MiB 100 MiB 100 MiB")
    browser.hover(PLOT, 0.75)
    check_contains("of that moment", tip(browser), "torch@2.11 1,000 MiB 100 MiB 100 MiB")
    check_contains("for every run", tip(browser), "expandable_segments:True 900 MiB")
    browser.hover("h1")
    check("the tip leaves with the pointer", tip(browser), "")
    browser.press("Home")
    check_contains("the keyboard reads values too", tip(browser), "Highest in events 0 to")
    browser.press("Escape")
    check("Escape puts the tip away", tip(browser), "")

    browser.click(".timeline .keys input")
    check("a click on a name hides its run", browser.texts(".timeline .tag text"), ["B", "C"])
    browser.click(".measures [value=allocated]")
    hidden = browser.each("path.allocated", "getComputedStyle(it).display")
    check("and one on a measure hides that", hidden, ["none"] * 3)


def test_tabs(browser):
    check_contains("the first run's peak shows", browser.texts(".panel")[0], "1,000 MiB reserved")
    browser.click("[role=tab]")
    browser.press("ArrowRight")
    check("one panel shows at a time", len(browser.texts(".panel")), 1)
    check_contains("an arrow moves to the next", browser.texts(".panel")[0], "900 MiB reserved")


def test_failure(browser):
    lanes = browser.texts(".lane text")
    check("flushes, retries and failures are marked", lanes, ["flushes", "retries", "failures"])
    check("the line ends in a cross", browser.texts(".failure text"), ["out of memory"])
    check("under the capacity", browser.texts(".ceiling text"), ["capacity 200 MiB"])
    browser.hover(PLOT, 6.5 / 7)
    check_contains("the tip counts the marks", tip(browser), "1 retry, 1 failed request")
    browser.hover(f"{PANEL} .stranded .pin path", down=0.1)
    check_contains("a pin names its block", tip(browser), "2 MiB live cache.py:3 (remember)")
    check_contains("and its segment", tip(browser), "In a segment of 100 MiB, with 2 MiB in use")
    browser.hover(f"{PANEL} .stranded rect.pinned")
    check_contains("a hole has a size", tip(browser), "98 MiB free, but stranded")
    widths = browser.each(".request rect, .stranded rect.pinned", "it.getBBox().width")
    check("the map is to scale", round(120 * widths[1] / widths[0]), 98)
    browser.evaluate("document.querySelector('.map svg').focus()")
    browser.press("Home")
    check("the keyboard walks the map", tip(browser), "120 MiB requested model.py:9 (forward)")
    check(
        "the breakdown is by hand",
        browser.texts(".breakdown td.number")[::2],
        ["2 MiB", "98 MiB", "100 MiB"],
    )


def test_markup(browser):
    escaped = MARKUP.replace('"', '\\"')
    trace = (
        f'frame f "{escaped}" 1 "{CLOSERS}"\nstack s f\nnote "{CLOSERS}"\nalloc a 30MiB stack=s\n'
    )
    Path(f"{MARKUP}.trace").write_text(trace, encoding="utf-8")
    for label in (MARKUP, CLOSERS):
        flags = ["-p", "torch", "--label", label, "--name", CLOSERS]
        page = make_report("markup", Path(f"{MARKUP}.trace"), *flags)
    browser.load(page)
    check_contains("a workload stays text", browser.texts(".facts")[0], CLOSERS)
    check_contains("in the title too", browser.evaluate("document.title"), CLOSERS)
    check("labels stay text", browser.texts(".runs .run > span"), [MARKUP, CLOSERS])
    check_contains("a note stays text", browser.texts(".notes")[0], CLOSERS)
    browser.hover(PLOT)
    check_contains("a label stays text in a tip", tip(browser), MARKUP)
    browser.hover(f"{PANEL} .segment rect.live")
    check_contains("so does a path", tip(browser), f"{MARKUP}:1 ({CLOSERS})")
    check("no element came of it", browser.each("img, #injected, script", "it.tagName"), ["SCRIPT"])
    check_quiet(browser, "markup")

    vramsim("report", "--db", "markup.db", "--plot", "peaks", "-o", "markup.svg")
    browser.load("markup.svg")
    labels = browser.each(".bar text", "it.firstChild.data")
    check("labels stay text in SVG", labels, [MARKUP, CLOSERS])
    check("where no element came of it", browser.each("parsererror, img, script", "1"), [])


def test_changes(browser):
    for label, size in (("v1", 100), ("v2", 100), ("v3", 160)):
        trace = f"alloc a {size}MiB site=model.py:4\n"
        page = make_report("labels", trace, "--label", label, *POLICIES)
    browser.load(page)
    browser.hover(".history .series:last-of-type .changed .target")
    check("a point of a history has a value", tip(browser), "v3: 160 MiB cuda-malloc")
    check_quiet(browser, "a history")

    vramsim("compare", "v1", "v3", "--db", "labels.db", "-o", "compare.html")
    browser.load("compare.html")
    check(
        "a comparison has a row for each pair",
        browser.texts(".overview .regression"),
        ["regression"] * 3,
    )
    widths = browser.each("#group-1 .bar rect", "it.getBBox().width")
    check(
        "its split is to scale", [round(100 * w / widths[0]) for w in widths], [100, 60, 0, 0, 160]
    )
    browser.click(".overview tr:last-child a")
    check("a row leads to its group", browser.each(":target", "it.id"), ["group-3"])
    check_quiet(browser, "a comparison")


def test_settings(browser, page):
    def colours():
        return browser.each("body", "getComputedStyle(it).backgroundColor")[0]

    def overflow():
        return browser.each("html", "it.scrollWidth - it.clientWidth")[0]

    browser.load(page)
    check("the page is light", colours(), "rgb(255, 255, 255)")
    browser.emulate(scheme="dark")
    check("or dark", colours(), "rgb(19, 22, 28)")
    browser.emulate(media="print", scheme="dark")
    check("but prints on white", colours(), "rgb(255, 255, 255)")
    check("without its controls", browser.texts(".buttons, .tabs"), [])
    browser.resize(688, 1000)  # A4, less the margins
    cut = browser.each("table", "it.getBoundingClientRect().right > innerWidth")
    check("and with no table cut off", any(cut), False)

    browser.load(page, width=360)
    check("a narrow window does not scroll sideways", overflow(), 0)
    browser.hover(PLOT)
    box = browser.each("#tip", "it.getBoundingClientRect().toJSON()")[0]
    check("and holds the tip", 0 < box["left"] < box["right"] <= 360, True)
    check_quiet(browser, "a recording")

    browser.load(page)
    reached = set()
    for _ in range(50):
        browser.press("Tab")
        reached.add(browser.evaluate("document.activeElement.role || document.activeElement.type"))
    check(
        "Tab reaches every kind of control",
        {"submit", "checkbox", "application", "tab"} - reached,
        set(),
    )


def main(browser):
    spike = make_report("spike", SPIKE, *POLICIES)
    browser.load(spike)
    for test in (test_sorting, test_zoom, test_values, test_tabs):
        test(browser)
    check_quiet(browser, "three policies")

    browser.load(spike, scripts=False)
    check("the plot keeps the spike without the script", top_of(browser, ".reserved.colour-3"), 900)
    check("and every panel shows", len(browser.texts(".panel")), 3)

    browser.load(make_report("pinned", PINNED, "-p", "torch", "--capacity", "200MiB"))
    test_failure(browser)
    check_quiet(browser, "a failure")

    test_changes(browser)
    test_markup(browser)
    test_settings(browser, make_report("real", TRACES / "growing-batch.cap4300.pickle.zst"))


if not find_chromium():
    print("1..0 # SKIP Chromium is not installed")
    sys.exit()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    with Browser(folder) as chromium:
        main(chromium)
finish()
