// One head's attention, twice over: on the text for one token, and as a map for its neighbours.
import { element, find, shade } from "../ui/dom.js";
import { percent, visible } from "../ui/format.js";
import { heatTable } from "../ui/heat-table.js";
import type { Insight } from "./service.js";

/** More would be too small to read. */
const tokensInMap = 14;

export class AttentionView {
  readonly #query = find("#query", HTMLInputElement);
  #tokens: string[] = [];
  #weights: Float32Array = new Float32Array();

  constructor() {
    this.#query.addEventListener("input", () => this.#draw());
  }

  show({ tokens, attention }: Insight): void {
    const isNewText = tokens.join("") !== this.#tokens.join("");
    this.#tokens = tokens;
    this.#weights = attention;
    this.#query.max = String(Math.max(tokens.length - 1, 0));
    if (isNewText) this.#query.value = this.#query.max;
    this.#draw();
  }

  #weightsOf(query: number): Float32Array {
    const start = query * this.#tokens.length;
    return this.#weights.subarray(start, start + query + 1);
  }

  #draw(): void {
    const query = this.#query.valueAsNumber;
    const isEmpty = this.#tokens.length === 0;
    const summary = isEmpty ? "" : this.#summary(query);
    find("#attention-text").replaceChildren(...this.#shadedText(query));
    find("#attention-map").replaceChildren(...(isEmpty ? [] : [this.#map(query)]));
    find("#attention-summary").textContent = this.#query.ariaValueText = summary;
  }

  #summary(query: number): string {
    const weights = this.#weightsOf(query);
    const key = weights.indexOf(Math.max(...weights));
    const name = (at: number): string => `“${visible(this.#tokens[at] ?? "")}”`;
    const target = key === query ? "itself" : `${name(key)}, ${query - key} back`;
    return `Token ${query + 1}, ${name(query)}, looks most at ${target}: ${percent(weights[key] ?? 0)}.`;
  }

  #shadedText(query: number): HTMLElement[] {
    const weights = this.#weightsOf(query);
    const strongest = Math.max(...weights);
    return this.#tokens.map((token, key) => {
      const span = element("span", key === query ? "chosen" : "", token.replaceAll("\n", "↵\n"));
      span.addEventListener("click", () => {
        this.#query.valueAsNumber = key;
        this.#draw();
      });
      return shade(span, (weights[key] ?? 0) / strongest);
    });
  }

  #map(query: number): HTMLElement {
    const first = Math.max(query + 1 - tokensInMap, 0);
    const names = this.#tokens.slice(first, first + tokensInMap).map(visible);
    const caption = "Each row looks at the columns. None can look ahead.";
    const table = heatTable(names, caption, (row, column) => {
      const weight = this.#weightsOf(first + row)[first + column];
      const cell = element("td");
      if (weight === undefined) return cell;
      cell.title = percent(weight);
      // The root keeps small weights visible.
      return shade(cell, Math.sqrt(weight));
    });
    table.tBodies[0]?.rows[query - first]?.classList.add("chosen");
    return table;
  }
}
