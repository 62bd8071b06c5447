import type { Random } from "./random.js";

/** For each name, its choices, divided by bars. A choice may hold other {names}. */
export type Grammar = Record<string, string>;

export function expand(name: string, grammar: Grammar, random: Random): string {
  const choices = grammar[name];
  if (choices === undefined) throw new Error(`the grammar has no rule '${name}'`);
  return random
    .pick(choices.split("|"))
    .trim()
    .replace(/\{(\w+)\}/g, (_, inner: string) => expand(inner, grammar, random));
}
