"""What the program holds, in headless Chromium: the plot by role, and the flame graphs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from browser import Browser, find_chromium

sys.path.insert(0, os.path.join(os.environ["SOURCE_DIR"], "tests", "import"))
from harness import TRACES, check, check_contains, finish  # noqa: E402

PLOT = ".by-role svg"
MARKUP = "</li></script><img src=x onerror=alert(1)>'&amp;"

# A model of 100 MiB, then four steps. Each holds 300 MiB after forward, and its gradients are
# 100 MiB.
TRAINING = """
frame build train.py {build} main
frame call train.py {call} main
frame update train.py {update} main
frame apply /env/site-packages/torch/nn/modules/module.py 9 _apply
frame glue /env/site-packages/torch/nn/modules/module.py 17 _call_impl
frame attention /env/site-packages/transformers/llama.py 50 forward
frame mlp /env/site-packages/transformers/llama.py 60 forward
frame step /env/site-packages/torch/optim/adam.py 5 step
stack building apply build
stack attending attention glue call
stack mixing mlp glue call
stack stepping step update
alloc weights 100MiB stack=building
repeat 4
  alloc scores {scores}MiB stack=attending
  alloc hidden 100MiB stack=mixing
  alloc gradients 100MiB
  free hidden
  free scores
  alloc scratch 20MiB stack=stepping
  free scratch
  free gradients
