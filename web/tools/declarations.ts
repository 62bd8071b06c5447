// Reads declarations from the library's public headers, which clang-format keeps regular.
import { readFileSync } from "node:fs";

export interface Member {
  name: string;
  type: string;
  /** The default, as C++. */
  initial: string | undefined;
  doc: string;
}

export interface FunctionDeclaration {
  name: string;
  returns: string;
  parameters: Member[];
  doc: string;
}

export function readHeader(name: string): string {
  return readFileSync(new URL(`../../include/fusegrad/${name}.h`, import.meta.url), "utf8");
}

/** Splits at each `separator` that is outside all brackets. */
function splitOutside(text: string, separator: string): string[] {
  const parts: string[] = [];
  let [start, depth] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    depth += "(<{".includes(text.charAt(at)) ? 1 : ")>}".includes(text.charAt(at)) ? -1 : 0;
    if (depth > 0 || text[at] !== separator) continue;
    parts.push(text.slice(start, at));
    start = at + 1;
  }
  return [...parts, text.slice(start)].map((part) => part.trim()).filter(Boolean);
}

function joinedDoc(comment: string): string {
  return comment
    .replace(/^\s*\/\/\/? ?/gm, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** "double a = 1, b{}" has two members. A method has none. */
function membersOf(declaration: string, doc: string): Member[] {
  const [type = "", ...rest] = splitOutside(declaration.replace(/^const /, ""), " ");
  if (!/^\w+($|[,{]| =)/.test(rest.join(" "))) return [];
  return splitOutside(rest.join(" "), ",").map((declarator) => {
    const [, name = "", initial] = /^(\w+)(?: = )?(.+)?$/.exec(declarator) ?? [];
    return { name, type: type.replace(/&$/, ""), initial, doc };
  });
}

/** The functions outside all classes that return one of `returned`. */
export function functionsIn(header: string, returned: string[]): FunctionDeclaration[] {
  const pattern = `((?:^///.*\\n)*)^(${returned.join("|")}) (\\w+|operator[^(]+)\\(([^;]*)\\);`;
  return Array.from(header.matchAll(new RegExp(pattern, "gm")), (match) => {
    const [, doc = "", returns = "", name = "", list = ""] = match;
    const parameters = splitOutside(list.replace(/\s+/g, " "), ",").flatMap((each) =>
      membersOf(each, ""),
    );
    return { name, returns, parameters, doc: joinedDoc(doc) };
  });
}

export function structIn(headers: string, name: string): { doc: string; fields: Member[] } {
  const found = new RegExp(`((?:^///.*\\n)*)^struct ${name} \\{\\n([^]*?)^\\};`, "m").exec(headers);
  if (!found) throw new Error(`no header has the struct ${name}`);
  const [, doc = "", body = ""] = found;
  const statements = body.matchAll(
    /((?:^ {2}\/\/\/.*\n)*)^ {2}(?!static|enum)(\w.*);( *\/\/.*)?$/gm,
  );
  const fields = Array.from(statements).flatMap(([, before = "", statement = "", after = ""]) =>
    membersOf(statement, joinedDoc(before + after)),
  );
  return { doc: joinedDoc(doc), fields };
}

export function enumIn(headers: string, name: string): string[] {
  const body = new RegExp(`enum (?:class )?${name} : \\w+ \\{([^}]*)\\}`).exec(headers)?.[1];
  if (!body) throw new Error(`no header has the enum ${name}`);
  return splitOutside(body.replace(/\/\/.*/g, ""), ",");
}
