// Steers a Timeline by pointer, buttons and keyboard.
/* global Timeline, countText, showTip, hideTip */
/* exported steerTimeline */

const ZOOM_STEP = 2;
const PAN_STEP = 0.25; // of the width
const CURSOR_STEP = 0.01;
const SHORTEST_DRAG = 6; // pixels

function steerTimeline(figure) {
  const timeline = new Timeline(figure);
  const plot = timeline.plot;
  const cursor = plot.querySelector(".cursor");
  const selection = plot.querySelector(".selection");
  let cursorAt = 0.5; // this and dragStart run from 0 at the left edge to 1 at the right
  let dragStart = null;

  const clamp = (across) => Math.min(Math.max(across, 0), 0.9999);

  function acrossOf(pointer) {
    const box = plot.getBoundingClientRect();
    return clamp((pointer.clientX - box.left) / box.width);
  }

  function moveCursor(across, pointerY) {
    cursorAt = clamp(across);
    cursor.setAttribute("x", `${100 * cursorAt}%`);
    cursor.classList.remove("off");
    const box = plot.getBoundingClientRect();
    const content = timeline.describe(timeline.eventAt(cursorAt));
    showTip(box.left + cursorAt * box.width, pointerY || box.top, ...content);
  }

  function hideCursor() {
    cursor.classList.add("off");
    hideTip();
  }

  function showRange(from, to) {
    timeline.show(timeline.eventAt(from), timeline.eventAt(to));
    const whole = timeline.to - timeline.from === timeline.events;
    figure.querySelectorAll(".when-zoomed").forEach((button) => {
      button.setAttribute("aria-disabled", whole);
    });
    plot.querySelector(".x-title").textContent = whole
      ? "Events"
      : `Events ${countText(timeline.from)} to ${countText(timeline.to)}`;
    hideCursor();
  }

  const zoom = (factor, at) => showRange(at - at / factor, at + (1 - at) / factor);
  const actions = {
    in: (at) => zoom(ZOOM_STEP, at),
    out: (at) => zoom(1 / ZOOM_STEP, at),
    earlier: () => showRange(-PAN_STEP, 1 - PAN_STEP),
    later: () => showRange(PAN_STEP, 1 + PAN_STEP),
    reset: () => showRange(timeline.across(0), timeline.across(timeline.events)),
  };

  function drag(across) {
    selection.setAttribute("x", `${100 * Math.min(dragStart, across)}%`);
    selection.setAttribute("width", `${100 * Math.abs(across - dragStart)}%`);
  }

  function endDrag() {
    dragStart = null;
    selection.setAttribute("width", 0);
  }

  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    dragStart = acrossOf(event);
    plot.setPointerCapture(event.pointerId);
    moveCursor(dragStart, event.clientY);
  });
  plot.addEventListener("pointermove", (event) => {
    if (dragStart !== null) drag(acrossOf(event));
    moveCursor(acrossOf(event), event.clientY);
  });
  plot.addEventListener("pointerup", (event) => {
    if (dragStart === null) return;
    const [from, to] = [dragStart, acrossOf(event)].sort((a, b) => a - b);
    endDrag();
    if ((to - from) * plot.getBoundingClientRect().width >= SHORTEST_DRAG) showRange(from, to);
  });
  plot.addEventListener("pointercancel", endDrag);
  plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideCursor());
  plot.addEventListener("blur", hideCursor);
  plot.addEventListener("dblclick", actions.reset);

  // A plain wheel keeps scrolling the page. A pinch on a touchpad arrives with ctrlKey set.
  plot.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(ZOOM_STEP ** (-Math.sign(event.deltaY) / 4), acrossOf(event));
    },
    { passive: false },
  );

  plot.addEventListener("keydown", (event) => {
    const keys = {
      ArrowLeft: event.shiftKey ? actions.earlier : () => (cursorAt -= CURSOR_STEP),
      ArrowRight: event.shiftKey ? actions.later : () => (cursorAt += CURSOR_STEP),
      Home: () => (cursorAt = 0),
      End: () => (cursorAt = 1),
      "+": actions.in,
      "=": actions.in,
      "-": actions.out,
      0: actions.reset,
    };
    if (event.key === "Escape") hideCursor();
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key](cursorAt);
    moveCursor(cursorAt);
  });

  for (const button of figure.querySelectorAll("[data-action]")) {
    button.addEventListener("click", () => actions[button.dataset.action](0.5));
  }
  for (const run of timeline.runs) {
    run.key.addEventListener("pointerenter", () => timeline.emphasize(run));
    run.key.addEventListener("pointerleave", () => timeline.emphasize(null));
  }
  figure.addEventListener("change", () => {
    timeline.emphasize(null);
    timeline.draw();
  });
  new ResizeObserver(() => timeline.draw()).observe(figure);
  actions.reset();
}
