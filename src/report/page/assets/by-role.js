// Live tensors over time, stacked by role, between a row of steps and a band of phases.
/* global shape, element, showTip, hideTip, sizeText, sizeUnit, countText, tickStep */
/* exported RolePlot, momentText */

const AREA_HEIGHT = 210; // pixels
const BAND_TOP = AREA_HEIGHT + 5;
const BAND_HEIGHT = 16;
const SPIKE_REACH = 4;
const RIGHT_MARGIN = 24;
const PIXELS_PER_LETTER = 6.6;
const AREA_SIZE_TICKS = 5;
const SPIKE_RATIO = 1.1;

// From the floor up: what stays the same lies below what comes and goes. Any others go on top.
const LASTING_ROLES = ["before_recording", "parameters", "workspaces", "optimizer"];

// Such as "event 1,200 · step 3 · backward".
function momentText(moment) {
  if (!moment.done && !moment.event) return "as the recording starts";
  const phase = ["unknown", "other"].includes(moment.phase) ? "" : moment.phase;
  return [`event ${countText(moment.event)}`, moment.turn, phase].filter(Boolean).join(" · ");
}

class RolePlot {
  // `roles` have a `name` and a `label`. `choose` is given the index of a moment.
  constructor(figure, data, roles, choose) {
    Object.assign(this, { figure, data, chosen: 0 });
    const level = ({ name }) =>
      LASTING_ROLES.includes(name) ? LASTING_ROLES.indexOf(name) : roles.length;
    this.layers = roles
      .map((names, role) => ({ ...names, role }))
      .sort((a, b) => level(a) - level(b));
    this.plot = figure.querySelector("svg");
    this.plot.setAttribute("height", BAND_TOP + BAND_HEIGHT);
    this.plot.ariaValueMax = data.moments.length - 1;
    this.cursor = shape("svg", { class: "chosen", overflow: "visible" });
    this.cursor.append(
      shape("line", { y1: -4, y2: BAND_TOP + BAND_HEIGHT }),
      shape("circle", { r: 4.5 }),
    );
    this.pointer = shape("rect", { class: "cursor off", width: 1, height: AREA_HEIGHT });

    const highest = Math.max(1, ...data.moments.map((moment) => moment.total));
    this.unit = sizeUnit(highest);
    this.step = tickStep(highest / this.unit.bytes, AREA_SIZE_TICKS) * this.unit.bytes;
    this.top = Math.ceil(highest / this.step) * this.step;
    this.draw();
    this.drawPhaseKeys();
    this.listen(choose);
  }

  listen(choose) {
    const last = this.data.moments.length - 1;
    this.plot.addEventListener("click", (event) => choose(this.momentAt(event)));
    this.plot.addEventListener("pointermove", (event) => this.point(event));
    this.plot.addEventListener("pointerleave", () => {
      this.pointer.classList.add("off");
      hideTip();
    });
    this.plot.addEventListener("keydown", (event) => {
      const stride = event.shiftKey ? 10 : 1;
      const target = {
        ArrowLeft: this.chosen - stride,
        ArrowRight: this.chosen + stride,
        Home: 0,
        End: last,
      }[event.key];
      if (target === undefined || event.altKey) return;
      event.preventDefault();
      choose(Math.min(Math.max(target, 0), last));
    });
    new ResizeObserver(() => this.plot.clientWidth === this.width || this.draw()).observe(
      this.figure,
    );
  }

  // From 0 at the left edge to 1 at the right. Each number of events done has a column.
  across(done) {
    return done / (this.data.events + 1);
  }

  endOf(index) {
    const next = this.data.moments[index + 1];
    return next ? next.first : this.data.events + 1;
  }

  middleOf(index) {
    return `${50 * this.across(this.data.moments[index].first + this.endOf(index))}%`;
  }

  down(size) {
    return AREA_HEIGHT * (1 - size / this.top);
  }

  // The moment under the pointer, unless a spike that is too thin to hit stands beside it.
  momentAt(event) {
    const { moments } = this.data;
    const box = this.plot.getBoundingClientRect();
    const indexAt = (offset) => {
      const across = (event.clientX + offset - box.left) / box.width;
      return Math.max(
        moments.findLastIndex((moment) => this.across(moment.first) <= across),
        0,
      );
    };
    const under = indexAt(0);
    let highest = under;
    for (let index = indexAt(-SPIKE_REACH); index <= indexAt(SPIKE_REACH); index++) {
      if (moments[index].total > moments[highest].total) highest = index;
    }
    const isThin = box.width / moments.length < SPIKE_REACH;
    return isThin && moments[highest].total > SPIKE_RATIO * moments[under].total ? highest : under;
  }

