"""A model of format 1 had one fixed formula. This gives the components that it amounts to."""

import io
from typing import Any

import numpy as np

from evenlink.arrays import Array
from evenlink_migrations.format_1.bundles import Facts, Files, OldBundle

Arrays = dict[str, Array]
# Format 2 pads each vector with zeros to a multiple of this width.
_LANES = 32


def converted_model(old: OldBundle) -> tuple[Facts, Files]:
    """The arrays of the model's graph are the same in both formats."""
    arrays = {name.removesuffix(".npy"): np.load(io.BytesIO(file)) for name, file in old.files()}
    facts = dict(old.facts)
    sides = range(facts["sides"])
    ones = [1.0 for _ in sides]
    # Format 1 stored None for "all attributes", whose meaning a later upload would change.
    names = [name for side in sides for name, _ in facts[f"side{side}_attributes"]]
    options = facts["options"] | {"attributes": list(dict.fromkeys(names))}
    eigenvalues = facts.pop("eigenvalues", None)
    components: list[Facts] = []

    def take(**old_names: str) -> list[Arrays]:
        """Each side's arrays with these old names, under their new ones."""
        return [
            {name: arrays.pop(f"side{side}_{was}") for name, was in old_names.items()}
            for side in sides
        ]

    def add(kind: str, rows: list[Arrays], others: Arrays, **values: Any) -> None:
        prefix = f"component{len(components)}_"
        for side, own in enumerate(rows):
            arrays.update({f"{prefix}side{side}_{name}": array for name, array in own.items()})
        arrays.update({prefix + name: array for name, array in others.items()})
        row_names = [list(own) for own in rows]
        components.append(
            {"kind": kind, "rows": row_names, "arrays": list(others), "values": values}
        )

    priors = take(oblivious="oblivious_a", biased="biased_a", leanings="biased_b")
    add("priors", priors, {}, smoothing=options["prior_smoothing"], group_weights=ones)
    vectors = [own["vectors"] for own in take(vectors="z")]
    rows = [_padded(each) for each in vectors]
    shape = {"dimensions": vectors[0].shape[1], "weights": ones}
    if eigenvalues is None:
        add("conditional_embedding", rows, {}, **shape, fair=options["method"] == "debayes")
    else:
        add("spectral_embedding", rows, {}, **shape, fair=options["fair"])
        add("clustering", take(cluster="cluster"), {"eigenvalues": np.array(eigenvalues)})
    add("parity", take(), {"shifts": arrays.pop("parity")})

    facts |= {"options": options, "offsets": [facts["offsets"]], "report": None}
    files = ((f"{name}.npy", _npy(array)) for name, array in arrays.items())
    return facts | {"components": components}, files


def _padded(vectors: Array) -> Arrays:
    padded = np.pad(vectors.astype(np.float32), [(0, 0), (0, -vectors.shape[1] % _LANES)])
    return {"vectors": padded, "half_squares": np.einsum("ij,ij->i", padded, padded) / 2}


def _npy(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(array))
    return file.getvalue()
