# The public names. __init__.py reads this list, and so do type checkers.

from practice_gpu.errors import NotInPractice as NotInPractice

from . import graphs as graphs
from . import tpu as tpu
from .backends.arrays import placement as placement
from .backends.arrays import to_host as to_host
from .backends.arrays import wait as wait
from .base.descriptions import alt_text as alt_text
from .devices.cuda import load_cupy as load_cupy
from .devices.cuda import load_cupyx as load_cupyx
from .devices.inventory import machine as machine
from .devices.startup import setup as setup
from .profiling.ledger import transfers as transfers
from .profiling.timelines import timeline as timeline
from .profiling.traffic import traffic as traffic
from .results.loading import load as load
from .results.recordings import recorded as recorded
from .teaching import diagrams as diagrams
from .teaching import rules as rules
from .teaching.checks import check as check
from .teaching.data import terrain as terrain
from .teaching.expected_errors import fails_with as fails_with
from .teaching.predictions import predict as predict
from .teaching.showing import show as show
from .teaching.sliders import explore as explore
from .teaching.tally import progress as progress
from .timing.measuring import compare as compare
from .timing.measuring import measure as measure
from .timing.sweeps import sweep as sweep
