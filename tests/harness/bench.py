"""Side-by-side runs, for a host too noisy to compare anything else."""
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
