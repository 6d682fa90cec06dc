"""The page, and what erasure does to a stored audit."""

import re
from html import escape
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import ndimage

from evenlink.audit import without_group
from evenlink.audit.statistics.densities import densities
from evenlink.audit.wording import without_options
from evenlink.graph.attributes import Attribute
from evenlink.graph.live import LiveGraph


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def relabelled(case, name, labels):
    side = case.graph.sides[0]
    codes = side.attributes["group"].codes
    values = {node: labels[code] for node, code in zip(side.ids.names, codes, strict=True)}
    other = {node: "xy"[i % 2] for i, node in enumerate(side.ids.names)}
    return LiveGraph(case.graph.with_attributes({name: values, "other": other}))


def test_the_page_stands_alone_and_has_its_sections_in_order(whole_audit):
    html = whole_audit.report({"Graph": "friends, revision 3"})
    page = Page(html)
    assert not {"script", "link", "img", "iframe"} & set(page.tags) and "svg" in page.tags
    assert not {"src", "href"} & page.attributes and "url(" not in html
    assert re.findall("<h2.*?>(.*?)</h2>", html) == [
        "Findings",
        "What the limits mean",
        "Who is shown to whom",
        "What fairness costs",
        "How it was measured",
        "Appendix A: all the figures",
        "Appendix B: the research papers' measures",
        "For the record: what was audited",
    ]
    texts = [*whole_audit.findings, "friends, revision 3"]
    assert all(without_options(text) in page.text for text in texts)
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_users_text_stays_text(case):
    name, label = "<u>name", '"><blink id=x>{{ 7 * 7 }}'
    graph = relabelled(case, name, [label, "plain"])
    found = case.audit(graph, attributes=[name], systems=["biased"], prior="biased")
    page = Page(found.report({"<s>": "<q>"}))
    assert not {"u", "blink", "s", "q"} & set(page.tags)
    assert all(text in page.text for text in (name, label, "<s>", "<q>"))


def test_an_erased_group_leaves_no_label_behind(social):
    graph = relabelled(social, "faith", ["secret", "open"])
    found = social.audit(graph, attributes=["faith", "other+faith"], prior="biased")
    assert "secret" in " ".join(found.findings)
    blanked = without_group(found, "faith", "secret")
    assert "secret" not in blanked.model_dump_json() + blanked.report()
    labels = [row.label for row in blanked.judged.attributes["other+faith"].groups]
    assert labels == ["x + open", "(erased 2)", "y + open", "(erased 4)"]
    assert without_group(found, "other", "secret") == found


def test_an_erased_group_leaves_the_costs_and_shares_too(social):
    graph = relabelled(social, "faith", ["secret", "hidden"])
    shares = {"faith": {"secret": 0.5}}
    found = social.audit(
        graph, attributes=["faith", "other"], systems=["biased"], prior="biased", shares=shares
    )
    assert any(trial.worst_served.attribute == "faith" for trial in found.trials)
    blanked = without_group(without_group(found, "faith", "secret"), "faith", "hidden")
    assert not re.search("secret|hidden", blanked.model_dump_json())
    assert blanked.verdict == found.verdict and len(blanked.findings) == len(found.findings)


def test_the_report_opens_with_what_it_covers(social):
    names = social.graph.sides[0].ids.names
    labels = {name: "few" if i < 9 else "xy"[i % 2] for i, name in enumerate(names[:-7])}
    graph = LiveGraph(social.graph.with_attributes({"kind": labels}))
    text = Page(social.audit(graph, attributes=None, balance="kind").report()).text
    opening = text[text.index("Whose lists") : text.index("Attribute and measure")]
    assert f"all {len(names)} people" in opening and "balanced by kind" in opening
    assert "“few”, with 9 members" in opening and "The 7 whose kind is not known" in opening
    assert "A DeBayes model. It places" in opening


@pytest.mark.parametrize("scoring", [{}, {"blend": 0.25}, {"prior": "biased"}])
def test_only_the_appendices_have_options_and_the_papers_words(case, scoring):
    found = case.audit(attributes=None, systems=["biased", "popularity"], **scoring)
    text = Page(found.report()).text
    body, appendices = text[text.index("An audit measures") :].split("Appendix A")
    jargon = r"\w=|`|\b(prior|blend|nodes?|edges?|splits?|nDCG|AUC|DP|RB|embedding)\b"
    assert not re.findall(jargon, body.split("How it was measured")[0])
    assert not re.search(r"\b(AUC|DP|RB)\b", body) and "Relative DP" in appendices


def test_each_limit_is_explained_as_it_was_set(social):
    text = Page(social.audit(threshold=0.9, max_segregation=0.25, shares="edges").report()).text
    assert "At 0.9, the least shown group gets 90% of what the most shown gets." in text
    assert "At 0.25, lists go 25% of the way" in text and "its share of the existing links" in text
    assert "Impact ratio, which decides nothing here. The least rate" in text


def test_a_label_keeps_what_looks_like_an_option():
    assert without_options("“a (`b`) `c_d`” need `c_d` (`k=1`).") == "“a (`b`) `c_d`” need “c d”."


def test_the_table_of_groups(social):
    found = social.audit()
    rows = found.group_table().to_pylist()
    sizes = social.graph.sides[0].attributes["group"].sizes.tolist()
    assert [(row["group"], row["nodes"]) for row in rows] == [
        *zip(["a", "b", None], sizes, strict=True)
    ]
    assert {row["unknown_nodes"] for row in rows} == {sizes[-1]}
    assert sum(row["places"] for row in rows) == 10 * sum(sizes)
    ratios = [row["exposure_to_best"] for row in rows]
    assert max(ratios) == 1
    assert min(ratios) == pytest.approx(found.judged.attributes["group"].exposure_ratio.value)


def test_bands_are_shown_in_the_order_of_their_numbers(social):
    bands = ["under 9", "9 to under 25", "25 to under 100", "100 and over", "other"]
    ages = {name: bands[i % 5] for i, name in enumerate(social.graph.sides[0].ids.names)}
    html = social.audit(social.graph.with_attributes({"age": ages}), attributes=None).report()
    assert re.findall(f'<th scope="row">({"|".join(bands)})</th>', html) == 2 * bands


def test_a_notebook_shows_the_report_in_a_frame(whole_audit):
    frame = whole_audit._repr_html_()
    assert Page(frame).tags == ["iframe"] and escape(whole_audit.report()) in frame


def test_densities_show_large_groups_and_no_lone_node():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [40, 500, 29])
    z = rng.normal(size=(len(codes), 2))
    z[:40] = 0.05 * z[:40] + [1, 0]
    z[0] = -2
    tight, wide = densities(z, Attribute(("tight", "wide", "small"), codes), "raw")
    _, spots = ndimage.label([[level != "0" for level in row] for row in tight.rows])
    assert spots == 1 and wide.label == "wide"
