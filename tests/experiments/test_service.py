import time
from collections import Counter

import pytest
from sqlalchemy import select, update

from evenlink_app.experiments import upkeep
from evenlink_app.experiments.logs import read_logs
from evenlink_app.records.graphs import find_graph
from evenlink_app.tables.experiments import ExperimentLogRecord, ExperimentRecord
from tests.support.erasure import RARE, SECRET, holding
from tests.support.service import Remote, Service, answer, as_csv, backends_of, refusal, until

USERS = [f"u{number}" for number in range(600)]
ITEMS = [f"i{number}" for number in range(60)]
TWO = [{"name": "old"}, {"name": "new", "k": 2}]


def open_shop(service, timed=False, train=True, extra=(), label=None):
    rows = [
        (user, ITEMS[(7 * u + 11 * n * n) % 60], 1, *([1_700_000_000 + n] if timed else []))
        for u, user in enumerate([*USERS, *extra])
        for n in range(4)
    ]
    content = as_csv([("user", "item", "weight", *(["time"] if timed else [])), *rows])
    made = service.post_graph(content, "bipartite", weight="weight", min_weight="0.5")
    remote = Remote(service, answer(made, 201)["name"])
    groups = [(user, "fm"[u % 2]) for u, user in enumerate(USERS)]
    answer(remote.upload("attributes", [("id", "sex"), *groups, *((id, label) for id in extra)]))
    sizes = [(item, ("large", "small")[i % 2]) for i, item in enumerate(ITEMS)]
    answer(remote.upload("attributes", [("id", "maker"), *sizes], side="item"))
    if train:
        remote.train(dimensions=2)
    return remote


@pytest.fixture(scope="module")
def shop(service):
    return open_shop(service)


@pytest.fixture
def surface(shop, request):
    """A surface of the test's own."""
    name = request.node.originalname[-40:].strip("_") + str(time.time_ns())
    answer(shop.put(f"surfaces/{name}", k=3))
    return name


def start(remote, surface, arms=TWO, **more):
    made = answer(remote.post("experiments", surface=surface, arms=arms, **more), 201)
    return f"experiments/{made['id']}"


def visit(remote, surface, nodes=USERS, **more):
    results = answer(remote.post("recommendations", nodes=nodes, surface=surface, **more))[
        "results"
    ]
    assert [each["node"] for each in results] == list(nodes)
    return {each["node"]: each for each in results}


def analysed(remote, path):
    remote.run(f"{path}/analyses")
    return answer(remote.get(path))["analysis"]


def total(analysis, metric=None):
    arms = analysis["arms"].values()
    return sum(arm[metric]["count"] if metric else arm["people"] for arm in arms)


def test_a_person_has_one_arm_in_every_process_and_way_of_asking(shop, replica, surface):
    path = start(shop, surface, [{"name": "own", "outside": True, "share": 0.2}, *TWO])
    shown = visit(shop, surface)
    lengths = {(each["arm"], len(each["items"]), each["source"]) for each in shown.values()}
    assert lengths == {("own", 0, "outside"), ("old", 3, "model"), ("new", 2, "model")}
    assert len({each["request"] for each in shown.values()}) == len(USERS)
    sizes = Counter(each["arm"] for each in shown.values())
    assert [arm["share"] for arm in answer(shop.get(path))["arms"]] == [0.2, 0.4, 0.4]

    other = Remote(replica, shop.name)
    arms = {node: each["arm"] for node, each in shown.items()}
    until(lambda: "arm" in visit(other, surface, USERS[:1], preview=True)[USERS[0]])
    assert {n: each["arm"] for n, each in visit(other, surface, preview=True).items()} == arms
    items = [{"node": item, "score": 1} for item in ITEMS]
    for node in USERS[:12]:
        one = answer(shop.get("recommendations", node=node, surface=surface))
        reranked = answer(shop.post("rerank", node=node, items=items, surface=surface))
        assert one["arm"] == reranked["arm"] == arms[node]
        assert len(one["items"]) == len(reranked["items"]) == len(shown[node]["items"])
        assert (one["model"] is None) == (arms[node] == "own")

    trial = answer(shop.get("recommendations", node=USERS[0], surface=surface, prior="biased"))
    of_item = answer(shop.get("recommendations", node=ITEMS[0], surface=surface, side="item"))
    (guest,) = answer(shop.post("recommendations", history=ITEMS[:2], surface=surface))["results"]
    assert all("arm" not in each and len(each["items"]) == 3 for each in (trial, of_item, guest))

    analysis = analysed(shop, path)
    assert {name: arm["people"] for name, arm in analysis["arms"].items()} == sizes
    assert sum(arm["lists"] for arm in analysis["arms"].values()) == len(USERS) + 24
    assert analysis["guests"] == 1


