"""The instructions that the RDMA transport spends on a message. Emulation's noise hides them."""
import re
import shutil
from pathlib import Path

from harness.support import BUILD, run

MESSAGES = 100_000
ENDS = (["rdma_send_burst"], ["rdma_receive", "rdma_release"])


def instructions(directory, operation, functions):
    """Within those functions and what they call, but for the adapter."""
    profile = Path(directory, "callgrind.out")
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}",
        *(f"--toggle-collect={name}" for name in functions), BUILD / "rdma-path", operation,
        MESSAGES)
    report = run("callgrind_annotate", "--threshold=100", "--auto=no", profile).stdout
    return sum(int(count.replace(",", "")) for count, place in
               re.findall(r"(?m)^ *([\d,]+) \(.*?\) +(\S+:\S+)", report)
               if ":adapter_" not in place) / MESSAGES


def count(directory, _):
    if not (BUILD / "rdma-path").exists() or not shutil.which("valgrind"):
        print("This part is left out: it needs valgrind, and a build with rdma-core.")
        return
    print("Instructions for a message of 4 KiB\n\n| `op` | Sender | Receiver |\n|---|---|---|")
    for operation in ("send", "write", "read"):
        counts = (f"{instructions(directory, operation, end):.1f}" for end in ENDS)
        print(f"| {operation} | {' | '.join(counts)} |", flush=True)
