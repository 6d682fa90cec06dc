"""A tour of the product through its public API, on a generated graph with a planted bias."""

import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from pydantic import SecretStr

from evenlink import Graph, metrics
from evenlink.generators import social_network
from evenlink_app import logs
from evenlink_app.keys.issuing import new_token
from evenlink_app.settings import Settings

_GRAPH = "/v1/graphs/friends"
_EDGES = 100_000
_ROUNDS = 50, 50, 100, 300, 1500
"""How many lists each row of the table of traffic is about."""
_ROW_LENGTH = 3


@contextmanager
def sandbox(settings: Settings) -> Iterator[Settings]:
    """Embedded back ends in a folder that is deleted afterwards, whatever the settings name."""
    with tempfile.TemporaryDirectory(prefix="evenlink-demo-") as folder:
        own = {"data_dir": Path(folder), "admin_key": settings.admin_key or SecretStr(new_token())}
        yield settings.model_copy(
            update=own | dict.fromkeys(("database_url", "redis_url", "storage_url"))
        )


def tour(address: str, settings: Settings) -> None:
    assert settings.admin_key
    logs.quieten()
    key = settings.admin_key.get_secret_value()
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as api:
        graph = social_network(_EDGES, seed=0)
        groups = _upload(api, graph)
        _say("\nTraining the default model, and a plain one that ignores groups")
        fair = _follow(api, _call(api, "POST", f"{_GRAPH}/models"))
        plain = _follow(api, _call(api, "POST", f"{_GRAPH}/models", json={"fair": False}))
        models = {"plain": plain, "default": fair}
        person = _compare(api, groups, models)
        for name, model in models.items():
            _say(f"\nAuditing the {name} model")
            _audit(api, model, settings.data_dir / f"report-{name}.html")
        _show_traffic(api, graph, groups)
    _say(
        f"\nThe service is still running, and its API is described at {address}/docs. Try:\n\n"
        f"  curl -H 'Authorization: Bearer {key}' \\\n"
        f"    '{address}{_GRAPH}/recommendations?node={person}&k=3'\n\n"
        f"Or open the console at {address}/ and sign in with the key {key}\n\n"
        "Ctrl-C stops it, and deletes its data."
    )


def _upload(api: httpx.Client, graph: Graph) -> dict[str, str]:
    """Gives each person's group."""
    names = graph.sides[0].ids.names
    attribute = graph.sides[0].attributes["group"]
    groups = {
        name: attribute.labels[code] for name, code in zip(names, attribute.codes, strict=True)
    }
    edges = [(names[u], names[v]) for u, v in zip(*graph.edges(), strict=True)]
    form = {"name": "friends", "kind": "unipartite"}
    _call(api, "POST", "/v1/graphs", data=form, files=_csv([("source", "target"), *edges]))
    _call(api, "PUT", f"{_GRAPH}/attributes", files=_csv([("id", "group"), *groups.items()]))
    within = sum(groups[u] == groups[v] for u, v in edges) / len(edges)
    _say(
        f"\nUploaded {len(names):,} generated people and {len(edges):,} friendships, "
        f"{within:.0%} of them within a group."
    )
    return groups


def _compare(api: httpx.Client, groups: dict[str, str], models: dict[str, str]) -> str:
    """Gives the person whose lists were shown."""
    everyone = list(groups)
    person = everyone[0]
    _say(f"\nThe top ten of {person} ({groups[person]}), and the same-group share of all lists:")
    for name, model in models.items():
        lists = dict(zip(everyone, _lists(api, everyone, model=model), strict=True))
        same = [groups[u] == groups[v] for u, listed in lists.items() for v in listed]
        _say(f"\n  {name} model: {sum(same) / len(same):.0%} same-group over everyone")
        for row in lists[person][:5], lists[person][5:]:
            _say("    " + "".join(f"{v} ({groups[v]})".ljust(19) for v in row).rstrip())
    sizes = Counter(groups.values()).values()
    chance = sum(size**2 for size in sizes) / len(groups) ** 2
    _say(f"\n  Lists that took no notice of groups would have {chance:.0%}.")
    return person


