"""What requests allowed, a verdict for each surface, and a model as a surface serves it."""

import json

import numpy as np
import pyarrow as pa
import pytest

from evenlink import Graph, Recommender, Surface, SurfaceOptions, fit
from evenlink.audit import UNNAMED, AuditOptions, NoImpressions, audit, without_group
from evenlink.audit.lists.allowances import EVERYTHING, Narrowing, allowances_of
from evenlink.errors import NotFound
from evenlink.generators import social_network
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.filters import Filter
from evenlink.graph.live import LiveGraph
from evenlink.readers import ImpressionLog
from evenlink_app.cli import main

EVEN, UNEVEN, UNDECIDED = "no_disparity_found", "disparity", "insufficient_data"
USERS = [f"u{n}" for n in range(1500)]
ITEMS = [f"i{n}" for n in range(300)]
# Ten more have a label, but no edge and no property.
LABELS = {f"i{n}": "fmx"[n % 3] if n % 50 else None for n in range(310)}
SHELVES = {item: "top" if n < 100 or LABELS[item] == "f" else "low" for n, item in enumerate(ITEMS)}
EDGES = [(user, ITEMS[n * n % 293]) for n, user in enumerate(USERS)] + [("u0", i) for i in ITEMS]
TOP = {"shelf": "top"}
ON_TOP = [item for item in ITEMS if SHELVES[item] == "top"]


def shop_with(labels):
    graph = Graph.from_edges(EDGES, "bipartite")
    columns = {"author": labels.values(), "age": [str(n % 2) for n in range(len(labels))]}
    graph = graph.with_attributes(NodeTable.of(list(labels), columns), "item")
    return graph.with_catalog(
        Catalog.of(ITEMS, pa.table({"shelf": pa.array(SHELVES.values())})), "item"
    )


SHOP = shop_with(LABELS)


def lists_on(surface, count, among=ITEMS, seed=0, **further):
    """Rows of lists of five, which are drawn from `among` alike."""
    rng = np.random.default_rng(seed)
    return [
        {"request": f"{surface}{seed}-{n}", "node": USERS[n % len(USERS)], "target": str(target)}
        | {"rank": rank, "surface": surface, "allowed": None, "reranked": False, **further}
        for n in range(count)
        for rank, target in enumerate(rng.choice(among, 5, replace=False), 1)
    ]


def judge(rows, graph=SHOP, surfaces=None, **options):
    table = pa.Table.from_pylist(rows)
    types = [
        each.with_type(pa.string()) if each.type == pa.null() else each for each in table.schema
    ]
    log = ImpressionLog(table.cast(pa.schema(types)))
    options = AuditOptions(**{"attributes": ["author"]} | options)
    return audit(None, graph, options, impressions=log, surfaces=surfaces)


def allowance(narrowing, graph=SHOP, intersections=()):
    return allowances_of(LiveGraph(graph).sides[1], [narrowing], intersections)[0]


def plain_exposures(requests, shares):
    """By the definition, a list at a time."""
    degrees = {item: len({u for u, i in EDGES if i == item}) for item in LABELS}
    given, due = (dict.fromkeys(["f", "m", "x", None], 0.0) for _ in range(2))
    for allowed, rows in requests:
        sizes = dict.fromkeys(due, 0.0)
        for item in allowed:
            sizes[LABELS[item]] += degrees[item] if shares == "edges" else 1
        if isinstance(shares, dict):
            stated = {label: each for label, each in shares["author"].items() if sizes[label]}
            labelled = sum(sizes.values()) - sizes[None]
            sizes |= {label: labelled * s / sum(stated.values()) for label, s in stated.items()}
        for row in rows:
            weight = 1 / np.log2(row["rank"] + 1)
            given[LABELS[row["target"]]] += weight
            for label, size in sizes.items():
                due[label] += weight * size / sum(sizes.values())
    return {label: given[label] / due[label] for label in due}


