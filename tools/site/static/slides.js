addEventListener("DOMContentLoaded", () => {
  document.documentElement.lang = "en";
  // The way back is written on the title slide, and is wanted on all of them.
  document.body.append(...document.querySelectorAll("nav.back"));
});

// While a slider has the focus, the arrow keys move it and not the deck. So a slider gives the
// focus back after a drag, and when Escape is pressed.
const release = ({ target }) => target.type === "range" && target.blur();
addEventListener("pointerup", release);
addEventListener("keyup", (event) => event.key === "Escape" && release(event));
