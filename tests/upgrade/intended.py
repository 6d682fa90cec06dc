"""The answers that have changed on purpose since d1c3e0a, and that no stored thing decides."""

_FOLDED_IN = "newcomer"


def leave_out_intended(question, then, now, bipartite):
    """Takes those parts out of the contents of a recorded answer and of today's.

    `bipartite` has the names of the graphs with two sides.
    """
    route = question[1].rpartition("/")[2]
    if route == "node" and question[2]["node"] == "Zoë, 007":
        # An access request now leaves out export rows of a node whose erasure is still waiting.
        del then["exports"]
    elif route == "clusters" and question[1].split("/")[3] in bipartite:
        # A side that lacks an attribute no longer counts as missing it.
        for cluster in then["clusters"]:
            del cluster["missing"]
    elif route == "scores":
        # A vector is folded in by sampling, when a model is loaded. The last pair has such a node.
        for content in then, now:
            assert content["scores"].pop() is not None
            content["explanations"].pop()
    elif route in ("recommendations", "similar"):
        for pair in zip(then.get("results", [then]), now.get("results", [now]), strict=True):
            _leave_out_folded_in(*pair)


def follow_the_policy(question, then, now, with_shares):
    """A gate has no shares of its own by default, and `balance` goes by a model's stated ones.

    `with_shares` has the ids of the models that state some.
    """
    body = question[3] if question[3:] and isinstance(question[3], dict) else {}
    if question[1].endswith("/schedule") and (gate := then.get("model", {}).get("gate")):
        if gate.get("shares") == "members":
            gate["shares"] = None
    elif body.get("balance") and body.get("model") in with_shares:
        for old, new in zip(then["results"], now["results"], strict=True):
            assert len(new.pop("items")) == len(old.pop("items"))


def withdraw_deleted_graphs(keys, graphs):
    """A key no longer names a graph that was deleted after the key was made."""
    names = {graph["name"] for graph in graphs}
    for key in keys["items"]:
        key["graphs"] = key["graphs"] and [name for name in key["graphs"] if name in names]


def _leave_out_folded_in(then, now):
    assert len(now["items"]) == len(then["items"])
    others = [
        [item for item in each["items"] if item["node"] != _FOLDED_IN] for each in (then, now)
    ]
    shared = 0 if then.get("node") == _FOLDED_IN else min(map(len, others))
    then["items"], now["items"] = (each[:shared] for each in others)
