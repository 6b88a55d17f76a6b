// Choosing an option says whether it is right, and opens the answer and the outputs that show it.
addEventListener("click", ({ target }) => {
  if (!target.matches(".prediction button")) return;
  const prediction = target.closest(".prediction");
  for (const button of prediction.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button === target);
  }
  prediction.querySelector("[role=status]").textContent =
    target.value === "1" ? "Yes, that is right." : "No. The answer is below.";
  for (const fold of document.querySelectorAll(`[data-after="${prediction.dataset.name}"]`)) {
    fold.open = true;
  }
});
