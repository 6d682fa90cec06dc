"""A small MovieLens: viewers and films whose ids overlap, with times, ages and titles."""

import numpy as np

from tests.support.service import Remote, answer, as_csv

VIEWERS, FILMS = range(1, 161), range(1, 121)
GENRES = "Comedy", "Drama", "Horror"
BANDS = ["under 9", "9 to under 18", "18 to under 35", "35 and over"]


def viewings(viewers=VIEWERS, taste=6.0):
    rng = np.random.default_rng(0)
    films = np.array(FILMS)
    for viewer in viewers:
        liking = np.where(films % 3 == viewer % 3, taste, 1.0)
        for step, film in enumerate(rng.choice(films, 12, replace=False, p=liking / liking.sum())):
            yield viewer, film, 1_700_000_000 + 86_400 * step + viewer


def viewers():
    rows = [(viewer, 5 + viewer * 7 % 60, "FM"[viewer % 2]) for viewer in VIEWERS]
    return [("id", "age", "gender"), *rows]


def films():
    rows = [(n, f"Film {n}", f"{GENRES[n % 3]}|Classic", 1980 + n % 40) for n in FILMS]
    return [("id", "title", "genres", "year"), *rows]


def open_cinema(service):
    edges = as_csv([("user", "item", "time"), *viewings()])
    remote = Remote(service, answer(service.post_graph(edges, "bipartite"), 201)["name"])
    answer(remote.upload("attributes", viewers(), bins='{"age": [9, 18, 35]}'))
    answer(remote.upload("catalog", films(), separators='{"genres": "|"}'))
    return remote
