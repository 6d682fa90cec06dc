from fnmatch import fnmatchcase

from hypothesis import HealthCheck, settings

from evenlink.compute import threads
from tests.slow import SLOW

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.fixtures"]

# The oracles' matrices are small, and BLAS's threads would only spin on the other tests' cores.
threads.serial_blas()


def pytest_itemcollected(item):
    if any(fnmatchcase(item.nodeid, f"tests/{pattern}") for pattern in SLOW):
        item.add_marker("slow")
