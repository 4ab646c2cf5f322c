// Redraws the shapes of timeline.svg for a range of events, and reads values off them.
/* global MEASURES, MARKS, countText, sizeText, sizeUnit, tickStep, parseSamples, thin, element */
/* exported Timeline */

const CANVAS_WIDTH = 1000; // of the coordinates that paths are written in
const PIXELS_PER_COLUMN = 2;
const PIXELS_PER_TICK = 110;
const MOST_SIZE_TICKS = 6;
const TAG_SPACING = 17;
const FEWEST_EVENTS_SHOWN = 8;
const MARK_NAMES = {
  flushes: ["flush", "flushes"],
  retries: ["retry", "retries"],
  failures: ["failed request", "failed requests"],
};

function shape(name, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => made.setAttribute(key, value));
  made.textContent = text;
  return made;
}

class Timeline {
  constructor(figure) {
    this.figure = figure;
    this.plot = figure.querySelector("svg.plot");
    this.height = Number(this.plot.querySelector(".canvas").getAttribute("height"));
    this.events = Number(figure.dataset.events);
    this.from = 0;
    this.to = this.events;
    this.runs = [...figure.querySelectorAll("[data-samples]")].map((key) => ({
      key,
      toggle: key.querySelector("input"),
      end: Number(key.dataset.end),
      samples: parseSamples(key.dataset.samples, Number(key.dataset.end)),
      parts: (selector) => [...this.plot.querySelectorAll(`${selector}.${key.dataset.colour}`)],
    }));
  }

  get shown() {
    return this.runs.filter((run) => run.toggle.checked);
  }

  get measures() {
    return MEASURES.filter((name) => this.figure.querySelector(`[value=${name}]`).checked);
  }

  // From 0 at the left edge to 1 at the right.
  across(event) {
    return (event - this.from) / (this.to - this.from);
  }

  eventAt(across) {
    return this.from + across * (this.to - this.from);
  }

  down(size) {
    return this.height * (1 - size / this.top);
  }

  show(from, to) {
    const span = Math.min(Math.max(Math.round(to - from), FEWEST_EVENTS_SHOWN), this.events);
    this.from = Math.min(Math.max(Math.round((from + to - span) / 2), 0), this.events - span);
    this.to = this.from + span;
    this.draw();
  }

  draw() {
    const width = this.plot.getBoundingClientRect().width || CANVAS_WIDTH;
    for (const run of this.runs) {
      run.columns = thin(run.samples, this.from, this.to, width / PIXELS_PER_COLUMN);
      run.parts("").forEach((part) => part.classList.toggle("off", !run.toggle.checked));
    }
    this.drawSizeAxis();
    this.drawEventAxis(Math.max(2, width / PIXELS_PER_TICK));
    this.shown.forEach((run) => this.drawRun(run));
    this.drawCeilings();
    this.drawTags();
  }

  drawSizeAxis() {
    const measure = this.measures[0] || MEASURES[0];
    const sizes = [
      ...this.shown.flatMap((run) => run.columns.map((column) => column[measure])),
      ...[...this.plot.querySelectorAll(".ceiling")].map((line) => Number(line.dataset.size)),
    ];
    const highest = Math.max(1, ...sizes);
    const unit = sizeUnit(highest);
    const step = tickStep(highest / unit.bytes, MOST_SIZE_TICKS) * unit.bytes;
    this.top = Math.ceil(highest / step) * step;
    const ticks = [shape("text", { class: "unit", x: -10, y: -16 }, unit.name)];
    for (let size = 0; size <= this.top; size += step) {
      const y = this.down(size);
      ticks.push(shape("line", { x2: "100%", y1: y, y2: y }));
      ticks.push(shape("text", { x: -10, y, dy: 4 }, countText(size / unit.bytes)));
    }
    this.plot.querySelector(".y-axis").replaceChildren(...ticks);
  }

  drawEventAxis(most) {
    const step = tickStep(this.to - this.from, most);
    const ticks = [];
    for (let event = Math.ceil(this.from / step) * step; event <= this.to; event += step) {
      const x = `${100 * this.across(event)}%`;
      ticks.push(shape("line", { x1: x, x2: x, y2: 5 }));
      ticks.push(shape("text", { x, y: 19 }, countText(event)));
    }
    this.plot.querySelector(".x-axis").replaceChildren(...ticks);
  }

