"""What the open data says of each emoji, and a plain look-up in it."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
PACKAGES = FOLDER / "node_modules"
NEWEST_VERSION = 15  # that most devices can show
COMPONENTS, FLAGS = 2, 9

# For each term, how well each emoji fits it.
Terms = dict[str, dict[str, float]]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'\w+)?", text.lower().replace("\u2019", "'"))


def bare(emoji: str) -> str:
    return emoji.replace("\ufe0f", "")


def read_package(path: str) -> Any:
    return json.loads((PACKAGES / path).read_text(encoding="utf-8"))


def is_offered(entry: dict[str, Any]) -> bool:
    """One form of each person will do, and of the flags those that are not of tiny places."""
    is_variant = "200D" in entry["hexcode"] and re.match(
        r"(wo)?m[ae]n\b|family|couple|kiss", entry["label"]
    )
    is_remote = entry.get("group") == FLAGS and re.search(r"Island|St\.|&|Territor", entry["label"])
    has_group = entry.get("group", COMPONENTS) != COMPONENTS
    return has_group and entry["version"] <= NEWEST_VERSION and not is_variant and not is_remote


def read_terms() -> Terms:
    keywords = {
        bare(emoji): words
        for emoji, words in read_package("emojilib/dist/emoji-en-US.json").items()
    }
    shortcodes = read_package("emojibase-data/en/shortcodes/github.json")
    terms: Terms = defaultdict(lambda: defaultdict(float))
    for entry in filter(is_offered, read_package("emojibase-data/en/data.json")):
        # The package also marks emoji that need no mark to be shown in colour.
        emoji = (
            bare(entry["emoji"])
            if entry["type"] == 1 and "-" not in entry["hexcode"]
            else entry["emoji"]
        )
        name = entry["label"].removeprefix("flag: ")
        codes = shortcodes.get(entry["hexcode"], [])
        sources = [
            ([name], 12.0),
            ([codes] if isinstance(codes, str) else codes, 4.0),
            (words_of(name), 3 / len(words_of(name) or [name])),
            (entry.get("tags", []), 1.0),
            (keywords.get(bare(emoji), []), 1.0),
        ]
        for texts, weight in sources:
            for text in texts:
                term = " ".join(words_of(text))
                is_country_code = entry["group"] == FLAGS and len(term) == 2
                if len(term) > 1 and not is_country_code:
                    terms[term][emoji] += weight
    return terms


def look_up(terms: Terms, phrase: str) -> list[str]:
    """The five that best fit the phrase's runs of words. A term that fits many counts less."""
    words = words_of(phrase)
    scores: dict[str, float] = defaultdict(float)
    for length in (1, 2, 3):
        for first in range(len(words) - length + 1):
            fits = terms.get(" ".join(words[first : first + length]), {})
            for emoji, weight in fits.items():
                scores[emoji] += length * weight / len(fits) ** 0.5
    return sorted(scores, key=lambda emoji: -scores[emoji])[:5]
