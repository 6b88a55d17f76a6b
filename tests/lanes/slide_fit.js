// What is wrong with each slide of the open deck, as a list of sentences.
() => Reveal.getSlides().flatMap((slide, n) => {
  const { h, v } = Reveal.getIndices(slide);
  const faults = [];
  Reveal.slide(h, v, -1);
  for (const image of slide.querySelectorAll(".frame:not([hidden]) img")) {
    const [width, height] = ["width", "height"].map((side) => image.getAttribute(side));
    const scale = Math.min(image.clientWidth / width, image.clientHeight / height);
    if (scale < 0.9) faults.push(`its picture is shrunk to ${scale.toFixed(2)}, below 0.9`);
  }
  Reveal.slide(h, v, 0);
  if (slide.scrollHeight > 722) faults.push(`it is ${slide.scrollHeight - 720} px too tall`);
  if (slide.scrollWidth > 1282) faults.push(`it is ${slide.scrollWidth - 1280} px too wide`);
  if (n && !slide.querySelector(":scope > :not(h2, p, aside)")) faults.push("it has only paragraphs");
  return faults.map((fault) => `${n + 1} (${slide.querySelector("h1, h2").innerText}): ${fault}`);
})