def test_lists_and_events_of_several_processes_add_up(shop, replica, surface):
    path = start(shop, surface)
    other = Remote(replica, shop.name)
    answer(other.get(f"surfaces/{surface}"))
    visit(shop, surface, USERS[:40])
    visit(other, surface, USERS[20:60])
    events = [{"source": n, "target": ITEMS[0], "time": time.time()} for n in USERS[:70]]
    answer(shop.post("edges", add=events[:50]))
    answer(other.post("edges", add=events[10:]))
    other.run(f"{path}/analyses")
    analysis = analysed(shop, path)
    assert total(analysis) == total(analysis, "events") == 60
    assert sum(arm["lists"] for arm in analysis["arms"].values()) == 80


def test_those_who_get_no_list_count_in_every_arm_alike(shop, surface):
    path = start(shop, surface, [{"name": "own", "outside": True}, {"name": "new"}])
    visit(shop, surface, [f"stranger-{number}" for number in range(100)])
    statuses = {
        shop.get("recommendations", node=f"passer-{number}", surface=surface).status_code
        for number in range(40)
    }
    assert statuses == {200, 404}
    assert total(analysed(shop, path)) == 140


def test_a_guest_with_an_id_takes_part(shop, surface):
    path = start(shop, surface)
    (guest,) = visit(shop, surface, ["cookie-1"], history=ITEMS[:2]).values()
    assert len(guest["items"]) == {"old": 3, "new": 2}[guest["arm"]]
    analysis = analysed(shop, path)
    assert (total(analysis), analysis["guests"]) == (1, 0)


def test_each_arm_has_its_own_prices_and_the_surface_counts_all(shop, service, surface):
    stated = {"exposure_ratio": 0.95, "shares": {"maker": {"large": 0.1, "small": 0.9}}}
    path = start(shop, surface, [{"name": "old"}, {"name": "new", "targets": stated}])
    for _ in range(8):
        shown = visit(shop, surface)
    small = {"old": [], "new": []}
    for each in shown.values():
        small[each["arm"]] += [int(item["node"][1:]) % 2 for item in each["items"]]
    old, new = (sum(places) / len(places) for places in small.values())
    assert old < 0.65 and new > 0.8
    assert answer(shop.get(f"surfaces/{surface}"))["lists"] == 8 * len(USERS)
    assert not [each for each in answer(shop.get("surfaces"))["items"] if "/" in each["name"]]

    answer(shop.post(f"{path}/stop", ship="new"))
    first = visit(shop, surface, USERS[:50]).values()
    assert sum(int(item["node"][1:]) % 2 for each in first for item in each["items"]) > 0.75 * 150
    assert answer(shop.get(f"surfaces/{surface}"))["lists"] == 8 * len(USERS) + 50


@pytest.mark.parametrize("timed", [False, True])
def test_which_events_count(service, timed):
    remote = open_shop(service, timed, train=False)
    answer(remote.put("surfaces/home", k=3))
    path = start(remote, "home", metric="value")
    items = [{"node": item, "score": 1} for item in ITEMS]

    def send(*events):
        for _ in range(2):
            answer(remote.post("edges", add=events))

    def event(number, target="new", **more):
        return {"source": USERS[number], "target": target, **more}

    early = event(0, "early", weight=1000)
    send(early)
    shown = [answer(remote.post("rerank", node=n, items=items, surface="home")) for n in USERS[:9]]
    now = time.time()
    send(early, event(20, weight=1000), event(1, time=now - 3600, weight=1000))
    send(event(2, weight=0.1), [USERS[3], "new"], event(4, weight=2), event(4, "other", weight=4))
    send(event(5, time=now, weight=8), event(5, time=now + 0.001, weight=16))
    send(event(6, time=int(now), weight=32))
    second = shown[7]["items"][1]["node"]
    send(event(7, second, request=shown[7]["request"], weight=64))
    if not timed:
        send([USERS[8], ITEMS[7 * 8]])
    analysis = analysed(remote, path)
    assert [total(analysis, each) for each in ("converted", "events", "value")] == [5, 7, 127]
    uptake = analysis["arms"][shown[7]["arm"]]["uptake"]
    assert [each["taken"] for each in uptake[:2]] == [0, 1]
    assert uptake[0]["shown"] == sum(each["arm"] == shown[7]["arm"] for each in shown)

    answer(remote.post(f"{path}/stop"))
    send(event(0, "late", time=now, weight=128), event(1, "after", weight=1000))
    assert total(analysed(remote, path), "value") == 255


