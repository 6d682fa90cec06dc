"""What the service says of audits and models stays true of what is live."""

import pytest

from evenlink.generators import social_network
from evenlink_client import Client
from tests.support.service import ADMIN_KEY, answer, refusal, until
from tests.surfaces.test_service import TILTED, traffic, with_shelves

GRAPH = social_network(6000)
PEOPLE = GRAPH.sides[0].ids.names
QUICK = {"systems": ["model"], "splits": 1}


@pytest.fixture
def site(service):
    remote = service.load(GRAPH)
    remote.train()
    return remote


def audited(remote, **options):
    return answer(remote.get(f"audits/{remote.run('audits', **options)['result']}"))


def staleness(remote, audit):
    """As the audit, the listing and the report all give it."""
    stale = answer(remote.get(f"audits/{audit['id']}"))["stale"]
    (listed,) = (
        each for each in answer(remote.get("audits"))["items"] if each["id"] == audit["id"]
    )
    assert (listed["stale"], listed["subject"]) == (stale, audit["subject"])
    assert ("out of date" in remote.get(f"audits/{audit['id']}/report").text) == bool(stale)
    return stale


def relabel(remote, node, label):
    answer(remote.call("PATCH", "attributes", json={"nodes": {node: {"group": label}}}))


@pytest.mark.slow
def test_an_audit_says_whether_it_is_of_what_was_live(site):
    live = answer(site.get("live"))["model"]
    answer(site.put("surfaces/home"))
    subjects = [
        ({"model": live, "blend": 0}, "live"),
        ({"surface": "home"}, "live"),
        ({"surface": "home", "model": live}, "trial"),
        ({"model": site.train("cne")}, "trial"),
        ({"balance": "group"}, "trial"),
    ]
    for options, subject in subjects:
        audit = audited(site, **QUICK, **options)
        assert audit["subject"] == subject, options
    assert "This is a trial" in site.get(f"audits/{audit['id']}/report").text
    assert audited(site, lists={PEOPLE[0]: PEOPLE[1:4]})["subject"] == "given"


@pytest.mark.slow
def test_an_audit_goes_stale_with_the_groups_and_with_what_is_live(site):
    audit = audited(site, **QUICK)
    label = GRAPH.sides[0].attributes["group"].label(0)
    relabel(site, PEOPLE[0], label)
    relabel(site, "newcomer", label)
    answer(site.post("edges", add=[[PEOPLE[0], "another"]]))
    assert staleness(site, audit) == []

    answer(site.put("live", prior="parity"))
    assert staleness(site, audit) == ["live"]
    answer(site.post("rollback"))
    answer(site.put("surfaces/default", k=3))
    assert staleness(site, audit) == ["live"]
    answer(site.delete("surfaces/default"), 204)
    relabel(site, PEOPLE[0], "c")
    assert staleness(site, audit) == ["groups"]

    audit = audited(site, **QUICK)
    assert staleness(site, audit) == []
    rows = [("id", "group"), *((node, "ab"[i % 2]) for i, node in enumerate(PEOPLE))]
    answer(site.upload("attributes", rows))
    assert staleness(site, audit) == ["groups"]


@pytest.mark.slow
def test_remedies_apply_through_the_routes_as_they_stand(service):
    site = service.load(GRAPH)
    plain = site.train("hybrid", fair=False, promote=True)
    remedies = audited(site, splits=1)["remedies"]
    assert remedies[0]["train"] and remedies[-1]["setting"]
    for remedy in remedies[0], remedies[-1]:
        if remedy["train"]:
            assert site.run("models", **remedy["train"], promote=True)["promoted"]
        else:
            answer(site.put("live", model=plain, **remedy["setting"]))
        found = audited(site, **QUICK)["systems"]["model"]
        assert found["attributes"]["group"][remedy["measure"]] == remedy["expected"]
        assert found["ndcg"] == remedy["ndcg"]


