"use strict";

// The keyboard: Tab stops once in each group of buttons, and the arrow keys move within it.

const PASS = Symbol("leave this key to what lies around");

function onKeys(element, actions, selector = "*") {
  element.addEventListener("keydown", (event) => {
    const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (modified || event.defaultPrevented || !event.target.matches(selector)) return;
    if (Object.hasOwn(actions, event.key) && actions[event.key]() !== PASS) event.preventDefault();
  });
}

function tabStop(buttons, chosen) {
  for (const button of buttons) {
    const index = button === chosen ? "0" : "-1";
    if (button.getAttribute("tabindex") !== index) button.setAttribute("tabindex", index);
  }
}

// It stops at either end.
function beside(items, item, step) {
  return items[Math.max(0, Math.min(items.indexOf(item) + step, items.length - 1))];
}

function asOneStop(buttons) {
  tabStop(buttons, buttons[0]);
  for (const button of buttons) {
    button.onfocus = () => tabStop(buttons, button);
    onKeys(button, {
      ArrowLeft: () => beside(buttons, button, -1).focus(),
      ArrowRight: () => beside(buttons, button, 1).focus(),
    });
  }
}
