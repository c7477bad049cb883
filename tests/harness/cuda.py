"""Puts the stand-in in place of the CUDA libraries. tests/stand-ins/cuda.h lists its options."""
import re
import tempfile
from pathlib import Path

from harness.support import BUILD, run

MODULE = BUILD / "warmwire-gpu.so"


class StandIn:
    def __init__(self, parent, nvml=True, **options):
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.gate = self.folder / "gate"
        needed = re.findall(rb"lib(?:cudart|cublas|cufft)\.so\.\d+", MODULE.read_bytes())
        for name in {*map(bytes.decode, needed), "libcuda.so.1", *["libnvidia-ml.so.1"] * nvml}:
            (self.folder / name).symlink_to(BUILD / "cuda-stand-in.so")
        words = [f"{name}={value}" for name, value in {"folder": self.folder, **options}.items()]
        self.prefix = ("env", f"LD_LIBRARY_PATH={self.folder}", f"CUDA_STAND_IN={' '.join(words)}")

    def run(self, *command, **options):
        return run(*self.prefix, *command, **options)

    def pending_at_each_call(self):
        """The new call among them. An engine's first call is its warm-up."""
        return [int(line) for line in (self.folder / "calls").read_text().split()]

    def operands(self):
        """Of the first few calls after the warm-up, end to end."""
        return b"".join(path.read_bytes() for path in sorted(self.folder.glob("operand[1-9]")))


def has_real_gpu():
    return Path("/dev/nvidiactl").exists()


def assert_every_operand_was_used(cell):
    (trial,) = cell["trials"]
    assert "error" not in cell, cell["error"]
    assert trial["gpu_calls"] == trial["received_bytes"] // cell["resolved"]["operand_bytes"] > 0
    assert not trial.get("corrupt_messages")
