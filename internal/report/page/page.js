// Steps through the timelines. Without this script, all their steps show.
"use strict";

// One bar serves every timeline. It is fixed to the window, so that its buttons
// stay under the pointer however the page scrolls.
const controls = document.querySelector(".controls");

function stepper(timeline) {
  const frames = [...timeline.querySelectorAll(".frame")];
  const finding = timeline.closest(".finding");
  const end = frames.length + 1; // one past the last step, where the outcome shows
  let at = 0; // 0 until stepping begins
  const stepping = () => 0 < at && at < end;

  function go(next) {
    at = next;
    frames.forEach((frame, i) => {
      frame.classList.toggle("future", stepping() && i >= at);
      frame.classList.toggle("now", i === at - 1);
    });
    finding.classList.toggle("stepping", stepping());
    if (at === 0) return;
    const shown = frames[at - 1] ?? finding.querySelector(".outcome");
    shown.scrollIntoView({ block: "nearest" });
    shown.firstElementChild?.scrollIntoView({ block: "nearest" }); // in case it is taller than the window
  }

  function press(key) {
    const next = {
      ArrowRight: Math.min(at + 1, end),
      ArrowLeft: Math.max((at || end) - 1, 1),
      Home: 1,
      End: end,
      Escape: 0,
    }[key];
    // Home and End keep their usual meaning until stepping has begun.
    if (next === undefined || (!key.startsWith("Arrow") && at === 0)) return false;
    go(next);
    return true;
  }

  function status() {
    const { label, steps } = timeline.dataset;
    if (stepping()) return [`Step ${frames[at - 1].dataset.step} of ${steps}`, label];
    return [at === end ? "The end" : "Press → to step", label];
  }

  const self = { timeline, frames, go, press, status, stepping };
  frames.forEach((frame, i) =>
    frame.addEventListener("click", () => {
      if (!getSelection().isCollapsed) return; // someone is copying the SQL
      choose(self);
      go(i + 1);
      update();
    }),
  );
  return self;
}

// How much of the window a timeline's finding fills; off the screen, minus its distance.
function inView({ timeline }, selector = ".timeline") {
  if (!timeline.checkVisibility()) return -Infinity;
  const { top, bottom } = timeline.closest(selector).getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0);
}

const steppers = [...document.querySelectorAll(".timeline")].map(stepper);
let chosen;

function choose(next) {
  if (chosen !== next) chosen?.go(0);
  chosen = next;
}

// The timeline that was last stepped or linked to keeps the keys while it is in view.
function current() {
  if (chosen && inView(chosen, ".finding") > 0) return chosen;
  return steppers.reduce((best, s) => (inView(s) > inView(best) ? s : best));
}

function update() {
  const [status, label] = current().status();
  controls.querySelector("output").textContent = status;
  controls.querySelector(".which").textContent = label;
}

function act(action) {
  choose(current());
  const acted = action(chosen);
  update();
  return acted;
}

function followLink() {
  const target = document.getElementById(location.hash.slice(1));
  choose(steppers.find((s) => s.timeline.closest(".finding") === target));
  update();
}

if (steppers.length > 0) {
  const buttons = {
    previous: (s) => s.press("ArrowLeft"),
    next: (s) => s.press("ArrowRight"),
    all: (s) => s.go(0),
  };
  for (const button of controls.querySelectorAll("button")) {
    button.addEventListener("click", () => act(buttons[button.name]));
  }
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (act((s) => s.press(event.key))) event.preventDefault();
  });
  addEventListener("scroll", update, { passive: true });
  addEventListener("hashchange", followLink);
  for (const details of document.querySelectorAll("details")) {
    details.addEventListener("toggle", () => {
      choose(undefined);
      update();
    });
  }
  controls.hidden = false;
  followLink();
}