def test_an_upload_brings_the_events_of_pairs_that_were_not_sent(service):
    remote = open_shop(service, timed=True, train=False)
    path = start(remote, "default", [{"name": name, "outside": True} for name in "ab"])
    visit(remote, "default", USERS[:9])
    answer(remote.post("edges", add=[{"source": USERS[0], "target": "tea", "weight": 1}]))
    now = int(time.time())
    rows = [
        ("user", "item", "time", "weight"),
        (USERS[0], "tea", now, 1),
        (USERS[1], "tea", now - 3600, 2),
        (USERS[1], "tea", now, 2),
        (USERS[1], "tea", now + 1, 2),
        (USERS[2], "jam", now - 3600, 1000),
        (USERS[20], "jam", now, 1000),
    ]
    answer(remote.upload("edges", rows, weight="weight"))
    analysis = analysed(remote, path)
    assert [total(analysis, each) for each in ("converted", "events", "value")] == [2, 3, 5]


def test_a_harm_is_found_told_once_and_shown_only_to_sensitive(service):
    remote = open_shop(service)
    answer(remote.put("surfaces/home", k=3))
    path = start(remote, "home", [{"name": "own", "outside": True}, {"name": "new"}])
    assert "analyses" in refusal(remote.get(f"{path}/report"), 409)
    shown = visit(remote, "home")
    rows = [
        {"request": each["request"], "node": node, "target": ITEMS[2 * rank], "rank": rank}
        for node, each in shown.items()
        for rank in (1, 2, 3)
        if each["arm"] == "own"
    ]
    assert "impressions" in analysed(remote, path)["warnings"][-1]
    answer(remote.post("impressions", rows=rows, surface="home"))
    buyers = [n for u, n in enumerate(USERS) if u % 10 < 8 and (shown[n]["arm"] == "own" or u % 2)]
    events = [{"source": n, "target": ITEMS[2], "request": shown[n]["request"]} for n in buyers]
    answer(remote.post("edges", add=events))

    # The places are now in two files, whose ids are encoded differently.
    visit(remote, "home", USERS[::-3])
    analysed(remote, path)
    analysis = analysed(remote, path)
    own, new = analysis["arms"].values()
    assert (own["verdict"], new["verdict"], analysis["warnings"]) == (None, "worse", [])
    assert new["groups"]["sex"]["f"]["verdict"] == "worse" != new["groups"]["sex"]["m"]["verdict"]
    assert own["evenness"]["maker"]["exposure_ratio"]["value"] == 0
    assert new["evenness"]["maker"]["exposure_ratio"]["value"] > 0.5
    assert [each["taken"] for each in own["uptake"]] == [own["converted"]["count"], 0, 0]
    alerts = [
        each for each in answer(remote.get("alerts"))["items"] if "experiment" in each["type"]
    ]
    told = {(each["type"], each["details"]["arm"], each["details"]["attribute"]) for each in alerts}
    assert len(alerts) == 2
    assert told == {("experiment.worse", "new", None), ("experiment.worse", "new", "sex")}

    assert "worse for “f”" in remote.get(f"{path}/report").text
    reader = remote.using(service.key("read"))
    seen = reader.get(path)
    assert "“new” is worse than “own”" in seen.json()["summary"]
    assert "sex" not in seen.text and "maker" not in seen.text
    refusal(reader.get(f"{path}/report"), 403)


def test_groups_and_evenness_follow_the_policy(service):
    remote = open_shop(service, train=False)
    rows = [(user, "fm"[u % 2], "xyz"[u % 3]) for u, user in enumerate(USERS)]
    answer(remote.upload("attributes", [("id", "sex", "town"), *rows]))
    policy = {"attributes": {"town": None, "sex+town": {}}, "limits": {"threshold": 0.55}}
    answer(remote.put("policy", **policy))
    path = start(remote, "default-rerank")
    items = [{"node": item, "score": 1} for item in ITEMS[:4]]
    for node in USERS[:200]:
        answer(remote.post("rerank", node=node, items=items))
    new = analysed(remote, path)["arms"]["new"]
    assert list(new["groups"]) == ["sex", "sex+town"]
    assert new["evenness"]["maker"]["limits"]["exposure_ratio"] == 0.55


