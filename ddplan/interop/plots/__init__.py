"""Pictures of a solve and its policy. Anything but DOT needs the extra `plot`."""

from ddplan.interop.plots.charts import plot_bounds, plot_vectors
from ddplan.interop.plots.graphs import plot_policy, plot_values
from ddplan.interop.plots.pictures import Picture

__all__ = ["Picture", "plot_bounds", "plot_policy", "plot_values", "plot_vectors"]