@pytest.mark.parametrize("shares", ["members", "edges", {"author": {"f": 0.5, "m": 0.3, "x": 0.2}}])
def test_each_list_is_due_by_what_its_request_allowed(shares):
    top = [Filter.model_validate(TOP)]
    without_x = [item for item in ITEMS[:90] if LABELS[item] != "x"]
    sent = list(LABELS)[280:]
    cases = [
        (Narrowing(top), ON_TOP),
        (Narrowing(top, excluded=[*ITEMS[:40:3], "no"]), sorted({*ON_TOP} - {*ITEMS[:40:3]})),
        (Narrowing(candidates=[*without_x, "i305", "no"]), without_x),
        (Narrowing(top, ITEMS[90:130], ["i91"]), sorted({*ITEMS[90:130]} & {*ON_TOP} - {"i91"})),
        (Narrowing(candidates=[*sent, "no"], is_rerank=True), sent),
    ]
    requests = [
        (allowed, lists_on("home", 40 + 20 * n, allowed, n, allowed=allowance(narrowing)))
        for n, (narrowing, allowed) in enumerate(cases)
    ]
    found = judge([row for _, rows in requests for row in rows], shares=shares)
    exposures = {row.label: row.exposure.value for row in found.judged.attributes["author"].groups}
    assert exposures == pytest.approx(plain_exposures(requests, shares), rel=1e-4)
    assert allowance(Narrowing()) == EVERYTHING
    assert allowance(Narrowing([Filter.model_validate({"gone": 1})])) is None


def test_an_allowance_outlasts_more_labels_and_covers_a_named_intersection():
    top = Narrowing([Filter.model_validate(TOP)])
    fewer = {item: None if n % 7 < 3 else label for n, (item, label) in enumerate(LABELS.items())}
    rows = lists_on("home", 3000, ON_TOP, allowed=allowance(top, shop_with(fewer)))
    assert judge(rows).verdict == EVEN
    assert "was not recorded" in " ".join(judge(rows, attributes=["author+age"]).findings)
    rows = lists_on("home", 3000, ON_TOP, allowed=allowance(top, SHOP, ["author+age"]))
    found = judge(rows, attributes=["author+age"])
    assert (found.verdict, found.scope.unrecorded) == (EVEN, [])


def test_a_log_is_due_by_the_filters_of_its_surfaces():
    rows = lists_on("top", 2000, ON_TOP)
    assert judge(rows).verdict == UNEVEN
    surfaces = {"top": Surface(SHOP, SurfaceOptions(filter=TOP))}
    assert judge(rows, surfaces=surfaces, min_impact_ratio=0.8).verdict == EVEN


def test_lists_that_could_hold_only_one_group_pass():
    women = [item for item in ITEMS if LABELS[item] == "f"]
    rows = lists_on("theirs", 1200, women, allowed=allowance(Narrowing(candidates=women)))
    assert judge(rows).verdict == EVEN


def test_a_small_surface_cannot_hide_beside_a_large_one():
    rows = lists_on("home", 9000) + lists_on("sale", 400, ON_TOP) + lists_on(None, 3)
    assert judge([row | {"surface": None} for row in rows]).verdict == EVEN
    found = judge(rows)
    verdicts = {name: each.verdict for name, each in found.surfaces.items()}
    assert [*verdicts.items()] == [("sale", UNEVEN), ("home", EVEN), (UNNAMED, UNDECIDED)]
    assert (found.verdict, found.scope.surface) == (UNEVEN, "sale")
    assert (found.scope.lists, found.scope.listing_nodes) == (9403, 1500)
    assert found.findings[0].startswith("author: on the surface sale, members of")
    assert found.options.confidence == pytest.approx(1 - 0.05 / 3)
    assert "of the surface <b>sale</b>" in found.report()
    assert set(found.group_table()["surface"].to_pylist()) == {*verdicts}
    assert "“f”" in found.model_dump_json() and '"f"' in found.model_dump_json()
    erased = without_group(found, "author", "f").model_dump_json()
    assert "“f”" not in erased and '"f"' not in erased

    alone = judge(rows, surface="home")
    assert (alone.verdict, alone.scope.lists, alone.options.confidence) == (EVEN, 9000, 0.95)
    with pytest.raises(NoImpressions, match="basket"):
        judge(rows, surface="basket")


