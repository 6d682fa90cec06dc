"""Read edges, attributes, catalogues and impressions, from files and frames alike.

`formats.py` opens any source as a `Table`, and one `read_` function for each role finds its columns
and reads their cells. `docs/files.md` gives the rules.
"""

from evenlink.readers.attributes import AttributeFile, AttributeTable, read_attributes
from evenlink.readers.catalog import CatalogFile, read_catalog
from evenlink.readers.edges import EdgeFile, read_edges
from evenlink.readers.first_rows import FirstRows, read_first_rows
from evenlink.readers.impressions import ImpressionLog, read_impressions
from evenlink.readers.labelling import Labelling
from evenlink.readers.names import clean_name
from evenlink.readers.options import (
    AttributeOptions,
    CatalogOptions,
    EdgeOptions,
    ImpressionOptions,
)
from evenlink.readers.reading import Reading
from evenlink.readers.times import parse_time

__all__ = [
    "AttributeFile",
    "AttributeOptions",
    "AttributeTable",
    "CatalogFile",
    "CatalogOptions",
    "EdgeFile",
    "EdgeOptions",
    "FirstRows",
    "ImpressionLog",
    "ImpressionOptions",
    "Labelling",
    "Reading",
    "clean_name",
    "parse_time",
    "read_attributes",
    "read_catalog",
    "read_edges",
    "read_first_rows",
    "read_impressions",
]