def test_a_model_is_kept_shipped_and_rolled_back(service, shop, surface):
    live, other = answer(shop.get("live"))["model"], shop.train("cne", dimensions=2)
    arms = [{"name": "old"}, {"name": "new", "model": other, "k": 2}]
    writer = shop.using(service.key("read", "write"))
    assert "unfair" in refusal(writer.post("experiments", surface=surface, arms=arms), 403)
    path = start(shop, surface, arms)
    for node, each in list(visit(shop, surface).items())[:10]:
        one = answer(shop.get("recommendations", node=node, surface=surface))
        assert one["model"] == {"old": live, "new": other}[each["arm"]]
    assert answer(shop.post("recommendations", nodes=USERS, surface=surface))["model"] is None
    for refused in (
        shop.delete(f"models/{other}"),
        shop.post("experiments", surface=surface, arms=TWO),
        shop.put(f"surfaces/{surface}", k=4),
        shop.delete(f"surfaces/{surface}"),
        shop.delete(path),
        shop.post(f"{path}/rollback"),
    ):
        refusal(refused, 409)
    refusal(shop.post(f"{path}/stop", ship="nothing"), 422)
    refusal(writer.post(f"{path}/stop", ship="new"), 403)

    def served(**where):
        one = answer(shop.get("recommendations", node=USERS[0], **where))
        return one["model"], len(one["items"]), one.get("arm")

    assert answer(shop.post(f"{path}/stop", ship="new"))["status"] == "shipped"
    assert (served(surface=surface), served()) == ((other, 2, None), (live, 10, None))
    assert answer(shop.get(f"surfaces/{surface}"))["model"] == other
    refusal(shop.delete(f"models/{other}"), 409)
    refusal(shop.post(f"{path}/stop"), 409)

    answer(shop.put(f"surfaces/{surface}", k=5, model=other))
    assert "changed" in refusal(shop.post(f"{path}/rollback"), 409)
    refusal(writer.put(f"surfaces/{surface}", k=2, model=other), 403)
    answer(shop.put(f"surfaces/{surface}", k=2, model=other))
    assert answer(writer.post(f"{path}/rollback"))["status"] == "rolled_back"
    assert served(surface=surface) == (live, 3, None)
    answer(shop.delete(f"models/{other}"), 204)
    answer(shop.delete(path), 204)
    refusal(shop.get(path), 404)


def test_shipping_the_live_model_leaves_the_surface_following_it(shop, surface):
    live = answer(shop.get("live"))["model"]
    path = start(shop, surface, [{"name": "own", "outside": True}, {"name": "new", "model": live}])
    assert "outside" in refusal(shop.post(f"{path}/stop", ship="own"), 422)
    answer(shop.post(f"{path}/stop", ship="new"))
    assert answer(shop.get(f"surfaces/{surface}"))["model"] is None


@pytest.mark.parametrize(
    ("arms", "status", "cause"),
    [
        ([{"name": "a"}], 422, "2"),
        ([{"name": "a"}, {"name": "a"}], 422, "same name"),
        ([{"name": "a", "share": 0.5}, {"name": "b", "share": 0.2}], 422, "add up"),
        ([{"name": "a", "share": 0.5}, {"name": "b", "share": 0.5}, {"name": "c"}], 422, "add up"),
        ([{"name": "a"}, {"name": "b", "outside": True, "k": 2}], 422, "outside"),
        ([{"name": "a"}, {"name": "b", "side": "item"}], 422, "side"),
        ([{"name": "a"}, {"name": "b", "filter": {"colour": "red"}}], 422, "colour"),
        ([{"name": "a"}, {"name": "b", "model": "absent"}], 404, "absent"),
        ([{"name": "a"}, {"name": "b", "live_prices": False}], 403, "live_prices"),
        ([{"name": "a"}, {"name": "b", "targets": {}}], 403, "looser"),
    ],
)
def test_what_cannot_be_run_is_refused(service, shop, arms, status, cause):
    writer = shop.using(service.key("write"))
    assert cause in refusal(writer.post("experiments", arms=arms), status)
    assert "arm" not in answer(shop.get("recommendations", node=USERS[0], preview=True))