  drawRun(run) {
    const x = (event) => (CANVAS_WIDTH * this.across(event)).toFixed(2);
    const start = run.columns.length ? x(run.columns[0].event) : 0;
    for (const measure of MEASURES) {
      const steps = run.columns.map((at) => `V${this.down(at[measure]).toFixed(2)}H${x(at.end)}`);
      const line = steps.join("").slice(1);
      const outline = line && `M${start},${line}`;
      const area = line && `M${start},${this.height}V${line}V${this.height}`;
      for (const path of run.parts(`path.${measure}`)) {
        path.setAttribute("d", path.classList.contains("area") ? area : outline);
        path.classList.toggle("off", !this.measures.includes(measure));
      }
    }
    for (const mark of MARKS) {
      const marked = run.columns.filter((column) => column[mark] > 0);
      const strokes = marked.map((column) => `M${x((column.event + column.end) / 2)},0v1`);
      run.parts(`path.${mark}`).forEach((path) => path.setAttribute("d", strokes.join("")));
    }
    for (const cross of run.parts(".failure")) {
      const across = this.across(run.end);
      cross.classList.toggle("off", across < 0 || across > 1 || !run.columns.length);
      cross.classList.toggle("early", across < 1 / 3);
      cross.setAttribute("x", `${100 * across}%`);
      cross.setAttribute("y", this.down(this.lastSize(run)));
    }
  }

  lastSize(run) {
    const last = run.columns[run.columns.length - 1];
    return last ? last[this.measures[0] || MEASURES[0]] : 0;
  }

  drawCeilings() {
    for (const ceiling of this.plot.querySelectorAll(".ceiling")) {
      ceiling.setAttribute("y", this.down(Number(ceiling.dataset.size)));
    }
  }

  // Each run's letter stands level with the end of its line, as near as the others allow. A line
  // that ends in a cross has none.
  drawTags() {
    const isTagged = (run) => run.columns.length > 0 && !run.parts(".failure:not(.off)").length;
    this.shown.forEach((run) => run.parts(".tag")[0].classList.toggle("off", !isTagged(run)));
    const byHeight = this.shown.filter(isTagged);
    byHeight.sort((a, b) => this.lastSize(b) - this.lastSize(a));
    let next = 0;
    byHeight.forEach((run, index) => {
      const lowest = this.height - TAG_SPACING * (byHeight.length - 1 - index);
      const y = Math.min(Math.max(this.down(this.lastSize(run)), next), lowest);
      next = y + TAG_SPACING;
      const [tag] = run.parts(".tag");
      tag.setAttribute("x", `${100 * Math.min(this.across(run.end), 1)}%`);
      tag.setAttribute("y", y);
      tag.querySelector("line").setAttribute("y1", this.down(this.lastSize(run)) - y);
    });
  }

  // Fades every run but one; with none, fades none.
  emphasize(chosen) {
    for (const run of this.runs) {
      const fades = Boolean(chosen) && chosen.toggle.checked && run !== chosen;
      run.parts("").forEach((part) => part.classList.toggle("faded", fades));
    }
  }

  // The content of a tooltip for the column at `event`.
  describe(event) {
    const columnOf = (run) => run.columns.find((at) => at.event <= event && event < at.end);
    const runs = this.shown.filter(columnOf);
    if (!runs.length) return [element("span", "quiet", "No run reaches this event")];
    const first = Math.min(...runs.map((run) => columnOf(run).event));
    const last = Math.max(...runs.map((run) => columnOf(run).end)) - 1;
    const title =
      first === last
        ? `Event ${countText(first)}`
        : `Highest in events ${countText(first)} to ${countText(last)}`;
    const names = ["", "Reserved", "Allocated", "Requested"];
    const heading = element("tr", "", ...names.map((name) => element("th", "", name)));
    const rows = runs.map((run) => describeColumn(run, columnOf(run)));
    return [element("strong", "", title), element("table", "", heading, ...rows)];
  }
}

function describeColumn(run, column) {
  const marks = MARKS.filter((mark) => column[mark] > 0).map(
    (mark) => `${countText(column[mark])} ${MARK_NAMES[mark][column[mark] === 1 ? 0 : 1]}`,
  );
  const name = run.key.querySelector(".run").cloneNode(true);
  return element(
    "tr",
    "",
    element("td", "", name, element("span", "quiet", marks.join(", "))),
    ...MEASURES.map((measure) => element("td", "", sizeText(column[measure]))),
  );
}
