"""Pictures of the algorithms, for notebooks, files and the playground.

`painters` draw a step on a `Canvas`, and do not know whether it makes SVG or pixels. `figure` puts
the steps of a trace together. Only `pygame_canvas` and `gif` need an extra.
"""
