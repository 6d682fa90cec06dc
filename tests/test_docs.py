"""The docs' commands work, and their links lead somewhere."""

import doctest
import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from evenlink.model.component import COMPONENTS
from evenlink.model.method import methods
from evenlink_app.settings import Settings
from tests.support.graphs import named_edges
from tests.support.service import ADMIN_KEY, answer, as_csv, environment, free_port

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "evenlink").rglob("*.py"))
    if ">>>" in path.read_text()
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def follow(page, service, folder):
    """Runs all of a page's shell commands, with the guide's helpers."""
    env = os.environ | {"EVENLINK_URL": service.url, "EVENLINK_ADMIN_KEY": ADMIN_KEY}
    helpers = blocks(ROOT / "docs/guide.md", "sh")[0]
    script = "\n".join([helpers, *blocks(ROOT / "docs" / page, "sh")])
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    assert '"failed"' not in done.stdout


def follow_in_python(page, service, folder, monkeypatch):
    """Runs all of a page's Python, and gives the names that it defined."""
    monkeypatch.chdir(folder)
    variables = {"EVENLINK_URL": service.url, "EVENLINK_KEY": ADMIN_KEY, "no_proxy": "127.0.0.1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    exec("\n".join(blocks(ROOT / "docs" / page, "python")), names := {})
    return names


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.slow
def test_the_grocers_first_hour(service, tmp_path, monkeypatch):
    names = follow_in_python("groceries.md", service, tmp_path, monkeypatch)
    shop, sales = names["shop"], names["sales"]
    assert names["model"]["targets"]["brand"]["exposure_ratio"]["met"]

    bought = set(sales.product_id[(sales.household_id == 900) & (sales.week >= 33)].astype(str))
    home, again = (shop.recommend(900, surface=name)["items"] for name in ("home", "again"))
    assert len({entry["properties"]["product_type"] for entry in home}) == len(again) == 6
    assert {entry["node"] for entry in again} <= bought

    plain, agreed = names["experiment"]["analysis"]["arms"].values()
    ratios = [arm["evenness"]["brand"]["exposure_ratio"]["value"] for arm in (plain, agreed)]
    assert ratios[0] + 0.1 < ratios[1]
    assert min(plain["events"]["count"], agreed["events"]["count"]) > 3000

    verdicts = {name: each["verdict"] for name, each in names["audit"]["surfaces"].items()}
    assert verdicts == {"home": "no_disparity_found", "again": "no_disparity_found"}
    visits = sales[sales.week.between(49, 52)].groupby("week").household_id.nunique().sum()
    assert names["audit"]["surfaces"]["home"]["lists"] == visits
    for report in "experiment.html", "december.html":
        assert "<svg" in (tmp_path / report).read_text()
    shop.delete()


@pytest.mark.servers
def test_the_guide(service, tmp_path):
    follow("guide.md", service, tmp_path)
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert len((tmp_path / "lists.csv").read_text().splitlines()) == 1 + 300 * 10


@pytest.mark.servers
def test_from_logs_to_a_report(service, tmp_path):
    follow("monitoring.md", service, tmp_path)
    assert "<svg" in (tmp_path / "report.html").read_text()
    metrics = service.http.get("/metrics").text
    (rules,) = blocks(ROOT / "docs/monitoring.md", "yaml")
    assert all(f"# TYPE {name} gauge" in metrics for name in re.findall(r"evenlink_\w+", rules))
    answer(service.http.delete("/v1/graphs/library"), 204)


@pytest.mark.servers
def test_from_few_labels_to_a_verdict(service, tmp_path):
    follow("labels.md", service, tmp_path)
    first, last = (
        json.loads((tmp_path / f"{name}.json").read_text()) for name in ("first", "last")
    )
    assert (first["verdict"], last["verdict"]) == ("insufficient_data", "no_disparity_found")
    answer(service.http.delete("/v1/graphs/shelf"), 204)


@pytest.mark.servers
def test_the_surfaces(service, tmp_path):
    follow("surfaces.md", service, tmp_path)
    assert answer(service.http.get("/v1/graphs/books/policy"))["live_model_fitted"]
    answer(service.http.delete("/v1/graphs/books"), 204)


@pytest.mark.servers
def test_the_readme(tmp_path, people):
    """Its commands run as they stand, but on a free port and in the environment that exists."""
    script = "\n".join(blocks(ROOT / "README.md", "sh"))
    for target in re.findall(r"^make (\w+)", script, re.M):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    port = free_port()
    script = script.replace("evenlink serve", f"evenlink serve --port {port}")
    script = script.replace("localhost:8000", f"localhost:{port}")
    script = f"make() {{ :; }}; trap 'kill $!; wait' EXIT\n{script}"
    (tmp_path / ".venv").symlink_to(sys.prefix)
    names = people.sides[0].ids.names
    edges = [("source", "target"), *named_edges(people), ("ana", names[0])]
    genders = [("id", "gender"), *((name, "fm"[n % 2]) for n, name in enumerate(names))]
    (tmp_path / "edges.csv").write_bytes(as_csv(edges))
    (tmp_path / "people.csv").write_bytes(as_csv(genders))
    command = ["timeout", "400", "bash", "-euo", "pipefail", "-c", script]
    env = environment(tmp_path, no_proxy="localhost")
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    *_, job, listed = done.stdout.splitlines()
    assert json.loads(job)["promoted"] and len(json.loads(listed)["items"]) == 10


def test_every_setting_is_described():
    described = re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/operating.md").read_text(), re.M)
    assert {name.upper() for name in Settings.model_fields} <= set(described)


def test_the_method_in_the_docs_is_the_one_that_is_tested_as_a_plug_in():
    shown = blocks(ROOT / "docs/development.md", "python")[0]
    assert shown in (ROOT / "tests/support/toy_method.py").read_text()


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_the_examples_in_docstrings(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # An example may register a method or a component, which other tests must not meet.
    with mock.patch.dict(methods()), mock.patch.dict(COMPONENTS):
        results = doctest.testmod(importlib.import_module(module))
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().split("## Docs")[1]
    assert set(re.findall(r"docs/(\w+\.md)", table)) == {p.name for p in ROOT.glob("docs/*.md")}


def test_the_source_names_only_pages_that_exist():
    for folder in "evenlink", "app", "worker", "client", "benchmarks":
        for file in (ROOT / folder).rglob("*.py"):
            for page in re.findall(r"docs/\w+\.md", file.read_text()):
                assert (ROOT / page).exists(), file
