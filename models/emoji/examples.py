"""Turns terms into texts as people type them: inflected, mistyped, and among other words."""

import random
from collections.abc import Iterator

from keywords import FOLDER, Terms, bare

BEFORE = """
i want|i need|i got|i have|i saw|i like|we had|we have|let's get|let's go|time for|look at the|
look at this|where is my|where is the|how about|what about|do you want|did you see the|
there is a|there's a|that's a|this is|it is|it's|i am|i'm|i'm so|i feel|feeling|so|very|really|
just|my|our|your|his|her|the|a|an|some|more|new|my new|a big|a little|two|lots of|can you|
can we|can i have|should we|who wants|anyone for|going to|going to the|went|went to the|at the|
on the|in the|off to|she is|he is|they are|we are|we were|you are|you're|she|he|they|we|i|i was|
that was|what a|such a|getting|having|making|buying|bought a|found a|about the|talking about|
ready for|waiting for|still|finally|oh|hey|well|ok so"""
AFTER = """
today|tonight|tomorrow|yesterday|later|now|right now|again|please|this morning|this afternoon|
this evening|this weekend|last night|last week|next week|next month|on monday|on saturday|
all day|all night|all morning|for you|for me|for us|for the kids|with you|with me|with friends|
with mom|with my brother|with the team|at home|at work|at my place|at five|outside|here|there|
everywhere|anyone|everyone|guys|too|already|so much|a lot|ever|time|is here|is great|was good|
are the best|for a while|for two hours|in the park|in town|of the year|i guess|i think|you know|
or what|though|soon|at last|!|!!|?|...|."""
KEY_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
VOWELS = "aeiouy"


def choices(listed: str) -> list[str]:
    return listed.replace("\n", "").split("|")


def inflected(word: str, draw: random.Random) -> str:
    for ending in ("ing", "ed", "s"):
        if word.endswith(ending) and len(word) > len(ending) + 3:
            word = word.removesuffix(ending)
            break
    ending = draw.choice(["s", "s", "ing", "ed"])
    if word[-1] == "y" and word[-2] not in VOWELS and ending != "ing":
        return word[:-1] + ("ies" if ending == "s" else "ied")
    if ending == "s":
        return (
            word[:-1] + "ves"
            if word.endswith(("lf", "af"))
            else word + ("es" if word.endswith(("s", "x", "h", "o")) else "s")
        )
    doubles = (
        len(word) <= 4
        and word[-1] not in VOWELS + "wx"
        and word[-2] in VOWELS
        and word[-3] not in VOWELS
    )
    return word.removesuffix("e") + word[-1] * doubles + ending


def mistyped(word: str, draw: random.Random) -> str:
    at = draw.randrange(1, len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    row = next((row for row in KEY_ROWS if letter in row), letter)
    near = VOWELS if letter in VOWELS else row[max(row.find(letter) - 1, 0) :][:3]
    return draw.choice(
        [
            head + tail,
            head + tail[:1] + letter + tail[1:],
            head + letter * draw.choice([2, 2, 4]) + tail,
            head + draw.choice(near) + tail,
        ]
    )


def as_typed(term: str, draw: random.Random) -> str:
    words = term.split()
    at = draw.randrange(len(words))
    if len(words[at]) >= 3 and words[at].isalpha() and draw.random() < 0.25:
        words[at] = inflected(words[at], draw)
    if len(words[at]) >= 4 and draw.random() < 0.3:
        words[at] = mistyped(words[at], draw)
    before = draw.choices(choices(BEFORE), k=draw.choice([0, 0, 1, 1, 1, 2]))
    return " ".join(before + words + draw.choices(choices(AFTER), k=draw.choice([0, 0, 1, 1, 2])))


def read_phrases(spellings: dict[str, str]) -> Iterator[tuple[str, str]]:
    for line in (FOLDER / "phrases.txt").read_text(encoding="utf-8").splitlines():
        emoji, phrases = line.split(" ", 1)
        yield from ((phrase, spellings[bare(emoji)]) for phrase in phrases.split(" | "))


def make_examples(terms: Terms) -> Iterator[tuple[str, str]]:
    """A term that fits several emoji gets each in turn, so the model learns their shares."""
    draw = random.Random(0)
    spellings = {bare(emoji): emoji for fits in terms.values() for emoji in fits}
    phrases = list(read_phrases(spellings))
    common = {emoji for _, emoji in phrases}
    fillers = {word for phrase in choices(BEFORE) + choices(AFTER) for word in phrase.split()}
    for term, fits in terms.items():
        weights = [(weight * (2 if emoji in common else 1)) ** 2 for emoji, weight in fits.items()]
        # Names get more texts than passing mentions do. A filler means something only on its own.
        texts = 2 if term in fillers else round(12 * max(weights) ** 0.25)
        for emoji in draw.choices(list(fits), weights, k=texts):
            yield term if term in fillers else as_typed(term, draw), emoji
    for phrase, emoji in phrases:
        yield from ((as_typed(phrase, draw), emoji) for _ in range(70))
    for emoji in spellings.values():
        yield from ((text, emoji) for text in (emoji, emoji, as_typed(emoji, draw)))
