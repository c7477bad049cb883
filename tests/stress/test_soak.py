"""Keeps `make soak` working."""
import soak


def test_a_short_soak_leaves_every_path_warm_and_nothing_behind(cluster):
    for first, last in soak.soak(cluster(2), seconds=15, seed=1, rounds=1):
        assert last[:2] == first[:2]
        assert last.descriptors <= first.descriptors + soak.SPARE_CONNECTIONS
