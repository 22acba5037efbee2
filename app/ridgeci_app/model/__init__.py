"""The state and computations of one session. Nothing here imports Panel or Bokeh.

Data flows in one direction::

    view -> controller -> StateStore -> AnalysisRunner -> OutputStore -> Explorer parameters -> view
"""
