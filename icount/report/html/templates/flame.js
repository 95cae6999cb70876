// A flame graph of Python functions and operators, with the root on top. With two sides, colour is the change.

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 0.0005; // of the width; zooming in brings the others out
const NO_CHANGE = 0.5; // of an instruction a call; less is what averaging over calls leaves
const NOISE = 0.0003; // of a frame's cost; two copies of one build differ by this
const moved = ({ before, after }) => Math.abs(after - before) > Math.max(NO_CHANGE, NOISE * before);

// Either width adds up from the leaves, so a stack that only one side has still gets its room.
function framesOf(rows) {
  const frames = [];
  for (const [above, name, place, own, calls] of rows) {
    const [parent, before, after] = [frames[above], own[0], own.at(-1)];
    const frame = {
      name, place, parent, own, calls, before, after,
      depth: parent ? parent.depth + 1 : 0,
      cost: Math.max(before, after),
      change: Math.abs(after - before),
      children: [],
    };
    parent?.children.push(frame);
    frames.push(frame);
  }
  for (const frame of frames.slice(1).reverse()) {
    for (const figure of ["before", "after", "cost", "change"]) frame.parent[figure] += frame[figure];
  }
  return frames;
}

function paint(button, frame) {
  const delta = frame.after - frame.before;
  button.classList.add(frame.place !== null ? "python" : frame.name.startsWith("(") ? "layer" : "operator");
  if (!moved(frame)) return;
  // The square root keeps a change of a few percent in sight beside a stack that is all new.
  button.style.setProperty("--strength", Math.sqrt(Math.abs(delta) / Math.max(frame.before, frame.after)));
  button.classList.add(delta > 0 ? "more" : "fewer");
}

// Rounded as Python rounds the figures around the graph.
const [WHOLE, FINE] = [0, 2].map(
  (digits) => new Intl.NumberFormat("en-US", { maximumFractionDigits: digits, roundingMode: "halfEven" }),
);

function amount(value) {
  return (Math.abs(value) < 10 ? FINE : WHOLE).format(value);
}

function changeOf(frame) {
  const delta = frame.after - frame.before;
  return moved(frame) ? `${delta > 0 ? "+" : ""}${amount(delta)}` : "";
}

// A narrow frame drops the namespace, which would fill it.
function labelOf(frame) {
  const [label, namespace] = ["span", "i"].map((tag) => document.createElement(tag));
  namespace.textContent = frame.name.startsWith("aten::") ? "aten::" : "";
  label.append(namespace, `${frame.name.slice(namespace.textContent.length)} ${changeOf(frame)}`);
  return label;
}

function describe(frame) {
  const across = (a, b) => (amount(a) === amount(b) ? amount(b) : `${amount(a)} → ${amount(b)}`);
  const change = changeOf(frame) && ` (${changeOf(frame)})`;
  const parts = [
    `${frame.name}${frame.place ? ` (${frame.place})` : ""}: ${across(frame.before, frame.after)} instructions${change}`,
    `self ${across(frame.own[0], frame.own.at(-1))}`,
  ];
  if (frame.calls.some(Boolean)) parts.push(`calls ${across(frame.calls[0], frame.calls.at(-1))}`);
  return parts.join(" · ");
}

function startFlame(box) {
  const frames = framesOf(JSON.parse(box.dataset.frames));
  const [first] = frames;
  const root = first.children.length === 1 && !first.own.some(Boolean) ? first.children[0] : first;
  const guilty = Number(box.dataset.guilty) ? frames[box.dataset.guilty] : null;
  const [canvas, readout, reset] = [".frames", ".readout", ".reset"].map((s) => box.querySelector(s));
  const switches = box.querySelectorAll(".switch button");
  const drawn = new Map(); // frame -> button; those of one depth from left to right
  let [zoomed, current, width] = [root, guilty ?? root, "cost"];

  function select(frame) {
    current = frame;
    tabStop(drawn.values(), drawn.get(frame));
    readout.textContent = describe(frame);
  }

  function add(frame, left, share) {
    const button = canvas.appendChild(document.createElement("button"));
    drawn.set(frame, button);
    button.append(labelOf(frame));
    button.title = describe(frame);
    button.classList.toggle("above", frame.depth < zoomed.depth);
    button.classList.toggle("guilty", frame === guilty);
    paint(button, frame);
    Object.assign(button.style, {
      left: `${100 * left}%`,
      width: `${100 * share}%`,
      top: `${(frame.depth - root.depth) * FRAME_HEIGHT}px`,
    });
    button.onmouseenter = () => (readout.textContent = button.title);
    button.onfocus = () => select(frame);
    button.onclick = () => {
      draw(frame, frame);
      drawn.get(frame).focus({ preventScroll: true });
    };
  }

  // Returns the depth that it reached.
  function addBelow(frame, left) {
    let deepest = frame.depth;
    for (const child of [...frame.children].sort((a, b) => b[width] - a[width])) {
      const share = child[width] / zoomed[width];
      if (!(share >= NARROWEST_FRAME)) break;
      add(child, left, share);
      deepest = Math.max(deepest, addBelow(child, left));
      left += share;
    }
    return deepest;
  }

  function draw(frame, selected) {
    zoomed = frame;
    canvas.replaceChildren();
    drawn.clear();
    for (let above = frame; above !== root.parent; above = above.parent) add(above, 0, 1);
    // Zooming never shrinks it, or the page would jump under the pointer.
    const height = (addBelow(frame, 0) - root.depth + 1) * FRAME_HEIGHT;
    canvas.style.height = `${Math.max(height, parseInt(canvas.style.height) || 0)}px`;
    // Not `disabled`, which would drop the focus.
    reset.setAttribute("aria-disabled", frame === root);
    while (selected && !drawn.has(selected)) selected = selected.parent;
    select(selected ?? frame);
  }

  function go(frame) {
    drawn.get(frame)?.focus();
  }

  function level() {
    return [...drawn.keys()].filter((frame) => frame.depth === current.depth);
  }

  // Towards the cause, or else into the widest.
  function below() {
    for (let frame = guilty; drawn.has(frame); frame = frame.parent) {
      if (frame.parent === current) return frame;
    }
    return [...drawn.keys()].find((frame) => frame.parent === current);
  }

  onKeys(canvas, {
    ArrowUp: () => go(current.parent),
    ArrowDown: () => go(below()),
    ArrowLeft: () => go(beside(level(), current, -1)),
    ArrowRight: () => go(beside(level(), current, 1)),
    Home: () => go(root),
    Escape: () => {
      if (zoomed === root) return PASS;
      draw(root, current);
      go(current);
    },
  });
  for (const chosen of switches) {
    chosen.disabled = !root[chosen.value];
    chosen.onclick = () => {
      for (const other of switches) other.setAttribute("aria-pressed", other === chosen);
      width = chosen.value;
      canvas.style.height = "";
      draw(zoomed[width] ? zoomed : root, current);
    };
  }
  reset.onclick = () => draw(root, current);
  canvas.onmouseleave = () => select(current);
  draw(root, current);
}
