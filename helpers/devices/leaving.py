"""What a learner on Binder or Colab must do before they leave a lesson."""

from . import hardware

_FREEING_THE_GPU = (
    "Colab may lend you only one GPU or TPU at a time. Before you open the next lesson, choose "
    "Runtime > Disconnect and delete runtime."
)
_KEEPING_WORK = {
    "binder": (
        "Binder deletes your work after about ten minutes without activity. Before you take a "
        "break, choose File > Download. To go on later, upload that file in the file browser."
    ),
    "colab": (
        "If you opened this notebook from a link, Colab does not keep your work. To keep it, "
        "choose File > Save a copy in Drive."
    ),
}


def advice() -> list[str]:
    """Nothing on the learner's own machine."""
    host = hardware.host()
    lines = [_KEEPING_WORK[host]] if host in _KEEPING_WORK else []
    if host == "colab" and hardware.accelerators():
        lines.append(_FREEING_THE_GPU)
    return lines
