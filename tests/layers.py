"""Lint: a folder includes only itself and the folders before it. Run from the top of the source."""
import re
import sys
from pathlib import Path

LIBRARIES = "common results config host/ports host fabric watch plan import report client".split()
WORKERS = "gpu transports transports/socket transports/rdma transports/dpdk transports/ofi".split()
DAEMON = """daemon/probe daemon/loop daemon/monitor daemon/locks daemon/peer_client daemon/paths
    daemon/peer_server daemon/store daemon/sweeps daemon/watch daemon/fleet daemon exporters
    daemon/warmwired""".split()

# Each is in order. A folder may use the lists that its own names.
PROGRAMS = ((LIBRARIES, []), (WORKERS, ["common"]), (DAEMON, LIBRARIES),
            (["cli"], [*LIBRARIES, "gpu"]))


def allowed_in(folder):
    for layers, beneath in PROGRAMS:
        if folder in layers:
            return [*beneath, *layers[:layers.index(folder) + 1]]
    return None


def faults():
    tops = {folder.split("/")[0] for layers, _ in PROGRAMS for folder in layers}
    for file in sorted(file for top in tops for file in Path(top).rglob("*.[ch]")):
        allowed = allowed_in(str(file.parent))
        if allowed is None:
            yield f"{file}: its folder has no place in {sys.argv[0]}"
            continue
        for included in re.findall(r'^#include "(.*/.*)"', file.read_text(), re.MULTILINE):
            if str(Path(included).parent) not in allowed:
                yield f"{file}: must not include {included}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
