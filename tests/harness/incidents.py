"""Incidents, as a test waits for them."""
from datetime import datetime
from urllib.parse import urlencode

from harness.support import PATIENCE, wait_for


def seconds(time):
    return datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp()


def incidents(daemon, **query):
    return daemon.get(f"/api/v1/incidents?{urlencode(query)}")["incidents"]


def kinds(daemon, **query):
    return sorted(incident["kind"] for incident in incidents(daemon, **query))


def wait_incident(daemon, kind, open="yes", patience=PATIENCE, **query):
    """The latest of that kind, once there is one that is open, or else one that has ended."""
    return wait_for(lambda: incidents(daemon, kind=kind, open=open, **query),
                    f"{kind} {query} with open={open}", patience, pause=0.2)[0]


def wait_for_usual_levels(daemon, *paths):
    """They are learnt from 64 echoes, after at most 16 that show whether they have stamps."""
    for path in paths:
        daemon.wait_metric("path_rtt_seconds_count", 88, path=path)
