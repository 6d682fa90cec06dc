"""An audit of version 0.1.0 was judged under other rules. It keeps its verdicts, and says so."""

import json

_FIRST_RULES = (
    "The impact ratio, the list gap and the quality ratio decided them. Places were not weighted "
    "by rank, the quality ratio took no account of degree, and a small group, or under 80% of "
    "nodes with a value, prevented a pass."
)


def converted_audit(content: bytes) -> bytes | None:
    """None for an audit under later rules.

    One under the first rules may be in format 2 already, if an erasure in 0.2.0 rewrote it.
    """
    audit = json.loads(content)
    if audit.get("rules", 1) != 1:
        return None
    options = audit["options"]
    for system in audit["systems"].values():
        for fairness in system["attributes"].values():
            # Its limits were in the options alone.
            fairness["limits"] = {
                measure: options["max_list_gap" if measure == "list_gap" else "threshold"]
                for measure in fairness["rests_on"]
            }
    return json.dumps(audit | {"rules": 1, "earlier_rules": _FIRST_RULES}).encode()
