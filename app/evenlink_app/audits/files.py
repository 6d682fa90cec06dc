"""An audit is stored as one JSON file. Its report is drawn from that when it is asked for."""

from evenlink.audit import Audit, without_group
from evenlink_app.records.bundles import Bundle, ProductKind, register_bundles
from evenlink_app.records.erased import Erased
from evenlink_app.storage import Storage
from evenlink_app.tables.audits import AuditRecord

_FILE = "audit.json"


class AuditFiles(ProductKind[Audit]):
    """An audit names no node, but may name a group that only erased nodes were in."""

    name = "audit"
    table = AuditRecord

    def read(self, storage: Storage, bundle: Bundle) -> Audit:
        return Audit.model_validate_json(bytes(storage.read_file(bundle.path, _FILE)))

    def write(self, storage: Storage, path: str, content: Audit) -> None:
        storage.write(path, [(_FILE, content.model_dump_json().encode())])

    def held(self, bundle: Bundle, content: Audit, erased: Erased) -> Erased:
        return Erased([], erased.groups)

    def without(self, bundle: Bundle, content: Audit, erased: Erased) -> Audit:
        for attribute, label in erased.groups:
            content = without_group(content, attribute, label)
        return content


AUDITS = register_bundles(AuditFiles())
