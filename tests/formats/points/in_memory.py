import contextlib
import io

from ringfence.coordinates.resolve import ReadOptions
from ringfence.formats.input_file import InputFile


@contextlib.contextmanager
def opened(open_rows, data, **options):
    """A reader's source for these bytes."""
    with contextlib.ExitStack() as stack:
        file = InputFile("test", "test", lambda: io.BufferedReader(io.BytesIO(data)), stack)
        yield open_rows(file, ReadOptions(**options))
