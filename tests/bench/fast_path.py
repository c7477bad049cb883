"""Our own share of a message's cost, and that of verifying it."""
from functools import partial

from harness.bench import alternate, describe, print_contest
from harness.support import BUILD, run, usable_cpus


def measure(directory, arguments):
    def rate(what, number):
        return float(run(BUILD / "fast-path", what, number, arguments.seconds,
                         usable_cpus()[-1]).stdout)
    print("Millions of messages of 64 B a second, on one core, over a back end that moves nothing"
          "\n\n| `batch` | Sending | Receiving |\n|---|---|---|")
    for batch in (1, 32, 256):
        rates = alternate([partial(rate, "tx"), partial(rate, "rx")], batch, arguments.rounds)
        print(f"| {batch} | {' | '.join(describe(each, 1e6) for each in rates)} |", flush=True)
    print("\nGB a second\n\n| Size | `verify` | `memcmp` | Ratio |\n|---|---|---|---|")
    for kib in (4, 64, 1024):
        print_contest(f"{kib} KiB", alternate([partial(rate, "verify"), partial(rate, "memcmp")],
                                              kib << 10, arguments.rounds), 1e9)
