"""Controls from ipywidgets, above content that is still there when the notebook is reopened."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..base.switches import in_notebook, switch
from ..devices import hardware, libraries

# JupyterLab does not save widgets, and shows an error in the place of each. These rules hide that
# error, and hide the advice beside it while the widget is alive.
_STYLE = (
    "<style>.jp-OutputArea:has(.aa-revive) .jp-OutputArea-output.jupyter-widgets{display:none}"
    ".jp-OutputArea:has(.aa-live) .aa-revive{display:none}</style>"
)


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

    if hardware.host() in libraries.HOSTED:  # they have their own pages, not JupyterLab's
        page = ipywidgets.HTML(content)
        display(ipywidgets.VBox([controls, page] if controls_first else [page, controls]))
        return lambda new: setattr(page, "value", new)

    def with_advice(html: str) -> Any:
        return HTML(f'{_STYLE}{html}<div class="aa-revive"><i>{revive}</i></div>')

    controls.add_class("aa-live")
    if controls_first:
        display(controls)
    handle = display(with_advice(content), display_id=True)
    if not controls_first:
        display(controls)
    return lambda new: handle.update(with_advice(new))
