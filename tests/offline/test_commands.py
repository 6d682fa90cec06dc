import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from evenlink import Embedding, Recommender, save
from evenlink.model.targets import TargetReport
from evenlink_app.cli import main

PAGE = Path(__file__).parents[2] / "docs/python.md"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Gives the exit status or the error, and what was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evenlink_app.logs.configure", lambda: None)

    def run(line):
        monkeypatch.setattr("sys.argv", ["evenlink", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capfd.readouterr().out

    return run


@pytest.fixture
def ring(run):
    Path("e.csv").write_text("".join(f"{i},{(i + 1) % 200}\n" for i in range(200)))
    Path("a.csv").write_text("id,sex\n" + "".join(f"{i},{'fm'[i % 2]}\n" for i in range(200)))
    return "--edges e.csv --attributes a.csv"


def test_the_examples_in_the_docs(run):
    def blocks(language):
        return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.S | re.M)

    exec("\n".join(blocks("python")), names := {})
    assert (names["lists"].price < 30).all()
    assert names["scores"]["score"][0] > names["scores"]["score"][1]
    assert names["friends"].report.targets["group+group_2"]["exposure_ratio"].met
    assert names["after_a_restart"].targets() == names["home"].targets()
    assert names["analysis"].arms["new"].verdict == "better"
    assert len(set(names["clustered"].clustering.assignments[0])) == 6
    commands = re.findall(r"^evenlink ([^|\n]*)", blocks("sh")[0].replace("\\\n", ""), re.M)
    (listed, _), (audited, said) = map(run, commands)
    assert (listed, len(pd.read_csv("lists.csv"))) == (0, 300 * 5)
    assert (audited, said.split()[0]) in [(0, "no_disparity_found"), (4, "insufficient_data")]
    assert "<svg" in Path("report.html").read_text()


def test_a_saved_model_lists_as_the_library_does(run, model):
    save(model, "m")
    assert run("recommend --model m --nodes 61 --set k=3 --output l.jsonl") == (0, "")
    rows = map(json.loads, Path("l.jsonl").read_text().splitlines())
    expected = [item for item, _ in Recommender(model).recommend(61, 3)]
    assert [row["target"] for row in rows] == expected
    assert run("recommend --model m --set k=1")[1].count("\n") == 1 + 40


@pytest.mark.parametrize(
    ("steps", "requests", "status"),
    [((2, 3, 5, 4), 2000, 0), ((2, 4, 6, 8), 2000, 3), ((2, 3, 5, 4), 2, 4)],
)
def test_the_exit_status_tells_the_verdict(run, ring, steps, requests, status):
    rows = (
        f"{i},{i % 200},{(i + step + i // 200 % 2 * (status != 3) * 7) % 200},{rank}\n"
        for i in range(requests)
        for rank, step in enumerate(steps)
    )
    Path("log.csv").write_text("request,node,target,rank\n" + "".join(rows))
    found = run(f"audit {ring} --impressions log.csv first_rank=0 --json out.json")
    assert found[0] == status
    assert found[1].split()[0] == json.loads(Path("out.json").read_text())["verdict"]


@pytest.mark.parametrize(("named", "status"), [({"list_gap": 0.05}, 3), (None, 0)])
def test_only_a_named_target_that_is_missed_stops_the_lists(run, model, named, status):
    missed = {"sex": {"list_gap": {"asked": 0.05, "reached": 0.2, "met": False}}}
    options = Embedding(targets=named)
    save(replace(model, options=options, report=TargetReport(targets=missed)), "m")
    assert run("recommend --model m --output l.csv")[0] == status
    assert Path("l.csv").exists() == (not status)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--set k=0", "k: "),
        ("--set k", "NAME=VALUE"),
        ("--train method=magic", "no method"),
        ("--train 'targets={'", "not valid JSON"),
        ("--output l.txt", "must end in"),
        ("--output nowhere/l.csv", "cannot be written"),
        ("--attributes a.csv", "two files"),
        ("--attributes a.csv columns=age", "a.csv: `columns`"),
        ("--catalog other.csv", "other.csv: no id in the file"),
        ("--model e.csv", "no saved model"),
        ("--edges lost.csv", "lost.csv"),
    ],
)
def test_a_mistake_is_named(run, ring, more, cause):
    Path("other.csv").write_text("id,price\nx,1\n")
    assert cause in run(f"recommend {ring} {more}")[0]


def test_a_policy_file_holds_for_the_training_and_the_audit(run, ring):
    shares = {"sex": {"f": 0.2, "m": 0.8}}
    Path("p.json").write_text(json.dumps({"targets": {"shares": shares}}))
    balanced = "--train method=debayes --set balance=sex --output l.csv"
    assert run(f"recommend {ring} --policy p.json {balanced}")[0] == 0
    assert (pd.read_csv("l.csv")["target"] % 2).mean() == pytest.approx(0.8, abs=0.01)
    run(f"audit {ring} --policy p.json --train method=debayes --set systems=model --json a.json")
    assert json.loads(Path("a.json").read_text())["options"]["shares"] == shares
    Path("p.json").write_text('{"sides": "both"}')
    assert "p.json: sides" in run(f"audit {ring} --policy p.json")[0]
