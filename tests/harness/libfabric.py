"""Paths over libfabric. tests/stand-ins/fabric.h says what its stand-in for cxi and efa demands."""
from harness.daemon import section
from harness.nic import preloading
from harness.support import BUILD, need, wait_for

STAND_IN = BUILD / "fabric-stand-in.so"
OPS = ["send", "write", "read"]
THRIFTY = {"tx_cpus": "none", "rx_cpus": "none", "poll": "sleep"}


def need_libfabric():
    need((BUILD / "warmwire-ofi").exists(), "libfabric")


def also_ofi(*values):
    """A case for libfabric in a test that transports share. CI has no time for it."""
    import pytest
    return pytest.param("ofi", *values, marks=[pytest.mark.slow, pytest.mark.skipif(
        not (BUILD / "warmwire-ofi").exists(), reason="needs libfabric")])


def ofi(name, **keys):
    return section(name, "ofi", **{**THRIFTY, **keys})


def stand_in(**options):
    """A prefix for a daemon."""
    words = " ".join(f"{name}={value}" for name, value in options.items())
    return ("env", f"FABRIC_STAND_IN={words}", preloading(STAND_IN))


def all_arrives(daemon, cells, **request):
    """Whole, once and in order. Returns the first sweep in which the host let each cell send."""
    def attempt():
        sweep = daemon.sweep(**request)
        assert len(sweep["cells"]) == cells
        for cell in sweep["cells"]:
            assert "error" not in cell, (cell["cell"], cell["error"])
            (trial,) = cell["trials"]
            assert trial["received_messages"] == trial["sent_messages"], cell["cell"]
            assert not any(trial.get(f"{kind}_messages") for kind in (
                "corrupt", "lost", "reordered", "duplicate")), cell["cell"]
        return all(cell["trials"][0]["sent_messages"] for cell in sweep["cells"]) and sweep
    return wait_for(attempt, "each cell to send")


def wait_flowing(daemon, name):
    received = daemon.wait_state(name, "warm")["received_messages"]
    return daemon.wait_metric("path_received_messages_total", received + 1, path=name)
