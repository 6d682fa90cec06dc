import json

import pytest

from evenlink import Hybrid
from evenlink.audit import Gate
from tests.support.service import answer, refusal


def test_the_console_is_open_under_a_strict_policy(service):
    anyone = service.client(None)
    for path, kind in ("/", "text/html"), ("/console/pages/sign-in.js", "text/javascript"):
        response = anyone.get(path)
        assert response.status_code == 200
        assert response.headers["content-type"].startswith(kind)
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_the_console_is_told_the_measures(service):
    script = service.client(None).get("/console/definitions.js").text
    told = json.loads(script.removeprefix("export default ").removesuffix(";"))
    targets = {name: each["defaultTarget"] for name, each in told.items() if each["defaultTarget"]}
    assert targets == Hybrid().aims.limits()
    bounds = Gate.model_fields.keys() - {"verdict", "shares", "split"}
    assert {each["bound"] for each in told.values()} >= bounds


def test_the_frame_for_reports_allows_no_script(service):
    response = service.client(None).get("/console/report-frame.html")
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "sandbox" in policy and "script" not in policy


@pytest.mark.parametrize("path", ["", "nothing.js", "pages", "%2e%2e/routes.py", "%00"])
def test_nothing_else_is_open(service, path):
    refusal(service.client(None).get(f"/console/{path}"), 401)
    refusal(service.http.get(f"/console/{path}"), 404)


def test_the_console_is_no_part_of_the_api_document(service):
    paths = answer(service.http.get("/openapi.json"))["paths"]
    assert not [path for path in paths if path == "/" or path.startswith("/console")]
