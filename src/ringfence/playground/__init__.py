"""`ringfence play`: a window in which to watch the three algorithms work.

`probe_scenes` and `hull_scene` hold the state and know nothing of pygame. `probe_painters` and
`hull_painter` draw it, and `window` turns events into changes to it.
"""
