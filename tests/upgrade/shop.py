"""A small shop for the fixtures: timed events, a catalogue, hybrids, impressions and a monitor."""

import json
import random
import time

from tests.support.service import Remote, answer, as_csv, until

USERS = 90
ITEMS = 72
YEARS = 365 * 86_400
START = 1_700_000_000
HYBRIDS = [
    {},
    {"targets": {"exposure_ratio": 0.8, "shares": {"maker": {"x": 0.4, "y": 0.6}}}},
    {"targets": {"list_gap": 0.1}, "groups_at_serving": True},
    {"fair": False},
]
LISTS = [
    {},
    {"prior": "biased"},
    {"balance": "maker"},
    {"filter": {"stock": {"gt": 2}, "tags": {"none": ["sale"]}}, "fields": ["title", "added"]},
    {"diversify": "shelf", "max_per_value": 2},
    {"because": True, "offset": 2},
]


def events():
    rng = random.Random(0)
    for user in [*range(USERS), "erased-before", "erased-after"]:
        shelf = user % 3 if isinstance(user, int) else 0
        name = f"u{user}" if isinstance(user, int) else user
        for day in range(12):
            item = (shelf * 24 + rng.randrange(30)) % ITEMS
            kind = "view" if day % 4 else "purchase" if day else "dismiss"
            yield name, f"i{item}", kind, START + day * 86_400 + rng.randrange(3600)


def catalog():
    """The last three items have no edge."""
    yield "item", "title", "shelf", "tags", "stock", "signed", "added"
    for i in range(ITEMS + 3):
        tags = "new|sale" if i % 4 == 0 else "new"
        yield (
            f"i{i}",
            f"Book {i}",
            f"s{i // 10}",
            tags,
            i % 9,
            i % 2 == 0,
            f"2023-03-{i % 28 + 1:02}",
        )


def impressions(prefix, at, requests=400):
    """Lists of four, in which the maker `x` gets far more than its share."""
    rng = random.Random(prefix)
    chances = [1 if item % 2 else 6 for item in range(ITEMS)]
    askers = [*(f"u{user}" for user in range(USERS)), "erased-before", "erased-after"]
    return [
        {"request": f"{prefix}{request}", "node": askers[request % len(askers)]}
        | {"target": f"i{item}", "rank": rank, "time": at}
        for request in range(requests)
        for rank, item in enumerate(dict.fromkeys(rng.choices(range(ITEMS), chances, k=4)), 1)
    ]


def fill(service, receiver):
    """All that needs a worker. `receiver` takes the monitor's alerts, and refuses the last."""
    weights = json.dumps({"dismiss": -1, "view": 1, "purchase": 5})
    content = as_csv([("user", "item", "event", "time"), *events()])
    form = {"name": "shop", "type": "event", "min_weight": 1, "weights": weights}
    answer(service.post_graph(content, "bipartite", **form), 201)
    remote = Remote(service, "shop")
    genders = [(f"u{user}", "fm"[user % 2]) for user in range(USERS)]
    answer(remote.upload("attributes", [("user", "gender"), *genders, ("erased-before", "f")]))
    answer(remote.upload("catalog", catalog(), separators='{"tags": "|"}'))
    # Without an attribute on the items, a model meets a list gap rather than an exposure.
    remote.train("hybrid", dimensions=4)
    makers = [(f"i{item}", "xy"[item % 2]) for item in range(ITEMS)]
    answer(remote.upload("attributes", [("item", "maker"), *makers]))
    models = [remote.train("hybrid", dimensions=4, **options) for options in HYBRIDS]
    answer(remote.put("live", model=models[0]))

    answer(remote.post("impressions", rows=impressions("a", time.time() - 60)))
    watched = {"every_seconds": YEARS, "keep_seconds": 10 * YEARS, "threshold": 0.7}
    answer(remote.put("monitor", **watched, record=1, webhook=f"{receiver.url}/alerts"))
    until(lambda: receiver.received)
    sent = answer(remote.get("impressions"))["rows"]
    remote.top("u1")
    until(lambda: answer(remote.get("impressions"))["rows"] > sent)
    answer(remote.put("monitor", **watched, record=1e-12))
    receiver.status = 503
    remote.train("hybrid", dimensions=2, gate={"min_ndcg": 0.999})
    until(lambda: answer(remote.get("alerts"))["items"][0]["attempts"])

    remote.run("audits", splits=1)
    remote.run("audits", impressions={"since": START})
    remote.run("exports", k=3, filter={"stock": {"gt": 0}}, fields=["title"], format="parquet")
    remote.run("erasures", node="erased-before")
    remote.run("erasures", node="i59", side="item")

    purchase = {"source": "newcomer", "target": "i3", "type": "purchase", "time": START + 999_999}
    answer(remote.post("edges", add=[purchase, purchase | {"target": "i8", "type": "view"}]))
    patches = {"i1": {"stock": 0}, "i2": None, "i200": {"title": "Just in", "shelf": "s0"}}
    answer(remote.call("PATCH", "catalog", json={"nodes": patches}))
    model = {"dimensions": 4, "targets": {"exposure_ratio": 0.8, "shares": "edges"}}
    answer(remote.put("schedule", every_seconds=YEARS, model=model))
    return remote


def leave_waiting(remote):
    remote.start("audits", impressions={"since": START}, threshold=0.7)
    remote.start("exports", k=2, diversify="shelf", fields=["tags"])
    remote.start("erasures", node="erased-after")


def questions(ids):
    """`ids` gives those of the things that a path lists."""
    graph = "/v1/graphs/shop"
    yield "GET", f"{graph}/recommendations", {"node": "u0", "fields": "title,stock"}
    for route in "", "/live", "/schedule", "/catalog", "/impressions", "/monitor":
        yield "GET", graph + route
    yield "GET", f"{graph}/edges", {"seen": True}
    for route in "models", "audits", "exports", "events", "jobs", "alerts", "monitor/windows":
        yield "GET", f"{graph}/{route}", {"limit": 1000}
    for node in "u1", "newcomer", "erased-before", "erased-after":
        yield "GET", f"{graph}/neighbours", {"node": node, "fields": "title"}
    for model in ids(f"{graph}/models"):
        yield "GET", f"{graph}/models/{model}/costs"
        yield "GET", f"{graph}/models/{model}/embeddings", {"space": "raw"}
        yield "GET", f"{graph}/similar", {"model": model, "node": "i5", "side": "item", "k": 3}
        lists = {"model": model, "k": 4}
        for options in LISTS:
            nodes = ["u1", "u8", "newcomer"]
            yield "POST", f"{graph}/recommendations", None, lists | {"nodes": nodes} | options
        yield "POST", f"{graph}/recommendations", None, lists | {"history": ["i3", "i21"]}
        yield "GET", f"{graph}/recommendations", lists | {"node": "i4", "side": "item"}
        pairs = [("u1", "i7"), ("u2", "i73"), ("newcomer", "i4")]
        yield "POST", f"{graph}/scores", None, {"model": model, "pairs": pairs, "explain": True}
    for audit in ids(f"{graph}/audits"):
        yield "GET", f"{graph}/audits/{audit}"
        yield "GET", f"{graph}/audits/{audit}/report"
    for export in ids(f"{graph}/exports"):
        yield "GET", f"{graph}/exports/{export}", {"format": "jsonl"}
