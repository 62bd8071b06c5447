// The built-in text. Each fable keeps its two animals and its prize, which gives attention a job.
import { expand, type Grammar } from "./grammar.js";
import { Random } from "./random.js";

const grammar: Grammar = {
  fable: "{opening} {meeting} {request} {answer} {trouble} {ending}\nMoral: {moral}",
  animal: "fox|crow|hare|mouse|lion|frog|owl|goat|wolf|badger|heron|otter|tortoise|bear",
  food: "cheese|plum|loaf|fig|pear|walnut|melon|cake|turnip|berry",
  trait: "clever|proud|hungry|lazy|kind|young|old|greedy|quiet|brave|foolish|little",
  time: "One morning|One evening|Long ago|In the spring|On a cold night|At dawn|After the rain",
  place: `by the river|in the forest|under an oak|near the mill|on the hill|beside the well|
    in the meadow|behind the barn`,
  said: "said|cried|whispered|called|sighed",
  opening: `{time} the {trait} {hero} found a {prize} {place}.|
    {time} the {trait} {hero} was carrying a {prize} home.|
    {time} the {trait} {hero} sat {place} with a {prize}.`,
  meeting: `Along came a {trait} {other}.|A {trait} {other} was watching {place}.|
    Soon a {trait} {other} stopped to look.`,
  request: `"Will you share your {prize}?" asked the {other}.|
    "What a fine {prize}!" {said} the {other}.|
    "I have not eaten for {number} days," {said} the {other}.`,
  number: "two|three|four|five|seven",
  answer: `"This {prize} is mine," {said} the {hero}.|"Come back tomorrow," {said} the {hero}.|
    "Let us race for it," {said} the {hero}.|The {hero} laughed and hid the {prize}.`,
  trouble: `Then the wind blew, and the {prize} rolled away.|Then the {hero} fell asleep {place}.|
    But the {hero} slipped and dropped the {prize}.|Then a storm came, and the {hero} was afraid.`,
  ending: `The {other} took the {prize} and ran home.|
    The {other} helped the {hero}, and they shared the {prize}.|
    In the end the {hero} gave the {other} half of the {prize}.|
    So neither the {hero} nor the {other} had any supper.`,
  moral: `a friend is worth more than a {prize}.|never laugh at a hungry {other}.|
    what is shared is never lost.|keep one eye on your {prize}.|a kind word costs nothing.|
    even a {trait} {hero} can learn.`,
};

export function fables(count = 700): string {
  const random = new Random(1);
  return Array.from({ length: count }, () => {
    const hero = expand("animal", grammar, random);
    const other = random.pick(grammar.animal!.split("|").filter((animal) => animal !== hero));
    const cast = { hero, other, prize: expand("food", grammar, random) };
    return expand("fable", { ...grammar, ...cast }, random).replace(/\b(a) (?=[aeiou])/gi, "$1n ");
  }).join("\n\n");
}
