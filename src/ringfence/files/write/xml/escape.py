"""Users' text, made safe for XML."""

import pyarrow as pa

from ringfence.files.write.text import replaced

#: What XML 1.0 cannot hold in any form.
FORBIDDEN = [chr(code) for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n\r"]

# A parser would turn a bare carriage return into a line feed.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}


def escaped(cells: pa.Array) -> pa.Array:
    return replaced(cells, _ENTITIES)
