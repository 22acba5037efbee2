"""Bokeh plots that draw the data passed to them. They do not depend on the model, so any tab can use them."""
