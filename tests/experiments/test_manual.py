import pytest

from tests.support.service import ADMIN_KEY, answer
from tests.test_docs import ROOT, blocks


@pytest.mark.slow
def test_a_shop_beats_its_own_recommender_and_ships(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {"EVENLINK_URL": service.url, "EVENLINK_KEY": ADMIN_KEY, "no_proxy": "127.0.0.1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    exec("\n".join(blocks(ROOT / "docs/experiments.md", "python")), names := {})
    own, even = names["experiment"]["analysis"]["arms"].values()
    assert own["evenness"]["maker"]["verdicts"]["exposure_ratio"] == "disparity"
    assert even["evenness"]["maker"]["exposure_ratio"]["value"] > 0.8
    assert even["verdict"] == names["analysis"].arms["new"].verdict == "better"
    assert names["shop"].experiment(names["id"])["status"] == "shipped"
    assert "<svg" in (tmp_path / "experiment.html").read_text()
    answer(service.http.delete("/v1/graphs/lamps"), 204)
