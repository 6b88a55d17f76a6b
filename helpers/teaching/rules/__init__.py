"""What exercises ask of an answer beyond its values, for `check(..., rules=[...])`.

A rule takes a `Trial`, and returns what is wrong, or None. If it cannot judge, it raises
`NotChecked`. `returned` and `onnx_model` are for `run=`, where they look at an answer before it is
used. docs/writing-lessons.md describes each.
"""

from ..faults import NotChecked as NotChecked
from ..faults import returned as returned
from ..trials import Par as Par
from ..trials import Trial as Trial
from .copy_rules import at_most as at_most
from .copy_rules import computed_on_device as computed_on_device
from .copy_rules import no_loop_over_rows as no_loop_over_rows
from .copy_rules import same_place as same_place
from .graph_rules import explained as explained
from .graph_rules import no_loop_over_tensor as no_loop_over_tensor
from .graph_rules import not_unrolled as not_unrolled
from .graph_rules import onnx_model as onnx_model
from .graph_rules import operations as operations
from .graph_rules import runs_on as runs_on
from .graph_rules import stays_in_tensorflow as stays_in_tensorflow
from .graph_rules import traced as traced
from .graph_rules import traced_once as traced_once
from .kernel_rules import checked_kernels as checked_kernels
from .kernel_rules import launch as launch
from .kernel_rules import one_element_each as one_element_each
from .kernel_rules import traffic_at_most as traffic_at_most
from .memory_rules import within_memory as within_memory
from .watching import ScriptedDevice as ScriptedDevice
from .watching import call_log as call_log
from .watching import calls as calls
from .watching import dask_computations as dask_computations
from .watching import few_arrays as few_arrays
from .watching import guard_left_on as guard_left_on
from .watching import no_loop_over_cells as no_loop_over_cells
from .watching import one_number as one_number
from .watching import sides as sides
