// What utf8proc and PCRE2 do natively, by JavaScript's own tables.

/** Unicode folds dotless i to itself, and Cherokee to its capitals. */
function foldCase(character: string): string {
  if (character === "ı") return character;
  const upper = character.toLowerCase().toUpperCase();
  return /\p{Script=Cherokee}/u.test(upper)
    ? upper
    : Array.from(upper, (each) => each.toLowerCase()).join("");
}

const changing = /[\p{Changes_When_NFKC_Casefolded}\p{Changes_When_Casemapped}]/gu;
const invisible = /(?!\p{Cn})\p{Default_Ignorable_Code_Point}/gu;

/** `form` is a UnicodeForm of src/io/unicode.h. Like utf8proc, it folds before it reorders marks. */
export function mapUnicode(text: string, form: number): string {
  if (form === 0) return text.normalize("NFC");
  const [apart, together] = form === 1 ? ["NFD", "NFC"] : ["NFKD", "NFKC"];
  return (form === 1 ? text : text.replace(invisible, ""))
    .replace(changing, (character) => Array.from(character.normalize(apart), foldCase).join(""))
    .normalize(together);
}

const categories = Object.entries({
  L: /\p{L}/u,
  M: /\p{M}/u,
  N: /\p{N}/u,
  Z: /[\p{Z}\p{Cc}]/u,
  P: /\p{P}/u,
  S: /\p{S}/u,
});

export function categoryOf(code: number): number {
  const character = String.fromCodePoint(code);
  return (categories.find(([, pattern]) => pattern.test(character))?.[0] ?? "C").charCodeAt(0);
}

/** PCRE's classes are Unicode's, and JavaScript's only ASCII. */
const classes: Record<string, string> = {
  s: "\\p{White_Space}",
  d: "\\p{Nd}",
  w: "\\p{L}\\p{N}\\p{Mn}\\p{Pc}",
};
const word = `[${classes.w ?? ""}]`;
const boundaries: Record<string, string> = {
  b: `(?:(?<=${word})(?!${word})|(?<!${word})(?=${word}))`,
  B: `(?:(?<=${word})(?=${word})|(?<!${word})(?!${word}))`,
};
const patternItem = /\\[xpP]\{[^}]*\}|\\.|\(\?i:|[?*+}]\+|./gsu;

/** The members of a set for an ASCII letter in each case. */
const eachCase = (letter: string): string =>
  letter.toLowerCase() +
  letter.toUpperCase() +
  ({ s: "ſ", k: "\u212a" }[letter.toLowerCase()] ?? "");

/** A set such as `[^a-f]`, so that it ignores the case of ASCII letters. */
function ignoringCase(set: string): string {
  const isNegated = set.startsWith("[^");
  const members = `[${set.slice(isNegated ? 2 : 1)}`;
  const pattern = new RegExp(members, "u");
  const added = Array.from("abcdefghijklmnopqrstuvwxyz", eachCase)
    .filter((cases) => pattern.test(cases))
    .join("");
  return isNegated ? `(?:(?![${added}])${set})` : `(?:[${added}]|${set})`;
}

/** From PCRE's syntax, as far as tokenizers use it. Gives the reason if it is not valid. */
export function compilePattern(expression: string): RegExp | string {
  try {
    return new RegExp(translated(expression), "gu");
  } catch (error) {
    return String(error);
  }
}

function translated(expression: string): string {
  let source = "";
  let setStart = 0;
  let inSet = false;
  const groups: boolean[] = []; // for each that is open, whether it ignores case
  for (const [item] of expression.matchAll(patternItem)) {
    const escaped = item.startsWith("\\") ? item.slice(1) : "";
    const members = classes[escaped.toLowerCase()];
    if (escaped === "S" || escaped === "D") source += members?.replace("p", "P") ?? "";
    else if (members)
      source += inSet && escaped !== "W" ? members : `[${escaped === "W" ? "^" : ""}${members}]`;
    else if (!inSet && escaped in boundaries) source += boundaries[escaped] ?? "";
    else if (escaped.startsWith("x{")) source += `\\u${escaped.slice(1)}`;
    else if (/^[^\w]$/u.test(escaped))
      source += `\\u{${(escaped.codePointAt(0) ?? 0).toString(16)}}`;
    else if (inSet || item === "[") {
      if (!inSet) setStart = source.length;
      source += item;
      inSet = item !== "]";
      if (!inSet && groups.at(-1))
        source = source.slice(0, setStart) + ignoringCase(source.slice(setStart));
    } else if (item.startsWith("(")) {
      groups.push(item === "(?i:" || groups.includes(true));
      source += item.replace("i", "");
    } else if (/^[a-z]$/i.test(item) && groups.at(-1)) {
      source += `[${eachCase(item)}]`;
    } else {
      if (item === ")") groups.pop();
      // In tokenizers, a possessive quantifier only saves time.
      source += item === "." ? "[^\\n]" : item.replace(/^([?*+}])\+$/, "$1");
    }
  }
  return source;
}

/** The start and the end of each match that is not empty, in bytes of UTF-8. */
export function matchBounds(pattern: RegExp, text: string): number[] {
  const bounds: number[] = [];
  let [units, bytes] = [0, 0];
  const bytesUpTo = (end: number): number => {
    for (; units < end; units++) {
      const unit = text.charCodeAt(units);
      bytes += unit < 0x80 ? 1 : unit < 0x800 || (unit & 0xf800) === 0xd800 ? 2 : 3;
    }
    return bytes;
  };
  for (const { 0: match, index } of text.matchAll(pattern)) {
    if (match) bounds.push(bytesUpTo(index), bytesUpTo(index + match.length));
  }
  return bounds;
}