def _audit(api: httpx.Client, model: str, report: Path) -> None:
    job = _call(api, "POST", f"{_GRAPH}/audits", json={"model": model})
    audit = f"{_GRAPH}/audits/{_follow(api, job)}"
    found = _call(api, "GET", audit)
    report.write_bytes(api.get(f"{audit}/report").raise_for_status().content)
    _say(f"\nVerdict: {found['verdict'].replace('_', ' ')}")
    for finding in found["findings"]:
        _say(textwrap.fill(finding, 96, initial_indent="  - ", subsequent_indent="    "))
    _say(f"\nThe report: {report.as_uri()}")


def _show_traffic(api: httpx.Client, graph: Graph, groups: dict[str, str]) -> None:
    """Send the same requests to a surface that keeps the trained prices, and to a usual one."""
    people = graph.sides[0]
    # The town has one group's better-known people and the other's lesser-known, so it is tilted.
    in_town = (people.degrees > np.median(people.degrees)) == (
        people.attributes["group"].codes == 0
    )
    towns = dict(zip(groups, np.where(in_town, "riverside", "elsewhere").tolist(), strict=True))
    _call(api, "PUT", f"{_GRAPH}/catalog", files=_csv([("id", "town"), *towns.items()]))
    due = Counter(groups[name] for name, town in towns.items() if town == "riverside")
    options = {"k": _ROW_LENGTH, "filter": {"town": "riverside"}}
    surfaces = {"nearby-fixed": options | {"live_prices": False}, "nearby": options}
    for name, body in surfaces.items():
        _call(api, "PUT", f"{_GRAPH}/surfaces/{name}", json=body)
    _say(
        f"\nA page shows {_ROW_LENGTH} people from one town, and busy people visit it most. The "
        "training knew nothing\nof that. The exposure ratio of its lists, where 1 is even:\n\n"
        f"  {'Lists':<14}{'Trained prices':>14}{'Live prices':>14}"
    )
    rng = np.random.default_rng(0)
    served = 0
    for count in _ROUNDS:
        askers = rng.choice(list(groups), count, p=people.degrees / people.degrees.sum()).tolist()
        ratios = (
            _exposure_ratio(_lists(api, askers, surface=name), groups, due) for name in surfaces
        )
        span = f"{served + 1:,} to {served + count:,}"
        _say(f"  {span:<14}" + "".join(f"{ratio:14.2f}" for ratio in ratios))
        served += count
    outcome = _call(api, "GET", f"{_GRAPH}/surfaces/nearby")["targets"]["group"]["exposure_ratio"]
    _say(
        f"\n  The surface itself reports {outcome['reached']:.2f}, "
        f"for a target of {outcome['asked']:.2f}."
    )


def _exposure_ratio(lists: list[list[str]], groups: dict[str, str], due: Counter[str]) -> float:
    shown = np.array([[groups[name] for name in own] for own in lists])
    weights = metrics.place_weights(_ROW_LENGTH)
    rates = [((shown == group) @ weights).sum() / size for group, size in due.items()]
    return float(min(rates) / max(rates))


def _lists(api: httpx.Client, people: list[str], **options: str) -> list[list[str]]:
    lists = []
    for start in range(0, len(people), 1000):
        body = {"nodes": people[start : start + 1000], **options}
        for result in _call(api, "POST", f"{_GRAPH}/recommendations", json=body)["results"]:
            lists.append([item["node"] for item in result["items"]])
    return lists


def _follow(api: httpx.Client, job: Any) -> str:
    """Print each stage of a job. Gives its result."""
    shown = None
    while job["status"] in ("queued", "running"):
        job = _call(api, "GET", f"/v1/jobs/{job['id']}", params={"wait": 0.02})
        if job["stage"] != shown:
            filled = round(20 * job["progress"])
            _say(f"  [{'#' * filled:<20}] {job['progress']:4.0%} {(shown := job['stage'])}")
    if job["error"]:
        raise RuntimeError(job["error"])
    return str(job["result"])


def _call(api: httpx.Client, method: str, path: str, **request: Any) -> Any:
    return api.request(method, path, **request).raise_for_status().json()


def _csv(rows: list[tuple[str, str]]) -> dict[str, bytes]:
    return {"file": "".join(f"{left},{right}\n" for left, right in rows).encode()}


def _say(text: str) -> None:
    print(text, flush=True)
