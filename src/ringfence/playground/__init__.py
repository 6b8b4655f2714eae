"""`ringfence play`: a window in which to watch the algorithms work.

The scenes hold the state and know nothing of pygame. `controls` turns events into changes to them,
and `pictures` draws them with the painters of `ringfence.trace.drawing`.
"""
