"""Convert the files that version 0.1.0 wrote to format 2.

This describes both formats by itself, so that it stays right however the rest of the code changes.
"""

from evenlink_app.errors import Corrupt
from evenlink_app.logs import log
from evenlink_app.storage.stores import Store
from evenlink_migrations.format_1.audits import converted_audit
from evenlink_migrations.format_1.bundles import OldBundle, write_bundle
from evenlink_migrations.format_1.models import converted_model


def convert(store: Store, path: str) -> str:
    """Gives the path of the bundle in format 2: that of a new copy, unless it needs none.

    The old files stay whole, so a crash harms nothing. The sweep deletes them once no row points to
    them. The copy's name keeps the old one's count of erasures, so that an erasure that has yet to
    reach the old files rewrites the copy.
    """
    # The name is the same at each try, so a try writes over what a crash left of the last.
    new_path = f"{path}2"
    kind = path.rpartition("/")[2].partition("-")[0]
    try:
        old = OldBundle(store, path)
        if kind == "audit" and (audit := converted_audit(old.file("audit.json"))):
            write_bundle(store, new_path, {}, [("audit.json", audit)])
        elif old.format != 1:
            return path
        elif kind == "model":
            write_bundle(store, new_path, *converted_model(old))
        else:
            write_bundle(store, new_path, old.facts, old.files())
    except Corrupt as error:
        # It was of no use before either, and must not keep everything else from being served.
        log("a damaged file was not converted", error)
        return path
    return new_path
