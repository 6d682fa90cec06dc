"""Trainings, surfaces, gates, audits and `balance` all start from one policy."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from evenlink import (
    Embedding,
    Hybrid,
    Policy,
    Recommender,
    Scoring,
    Surface,
    SurfaceOptions,
    fit,
    load,
    save,
)
from evenlink.audit import AuditOptions, Gate, audit, judge
from evenlink.errors import InvalidInput
from evenlink.generators import social_network
from evenlink.graph.live import Change, LiveGraph
from evenlink.metrics import list_gaps
from evenlink.model.targets import Outcome
from evenlink.serving import bulk
from evenlink.targets.checks import check_policy
from evenlink.training import under_policy
from tests.support.policies import (
    ITEM_GROUPS,
    ITEMS,
    SHARES,
    USER_GROUPS,
    USERS,
    joint_ratio,
    share_of,
    shop,
)

SHOP = shop()
BY_SHARES = Policy(targets={"shares": SHARES})
JOINT = Policy(attributes={"brand+origin": {}})
QUICK = AuditOptions(systems=["model"], splits=1)
DEFAULTS = {"exposure_ratio": 0.9, "segregation": 0.1, "list_gap": 0.05}


def lists_of(server, users=USERS, **options):
    return [[item for item, _ in server.recommend(user, **options)] for user in users]


@pytest.fixture(scope="module")
def usual():
    return fit(SHOP)


@pytest.fixture(scope="module")
def by_shares():
    return fit(SHOP, policy=BY_SHARES)


def test_own_options_lie_over_the_policy_and_that_over_the_defaults():
    policy = Policy(
        targets={"exposure_ratio": 0.95, "list_gap": None},
        attributes={"age": {"exposure_ratio": 0.8}, "job": {}},
    )
    aims = Hybrid(policy=policy).aims
    assert aims.limits("age") == {"exposure_ratio": 0.8, "segregation": 0.1}
    assert aims.limits("job") == aims.limits() == {"exposure_ratio": 0.95, "segregation": 0.1}
    assert aims.named("age") == {"exposure_ratio"} and not aims.overrides()
    own = Hybrid(policy=policy, targets={"exposure_ratio": 0.85, "segregation": 0.2})
    assert own.aims.limits("age") == {"exposure_ratio": 0.85, "segregation": 0.2}
    assert own.overrides() == ["exposure_ratio"]
    assert own.is_weaker_than(policy) and not Hybrid(policy=policy).is_weaker_than(policy)
    assert Hybrid(policy=policy).is_weaker_than(None)
    assert not Hybrid(policy=policy, fair=False).aims.has_targets


def test_a_changed_policy_overrides_a_model_but_gives_no_targets_to_one_without():
    strict = Policy(targets={"exposure_ratio": 0.95, "shares": SHARES})
    loose = Hybrid(targets={"exposure_ratio": 0.7, "list_gap": 0.2})
    assert loose.aims.under(strict).limits() == DEFAULTS | {"exposure_ratio": 0.95, "list_gap": 0.2}
    assert loose.aims.under(Policy(public=["brand"])).limits()["exposure_ratio"] == 0.7
    bare = Embedding().aims.under(strict)
    assert not bare.has_targets and bare.shares == SHARES
    assert Embedding().is_weaker_than(strict) and not Embedding().is_weaker_than(None)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"attributes": {"colour": {}}}, "no attribute 'colour'"),
        ({"attributes": {"colour": None}}, "no attribute 'colour'"),
        ({"attributes": {"brand+gender": {}}}, "different sides"),
        ({"targets": {"shares": {"brand": {"nobody": 0.5}}}}, "no group 'nobody'"),
        ({"targets": {"segregation": 0.1}}, "both ends"),
        ({"targets": {"shares": SHARES}, "attributes": {"brand+origin": {}}}, "would undo"),
        ({"targets": {"shares": SHARES}, "attributes": {"brand": None}}, "left out"),
        ({"attributes": {"origin": {"shares": SHARES}}}, "its own groups"),
    ],
)
def test_a_policy_that_could_mean_nothing_is_refused(policy, cause):
    with pytest.raises((InvalidInput, ValueError), match=cause):
        check_policy(Policy(**policy), shop(users=USER_GROUPS))


def test_shares_hold_in_lists_audits_gates_and_balance(by_shares, tmp_path):
    save(by_shares, tmp_path / "model")
    model = load(tmp_path / "model")
    recommender = Recommender(model)
    for scoring in Scoring(), Scoring(balance="brand"):
        share = share_of(lists_of(recommender, scoring=scoring), brand="own")
        assert share == pytest.approx(0.3, abs=0.03)
    found = audit(model, options=QUICK)
    assert found.judged.attributes["brand"].exposure_ratio.value > 0.9
    assert not found.overrides
    gate = Gate(min_exposure_ratio=0.85)
    assert judge(gate, LiveGraph(SHOP), model, Scoring()).passed
    other = judge(Gate(**gate.bounds, shares="members"), LiveGraph(SHOP), model, Scoring())
    assert (other.passed, other.overrides) == (False, ["shares"])
    assert "in the lists made for users" in other.findings[0]


def test_an_audit_says_which_of_its_options_override_the_policy():
    even = {user: [ITEMS[(i + place) % 240] for place in range(4)] for i, user in enumerate(USERS)}
    policy = Policy(
        targets={"shares": SHARES}, attributes={"origin": None}, limits={"threshold": 0.4}
    )
    found = audit(None, SHOP, AuditOptions(lists=even), policy=policy)
    (name, brand), *others = found.judged.attributes.items()
    assert (name, others, found.verdict) == ("brand", [], "no_disparity_found")
    assert brand.exposure_ratio.value == pytest.approx(3 / 7)
    own = AuditOptions(lists=even, threshold=0.8, attributes=["brand", "origin"])
    found = audit(None, SHOP, own, policy=policy)
    assert (found.verdict, found.overrides) == ("disparity", ["threshold", "attributes"])
    assert "`threshold`" in found.findings[-1]


def test_with_no_policy_the_live_models_shares_hold():
    live = Hybrid(targets={"shares": {"brand": {"own": 0.3, "gone": 0.1}, "lost": {"a": 0.5}}})
    kept = {"brand": {"own": 0.3}}
    assert under_policy(Hybrid(), SHOP, None, live).aims.shares == kept
    assert under_policy(Hybrid(), SHOP, Policy(public=["brand"]), live).aims.shares == kept
    assert under_policy(Hybrid(), SHOP, BY_SHARES, live).aims.shares == SHARES
    dropped = under_policy(Hybrid(targets={}), SHOP, None, live).aims
    assert not dropped.has_targets and dropped.shares == kept
    for own in Hybrid(attributes=["origin"]), Hybrid(targets={"shares": "members"}):
        assert under_policy(own, SHOP, None, live).aims.shares == "members"


def test_balance_fills_a_list_whose_due_group_has_run_out(usual):
    policy = Policy(targets={"shares": {"brand": {"own": 1}}})
    surface = Surface(Recommender(usual), policy=policy)
    side, request = surface.request(SurfaceOptions(k=200), Scoring(balance="brand"))

    (nodes,) = bulk.lists_of(surface.live, side, np.arange(1), request).nodes
    brands = [ITEM_GROUPS["brand"][surface.graph.sides[1].name(node)] for node in nodes]
    assert nodes.min() >= 0 and brands == sorted(brands, reverse=True) and "other" in brands


def test_a_surface_follows_a_new_policy_with_no_training(usual):
    surface = Surface(Recommender(usual), policy=BY_SHARES)
    shown = lists_of(surface, USERS * 5)[-800:]
    assert share_of(shown, brand="own") == pytest.approx(0.3, abs=0.03)
    own = SurfaceOptions(targets={"shares": "members"})
    assert Surface(surface.live, own, policy=BY_SHARES).overrides() == ["shares"]
    assert not surface.overrides()


def test_an_audit_points_out_an_intersection_and_the_policy_cures_it(usual):
    before = joint_ratio(lists_of(Recommender(usual)))
    found = audit(usual, options=QUICK)
    pointed = found.intersections["brand+origin"]
    assert pointed.exposure_ratio.value == pytest.approx(before) and before < 0.6
    assert found.verdict == "no_disparity_found" and "brand+origin: " in found.findings[-1]
    assert audit(usual, options=QUICK, policy=JOINT).verdict == "disparity"

    model = fit(SHOP, policy=JOINT)
    after = joint_ratio(lists_of(Recommender(model)))
    reported = model.report.targets["brand+origin"]["exposure_ratio"].reached
    # Two items whose scores differ by a rounding may swap places, on some processors.
    assert reported == pytest.approx(after, abs=0.001)
    found = audit(model, SHOP, QUICK)
    assert after >= 0.9 and found.verdict == "no_disparity_found" and not found.intersections
    assert "brand+origin" in found.judged.attributes

    served = Recommender(model, LiveGraph(SHOP))
    labels = [
        Change("label", 1, "new", name, label)
        for name, label in (("brand", "own"), ("origin", "far"))
    ]
    served.change([*labels, served.graph.pair("edge", USERS[0], "new", True)])
    like = served.sides[1].rows["groups"][
        served.sides[1].row_of[[served.find(1, v) for v in ("new", "i2")]]
    ]
    assert (like[0] == like[1]).all()


def test_live_prices_hold_an_intersection_that_the_model_never_saw(usual):
    surface = Surface(Recommender(usual), policy=JOINT)
    assert joint_ratio(lists_of(surface, USERS * 6)[-1200:]) > 0.87
    assert surface.targets()["brand+origin"]["exposure_ratio"].met


@pytest.fixture(scope="module")
def households():
    """All of one kind buy from the same aisles, so products' lists of households are uneven."""
    return shop({}, USER_GROUPS)


