// What is wrong with each slide of the open deck, as a list of sentences.
() => Reveal.getSlides().flatMap((slide, n) => {
  const LABEL = 14; // the height in pixels of a chart's usual letters, at the picture's own size
  const SMALLEST = 16; // on a slide, where the smallest code has this size too
  const { h, v } = Reveal.getIndices(slide);
  const faults = [];
  Reveal.slide(h, v, 0); // with a prediction's answer in view
  for (const picture of slide.querySelectorAll(".picture")) {
    const room = picture.querySelector(".frame:not([hidden]) img");
    const scales = [...picture.querySelectorAll("img")].map((image) => Math.min(
      room.clientWidth / image.getAttribute("width"),
      room.clientHeight / image.getAttribute("height"),
    ));
    const label = LABEL * Math.min(...scales);
    if (label < SMALLEST) faults.push(`its chart's letters have ${label.toFixed(1)} px`);
  }
  for (const box of slide.querySelectorAll(":scope > pre, :scope > pre code, .output pre")) {
    const hidden = Math.max(box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth);
    const clips = getComputedStyle(box).overflow !== "visible";
    if (clips && hidden > 2) faults.push(`${hidden} px of its code or output are cut off`);
  }
  if (slide.scrollHeight > 722) faults.push(`it is ${slide.scrollHeight - 720} px too tall`);
  if (slide.scrollWidth > 1282) faults.push(`it is ${slide.scrollWidth - 1280} px too wide`);
  if (n && !slide.querySelector(":scope > :not(h2, p, aside)")) faults.push("it has only paragraphs");
  if (!Reveal.getSlideNotes(slide)) faults.push("it has no notes");
  return faults.map((fault) => `${n + 1} (${slide.querySelector("h1, h2").innerText}): ${fault}`);
})
