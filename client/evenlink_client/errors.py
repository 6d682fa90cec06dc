"""What a call can raise."""

from contextlib import suppress
from typing import Self

import httpx

from evenlink_client.types import Job, Problem


class ClientError(Exception):
    """The base of the errors below."""


class ApiError(ClientError):
    """The service refused a request, or failed.

    `problem` is its problem document. `detail` names the cause and the remedy, `field` the option
    that settles it, if any, and `request_id` the request's lines in the service's log.
    """

    def __init__(self, problem: Problem, request_id: str | None = None) -> None:
        super().__init__(problem, request_id)
        self.problem = problem
        self.request_id = request_id
        self.status = problem["status"]
        self.detail = problem["detail"]
        self.field = problem.get("field")

    def __str__(self) -> str:
        return f"{self.status} {self.problem['title']}: {self.detail}"

    @classmethod
    def of(cls, response: httpx.Response) -> Self:
        """From an answer, which may also be a proxy's error page or a redirect."""
        problem: Problem = {
            "type": "about:blank",
            "title": response.reason_phrase,
            "status": response.status_code,
            "detail": "this answer is not evenlink's: check the address, and any proxy",
            "field": None,
            "choices": None,
            "erased": None,
        }
        if response.headers.get("content-type") == "application/problem+json":
            with suppress(ValueError):
                problem |= response.json()
        return cls(problem, response.headers.get("x-request-id"))


class Unreachable(ClientError):
    """No whole answer came. The `__cause__` is httpx's error."""


class JobFailed(ClientError):
    """A job failed or was cancelled. `job` is its last state."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        job = self.job
        return f"the {job['kind']} job {job['id']} did not succeed: {job['error'] or job['status']}"
