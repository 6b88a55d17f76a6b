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

// Text and code grow to use a slide's room, and shrink a little when an output is longer than
// usual. A slide with a picture gives its spare room to the picture.
function fit(slide) {
  const hasPicture = slide.querySelector(".picture");
  for (const zoom of [1.3, 1.2, 1.1, 1, 0.9, 0.8].filter((z) => z <= 1 || !hasPicture)) {
    slide.style.setProperty("--zoom", zoom);
    slide.classList.toggle("measuring", !hasPicture);
    slide.classList.toggle("unwrapped", zoom > 1);
    const roomy = [...slide.querySelectorAll(".frame:not([hidden]) img")].every(
      (image) => image.clientHeight >= 0.9 * image.getAttribute("height"),
    );
    if (roomy && slide.scrollHeight <= 720 && slide.scrollWidth <= 1280) break;
  }
  slide.classList.remove("measuring", "unwrapped");
}
for (const event of ["ready", "slidechanged"]) {
  addEventListener(event, ({ currentSlide }) => {
    fit(currentSlide);
    document.fonts.ready.then(() => fit(currentSlide));
  });
}
