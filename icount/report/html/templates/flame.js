"use strict";

// A flame graph of operator stacks, with the root on top. With two sides, colour is the change.

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 0.0005; // of the width; zooming in brings the others out
const NO_CHANGE = 0.5; // of an instruction a call; less is what averaging over calls leaves

// Either width adds up from the leaves, so a stack that only one side has still gets its room.
function frameOf([name, own, calls, inner], parent) {
  const [before, after] = [own[0], own.at(-1)];
  const frame = {
    name, parent, own, calls, before, after,
    depth: parent ? parent.depth + 1 : 0,
    cost: Math.max(before, after),
    change: Math.abs(after - before),
  };
  frame.children = inner.map((child) => frameOf(child, frame));
  for (const child of frame.children) {
    for (const figure of ["before", "after", "cost", "change"]) frame[figure] += child[figure];
  }
  return frame;
}

function colorOf(frame) {
  const delta = frame.after - frame.before;
  if (Math.abs(delta) <= NO_CHANGE) return frame.name.startsWith("(") ? "#e6e9ef" : "#d3deee";
  // The square root keeps a change of a few percent in sight beside a stack that is all new.
  const strength = Math.sqrt(Math.abs(delta) / Math.max(frame.before, frame.after));
  return delta > 0 ? `hsl(5 85% ${92 - 26 * strength}%)` : `hsl(163 52% ${89 - 36 * strength}%)`;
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
  return Math.abs(delta) > NO_CHANGE ? `${delta > 0 ? "+" : ""}${amount(delta)}` : "";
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
    `${frame.name}: ${across(frame.before, frame.after)} instructions${change}`,
    `self ${across(frame.own[0], frame.own.at(-1))}`,
  ];
  if (frame.calls.some(Boolean)) parts.push(`calls ${across(frame.calls[0], frame.calls.at(-1))}`);
  return parts.join(" · ");
}

function startFlame(box) {
  const root = frameOf(JSON.parse(box.dataset.tree), null);
  const [canvas, readout, reset] = [".frames", ".readout", ".reset"].map((s) => box.querySelector(s));
  const switches = box.querySelectorAll(".switch button");
  let [zoomed, width] = [root, "cost"];

  function rest() {
    readout.textContent = `${describe(zoomed)}. Click a frame to zoom.`;
  }

  function add(frame, left, share) {
    const button = canvas.appendChild(document.createElement("button"));
    button.append(labelOf(frame));
    button.title = describe(frame);
    button.classList.toggle("above", frame.depth < zoomed.depth);
    Object.assign(button.style, {
      left: `${100 * left}%`,
      width: `${100 * share}%`,
      top: `${frame.depth * FRAME_HEIGHT}px`,
      backgroundColor: colorOf(frame),
    });
    button.onmouseenter = button.onfocus = () => (readout.textContent = button.title);
    button.onclick = () => draw(frame).focus({ preventScroll: true });
    return button;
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

  function draw(frame) {
    zoomed = frame;
    canvas.replaceChildren();
    for (let above = frame.parent; above; above = above.parent) add(above, 0, 1);
    const button = add(frame, 0, 1);
    // Zooming never shrinks it, or the page would jump under the pointer.
    const height = (addBelow(frame, 0) + 1) * FRAME_HEIGHT;
    canvas.style.height = `${Math.max(height, parseInt(canvas.style.height) || 0)}px`;
    reset.disabled = frame === root;
    rest();
    return button;
  }

  for (const chosen of switches) {
    chosen.disabled = !root[chosen.value];
    chosen.onclick = () => {
      for (const other of switches) other.setAttribute("aria-pressed", other === chosen);
      width = chosen.value;
      canvas.style.height = "";
      draw(zoomed[width] ? zoomed : root);
    };
  }
  reset.onclick = () => draw(root);
  canvas.onmouseleave = rest;
  draw(root);
}
