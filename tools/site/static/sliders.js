// Shows the frame that belongs to the sliders' positions. tools/site/frames.py draws the frames.
addEventListener("DOMContentLoaded", () => {
  for (const controls of document.querySelectorAll(".picture > .sliders")) {
    const sliders = [...controls.querySelectorAll("input")];
    const frames = [...controls.parentElement.querySelectorAll(".frame")];
    const show = () => {
      let chosen = 0;
      for (const slider of sliders) {
        const { label } = slider.parentElement.querySelectorAll("option")[slider.value];
        slider.nextElementSibling.textContent = label;
        slider.setAttribute("aria-valuetext", label);
        chosen = chosen * (Number(slider.max) + 1) + slider.valueAsNumber;
      }
      // On a narrow page a picture scrolls sideways, and the next frame should show the same part.
      const scrolled = frames.find((frame) => !frame.hidden).querySelector(".full-size")?.scrollLeft;
      frames.forEach((frame, n) => (frame.hidden = n !== chosen));
      frames[chosen].querySelector(".full-size")?.scrollTo({ left: scrolled });
    };
    const fetchAll = () => {
      for (const image of controls.parentElement.querySelectorAll("img")) image.loading = "eager";
    };
    controls.addEventListener("input", show);
    controls.addEventListener("focusin", fetchAll, { once: true });
    controls.addEventListener("pointerenter", fetchAll, { once: true });
    show();
  }
});