def test_only_shown_lists_keep_a_model_from_going_live(households):
    model = fit(households, Hybrid(targets={"exposure_ratio": 0.9}))
    missed = Outcome(asked=0.9, reached=0.5, met=False, side="item")
    assert model.report.targets["gender"]["exposure_ratio"].side == "item"
    report = model.report.model_copy(update={"targets": {"gender": {"exposure_ratio": missed}}})
    assert not replace(model, report=report).missed_targets()
    both = model.options.model_copy(update={"policy": Policy(sides=["user", "item"])})
    (finding,) = replace(model, report=report, options=both).missed_targets().values()
    assert "the lists made for items reach 0.500" in finding


def test_the_verdict_is_of_the_lists_that_are_shown(households):
    model = fit(households, Embedding(method="cne", attributes=[]))
    shares = {"gender": {"f": 0.1, "m": 0.9}}
    limits = {"max_list_gap": 0.99, "threshold": 0.3}
    verdicts = {}
    for sides in ["user"], ["item"], ["user", "item"]:
        policy = Policy(sides=sides, targets={"shares": shares}, limits=limits)
        found = audit(model, households, QUICK, policy=policy)
        gate = judge(Gate(verdict=True), LiveGraph(households), model, Scoring(), policy=policy)
        verdicts[" ".join(sides)] = found.options.side, found.verdict, gate.passed
    assert verdicts == {
        "user": ("user", "no_disparity_found", True),
        "item": ("item", "disparity", False),
        "user item": ("item", "disparity", False),
    }
    assert (found.other_side.side, found.other_side.verdict) == ("user", "no_disparity_found")
    assert "in the lists made for items" in gate.findings[0]


