"""Until its last caller has moved."""

from ringfence.formats.paths import files_read as files_read
