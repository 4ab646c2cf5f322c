// A flame graph that hangs down from the outermost call, and the user's lines beside it.
/* global element, showTip, hideTip, sizeText, countText, userLines, baseName */
/* exported Flame */

const ROW_HEIGHT = 23; // pixels
const NARROWEST_BAR = 1.5;
const NARROWEST_NAME = 34;
const NARROWEST_SIZE = 190;
const MOST_USER_LINES = 5;

const withLine = (path, frame) => (frame.line ? `${path}:${frame.line}` : path);

class Flame {
  // `makeTree` is given a view, as treeAt is. With `signed`, sizes are changes.
  constructor(section, makeTree, signed) {
    Object.assign(this, {
      makeTree,
      signed,
      view: { role: null, allFrames: false },
      nodes: new Map(),
    });
    this.bars = section.querySelector(".bars");
    this.aside = section.querySelector(".flame aside");
    this.keys = [...section.querySelectorAll("[data-role]")];
    this.keys.forEach((key, role) => key.addEventListener("click", () => this.toggleRole(role)));
    section.querySelector(".all-frames").addEventListener("change", (event) => {
      this.view.allFrames = event.target.checked;
      this.update();
    });
    this.listen();
  }

  listen() {
    const nodeOf = (event) => this.nodes.get(event.target.closest(".bars > button"));
    this.bars.addEventListener("click", (event) => nodeOf(event) && this.open(nodeOf(event), true));
    this.bars.addEventListener("pointerleave", hideTip);
    this.bars.addEventListener("pointermove", (event) => {
      if (!nodeOf(event) || event.pointerType === "touch") hideTip();
      else showTip(event.clientX, event.clientY, ...this.describe(nodeOf(event)));
    });
    this.bars.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.open(this.root, true);
      else if (event.key.startsWith("Arrow") && !event.altKey) this.move(nodeOf(event), event);
    });
    new ResizeObserver(() => this.bars.clientWidth === this.width || this.drawBars()).observe(
      this.bars,
    );
  }

  move(node, event) {
    const siblings = node.parent ? node.parent.children : [];
    const target = {
      ArrowUp: node.parent,
      ArrowDown: node.children.find((child) => this.barOf(child)),
      ArrowLeft: siblings[siblings.indexOf(node) - 1],
      ArrowRight: siblings[siblings.indexOf(node) + 1],
    }[event.key];
    event.preventDefault();
    if (this.barOf(target)) this.barOf(target).focus();
  }

  barOf(node) {
    return [...this.nodes.keys()].find((bar) => this.nodes.get(bar) === node);
  }

  toggleRole(role) {
    this.view.role = this.view.role === role ? null : role;
    this.keys.forEach((key, index) => key.setAttribute("aria-pressed", index === this.view.role));
    this.update();
  }

  // `sizes` are by role; one that is undefined has no key.
  showRoles(sizes) {
    this.keys.forEach((key, role) => {
      key.hidden = sizes[role] === undefined;
      key.classList.toggle("zero", !sizes[role]);
      key.querySelector("b").textContent = this.sizeOf(sizes[role] || 0);
    });
  }

  update() {
    this.root = this.makeTree(this.view);
    this.open(this.root);
  }

  open(node, takesFocus) {
    this.opened = node;
    hideTip();
    this.drawBars();
    this.drawAside();
    if (takesFocus) this.barOf(node).focus({ preventScroll: true });
  }

  sizeOf(size) {
    if (!this.signed) return sizeText(size);
    return size ? `${size > 0 ? "+" : "−"}${sizeText(Math.abs(size))}` : "±0";
  }

  nameOf(node) {
    const roleLabel = (role) => this.keys[role].querySelector("span").textContent;
    if (!node.parent)
      return this.view.role === null ? "All live tensors" : roleLabel(this.view.role);
    if (!node.frame) return roleLabel(node.role);
    const { file, name, owner } = node.frame;
    return file && owner !== "native"
      ? `${withLine(baseName(file), node.frame)} ${name}`
      : name || file || "?";
  }

  describe(node) {
    const share = countText((100 * node.width) / (this.root.width || 1), 1);
    const path = node.frame && node.frame.file;
    return [
      element(
        "strong",
        "",
        this.sizeOf(node.size),
        this.signed ? "" : element("span", "quiet", ` · ${share}%`),
      ),
      element("span", "", path ? node.frame.name : this.nameOf(node)),
      ...(path ? [element("code", "quiet", withLine(path, node.frame))] : []),
    ];
  }

  makeBar(node, left, share, row) {
    const pixels = share * this.width;
    const bar = element("button", `owner-${node.frame ? node.frame.owner : "none"}`);
    if (node.role !== undefined) bar.className = `leaf role-${this.keys[node.role].dataset.role}`;
    if (this.signed && node.size) bar.classList.add(node.size > 0 ? "grew" : "shrank");
    if (pixels >= NARROWEST_NAME) bar.append(element("span", "", this.nameOf(node)));
    if (pixels >= NARROWEST_SIZE) bar.append(element("b", "", this.sizeOf(node.size)));
    bar.ariaLabel = `${this.nameOf(node)}, ${this.sizeOf(node.size)}`;
    bar.tabIndex = node === this.opened ? 0 : -1;
    Object.assign(bar.style, {
      left: `${100 * left}%`,
      width: `${100 * share}%`,
      top: `${row * ROW_HEIGHT}px`,
    });
    this.nodes.set(bar, node);
    return bar;
  }

  // The opened node fills the width, under its callers.
  drawBars() {
    this.width = this.bars.clientWidth;
    this.nodes.clear();
    const callers = [];
    for (let node = this.opened.parent; node; node = node.parent) callers.unshift(node);
    callers.forEach((node, row) => this.makeBar(node, 0, 1, row).classList.add("caller"));
    const queue = [{ node: this.opened, left: 0, share: 1, row: callers.length }];
    for (const { node, left, share, row } of queue) {
      this.makeBar(node, left, share, row);
      let next = left;
      for (const child of node.children) {
        const part = child.width / this.opened.width;
        if (part * this.width >= NARROWEST_BAR)
          queue.push({ node: child, left: next, share: part, row: row + 1 });
        next += part;
      }
    }
    this.bars.replaceChildren(...this.nodes.keys());
    this.bars.style.height = `${(queue.at(-1).row + 1) * ROW_HEIGHT}px`;
  }

  makeUserLine({ node, size }) {
    const place = element("code", "", withLine(node.frame.file, node.frame));
    const name = element("button", "", node.frame.name || baseName(node.frame.file));
    name.addEventListener("click", () => this.open(node, true));
    return element("li", "", name, element("b", "", this.sizeOf(size)), place);
  }

  drawAside() {
    const lines = userLines(this.opened);
    const shown = lines.slice(0, MOST_USER_LINES).map((line) => this.makeUserLine(line));
    const title = lines.length === 1 ? "Your nearest line" : "Your nearest lines";
    const parts = [element("p", "opened", ...this.describe(this.opened))];
    const note = (text) => parts.push(element("p", "caption", text));
    if (lines.length)
      parts.push(element("p", "figure-title", title), element("ol", "user-lines", ...shown));
    else if (this.opened.width) note("No line of your own code accounts for this.");
    if (lines.length > shown.length) note(`And ${countText(lines.length - shown.length)} more.`);
    this.aside.replaceChildren(...parts);
  }
}