  point(event) {
    if (event.pointerType === "touch") return;
    const index = this.momentAt(event);
    const moment = this.data.moments[index];
    this.pointer.classList.remove("off");
    this.pointer.setAttribute("x", this.middleOf(index));
    const row = ({ name, label, role }) => {
      const key = element("span", "run", element("i", `swatch role-${name}`), label);
      return (
        moment.byRole[role] &&
        element("tr", "", element("td", "", key), element("td", "", sizeText(moment.byRole[role])))
      );
    };
    const title = element("strong", "", `${sizeText(moment.total)} live`);
    const table = element("table", "", ...this.layers.map(row).filter(Boolean).reverse());
    showTip(
      event.clientX,
      event.clientY,
      title,
      element("span", "quiet", momentText(moment)),
      table,
    );
  }

  mark(index) {
    this.chosen = index;
    this.cursor.setAttribute("x", this.middleOf(index));
    this.cursor.lastChild.setAttribute("cy", this.down(this.data.moments[index].total));
    this.plot.ariaValueNow = index;
    this.plot.ariaValueText = momentText(this.data.moments[index]);
  }

  draw() {
    this.width = this.plot.clientWidth;
    this.plot.replaceChildren(
      this.sizeAxis(),
      this.areas(),
      this.turns(),
      this.phases(),
      this.pointer,
      this.cursor,
    );
  }

  sizeAxis() {
    const axis = shape("g", { class: "y-axis" });
    axis.append(shape("text", { class: "unit", x: -10, y: -16 }, this.unit.name));
    for (let size = 0; size <= this.top; size += this.step) {
      const y = this.down(size);
      axis.append(
        shape("line", { x2: "100%", y1: y, y2: y }),
        shape("text", { x: -10, y, dy: 4 }, countText(size / this.unit.bytes)),
      );
    }
    return axis;
  }

  // Each area reaches the floor, and the lower ones are painted over it, so that no seams show.
  areas() {
    const { moments, events } = this.data;
    const box = { viewBox: `0 0 ${events + 1} ${AREA_HEIGHT}`, preserveAspectRatio: "none" };
    const canvas = shape("svg", { class: "areas", width: "100%", height: AREA_HEIGHT, ...box });
    const levels = moments.map(() => 0);
    this.layers.forEach(({ name, role }) => {
      if (moments[0].byRole[role] === undefined) return;
      const steps = moments.map((moment, index) => {
        levels[index] += moment.byRole[role];
        return `V${this.down(levels[index]).toFixed(2)}H${this.endOf(index)}`;
      });
      canvas.prepend(
        shape("path", {
          class: `role-${name}`,
          d: `M0,${AREA_HEIGHT}${steps.join("")}V${AREA_HEIGHT}`,
        }),
      );
    });
    if (canvas.firstChild)
      canvas.append(shape("path", { class: "outline", d: canvas.firstChild.getAttribute("d") }));
    return canvas;
  }

  // As many of the turns as have room. In a loop of short ones, only the first has its noun.
  turns() {
    const row = shape("g", { class: "turns" });
    const pixels = (event) => this.across(event + 1) * this.width;
    const room = (text) => text.length * PIXELS_PER_LETTER + 8;
    const tight = this.data.turns.filter(
      (turn) => room(turn.text) > pixels(turn.end) - pixels(turn.first),
    );
    const crowded = new Set(tight.map((turn) => turn.kind));
    let free = 0;
    for (const turn of this.data.turns) {
      const text = crowded.has(turn.kind) && turn.number > 1 ? countText(turn.number) : turn.text;
      const left = pixels(turn.first);
      if (left < free || left + room(text) > this.width + RIGHT_MARGIN) continue;
      const skipsNext = left + room(text) > pixels(turn.end);
      free = left + room(text) + (skipsNext ? RIGHT_MARGIN : 0);
      const x = `${(100 * left) / this.width}%`;
      row.append(
        shape("line", { x1: x, x2: x, y1: -22, y2: AREA_HEIGHT }),
        shape("text", { x, dx: 4, y: -11 }, text),
      );
    }
    return row;
  }

  phases() {
    const band = shape("g", { class: "phases" });
    this.data.phases.forEach(({ first, name }, index, all) => {
      const left = this.across(first + 1);
      const share =
        this.across((all[index + 1] ? all[index + 1].first : this.data.events) + 1) - left;
      const place = { x: `${100 * left}%`, y: BAND_TOP };
      band.append(
        shape("rect", {
          class: `phase-${name}`,
          ...place,
          width: `${100 * share}%`,
          height: BAND_HEIGHT,
        }),
      );
      if (share * this.width >= name.length * PIXELS_PER_LETTER + 4)
        band.append(shape("text", { ...place, dx: 4, dy: 12 }, name));
    });
    return band;
  }

  drawPhaseKeys() {
    const names = [...new Set(this.data.phases.map((phase) => phase.name))];
    const keys = names.map((name) =>
      element("span", "run", element("i", `swatch phase-${name}`), name),
    );
    this.figure.querySelector(".phase-keys").append("Phases:", ...keys);
  }
}
