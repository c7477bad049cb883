"""Scores `warmwire changes`: on labelled traces, and on noise that has no step."""
import json
import math
import os
import random
from pathlib import Path

from harness.support import BUILD, run

MARGIN = 5
POINTS, SERIES = 5000, 20

NOISES = {
    "Gaussian": lambda draw: draw.gauss(100, 5),
    "Student's t, 3 degrees": lambda draw: 100 + 5 * draw.gauss(0, 1)
    / math.sqrt(draw.gammavariate(1.5, 2) / 3),
    "bimodal, half and half": lambda draw: draw.gauss(draw.choice((80, 100)), 1),
    "bimodal, one in five": lambda draw: draw.gauss(80 if draw.random() < 0.2 else 100, 1),
}


def detect(values):
    printed = run(BUILD / "warmwire", "changes", "--json", "-", input="\n".join(map(str, values)))
    return [change["index"] for change in json.loads(printed.stdout)["changes"]]


def count_matches(found, labelled):
    """Each detection and each label is used once."""
    left = sorted(found)
    for label in sorted(labelled):
        near = next((index for index in left if abs(index - label) <= MARGIN), None)
        if near is not None:
            left.remove(near)
    return len(found) - len(left)


def score_traces(folder):
    matched = found = labelled = 0
    files = sorted(folder.glob("*.json"))
    for trace in (json.loads(file.read_text()) for file in files):
        detections = detect(trace["values"])
        matched += count_matches(detections, trace["changes"])
        found += len(detections)
        labelled += len(trace["changes"])
    print(f"Step changes in {len(files)} labelled traces: "
          f"F1 {2 * matched / (found + labelled):.3f}, "
          f"precision {matched / found:.3f}, recall {matched / labelled:.3f}")


def score(directory, arguments):
    captures = os.environ.get("WARMWIRE_CAPTURES")
    if captures:
        score_traces(Path(captures) / "rtt")
    else:
        print("Labelled traces are left out: WARMWIRE_CAPTURES names no folder that has rtt/.")
    print("\n| Noise | False alarms in 1,000 points |\n|---|---|")
    for name, noise in NOISES.items():
        draw = random.Random(name)
        alarms = sum(len(detect([noise(draw) for _ in range(POINTS)])) for _ in range(SERIES))
        print(f"| {name} | {1000 * alarms / (POINTS * SERIES):.2f} |")
