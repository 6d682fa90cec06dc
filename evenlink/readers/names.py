"""Column names, and the ones that say what a column holds."""

import re
import unicodedata
from typing import Literal

from evenlink.errors import InvalidInput

MAX_NAME_LENGTH = 100
EARLIER_TIMES = "earlier_times"
"""The column of a download that lists a pair's times before its latest."""
Side = Literal["user", "item"]

# All as `stem` gives them, so "user" stands for user_id, UserID and user_id:token too.
USERS = {"user", "customer"}
ITEMS = {"item", "product", "movie", "job"}
# These yield to the names above, and are too ordinary as words to show a header by themselves.
OTHER_USERS = {"uid", "visitor", "reviewer", "member", "student", "client", "buyer", "viewer"}
OTHER_USERS |= {"listener", "reader", "player", "shopper", "subscriber", "applicant", "candidate"}
OTHER_USERS |= {"household"}
OTHER_ITEMS = {"iid", "asin", "sku", "isbn", "stockcode", "book", "film", "track", "song", "artist"}
OTHER_ITEMS |= {"course", "article", "video", "game", "app", "business", "venue", "recipe"}
SOURCES = USERS | {"source", "src", "from", "start", "follower", "sender"}
SOURCES |= {"node1", "user1", "id1", "nodea", "usera"}
TARGETS = ITEMS | {"target", "dst", "dest", "destination", "tgt", "to", "end", "friend"}
TARGETS |= {"followee", "followed", "following", "receiver", "recipient"}
TARGETS |= {"node2", "user2", "id2", "nodeb", "userb"}
IDS = USERS | ITEMS | {"id", "node", "person", "member"}
ATTRIBUTES = {"gender", "sex", "age", "ethnicity", "race", "country", "region", "occupation"}
TYPES = {"type", "event", "eventtype", "eventname", "action", "behavior", "behaviortype", "kind"}
KNOWN = SOURCES | TARGETS | IDS | ATTRIBUTES
KNOWN |= {"weight", "rating", "name", "label", "timestamp", "title", "price"}

ENTITY = "user|node|item|person|member|account"
END_OF_EDGE = re.compile(rf"({ENTITY})?(source|src|from|start|target|dst|to|end)({ENTITY})?(id)?")
# What pandas, R and spreadsheets call a column of row numbers that has no name of its own.
UNNAMED = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|index|\.\.\.\d+|row\.?names|#|")
KEY = re.compile(r"[_ .-](?i:id|key)\b|[a-z]I[dD]\b")
# RecBole and Neo4j write a column's type after its name.
TYPE_SUFFIX = re.compile(r"(?<=.):(token|float|int|long|double|boolean|string)(_seq|\[\])?$")
OTHER_WIDTH = re.compile("[\uff00-\uffef]+")


def fold(text: str) -> str:
    """Text as it is compared: trimmed, single-spaced, case-folded, NFC and of the usual width."""
    spaced = " ".join(text.split())
    narrow = OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), spaced)
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", narrow).casefold())


def clean_name(text: str, field: str = "nodes") -> str:
    """The canonical form of an attribute's or a property's name, which `field` can change."""
    name = fold(text)
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable() or "+" in name:
        raise InvalidInput(
            f"{text[:40]!r} is no name: give 1 to {MAX_NAME_LENGTH} printable characters, with no "
            "'+', which joins names in an intersection",
            field,
        )
    return name


def untyped(name: str) -> str:
    return TYPE_SUFFIX.sub("", fold(name))


def stem(name: str) -> str:
    """A name less its punctuation, its type, and padding such as `_id` or `_node`."""
    letters = re.sub(r"[\s_.-]|[:(].*", "", fold(name).lstrip("#%:~"))
    if end := END_OF_EDGE.fullmatch(letters):
        return end[2]
    return re.sub(r"(?<=..)id$", "", letters)


def words(name: str) -> list[str]:
    """`unixReviewTime` and `Book-Rating` as their words, of which there is at least one."""
    return re.findall(r"[^\W_]+", untyped(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))) or [""]


def column_number(name: str) -> int | None:
    """The index that `2` or `column_2` stands for."""
    found = re.fullmatch(r"(?:column_)?([1-9][0-9]{0,4})", fold(name))
    return int(found[1]) - 1 if found else None


def is_unnamed(name: str) -> bool:
    return bool(UNNAMED.fullmatch(fold(name)))


def side_of(name: str) -> Side | None:
    """Whether a column's name is one for users or for items, as in `movieId` or `:ID(Movie)`."""
    said = {stem(name), words(name)[-1]}
    if said & (USERS | OTHER_USERS):
        return "user"
    return "item" if said & (ITEMS | OTHER_ITEMS) else None
