import pytest

from tests.support.service import answer
from tests.test_docs import follow_in_python


@pytest.mark.slow
def test_a_shop_beats_its_own_recommender_and_ships(service, tmp_path, monkeypatch):
    names = follow_in_python("experiments.md", service, tmp_path, monkeypatch)
    own, even = names["experiment"]["analysis"]["arms"].values()
    assert own["evenness"]["maker"]["verdicts"]["exposure_ratio"] == "disparity"
    assert even["evenness"]["maker"]["exposure_ratio"]["value"] > 0.8
    assert even["verdict"] == "better"
    assert names["shop"].experiment(names["id"])["status"] == "shipped"
    assert "<svg" in names["shop"].experiment_report(names["id"])
    answer(service.http.delete("/v1/graphs/lamps"), 204)
