// Steps through the timelines. Without this script, all their steps show.
"use strict";

function stepper(lanes) {
  const frames = [...lanes.querySelectorAll(".frame")];
  const controls = lanes.querySelector(".controls");
  const all = frames.length + 1; // one past the last step, where the outcome shows
  let at = all;

  function show() {
    frames.forEach((frame, i) => {
      frame.classList.toggle("future", i >= at);
      frame.classList.toggle("now", i === at - 1);
    });
    lanes.parentElement.classList.toggle("stepping", at < all);
    controls.querySelector("output").textContent =
      at < all ? `Step ${at} of ${frames.length}` : "Step through with the arrow keys";
  }

  function press(key) {
    const next = { ArrowRight: (at % all) + 1, ArrowLeft: Math.max(at - 1, 1), Escape: all, End: all }[key];
    if (next === undefined || (next === all && at === all)) return false;
    at = next;
    show();
    (frames[at - 1] ?? lanes.nextElementSibling).scrollIntoView({ block: "nearest" });
    return true;
  }

  for (const button of controls.querySelectorAll("button")) {
    button.addEventListener("click", () => press(button.dataset.key));
  }
  controls.hidden = false;
  show();
  return { lanes, press, stepping: () => at < all };
}

// How much of the window a timeline fills; off the screen, minus its distance.
function inView({ lanes }) {
  const { top, bottom } = lanes.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0);
}

const steppers = [...document.querySelectorAll(".lanes")].map(stepper);

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // A timeline keeps the keys while it is being stepped, even if a longer one is in view.
  const ranked = [...steppers].sort((a, b) => inView(b) - inView(a));
  const chosen = ranked.find((s) => s.stepping() && inView(s) > 0) ?? ranked[0];
  if (chosen?.press(event.key)) event.preventDefault();
});