def test_a_patch_keeps_a_surfaces_other_options(site):
    def patched(**changes):
        return answer(site.call("PATCH", "surfaces/home", json=changes))

    refusal(site.call("PATCH", "surfaces/home", json={"k": 3}), 404)
    pins = [{"node": PEOPLE[0], "rank": 1, "side": None}]
    model = answer(site.get("live"))["model"]
    answer(site.put("surfaces/home", k=4, pins=pins, model=model, targets={"segregation": 0.2}))
    found = patched(live_prices=False, targets={"exposure_ratio": 0.95})
    assert (found["k"], found["pins"], found["model"]) == (4, pins, model)
    assert found["named_targets"] == {"segregation": 0.2, "exposure_ratio": 0.95}
    assert not found["live_prices"] and patched(model="live")["model"] is None
    assert patched(targets={})["targets"] == {}
    assert list(patched(targets={"segregation": 0.2})["targets"]["group"]) == ["segregation"]
    writer = site.using(site.service.key("read", "write"))
    refusal(writer.call("PATCH", "surfaces/home", json={"live_prices": False}), 403)


def shown(site, surface):
    """An audit of what the surface serves, once its prices have settled."""
    answer(site.delete("impressions"), 204)
    traffic(site, 2000, surface=surface)
    answer(site.put("monitor", record=1))
    traffic(site, 4000, surface=surface)
    until(lambda: answer(site.get("impressions"))["rows"] >= 40_000)
    answer(site.delete("monitor"), 204)
    return audited(site, impressions={}, threshold=0.7, max_segregation=0.3)


@pytest.mark.slow
def test_what_a_surface_showed_is_cured_by_its_settings(service):
    site = with_shelves(service.load(GRAPH))
    answer(site.put("live", live_prices=False))
    answer(site.put("surfaces/default", filter=TILTED, targets={"exposure_ratio": 0.1}))
    audit = shown(site, "default")
    assert (audit["verdict"], audit["subject"], audit["stale"]) == ("disparity", "shown", [])
    assert "train" not in " ".join(audit["findings"])
    assert audit["remedies"][0]["setting"] == {"live_prices": True}
    with Client(service.url, ADMIN_KEY) as client:
        for number in range(len(audit["remedies"])):
            client.graph(site.name).apply_remedy(audit, number)
    assert staleness(site, audit) == ["live"]
    assert answer(site.get("surfaces/default"))["filter"] == {"shelf": {"eq": "tilted"}}
    assert shown(site, "default")["verdict"] == "no_disparity_found"


@pytest.mark.slow
def test_a_training_reaches_a_surface_that_keeps_to_its_own_model(site, service):
    answer(site.put("surfaces/home", model=site.train("hybrid", fair=False), live_prices=False))
    audit = audited(site, surface="home", splits=1)
    assert audit["subject"] == "live"
    with Client(service.url, ADMIN_KEY) as client:
        assert client.graph(site.name).apply_remedy(audit)["promoted"]
        client.graph(site.name).apply_remedy(audit, 1)
    first = audit["remedies"][0]
    found = audited(site, surface="home", **QUICK)["systems"]["model"]["attributes"]["group"]
    assert found[first["measure"]] == first["expected"]


def test_a_summary_gives_no_figure_for_a_scoring_that_is_not_served(service):
    site = service.load(GRAPH)
    site.run("models")
    trained = answer(site.get("models/live"))
    assert trained["as_trained"] and trained["targets"]["group"]["segregation"]["met"]
    for scoring in {"prior": "biased"}, {"blend": 0.5}, {"balance": "group"}:
        answer(site.put("live", **scoring))
        (found,) = answer(site.get("models"))["items"]
        outcome = found["targets"]["group"]["segregation"]
        assert (outcome["asked"], outcome["reached"], outcome["met"]) == (0.1, None, None)
        assert (found["as_trained"], found["cost"]) == (False, None)
    answer(site.put("live", blend=0, live_prices=False))
    assert answer(site.get("models/live")) == trained
