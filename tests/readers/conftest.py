from itertools import compress

import pytest

from evenlink.errors import InvalidInput
from evenlink.graph.edges import EdgeRules
from evenlink.readers import AttributeOptions, EdgeOptions, read_attributes, read_edges


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def edge_file(saved):
    def read(content, bipartite=False, filename=None, max_bytes=1 << 30, **options):
        path, options = saved(content), EdgeOptions(**options)
        return read_edges(
            path, options, bipartite=bipartite, filename=filename, max_bytes=max_bytes
        )

    return read


@pytest.fixture
def pairs(edge_file):
    def read(content, **options):
        sources, targets, _, weights = edge_file(content, **options).all_rows
        found = list(zip(sources.to_pylist(), targets.to_pylist(), strict=True))
        if "min_weight" not in options:
            return found
        return list(compress(found, EdgeRules(float(options["min_weight"])).is_edge(weights)))

    return read


@pytest.fixture
def attribute_file(saved):
    return lambda content, **options: read_attributes(saved(content), AttributeOptions(**options))


@pytest.fixture
def groups(attribute_file):
    def read(content, **options):
        table = attribute_file(content, **options).attributes
        return {
            name: dict(zip(table.ids.to_pylist(), labels.to_pylist(), strict=True))
            for name, labels in table.labels.items()
        }

    return read


@pytest.fixture
def refusal():
    def of(read, *arguments, **options):
        with pytest.raises(InvalidInput) as raised:
            read(*arguments, **options)
        return raised.value

    return of


@pytest.fixture(params=["head", "blocks", "small blocks"])
def any_parser(request, monkeypatch):
    """Sends the rows of a small file down each of the paths that those of a large one take."""
    if request.param != "head":
        monkeypatch.setattr("evenlink.readers.table.SAMPLE_ROWS", 6)
    if request.param == "small blocks":
        monkeypatch.setattr("evenlink.readers.upload.BLOCK_CHARACTERS", 5)
        monkeypatch.setattr("evenlink.readers.delimited.FIRST_BLOCK_CHARACTERS", 40)
