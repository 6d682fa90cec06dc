"""An audit in plain sentences: who is worse off and by how much, and then what would help."""

from collections.abc import Iterator
from itertools import groupby

from evenlink.audit.measures import measure_named
from evenlink.audit.remedies.advice import what_would_help
from evenlink.audit.remedies.cures import LEGAL_CAVEAT
from evenlink.audit.report.decided import against_popularity, decided_first, what_is_decided
from evenlink.audit.report.few_labels import about_labels
from evenlink.audit.report.group_sizes import about_merging, about_small_groups
from evenlink.audit.results import AuditData, Fairness
from evenlink.audit.wording import how_listed, interval, percent, window_in_words
from evenlink.metrics import LARGE_GROUP

_READABLE = 0.7
"""The AUC from which a classifier is commonly said to tell groups apart."""
_BASELINES = {
    "plain": "the plain model, which ignores fairness",
    "cne": "CNE, which ignores fairness",
    "popularity": "popularity",
}


def findings(audit: AuditData) -> list[str]:
    """Attribute by attribute, and then what holds for the whole audit.

    Disparities come first, and whatever is decided comes before what is not.
    """
    judged = audit.judged.attributes
    found = list(_by_surface(audit) if audit.surfaces else _by_attribute(audit, judged))
    if decided := what_is_decided(audit):
        found.insert(0, decided)
    if not judged:
        found.append(
            "The graph has no attributes, so fairness was not measured: upload some. In Python, "
            "give the graph that has them, since a model keeps only those that it uses."
        )
    return list(dict.fromkeys([*found, *_overall(audit)]))


def _by_surface(audit: AuditData) -> Iterator[str]:
    for name, surface in audit.surfaces.items():
        if surface.too_few:
            yield (
                f"The surface {name} is undecided, with too few lists or people ({surface.lists:,} "
                f"and {surface.owners:,}). The verdict does not cover it."
            )
        elif surface.verdict == "no_disparity_found" and name != audit.scope.surface:
            yield f"On the surface {name}, no disparity was found in {surface.lists:,} lists."
        else:
            yield from _by_attribute(audit, surface.attributes, f"on the surface {name}, ")
    if len(audit.surfaces) > 1:
        yield (
            f"Each of the {len(audit.surfaces)} surfaces was judged apart, with intervals at "
            f"{percent(audit.options.confidence)}, so that false alarms do not add up."
        )


def _by_attribute(audit: AuditData, judged: dict[str, Fairness], where: str = "") -> Iterator[str]:
    if audit.options.side == "item":
        where += "in the lists made for items, "
    for name in sorted(judged, key=lambda each: decided_first(judged[each].verdict)):
        yield from (f"{name}: {where}{text}" for text in _about(audit, name, judged[name]))


def _about(audit: AuditData, attribute: str, fairness: Fairness) -> Iterator[str]:
    if not fairness.groups:
        yield "it has fewer than two groups, so there is nothing to compare."
        return
    for verdict, names in groupby(_taken(fairness), fairness.verdicts.get):
        if verdict == "no_disparity_found" and not fairness.withheld:
            yield f"{'; '.join(_passed(name, fairness) for name in names)}."
            continue
        for name in names:
            yield from _about_measure(audit, attribute, name, fairness)
    yield from _gaps_in_the_data(audit, fairness)
    if attribute in audit.scope.unprotected:
        yield "the model was not trained to be fair about this."
    if (raw := fairness.rb_svm) and raw.low > _READABLE:
        aligned = fairness.rb_svm_aligned
        after = f", and the aligned ones with {aligned.value:.2f}" if aligned else ""
        if aligned and aligned.value <= 0.5:
            after = ", though the aligned ones do not"
        yield (
            f"the model's raw vectors give a member's group away, with a score of {raw.value:.2f} "
            f"where 0.5 is a guess and 1 is certain{after}. Treat exported vectors as sensitive."
        )


def _taken(fairness: Fairness) -> list[str]:
    """The measures that were taken among large groups, with those that are decided first."""
    names = (name for name in fairness.verdicts if name in fairness.rests_on)
    return sorted(names, key=lambda each: decided_first(fairness.verdicts[each]))


def _passed(name: str, fairness: Fairness) -> str:
    kind = measure_named(name)
    found = fairness.measure(name)
    assert found is not None
    return f"{kind.when_even} ({kind.title} {found.value:z.2f})"