def test_the_impressions_of_both_sides_are_judged(households):
    def log(owners, targets):
        rows = [
            {
                "request": f"{node}-{round}",
                "node": node,
                "target": targets[(i + round) % len(targets)],
                "rank": 1,
            }
            for i, node in enumerate(owners)
            for round in range(6)
        ]
        return pa.Table.from_pylist(rows)

    logs = {"impressions": log(USERS, ITEMS[:2]), "item_impressions": log(ITEMS, USERS[::2])}
    found = audit(None, households, policy=Policy(sides=["user", "item"]), **logs)
    assert {name: each.verdict for name, each in found.surfaces.items()} == {
        "(unnamed) (for items)": "disparity",
        "(unnamed)": "no_disparity_found",
    }


@pytest.mark.parametrize(
    ("graph", "attribute", "side"),
    [
        (social_network(4000), "group", None),
        (shop({"aisle": {v: "ab"[i // 120] for i, v in enumerate(ITEMS)}}), "aisle", "item"),
    ],
)
def test_a_named_list_gap_is_never_skipped(graph, attribute, side):
    unnamed = fit(graph, Hybrid(targets={"segregation": None}))
    assert "list_gap" not in unnamed.report.targets[attribute]
    model = fit(graph, Hybrid(targets={"segregation": None, "list_gap": 0.1}))
    outcome = model.report.targets[attribute]["list_gap"]
    assert (outcome.side, outcome.met) == (side, True)

    def gap(model):
        number = int(side == "item")
        groups = model.graph.sides[number].attributes[attribute]
        lists = Recommender(model).lists(number, np.arange(len(groups.codes)), 10).nodes
        return list_gaps(lists, groups.codes, 2, np.random.default_rng(1), 16).max()

    assert gap(model) < 0.11 < gap(unnamed)
    surface = Surface(Recommender(model), SurfaceOptions(side=side))
    assert surface.targets()[attribute]["list_gap"].asked == 0.1 and not surface.unheld()


def test_a_named_target_that_cannot_be_measured_is_missed_or_refused(usual):
    tiny = shop({"brand": {item: "ab"[i < 5] for i, item in enumerate(ITEMS)}})
    model = fit(tiny, Embedding(targets={"exposure_ratio": 0.9}))
    assert "no two groups of 30" in model.missed_targets()["brand", "exposure_ratio"]
    with pytest.raises(InvalidInput, match="both ends"):
        fit(SHOP, Hybrid(targets={"segregation": 0.1}))
    policy = Policy(targets={"list_gap": 0.1}, attributes={"brand": {"impact_ratio": 0.8}})
    gap, impact = Surface(Recommender(usual), policy=policy).unheld()
    assert "list_gap is not held" in gap and "impact_ratio of brand is not held" in impact


def test_an_eased_target_is_not_called_met(usual):
    eased = Outcome(asked=0.9, reached=0.5, met=False, side="user")
    report = usual.report.model_copy(update={"targets": {"brand": {"exposure_ratio": eased}}})
    surface = Surface(Recommender(replace(usual, report=report)), policy=BY_SHARES)
    lists_of(surface, USERS * 4)
    found = surface.targets()["brand"]["exposure_ratio"]
    assert (found.asked, found.eased_to, found.met) == (0.9, 0.5, False)
    assert 0.5 <= found.reached < 0.7 and found.shortfall("exposure_ratio") <= 0


def test_a_public_attribute_may_be_a_property_too():
    with pytest.raises(InvalidInput, match="`public`"):
        SHOP.with_catalog({"brand": ITEM_GROUPS["brand"]})
    graph = SHOP.with_catalog({"brand": ITEM_GROUPS["brand"]}, public=["brand"])
    model = fit(graph, Embedding())
    shown = Recommender(model).lists_frame(
        USERS[:5], filter={"brand": "own"}, fields=["brand"], to="pyarrow"
    )
    assert {*shown["brand"].to_pylist()} == {"own"}
    unseen = AuditOptions(test_edges=[(USERS[0], shown["target"][0].as_py())], systems=["model"])
    assert "brand" in audit(model, graph, unseen).judged.attributes


def test_the_library_refuses_a_policy_with_a_slip_in_it():
    slip = Policy(targets={"shares": {"brand": {"onw": 0.3}}})
    with pytest.raises(InvalidInput, match="no group 'onw'"):
        fit(SHOP, policy=slip)
    with pytest.raises(InvalidInput, match="no group 'onw'"):
        audit(None, SHOP, AuditOptions(lists={USERS[0]: ITEMS[:3]}), policy=slip)


def test_lists_go_on_when_an_intersection_outgrows_the_limit():
    served = Recommender(fit(SHOP, Embedding(targets={"exposure_ratio": 0.9}), policy=JOINT))
    surface = Surface(served)
    lists_of(surface, USERS[:60])
    new = [f"new{i}" for i in range(300)]
    served.change(
        Change("label", 1, item, name, str(label))
        for i, item in enumerate(new)
        for name, label in (("brand", i % 20), ("origin", i // 20))
    )
    served.change(served.graph.pair("edge", USERS[0], item, True) for item in new)
    assert all(len(each) == 10 for each in lists_of(surface, USERS[:60]))
    assert "brand+origin" not in surface.targets()
    with pytest.raises(InvalidInput, match="over 256 groups"):
        check_policy(JOINT, served.graph)
