"""What the service says of audits and models stays true of what is live."""

import pytest

from evenlink.generators import social_network
from tests.support.service import answer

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
