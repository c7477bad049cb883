"""Side-by-side runs, for a host too noisy to compare anything else."""
import math
import statistics


def alternate(contenders, work, rounds):
    """Each goes first in turn, so that none always follows the same other."""
    results = [[] for _ in contenders]
    for number in range(rounds):
        for offset in range(len(contenders)):
            index = (number + offset) % len(contenders)
            results[index].append(contenders[index](work))
    return results


def describe(results, unit):
    scaled = [result / unit for result in results]
    return f"{statistics.median(scaled):.3g} ({min(scaled):.3g}-{max(scaled):.3g})"


def paired_ratios(ours, theirs):
    """Round by round, which cancels what the host does to both for a while."""
    return [own / other for own, other in zip(ours, theirs)]


def describe_ratio(ratios):
    """The median, and a range that holds the true median with a chance of at least 90%."""
    ordered, count = sorted(ratios), len(ratios)
    outside = 0
    while 2 * sum(math.comb(count, k) for k in range(outside + 2)) <= 0.1 * 2 ** count:
        outside += 1
    return (f"{statistics.median(ordered):.2f} "
            f"({ordered[outside]:.2f}-{ordered[count - 1 - outside]:.2f})")
