from . import autoregression as autoregression, bounds as bounds, shapes as shapes
from ._cloud import Cloud as Cloud
from ._clump import hubs as hubs
from ._compare import compare as compare
from ._directions import directions as directions
from ._fibertest import fibertest as fibertest
from ._layers import layers as layers
from ._undertrained import undertrained as undertrained
from ._util.version import __version__ as __version__
from .bounds import (
    Bound as Bound,
    check_curve as check_curve,
    persistence_bound as persistence_bound,
    probing_bound as probing_bound,
)
from .counting import Neighbours as Neighbours, neighbours as neighbours
from .probing import probe as probe
from .probing.columns import Columns as Columns, probe_columns as probe_columns
from .results.comparison import Comparison as Comparison
from .results.explanation import Explanation as Explanation
from .results.result import Result as Result, load_result as load_result
from .sources.loading import load as load
from .sources.probe_runs import Probed as Probed, load_probe as load_probe
