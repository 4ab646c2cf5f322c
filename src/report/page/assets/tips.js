// The tooltip, and the plots whose shapes each carry one.
/* exported element, showTip, hideTip, explore */

const TIP_OFFSET = 14; // pixels from the pointer

// Children that are strings become text nodes, so no name is ever parsed as markup.
function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

function showTip(x, y, ...content) {
  const tip = document.getElementById("tip");
  tip.replaceChildren(...content);
  tip.hidden = false;
  const { width, height } = tip.getBoundingClientRect();
  const view = document.documentElement;
  const place = (at, size, room) =>
    Math.max(4, at + TIP_OFFSET + size < room ? at + TIP_OFFSET : at - TIP_OFFSET - size);
  tip.style.left = `${place(x, width, view.clientWidth)}px`;
  tip.style.top = `${place(y, height, view.clientHeight)}px`;
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}

function describeShape(figure, shape) {
  const lines = [element("strong", "", shape.dataset.tip)];
  if (shape.dataset.site) {
    const site = figure.querySelector(".site-names").children[shape.dataset.site];
    lines.push(element("code", "", site.textContent));
  }
  const group = shape.closest("[data-about]");
  if (group) lines.push(element("span", "quiet", group.dataset.about));
  return lines;
}

// Shows the tip of the shape under the pointer, or of the one that the arrow keys have reached.
function explore(figure) {
  const plot = figure.querySelector("svg.plot");
  const shapes = [...plot.querySelectorAll("[data-tip]")];
  let current = null;

  function select(shape, pointer) {
    if (current) current.classList.remove("current");
    current = shape;
    if (!shape) {
      hideTip();
      return;
    }
    shape.classList.add("current");
    const box = shape.getBoundingClientRect();
    const at = pointer || { clientX: box.left + box.width / 2, clientY: box.bottom };
    showTip(at.clientX, at.clientY, ...describeShape(figure, shape));
  }

  function neighbouringGroup(index, direction) {
    const groupOf = (shape) => shape.closest("[data-about]");
    while (shapes[index] && groupOf(shapes[index]) === groupOf(current)) index += direction;
    return index;
  }

  function indexAfter(key) {
    const index = shapes.indexOf(current);
    const moves = {
      ArrowRight: () => index + 1,
      ArrowLeft: () => index - 1,
      ArrowDown: () => neighbouringGroup(index, 1),
      ArrowUp: () => neighbouringGroup(index, -1),
      Home: () => 0,
      End: () => shapes.length - 1,
    };
    return moves[key] ? Math.min(Math.max(moves[key](), 0), shapes.length - 1) : null;
  }

  const follow = (event) => select(event.target.closest("[data-tip]"), event);
  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerdown", follow);
  plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || select(null));
  plot.addEventListener("blur", () => select(null));
  plot.addEventListener("keydown", (event) => {
    if (event.key === "Escape") select(null);
    const index = indexAfter(event.key);
    if (index === null || event.altKey || !shapes[index]) return;
    event.preventDefault();
    shapes[index].scrollIntoView({ block: "nearest", inline: "nearest" });
    select(shapes[index]);
  });
}