end
"""

# Whatever reaches past the window, or hides a part of itself. A bar shortens its name on purpose.
CLIPPED = """[...document.querySelectorAll("body *")].filter(it =>
    it.checkVisibility() && !it.closest("svg, .bars, .stack") &&
    (it.getBoundingClientRect().right > innerWidth ||
     getComputedStyle(it).overflowX !== "visible" && it.scrollWidth > it.clientWidth + 1)
).map(it => it.tagName + "." + it.className)"""


def vramsim(*arguments: object) -> None:
    command = [os.environ["VRAMSIM"], *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def write_training(name: str, first_line: int = 10, scores: int = 200) -> str:
    lines = {"build": first_line, "call": first_line + 1, "update": first_line + 2}
    Path(name).write_text(TRAINING.format(scores=scores, **lines), encoding="utf-8")
    return name


def report(trace: object, *flags: str) -> str:
    name = Path(str(trace)).name
    vramsim("replay", trace, "--db", f"{name}.db", *(flags or ("-p", "torch")))
    vramsim("report", "--db", f"{name}.db", "-o", f"{name}.html")
    return f"{name}.html"


def bars(browser: Browser, section: str = ".live-memory") -> list[str]:
    return list(browser.each(f"{section} .bars > button", "it.ariaLabel"))


def title(browser: Browser) -> str:
    return str(browser.texts(".moment .figure-title")[0])


def test_moments(browser: Browser) -> None:
    browser.load(report(write_training("training.trace")))
    check(
        "it opens at the peak",
        title(browser),
        "500 MiB live at the tensors' peak event 3 · step 1 · backward",
    )
    roles = ["Parameters 100 MiB", "Gradients 100 MiB", "Activations 300 MiB", "Temporaries 0 B"]
    check("with its roles", browser.texts(".role-keys button"), roles)
    check("steps are marked", browser.texts(".turns text"), [f"step {n}" for n in range(1, 5)])
    check(
        "and phases",
        browser.texts(".phase-keys .run"),
        ["setup", "forward", "backward", "optimizer"],
    )
    tops = browser.each(".areas :not(.outline)", "Math.round(500 * (1 - it.getBBox().y / 210))")
    check("the areas are stacked, to scale", tops, [500, 500, 200, 100])

    # There are 34 columns: the start, and one after each event.
    browser.drag(PLOT, 10.5 / 34, 10.5 / 34)
    check("a click chooses a moment", title(browser), "300 MiB live event 9 · step 2 · forward")
    check_contains("whose stacks show", bars(browser), "llama.py:50 forward, 200 MiB")
    browser.press("ArrowRight")
    check("an arrow moves on", title(browser), "400 MiB live event 10 · step 2 · forward")
    browser.click("[data-moment]")
    check_contains("and a button back to the peak", title(browser), "500 MiB")


def test_flame(browser: Browser) -> None:
    check(
        "the user's lines are listed",
        browser.texts(".user-lines li"),
        ["main 300 MiB train.py:11", "main 100 MiB train.py:10"],
    )
    widths = browser.each(".bars .owner-library", "it.offsetWidth / it.parentNode.offsetWidth")
    check("bars are to scale", [round(width, 2) for width in widths], [0.4, 0.2])
    browser.click(".bars [aria-label^='llama.py:60']")
    opened = [
        "All live tensors, 500 MiB",
        "train.py:11 main, 300 MiB",
        "llama.py:60 forward, 100 MiB",
        "Activations, 100 MiB",
    ]
    check("a click opens a library's line, under its callers", bars(browser), opened)
    check(
        "and gives the user's line", browser.texts(".user-lines li"), ["main 100 MiB train.py:11"]
    )
    browser.press("ArrowUp")
    browser.press("Enter")
    check("the keyboard opens its caller", browser.texts(".opened code"), ["train.py:11"])
    browser.click(".all-frames")
    check_contains("glue shows on request", bars(browser), "module.py:17 _call_impl, 300 MiB")
    browser.click("[data-role=parameters]")
    check(
        "a role shows only its stacks",
        bars(browser)[:2],
        ["Parameters, 100 MiB", "train.py:10 main, 100 MiB"],
    )
    check("nothing reaches the console", browser.problems, [])


def test_difference(browser: Browser) -> None:
    vramsim("compare", "training.trace", write_training("longer.trace", 15, 260), "-o", "pair.html")
    browser.load("pair.html")
    names = ["All live tensors", "train.py:16 main", "llama.py:50 forward", "Activations"]
    check(
        "a difference has only what changed, though every line moved",
        bars(browser, ".live-difference"),
        [f"{name}, +60 MiB" for name in names],
    )


def test_limits(browser: Browser) -> None:
    lines = [f'frame f "{MARKUP}" 1 "{MARKUP}"', "stack s f", "alloc first 900MiB stack=s"]
    lines += [f"alloc _ 1MiB site=many.py:{line}:f" for line in range(1, 2001)]
    lines += ["alloc spike 500MiB site=spike.py:1:f", "free spike", "alloc _ 1MiB", "fail 90GiB"]
    Path("many.trace").write_text("\n".join(lines), encoding="utf-8")
    browser.load(report("many.trace", "-p", "torch", "--capacity", "8GiB"))
    check_contains(
        "a failure shows first", title(browser), "2,901 MiB live at the failure event 2,004"
    )
    browser.click("[data-moment]")
    check_contains(
        "a peak of one event is kept", title(browser), "3,400 MiB live at the tensors' peak"
    )
    browser.drag(PLOT, 0.996, 0.996)
    check_contains("a click beside it finds it", title(browser), "3,400 MiB")
    check("of 2,003 stacks, 600 are kept", len(browser.each(".live-data li", "1")), 601)
    check_contains(
        "and the rest summed up", bars(browser), "stacks left out to keep the page small, 1,402 MiB"
    )
    check("names stay text", browser.texts(".user-lines li")[0], f"{MARKUP} 900 MiB {MARKUP}:1")
    check("and no element came of them", browser.each("img", "1"), [])


def test_widths(browser: Browser) -> None:
    long_policy = "torch,garbage_collection_threshold:0.8,roundup_power2_divisions:4"
    flags = ["--limit", "5500MiB", "-p", "recorded", "-p", long_policy]
    recorded = report(TRACES / "llama-varlen.cap5500.pickle.zst", *flags)
    for page in (recorded, "pair.html"):
        browser.load(page)
        for width in (1440, 920, 390):
            browser.resize(width, 900)
            browser.settle()
            check(f"{page}: nothing is clipped at {width} pixels", browser.evaluate(CLIPPED), [])


if not find_chromium():
    print("1..0 # SKIP Chromium is not installed")
    sys.exit()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    with Browser(folder) as chromium:
        for test in (test_moments, test_flame, test_difference, test_limits, test_widths):
            test(chromium)
finish()
