// Makes the theme's drawers close when they should, and everything work with a keyboard too.
addEventListener("DOMContentLoaded", () => {
  // The theme opens its two drawers with hidden checkboxes, and the icons are only their labels.
  for (const [id, name, selector] of [
    ["__navigation", "Lessons, docs and search", ".sidebar-drawer"],
    ["__toc", "Contents of this page", ".toc-drawer"],
  ]) {
    const [checkbox, drawer] = [document.getElementById(id), document.querySelector(selector)];
    const icons = [...document.querySelectorAll(`label[for=${id}]:not(.overlay) > .icon`)];
    const announce = () => icons.forEach((icon) => (icon.ariaExpanded = checkbox.checked));
    for (const icon of icons) {
      Object.assign(icon, { role: "button", tabIndex: 0, ariaLabel: name });
      icon.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        checkbox.click();
        const links = [...drawer.querySelectorAll("a")];
        if (checkbox.checked) links.find((link) => link.checkVisibility()).focus();
      });
    }
    const close = () => checkbox.checked && checkbox.click();
    drawer.addEventListener("focusout", ({ relatedTarget: next }) => {
      if (next && !drawer.contains(next) && !icons.includes(next)) close();
    });
    drawer.addEventListener("click", ({ target }) => target.closest("a") && close());
    // After a click on the icon, the focus is not in the drawer.
    addEventListener("keydown", ({ key }) => {
      if (key !== "Escape" || !checkbox.checked) return;
      close();
      icons.find((icon) => icon.checkVisibility())?.focus();
    });
    checkbox.addEventListener("change", announce);
    announce();
  }

  // Sphinx makes the sidebar's captions headings, but gives them no level.
  for (const caption of document.querySelectorAll(".caption[role=heading]")) caption.ariaLevel = 2;

  // A box that scrolls sideways needs the focus for the arrow keys to move it.
  const watcher = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
      else target.removeAttribute("tabindex");
    }
  });
  for (const box of document.querySelectorAll("article :is(pre, .output, .table-wrapper, .full-size)")) {
    watcher.observe(box);
  }
});
