"""Controls from ipywidgets, and a copy of their content for when the controls no longer work."""

import atexit
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..base.switches import in_notebook, switch
from ..devices import hardware, libraries

# A widget works only while its kernel lives, and JupyterLab does not save it. These rules show
# either the working widget, or else the copy, and never a dead widget or the error in its place.
_STYLE = """<style>
body:has(.aa-live-ID:not(.jupyter-widgets-disconnected)) .aa-copy-ID {display: none}
.aa-live.jupyter-widgets-disconnected {display: none}
.jp-OutputArea-child:has(+ * .aa-copy):not(:has(.aa-live)) {display: none}
</style>"""
# ipywidgets marks its widgets as disconnected after Kernel > Restart, but not when the kernel dies
# or the server stops. The status in the notebook's toolbar shows those.
_SCRIPT = """<script>
window.aaKernelWatch ??= new MutationObserver((changes) => {
  for (const {target} of changes) {
    if (/unknown|dead|starting|terminating|connect/.test(target.dataset.status)) {
      const widgets = target.closest(".jp-NotebookPanel")?.querySelectorAll(".aa-live");
      widgets?.forEach((widget) => widget.classList.add("jupyter-widgets-disconnected"));
    }
  }
});
aaKernelWatch.observe(document.body, {subtree: true, attributeFilter: ["data-status"]});
</script>"""


def library() -> ModuleType | None:
    if switch("STATIC") or not in_notebook():
        return None
    try:
        import ipywidgets
    except ImportError:
        return None
    return ipywidgets


def show(
    controls: Any, content: str, revive: str, *, controls_first: bool
) -> Callable[[str], None]:
    """Show a widget and some HTML. Returns the function that replaces the HTML."""
    import ipywidgets
    from IPython.display import HTML, display

    class Box(ipywidgets.VBox):
        def __repr__(self) -> str:
            return ""  # shown in place of the widget, in a notebook that is not trusted

    page = ipywidgets.HTML(content)
    page.add_class("jp-RenderedHTMLCommon")  # so that it looks like any other output
    box = Box([controls, page] if controls_first else [page, controls])
    box.add_class("aa-live").add_class(f"aa-live-{box.model_id}")
    display(box)
    if hardware.host() in libraries.HOSTED:  # they have their own pages, not JupyterLab's
        return lambda new: setattr(page, "value", new)

    def copy_of(html: str) -> Any:
        copy = f'<div class="aa-copy aa-copy-{box.model_id}">{html}<div><i>{revive}</i></div></div>'
        return HTML(_STYLE.replace("ID", box.model_id) + _SCRIPT + copy)

    def replace(new: str) -> None:
        page.value = new
        handle.update(copy_of(new))  # a page that has been reloaded ignores this

    atexit.register(box.close)  # tells every view of it, when the kernel is shut down
    handle = display(copy_of(content), display_id=True)
    return replace
