addEventListener("DOMContentLoaded", () => {
  document.documentElement.lang = "en";
  // The way back is written on the title slide, and is wanted on all of them.
  document.body.append(...document.querySelectorAll("nav.back"));
});

// A clicker sends the arrow keys or the page keys, and a slider with the focus would take them. So
// a slider keeps only Shift with an arrow key, Home and End. For any other key it gives up the
// focus, before the deck sees that key.
function leaveSlider({ target, key, shiftKey }) {
  const movesIt = (shiftKey && key.startsWith("Arrow")) || key === "Home" || key === "End";
  if (target.type === "range" && !movesIt && key !== "Shift" && key !== "Tab") target.blur();
}
addEventListener("keydown", leaveSlider, { capture: true });

// The speaker view holds copies of the deck. Every copy tells the others when a slider moves, and
// a copy that has just opened asks where the sliders are.
addEventListener("DOMContentLoaded", () => {
  const copies = new BroadcastChannel(location.pathname);
  const sliders = [...document.querySelectorAll(".sliders input")];
  const tell = () => copies.postMessage(sliders.map((slider) => slider.value));
  let moved = false; // or one new copy would answer another, and reset the projector's sliders
  for (const slider of sliders) {
    slider.setAttribute("aria-keyshortcuts", "Shift+ArrowLeft Shift+ArrowRight");
    slider.addEventListener("input", ({ isTrusted }) => {
      moved = true;
      if (isTrusted) tell();
    });
  }
  copies.onmessage = ({ data }) => {
    if (data === "where?") {
      if (moved) tell();
      return;
    }
    sliders.forEach((slider, n) => {
      if (slider.value === data[n]) return;
      slider.value = data[n];
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    });
  };
  copies.postMessage("where?");
});

// Text and code grow to use a slide's room, and shrink a little when an output is longer than
// usual. A slide with a picture gives its spare room to the picture.
const READABLE = 1.15; // a chart at this scale has letters of 16 pixels
function fit(slide) {
  const hasPicture = slide.querySelector(".picture");
  for (const zoom of [1.3, 1.2, 1.1, 1, 0.9, 0.8].filter((z) => z <= 1 || !hasPicture)) {
    slide.style.setProperty("--zoom", zoom);
    slide.classList.add("measuring");
    slide.classList.toggle("unwrapped", zoom > 1);
    const roomy = [...slide.querySelectorAll(".frame:not([hidden]) img")].every(
      (image) => image.clientHeight >= READABLE * image.getAttribute("height"),
    );
    if (roomy && slide.scrollHeight <= 720 && slide.scrollWidth <= 1280) break;
  }
  slide.classList.remove("measuring", "unwrapped");
}
for (const event of ["ready", "slidechanged"]) {
  addEventListener(event, ({ currentSlide }) => {
    // A hidden frame would be fetched only when a slider shows it, and the picture would blink.
    for (const image of currentSlide.querySelectorAll("img")) image.loading = "eager";
    fit(currentSlide);
    document.fonts.ready.then(() => fit(currentSlide));
  });
}
