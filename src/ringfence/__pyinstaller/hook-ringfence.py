"""Put the compiled kernels in a PyInstaller bundle, with all that finds and checks them."""

import subprocess
import sys
from pathlib import Path

from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from ringfence.native import store

_kernels = store.SHIPPED
if store.shipped_key()[0] is None:  # An editable checkout, or code built for something else.
    _kernels = Path(CONF["workpath"], "ringfence-kernels")
    subprocess.run([sys.executable, "-m", "ringfence.native.build", _kernels], check=True)

# Public names, kernels and Numba are all imported on first use, by name.
hiddenimports = [
    *collect_submodules("ringfence", lambda name: "__pyinstaller" not in name),
    *("llvmlite.ir", "numba", "numba._helperlib", "numba._version", "numba.extending"),
]
datas = [
    (str(_kernels), "ringfence/native/shipped"),
    *collect_data_files("ringfence", excludes=["native/shipped"]),
    *copy_metadata("ringfence"),
]
# The key holds a digest of these sources, and they are the list of the kernels' modules.
module_collection_mode = dict.fromkeys(
    ["ringfence.kernels", "ringfence.cells.parsers", "ringfence.native"], "pyz+py"
)
