import json
import os
import subprocess

import pytest

from tests.console.visitor import page_of
from tests.support.graphs import named_edges
from tests.support.service import ADMIN_KEY, answer

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
SHELL = 'it\'s "$(echo no)" `echo no` \\ &k=1#'
LABELS = MARKUP, "__proto__", "w" * 80


def run(line):
    """What a shell makes of a curl line that a page shows."""
    assert ADMIN_KEY not in line
    env = {"PATH": os.environ["PATH"], "EVENLINK_KEY": ADMIN_KEY}
    done = subprocess.run(["sh", "-c", line], env=env, capture_output=True, check=True, timeout=60)
    return json.loads(done.stdout)


def test_ids_and_labels_stay_text_on_every_page_of_a_phone(visit, expect, service, people):
    ids = {node: f"{MARKUP}{SHELL}{node}" for node in people.sides[0].ids.names}
    remote = service.upload([(ids[u], ids[v]) for u, v in named_edges(people)])
    groups = [(node, LABELS[place % 3]) for place, node in enumerate(ids.values())]
    answer(remote.upload("attributes", [("id", MARKUP), *groups]))
    details = [(node, f"{MARKUP}{place}", MARKUP) for place, node in enumerate(ids.values())]
    answer(remote.upload("catalog", [("id", "title", SHELL), *details]))
    model = remote.train("fair_sc", clusters=2)
    audit = remote.run("audits", systems=["model"])["result"]
    first, second = list(ids.values())[-2:]
    answer(remote.post("hidden", add=[first]))
    answer(remote.post("blocks", add=[[first, second]]))
    answer(remote.put("surfaces/home", boosts=[{"filter": {SHELL: MARKUP}, "times": 2}]))
    arms = [{"name": "old"}, {"name": "new"}]
    started = answer(remote.post("experiments", surface="home", arms=arms), 201)
    experiment = f"experiments/{started['id']}"
    answer(remote.post("recommendations", nodes=list(ids.values()), surface="home"))
    remote.run(f"{experiment}/analyses")

    visitor = visit(page_of(remote, "overview"), width=360)
    page = visitor.page
    pages = {"Data": "data", "Models": "models", "Audits": "audits"}
    pages |= {"Hidden and blocked": "hidden", "home": "surfaces/home"}
    pages[f"Fair clustering {model[-6:]}"] = f"models/{model}"
    pages["Experiment on home"] = experiment
    for title, address in ({remote.name: "overview"} | pages | {"Explore": "explore"}).items():
        page.goto(f"{service.url}/{page_of(remote, address)}")
        expect(page.locator("h1")).to_have_text(title)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        assert not visitor.overflows(), title
        assert visitor.unexplained() == []

    node, card = visitor.field("Id").input_value(), visitor.card("Served now")
    served = answer(remote.get("recommendations", node=node, fields="title", because=True))
    titles = [each["properties"]["title"] for each in served["items"]]
    expect(visitor.listed("Served now")).to_have_text(titles)
    assert run(card.locator("pre").text_content())["items"] == served["items"]

    page.goto(f"{service.url}/{page_of(remote, 'audits', audit)}")
    report = page.frame_locator("iframe")
    expect(report.locator("main")).to_contain_text(MARKUP)
    assert report.locator("img[src=x]").count() == page.locator("main img").count() == 0
    # The copy for printing keeps the heat map's colours, though the page bans inline styles.
    shade = "cell => getComputedStyle(cell).backgroundColor"
    on_screen = report.locator("td[style]").first.evaluate(shade)
    assert page.locator(".on-paper td[style]").first.evaluate(shade) == on_screen
    assert not visitor.overflows()
