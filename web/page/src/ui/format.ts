export const whole = (value: number): string => value.toLocaleString("en");

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export const counted = (count: number, noun: string): string =>
  `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A token, with its blanks made visible. */
export const visible = (token: string): string =>
  token.replaceAll(" ", "␣").replaceAll("\n", "↵").replaceAll("\t", "⇥") || "∅";