def test_only_a_surface_with_few_lists_may_stay_undecided():
    home = lists_on("home", 2000)
    unknown = lists_on("aside", 5, [f"no{n}" for n in range(9)])
    found = judge(home + lists_on("new", 20) + unknown)
    assert found.verdict == EVEN and found.scope.skipped == {"places": 25}
    assert [name for name, each in found.surfaces.items() if each.too_few] == ["new", "aside"]
    assert "The surface new is undecided" in " ".join(found.findings)

    near = lists_on("near", 1400, ITEMS + [i for i in ITEMS if LABELS[i] == "f"][:25])
    assert judge(home + near).verdict == UNDECIDED


def test_reranked_lists_cannot_dilute_the_others_of_their_surface():
    rows = lists_on("sale", 400, ON_TOP) + lists_on("sale", 9000, seed=1, reranked=True)
    for options in {}, {"surface": "sale"}:
        found = judge(rows, **options)
        assert [*found.surfaces] == ["sale", "sale (reranked)"] and found.verdict == UNEVEN


def test_many_surfaces_raise_no_more_false_alarms_than_one():
    at_the_limit = [i for i in ITEMS if LABELS[i]] * 4 + [i for i in ITEMS if LABELS[i] == "f"]
    alarms = 0
    for trial in range(10):
        rows = [r for n in range(30) for r in lists_on(f"s{n}", 60, at_the_limit, 30 * trial + n)]
        alarms += judge(rows, confidence=0.8).verdict == UNEVEN
    assert alarms <= 2


def test_the_command_takes_a_surface_column_and_its_filter(tmp_path, capsys, monkeypatch):
    rows = lists_on("home", 1500) + lists_on("top", 1500, ON_TOP)
    files = {
        "edges": [("user", "item"), *EDGES],
        "attributes": [("item", "author"), *((i, LABELS[i] or "") for i in ITEMS)],
        "catalog": [("item", "shelf"), *SHELVES.items()],
        "impressions": [[*rows[0]][:5], *([*row.values()][:5] for row in rows)],
    }
    words = ["audit", "--kind", "bipartite"]
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(",".join(map(str, x)) for x in lines))
        words += [f"--{name}", str(tmp_path / f"{name}.csv")]
    for more, status in ([], 3), (["--surface", "top", f"filter={json.dumps(TOP)}"], 0):
        monkeypatch.setattr("sys.argv", ["evenlink", *words, *more])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == status
        assert "the surface top" in capsys.readouterr().out


def test_a_model_is_judged_with_a_surfaces_options_and_prices():
    graph = social_network(3000)
    side = graph.sides[0]
    is_known = side.degrees > np.median(side.degrees)
    shelves = np.where(is_known == (side.attributes["group"].codes == 0), "top", "low")
    graph = graph.with_catalog(Catalog.of(side.ids.names, pa.table({"shelf": pa.array(shelves)})))
    model = fit(graph)
    recommender = Recommender(model, LiveGraph(graph))
    pinned = side.ids.names[int(np.argmax(shelves == "top"))]
    rules = {"k": 5, "filter": TOP, "pins": [{"node": pinned, "rank": 5}]}
    surfaces = {
        "live": Surface(recommender, SurfaceOptions(**rules)),
        "fixed": Surface(recommender, SurfaceOptions(**rules, live_prices=False)),
    }
    for person in side.ids.names * 2:
        surfaces["live"].recommend(person)
    ratios = {}
    for name, surface in surfaces.items():
        options = AuditOptions(surface=name, splits=1, systems=["model", "popularity"])
        found = audit(model, graph, options, surfaces=surfaces)
        served = {
            each: [n for n, _ in surface.recommend(each, preview=True)] for each in side.ids.names
        }
        same = audit(None, graph, AuditOptions(surface=name, lists=served), surfaces=surfaces)
        ratios[name] = found.judged.attributes["group"].exposure_ratio.value
        assert ratios[name] == pytest.approx(same.judged.attributes["group"].exposure_ratio.value)
        prices = "prices of the training" if name == "fixed" else "live prices as they stood after"
        (said,) = (each for each in found.findings if "(top 5, a filter on shelf, 1 pin)" in each)
        assert prices in said and said in found.report()
    assert ratios["fixed"] < 0.8 < ratios["live"]
    assert surfaces["live"].ledger.lists == 2 * len(side.ids)
    with pytest.raises(NotFound, match="other"):
        audit(model, graph, AuditOptions(surface="other"), surfaces=surfaces)