def _about_measure(
    audit: AuditData, attribute: str, name: str, fairness: Fairness
) -> Iterator[str]:
    kind = measure_named(name)
    limit = fairness.limits[name]
    among_labelled = fairness.measure(name)
    assert among_labelled is not None
    source = fairness
    found = among_labelled
    where = ""
    withheld = fairness.withheld
    among_withheld = withheld.among_large(name) if withheld else None
    if withheld and among_withheld and found.standing(kind.better, limit) != "disparity":
        source = withheld
        found = among_withheld
        where = " among those whose labels the system did not have"
    elif fairness.has_few_labels:
        where = " among those with a value"
    if name in source.of_everyone or fairness.chance_share:
        where = ", as estimated for everyone,"
    figure = (
        f"The {kind.title}{where} is {interval(found, confidence=audit.options.confidence)}, and "
        f"should be {kind.better.asks(limit)}."
    )
    standing = found.standing(kind.better, limit)
    if standing == "no_disparity_found":
        yield f"{kind.when_even}. {figure}"
        if source is withheld and among_labelled.standing(kind.better, limit) != standing:
            yield f"that is not certain of the others, with {interval(among_labelled)}."
        return
    if standing == "disparity":
        yield f"{kind.worse_off(source)} {figure}"
        yield from what_would_help(audit, attribute, name, fairness)
        return
    lead = f"the data cannot tell whether {kind.when_even}."
    if kind.better.is_past(found.value, limit):
        lead = f"{kind.worse_off(source)} The data cannot tell whether that is past the limit."
    needed = "More labels would narrow the interval."
    if source is not withheld:
        needed = kind.what_would_decide(audit, found, limit)
    yield f"{lead} {figure} {needed}"
    yield from about_merging(fairness)
    if remedy := audit.remedy(attribute, name, audit.surface_of(fairness)):
        yield remedy.text


def _gaps_in_the_data(audit: AuditData, fairness: Fairness) -> Iterator[str]:
    yield from about_small_groups(fairness)
    if not fairness.has_two_large_groups:
        yield f"a pass needs two groups of {LARGE_GROUP} members."
    elif fairness.scattered:
        yield "the lists have too little in common to compare what the groups are shown."
    elif untaken := [name for name in fairness.verdicts if name not in fairness.rests_on]:
        titles = " or the ".join(measure_named(name).title for name in untaken)
        yield f"the large groups have too few lists, or too few hits, for the {titles}."
    yield from about_labels(audit, fairness)


def _overall(audit: AuditData) -> Iterator[str]:
    scope = audit.scope
    options = audit.options
    others = [
        f"{other.value:.3f} for {title}"
        for name, title in _BASELINES.items()
        if name in audit.systems and (other := audit.systems[name].ndcg)
    ]
    if ndcg := audit.judged.ndcg:
        against = f", against {', and '.join(others)}" if others else ""
        when = f" It is for {window_in_words(scope.window)}." if scope.window else ""
        yield f"List quality is {interval(ndcg, 3)}{against}.{when}"
    if beaten := against_popularity(audit):
        yield beaten
    if scope.surface and "model" in audit.systems:
        yield how_listed(audit)
    if scope.unrecorded:
        yield (
            f"What some requests allowed of each group of {', '.join(scope.unrecorded)} was not "
            "recorded. Their lists are due by their surface's filter alone, which misleads if they "
            "had a filter, candidates or items of their own."
        )
    if scope.reads_groups:
        yield f"The audited settings look groups up when they serve. {LEGAL_CAVEAT}"
    if scope.unaudited_direction:
        mine, theirs = ("item", "user") if options.side == "item" else ("user", "item")
        yield (
            f"Only the lists made for {mine}s were judged. If you also show lists of {mine}s, "
            f"audit those too (`side={theirs}`), since {mine}s have these attributes."
        )
    if count := scope.skipped.get("test_edges"):
        yield (
            f"{count:,} of the {options.test_edges:,} test links were left out, as repeats, "
            "self-links or links of ids that the model does not know. The figures say nothing "
            "about newcomers."
        )
    if count := scope.skipped.get("lists"):
        yield f"Lists left out, being for ids that the graph does not have: {count:,}."
    if count := scope.skipped.get("places"):
        yield f"Places left out, for an unknown id, a repeat or the list's owner: {count:,}."
    if count := scope.skipped.get("places_past_k"):
        yield (
            f"Some lists are longer than {options.k}, and were cut: {count:,} later places were "
            "not judged. An audit that sets no length (`k`) judges whole lists."
        )
    if options.mode == "lists" and scope.lists < scope.listing_nodes:
        yield (
            f"Lists were given for {scope.lists:,} of {scope.listing_nodes:,} owners. The figures "
            "hold for the rest only if those were picked at random."
        )
