"""Someone at the console, and a record of all that their browser did."""

import re

from tests.support.service import answer, as_csv

REFUSED = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")
OPTIONAL = re.compile(r"/(schedule|monitor|policy)$")
API_SPEAK = re.compile(r"`|\b(PUT|POST|PATCH|If-Match|JSON such|should match)\b|\w=\w|[{}]")
UNEXPLAINED = """terms => terms
    .filter(term => !term.closest('section, main').innerText.includes(term.title))
    .map(term => term.textContent)"""


def new_key(service, *scopes, **more):
    return answer(service.http.post("/v1/keys", json={"scopes": scopes, **more}), 201)


def page_of(remote, *rest):
    return "/".join(["#/graphs", remote.name, *rest])


class Visitor:
    def __init__(self, page, origin):
        self.page, self.origin = page, origin
        self.errors, self.addresses, self.keys = [], [], []
        # Chromium logs every refusal as an error, so a test lists the statuses that it provokes.
        self.refusals = []
        page.on("console", self._log)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("framenavigated", lambda frame: self.addresses.append(frame.url))
        page.on("dialog", lambda alert: self.errors.append(alert.message) or alert.dismiss())
        page.context.on("request", lambda request: self.addresses.append(request.url))

    def _log(self, message):
        if message.type == "error":
            refused = REFUSED.match(message.text)
            # A graph that has no schedule, monitor or policy says so with a 404.
            if not (refused and refused[1] == "404" and OPTIONAL.search(message.location["url"])):
                self.errors.append(int(refused[1]) if refused else message.text)

    def check(self):
        assert self.errors == self.refusals
        for address in self.addresses:
            assert address.removeprefix("blob:").startswith(f"{self.origin}/"), address
            assert not any(key in address for key in self.keys), address

    def sign_in(self, key):
        self.keys.append(key)
        self.field("API key").fill(key)
        self.page.keyboard.press("Enter")

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator("section").filter(has=heading)

    def choose_file(self, holding, rows):
        """Gives the form."""
        label = f"File of {holding}"
        file = {"name": "upload.csv", "mimeType": "text/csv", "buffer": as_csv(rows)}
        self.field(label).set_input_files(file)
        return self.page.locator("form").filter(has=self.page.get_by_label(label))

    def preview(self, holding, rows):
        self.choose_file(holding, rows).get_by_role("button", name="Preview").click()

    def unfold(self, title):
        self.page.get_by_text(title, exact=True).first.click()

    def agree(self, answer):
        """Gives the question's text."""
        dialog = self.page.get_by_role("dialog")
        question = dialog.inner_text()
        dialog.get_by_role("button", name=answer, exact=True).click()
        return question

    def merge(self, attribute, labels, name):
        self.button(f"Merge groups of {attribute}").click()
        for label in labels:
            self.field(label).check()
        self.field("Name of the merged group").fill(name)
        self.agree("Merge them")

    def refusal(self):
        """Its text, which must be for people rather than programs."""
        text = self.page.get_by_role("alert").inner_text()
        assert not API_SPEAK.search(text), text
        return text

    def listed(self, title):
        return self.card(title).locator(".entry .name > bdi")

    def unexplained(self):
        """The measures whose meaning their card gives on hover alone."""
        return self.page.locator("abbr").evaluate_all(UNEXPLAINED)

    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
