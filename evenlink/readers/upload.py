"""A file that is being read, with all that a format's reader needs."""

import codecs
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.options import Options
from evenlink.readers.reading import Reading
from evenlink.readers.table import require_within

BLOCK_CHARACTERS = 1 << 20  # Text is read a block at a time, which bounds the memory.
MAX_LINE_CHARACTERS = 1 << 22
BOMS = {
    "utf-8-sig": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


@dataclass(frozen=True)
class Upload:
    path: Path
    filename: str
    options: Options
    bipartite: bool
    max_bytes: int
    reading: Reading
    resources: ExitStack  # Closed once the table has been read.

    def start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(1 << 16)

    def encoding(self, declared: str = "utf-8") -> str:
        start = self.start()
        marked = (name for name, bom in BOMS.items() if start.startswith(bom))
        return next(marked, self.options.encoding or declared)

    def pieces(self, declared: str = "utf-8") -> Iterator[str]:
        """The text, for formats in which lines mean nothing."""
        file = self._open(declared)
        return iter(lambda: file.read(BLOCK_CHARACTERS), "")

    def blocks(self, first_size: int = 0, skip: int = 0) -> Iterator[str]:
        """The text after `skip` lines, in whole lines that end in "\\n", but perhaps the last."""
        file = self._open("utf-8")
        list(islice(file, skip))
        size = first_size or BLOCK_CHARACTERS
        while start := file.read(size):
            end = file.readline(MAX_LINE_CHARACTERS)
            if len(end) == MAX_LINE_CHARACTERS:
                raise TooLarge(f"a line has over {len(end):,} characters: put each row on its own")
            if "\0" in (block := start + end):
                raise InvalidInput(
                    "the file has a NUL character: remove it, set `encoding` if the file is UTF-16 "
                    "without a BOM (utf-16-le), or send a table if it is binary",
                    field="encoding",
                )
            # Files joined end to end keep the BOM of each.
            yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
            size = BLOCK_CHARACTERS

    def lines(self) -> Iterator[tuple[list[str], range]]:
        """Each block's lines, and their numbers."""
        numbers = range(1)
        for block in self.blocks():
            lines = block.removesuffix("\n").split("\n")
            yield lines, (numbers := range(numbers.stop, numbers.stop + len(lines)))

    def check_size(self, unpacked: int) -> None:
        require_within(unpacked, self.max_bytes)

    def _open(self, declared: str) -> TextIO:
        self.reading.encoding = self.encoding(declared)
        return self.resources.enter_context(self.path.open(encoding=self.reading.encoding))
