import { element } from "./dom.js";

/** A square table, with the same names along both sides. */
export function heatTable(
  names: readonly string[],
  caption: string,
  cellAt: (row: number, column: number) => HTMLTableCellElement,
): HTMLTableElement {
  const heading = (name: string, scope: string): HTMLElement =>
    Object.assign(element("th", "", name), { scope, title: name });
  const top = element("tr", "", element("td"), ...names.map((name) => heading(name, "col")));
  const rows = names.map((name, row) =>
    element("tr", "", heading(name, "row"), ...names.map((_, column) => cellAt(row, column))),
  );
  return element(
    "table",
    "heat",
    element("caption", "", caption),
    element("thead", "", top),
    element("tbody", "", ...rows),
  );
}