@pytest.mark.slow
def test_access_and_erasure_reach_every_row_and_file(service):
    remote = open_shop(service, extra=[SECRET], label=RARE)
    hidden_item = f"{SECRET}-item"
    answer(remote.post("edges", add=[[USERS[1], hidden_item]]))
    pins = [{"node": hidden_item, "rank": 1}]
    path = start(remote, "default", [{"name": "old"}, {"name": "new", "pins": pins}])
    arm = visit(remote, "default", [*USERS, SECRET])[SECRET]["arm"]
    answer(remote.post("edges", add=[[SECRET, "tea"], [USERS[0], hidden_item]]))
    held = answer(remote.get("node", node=SECRET))["experiments"]
    assert [each["arm"] for file in held for each in file["lists"]] == [arm]
    assert [each["target"] for file in held for each in file["events"]] == ["tea"]
    of_item = answer(remote.get("node", node=hidden_item, side="item"))["experiments"]
    assert sum(file["times_taken"] for file in of_item) == 1
    assert sum(file["times_listed"] for file in of_item) > 100

    # These are still in a row and in memory when the erasures come.
    answer(remote.post("edges", add=[[SECRET, "jam"], [USERS[2], hidden_item]]))
    visit(remote, "default", [SECRET])
    jobs = [
        remote.start("erasures", node=SECRET),
        remote.start("erasures", node=hidden_item, side="item"),
    ]
    assert all(service.finished(job)["receipt"]["removed"]["experiments"] for job in jobs)
    visit(remote, "default", [SECRET])
    analysis = analysed(remote, path)
    assert (total(analysis), total(analysis, "converted")) == (len(USERS), 2)
    assert holding(service.settings) == []


@pytest.mark.slow
def test_an_emptied_group_leaves_the_stored_analysis(service):
    members = [f"member-{number}" for number in range(30)]
    remote = open_shop(service, train=False, extra=members, label="fading")
    path = start(remote, "default", [{"name": name, "outside": True} for name in "ab"])
    visit(remote, "default", members)
    assert "fading" in str(analysed(remote, path))
    answer(
        remote.call("PATCH", "attributes", json={"nodes": {m: {"sex": "f"} for m in members[1:]}})
    )
    job = remote.start("erasures", node=members[0])
    assert "fading" not in remote.get(path).text
    service.finished(job)


def test_upkeep_analyses_daily_merges_and_expires(idle, stepper):
    remote = open_shop(idle, train=False)
    path = start(remote, "default", [{"name": name, "outside": True} for name in "ab"])
    backends = stepper.backends

    def change(**values):
        with backends.db.write() as session:
            session.execute(update(ExperimentRecord).values(**values))

    def files():
        with backends.db.read() as session:
            return session.scalars(select(ExperimentLogRecord.path)).all()

    for user in USERS[:9]:
        visit(remote, "default", [user])
        answer(remote.post("edges", add=[[user, "tea"]]))
        answer(remote.get("node", node=user))
    assert len(files()) == 18
    upkeep.tend_logs(backends)
    assert len(files()) == 2

    upkeep.start_analyses(backends)
    assert not stepper.claim()
    change(due_at=time.time())
    for _ in range(2):
        upkeep.start_analyses(backends)
    stepper.finish()
    assert not stepper.claim()
    analysis = answer(remote.get(path))["analysis"]
    assert total(analysis) == total(analysis, "converted") == 9

    change(due_at=time.time(), created_at=time.time() - 400 * 86_400)
    upkeep.start_analyses(backends)
    stepper.finish()
    assert answer(remote.get(path))["status"] == "stopped"
    upkeep.expire_experiments(backends)
    assert len(files()) == 2
    change(expires_at=time.time())
    upkeep.expire_experiments(backends)
    assert files() == answer(remote.get("node", node=USERS[0]))["experiments"] == []
    assert answer(remote.get(path))["analysis"] == analysis
    assert "expired" in refusal(remote.post(f"{path}/analyses"), 409)


@pytest.mark.slow
def test_a_kill_loses_no_event_and_the_last_lists_of_all_arms_alike(installation, tmp_path):
    with Service(tmp_path, **installation) as service:
        remote = open_shop(service)
        path = start(remote, "default", [{"name": "own", "outside": True}, {"name": "new"}])
        before = visit(remote, "default", USERS[:300])
        answer(remote.get("node", node=USERS[0]))
        for user in USERS[300:340]:
            answer(remote.get("recommendations", node=user))
        answer(remote.post("edges", add=[[user, "tea"] for user in USERS]))
    with Service(tmp_path, **installation) as remote.service:
        remote.http = remote.service.http
        analysis = analysed(remote, path)
        with backends_of(installation) as backends, backends.db.read() as session:
            graph = find_graph(session, remote.name)
            kept = read_logs(backends, graph, path.split("/")[1], "lists")["node"].to_pylist()
        assert sorted(kept) == sorted(USERS[: max(len(kept), 300)])
        assert total(analysis) == total(analysis, "converted") == len(kept)
        after = visit(remote, "default", USERS[:300])
        assert [each["arm"] for each in after.values()] == [e["arm"] for e in before.values()]
