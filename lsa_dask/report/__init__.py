"""The report page, and the figures that it shares with `model.plot_*`."""
