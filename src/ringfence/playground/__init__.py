"""`ringfence play`: a window in which to watch the algorithms work.

Each scene has its own state, keys and picture, and knows nothing of pygame. The `window` passes
events to the current scene, which draws itself with the painters of `ringfence.trace.drawing`.
"""
