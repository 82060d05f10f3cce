"""Cards for the places that Google Maps found and the answer names. Google's terms keep them out of storage."""

import re
from collections.abc import Iterator, Sequence

from parley.core.events import PlaceCard

SEARCH_PLACES = "search_places"
NOT_STORED = "Google Maps content is not stored."
MOST_CARDS = 6
_MOST_PER_SEARCH = 20
_MAPS_URL = re.compile(
    r"https://((www\.)?google\.com/maps([/?][!-~]*)?|(maps\.google\.com|maps\.app\.goo\.gl)([/?][!-~]*)?)"
)


def cards_in(result: object) -> list[PlaceCard]:
    """From the structured result of `search_places`. A place without an id, a name and a Maps URL has no card."""
    places = result.get("places") if isinstance(result, dict) else None
    return list(_cards(places))[:_MOST_PER_SEARCH] if isinstance(places, list) else []


def cards_for(answer: str, searches: Sequence[Sequence[PlaceCard]]) -> list[PlaceCard]:
    """The places that the answer names or links to, in its order. If it names none, those of the last search."""
    folded = answer.casefold()

    def position(card: PlaceCard) -> int | None:
        mention = rf"(?<![a-z0-9])({re.escape(card.title.casefold())}|{re.escape(card.url.casefold())})(?![a-z0-9])"
        return found.start() if (found := re.search(mention, folded)) else None

    named = sorted(
        ((at, card) for search in searches for card in search if (at := position(card)) is not None),
        key=lambda pair: pair[0],
    )
    chosen = [card for _, card in named] or (searches[-1] if searches else [])
    return list({(card.provider, card.place_id): card for card in chosen}.values())[:MOST_CARDS]


def _cards(places: list[object]) -> Iterator[PlaceCard]:
    for place in places:
        match place:
            case {
                "id": str(place_id),
                "attribution": {"title": str(attribution)},
                "googleMapsLinks": {"placeUrl": str(url)},
            } if place_id and _is_maps_url(url) and (title := attribution.removesuffix(" - Google Maps").strip()):
                yield PlaceCard(place_id=place_id, title=title, attribution=attribution, url=url)


def _is_maps_url(url: str) -> bool:
    # A browser would resolve the dots, and `/maps/../url?q=` is an open redirect.
    climbs = re.search(r"[/\\](\.|%2e){2}([/\\?#]|$)", url, re.IGNORECASE)
    return _MAPS_URL.fullmatch(url) is not None and not climbs
