"""What ids, groups and times may be, wherever they come from."""

import time

# Two ids must fit in one entry of a PostgreSQL index.
MAX_ID_BYTES = 1000
# The priors and the audits keep a value for each pair of groups.
MAX_GROUPS = 256
# Chances take a number for every node and group.
MAX_UNCERTAIN_GROUPS = 32
# A local time that was written without its zone is up to 14 hours ahead, and clocks drift too.
MAX_SECONDS_AHEAD = 86_400


def latest_time() -> float:
    """The latest Unix time that something which has happened can be dated."""
    return time.time() + MAX_SECONDS_AHEAD
