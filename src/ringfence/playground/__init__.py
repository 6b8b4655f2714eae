"""`ringfence play`: a window in which to watch the three algorithms work.

`probe_scenes` and `hull_scene` hold the state and know nothing of pygame. `painters` draws it, and
`window` turns events into changes to it.
"""
