// What the program holds: its data, and the trees that flame graphs draw.
/* exported readLiveData, treeAt, treeOfChange, userLines, baseName */

const TURN_NAMES = ["step", "pass", "token"];

const baseName = (path) => path.split(/[/\\]/).pop();

// The items of `list` are the frames. Its attributes are rows of numbers:
//   nodes    frame, 1 + the caller's node (or 0)
//   sources  node, role
//   moments  first of its span, events done, event, phase, kind of turn, its number (or 0)
//   sizes    for each moment, a source and its bytes for each source that has changed
//   phases   first event, phase
//   turns    first event, end, kind, number
function readLiveData(list) {
  const rows = (name) => JSON.parse(`[${list.dataset[name]}]`);
  const phaseNames = list.dataset.phaseNames.split(" ");
  const turnText = (kind, number) =>
    number ? `${TURN_NAMES[kind]} ${number.toLocaleString("en-US")}` : "";
  const frames = [...list.children].map((item) => ({
    file: item.dataset.file,
    line: Number(item.dataset.line),
    name: item.textContent,
    owner: item.dataset.owner,
    isGlue: "glue" in item.dataset,
  }));
  const nodes = rows("nodes");
  const sources = rows("sources").map(([node, role]) => {
    const stack = [];
    for (let at = node; at >= 0; at = nodes[at][1] - 1) stack.push(frames[nodes[at][0]]);
    return { role, stack: stack.reverse() };
  });

  let bytes = new Float64Array(sources.length);
  const sizes = rows("sizes");
  const moments = rows("moments").map(([first, done, event, phase, kind, number], index) => {
    bytes = bytes.slice();
    for (let i = 0; i < sizes[index].length; i += 2) bytes[sizes[index][i]] = sizes[index][i + 1];
    const byRole = [];
    sources.forEach(({ role }, source) => (byRole[role] = (byRole[role] || 0) + bytes[source]));
    const total = byRole.reduce((sum, size) => sum + size, 0);
    return {
      first,
      done,
      event,
      phase: phaseNames[phase],
      turn: turnText(kind, number),
      bytes,
      byRole,
      total,
    };
  });
  return {
    events: Number(list.dataset.events),
    frames,
    sources,
    moments,
    phases: rows("phases").map(([first, phase]) => ({ first, name: phaseNames[phase] })),
    turns: rows("turns").map(([first, end, kind, number]) => ({
      first,
      end,
      kind,
      number,
      text: turnText(kind, number),
    })),
  };
}

// A node has a `frame`, or as a leaf a `role`. `size` is its bytes or their change, and `width`
// the sum of its leaves' sizes, whatever their signs.
function newNode(parent, identity) {
  return { parent, ...identity, size: 0, width: 0, children: new Map() };
}

function childOf(node, key, identity) {
  if (!node.children.has(key)) node.children.set(key, newNode(node, identity));
  return node.children.get(key);
}

// Without glue, and with a recursive call once. A stack that is all glue stays whole.
function tellingFrames(stack) {
  const kept = stack.filter((frame) => !frame.isGlue);
  const repeats = (frame, last) => last && frame.owner !== "user" && frame === last;
  return kept.length ? kept.filter((frame, level) => !repeats(frame, kept[level - 1])) : stack;
}

function addMoment(root, data, moment, view, sign = 1, shownAs = (frame) => frame) {
  data.sources.forEach(({ role, stack }, source) => {
    if (!moment.bytes[source] || (view.role !== null && view.role !== role)) return;
    let node = root;
    for (const frame of (view.allFrames ? stack : tellingFrames(stack)).map(shownAs)) {
      node = childOf(node, frame, { frame });
    }
    childOf(node, role, { role }).size += sign * moment.bytes[source];
  });
}

// Adds up the sizes, and turns the children into lists, widest first.
function finish(root) {
  const nodes = [root];
  for (const node of nodes) nodes.push(...node.children.values());
  for (const node of nodes.reverse()) {
    if (!node.children.size) node.width = Math.abs(node.size);
    node.children = [...node.children.values()].filter((child) => child.width);
    node.children.sort((a, b) => b.width - a.width);
    if (!node.parent) continue;
    node.parent.size += node.size;
    node.parent.width += node.width;
  }
  return root;
}

// `view` has a `role` to keep, or null, and `allFrames`.
function treeAt(data, moment, view) {
  const root = newNode(null, {});
  addMoment(root, data, moment, view);
  return finish(root);
}

// Says which frame stands for each frame of one function, on both sides. Its lines are kept apart
// if they stayed, or all moved by as much.
function matchLines(before, after, matches) {
  const linesOf = (frames) => [...new Set(frames.map((frame) => frame.line))].sort((a, b) => a - b);
  const [old, now] = [linesOf(before), linesOf(after)];
  const within = (some, all) => some.every((line) => all.includes(line));
  const shift = old.length === now.length ? now[0] - old[0] : 0;
  const moved = old.map((line) => line + shift);
  const isKnown = within(moved, now) || within(now, moved);
  const byLine = new Map();
  for (const [frames, offset] of [
    [after, 0],
    [before, shift],
  ]) {
    for (const frame of frames) {
      const line = isKnown ? frame.line + offset : 0;
      if (!byLine.has(line)) byLine.set(line, { ...frame, line });
      matches.set(frame, byLine.get(line));
    }
  }
}

// The two sides may lie in different folders, so the user's file is known by its name, and a
// library's by its folder too.
function functionKey({ file, name, owner }) {
  return JSON.stringify([name, file.split(/[/\\]/).slice(owner === "user" ? -1 : -2)]);
}

function matchFrames(sides) {
  const functions = new Map();
  sides.forEach((data, side) => {
    for (const frame of data.frames) {
      const key = functionKey(frame);
      if (!functions.has(key)) functions.set(key, [[], []]);
      functions.get(key)[side].push(frame);
    }
  });
  const matches = new Map();
  functions.forEach(([before, after]) => matchLines(before, after, matches));
  return matches;
}

function treeOfChange(sides, view) {
  const root = newNode(null, {});
  const matches = matchFrames(sides);
  sides.forEach((data, side) => {
    addMoment(root, data, data.moments[0], view, side ? 1 : -1, (frame) => matches.get(frame));
  });
  return finish(root);
}

// Shares a node's size among the user's lines that are nearest to its allocations, largest first.
// Each has the widest `node` of that line.
function userLines(top) {
  const isUser = (node) => node.frame && node.frame.owner === "user";
  let above = top;
  while (above && !isUser(above)) above = above.parent;
  const lines = new Map();
  const queue = [[top, above]];
  for (const [node, nearest] of queue) {
    queue.push(...node.children.map((child) => [child, isUser(child) ? child : nearest]));
    if (node.children.length || !nearest) continue;
    const line = lines.get(nearest.frame) || { node: nearest, size: 0 };
    line.size += node.size;
    if (nearest.width > line.node.width) line.node = nearest;
    lines.set(nearest.frame, line);
  }
  return [...lines.values()]
    .filter((line) => line.size)
    .sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
}
