// Writes both sides of the bindings into web/generated. The one list of ops is the public headers: a
// function that is added there is in the package too, with its comment and its defaults.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

import {
  enumIn,
  functionsIn,
  readHeader,
  structIn,
  type FunctionDeclaration,
  type Member,
} from "./declarations.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

const opHeaders = words("ops losses random tensor");
const enums = words(
  "DType Reduction nn::NormKind Positions Activation Role Batching Completion::Ending",
);
/** Structs that go in, whose fields are all optional; and those that come out. */
const inputs = words(`
  AttentionOptions RotaryOptions Conv1dOptions Conv2dOptions PoolOptions ClassLossOptions
  ParameterOptions nn::Adapter nn::LinearOptions nn::LayerNormOptions nn::ConvOptions<Size>
  nn::SelfAttentionOptions nn::TransformerBlockOptions SGD Adam AdamW Muon CompileOptions
  TrainingOptions RunOptions Sampling GenerateOptions AnalysisOptions Message TextOptions GptChoices
  ClassifierConfig LabelledTextOptions DatasetOptions NetworkChoices`);
const outputs = words("TopK Listing Evaluation Progress Report Completion Analysis GptConfig");
/** Fields that the bindings set themselves, or not at all. */
const unbound = words(`
  TrainingOptions.groups RunOptions.deadline GptChoices.settings
  GptChoices.base DatasetOptions.schema DatasetOptions.earlier`);

/** By the name and the number of parameters or, for an overload, the name of the second. */
const renamed: Record<string, string> = {
  "operator+/2": "add",
  "operator-/2": "sub",
  "operator*/2": "mul",
  "operator//2": "div",
  "operator-/1": "neg",
  "operator</2": "lt",
  "operator<=/2": "le",
  "operator>/2": "gt",
  "operator>=/2": "ge",
  "operator==/2": "eq",
  "operator!=/2": "ne",
  "operator&/2": "and",
  "operator|/2": "or",
  "operator!/1": "not",
  "split/sizes": "splitInto",
};

const camel = (name: string): string =>
  name.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
const bare = (name: string): string => name.replace(/^\w+::|<.*/g, "");
const jsDoc = (doc: string): string => doc && `/** ${doc.replace(/`\w+`/g, camel)} */\n`;

/** The TypeScript for a C++ type, where it goes in or where it comes out. */
function typeOf(type: string, goesIn: boolean): string {
  const [, outer, inner = ""] = /^std::(\w+)<(.*)>$/.exec(type) ?? [];
  if (outer === "optional") return `${typeOf(inner, goesIn)} | undefined`;
  if (outer === "vector" && goesIn) return `readonly ${typeOf(inner, goesIn)}[]`;
  if (outer === "vector")
    return { float: "Float32Array", int32_t: "Int32Array" }[inner] ?? `${typeOf(inner, goesIn)}[]`;
  if (outer === "function") {
    const [, returns = "", parameter] = /^(\w+)\((?:const )?([\w:]+)?/.exec(inner) ?? [];
    return `(${parameter ? `value: ${typeOf(parameter, false)}` : ""}) => ${typeOf(returns, true)}`;
  }
  if (/^(int\w*|uint64_t|double)$/.test(type)) return "number";
  if (/^std::(string|filesystem)/.test(type)) return "string";
  if (type === "Tensor" || type === "Operand") return goesIn ? "Operand" : "Tensor";
  if (type === "Array") return goesIn ? "Input" : "NdArray";
  return { bool: "boolean", Device: "DeviceName" }[type] ?? bare(type);
}

const headers = readdirSync(new URL("../../include/fusegrad", import.meta.url))
  .map((file) => readHeader(file.replace(/\.h$/, "")))
  .join("");

function bindEnum(name: string): [string, string] {
  const choices = enumIn(headers, bare(name)).map((choice) => `"${choice}"`);
  return [
    `template <> struct Choices<${name}> { static constexpr std::array names{${choices.join(", ")}}; };`,
    `export type ${bare(name)} = ${choices.join(" | ")};`,
  ];
}

function bindStruct(name: string, goesIn: boolean): [string, string] {
  const { doc, fields: all } = structIn(headers, bare(name));
  const fields = all.filter((field) => !unbound.includes(`${name}.${field.name}`));
  const generic = name.includes("<");
  const declared = fields.map(({ name, type, initial, doc }) => {
    const usual =
      goesIn && initial && /^([\d.e-]+|true|false)$/.test(initial) ? ` @default ${initial}` : "";
    return `${jsDoc((doc + usual).trim())}${camel(name)}${goesIn ? "?" : ""}: ${typeOf(type, goesIn)};`;
  });
  return [
    `template <${generic ? "class Size" : ""}> struct Fields<${name}> {
  static constexpr std::array names{${fields.map((field) => `"${camel(field.name)}"`).join(", ")}};
  static void visit(auto& object, auto visit) { ${fields.map((field) => `visit(object.${field.name});`).join(" ")} }
};`,
    `${jsDoc(doc)}export interface ${bare(name)}${generic ? "<Size>" : ""} {\n${declared.join("\n")}\n}`,
  ];
}

function argumentOf({ name, type, initial }: Member, position: number, space: string): string {
  if (type === "CallSite") return "context().site";
  if (type === "Operand") return `operand(given, ${position}, "${camel(name)}")`;
  const otherwise = initial ? `, ${initial.replace(/^\w+\(/, `${space}$&`)}` : "";
  return `given.get<${type === "Steps" ? space + type : type}>(${position}, "${camel(name)}"${otherwise})`;
}

interface Bound {
  cpp: string;
  ts: string;
  method: string;
}

/** `space` is "", "init::" or "schedule::". */
function bindFunction({ name, returns, parameters, doc }: FunctionDeclaration, space = ""): Bound {
  const own =
    renamed[`${name}/${parameters.length}`] ??
    renamed[`${name}/${parameters[1]?.name ?? ""}`] ??
    camel(name);
  const key = space.replace("::", ".") + own;
  const passed = parameters.map((parameter, position) => argumentOf(parameter, position, space));
  const given = parameters.filter((parameter) => parameter.type !== "CallSite");
  const declared = given.map(
    ({ name, type, initial }) => `${camel(name)}${initial ? "?" : ""}: ${typeOf(type, true)}`,
  );
  const names = given.map((parameter) => camel(parameter.name));
  const result = typeOf(returns, false);
  const body = (caller: string, values: string[]): string =>
    `: ${result} { return invokeFrom(${caller}, "${key}", [${values.join(", ")}]) as ${result}; }`;
  return {
    cpp: `{"${key}", []([[maybe_unused]] const Arguments& given) { return write(fg::${space}${name}(${passed.join(", ")})); }},`,
    ts: `${jsDoc(doc)}export function ${own}(${declared.join(", ")})${body(own, names)}`,
    method:
      given[0]?.type === "Operand"
        ? `${jsDoc(doc)}${own}(${declared.slice(1).join(", ")})${body(`this.${own}`, ["this", ...names.slice(1)])}`
        : "",
  };
}

/** A file that would not change is left alone, so that nothing is compiled again. */
function save(name: string, parts: string[]): void {
  const file = new URL(`../generated/${name}`, import.meta.url);
  const text = ["// Written by web/tools/bind.ts.", ...parts.filter(Boolean), ""].join("\n");
  mkdirSync(new URL(".", file), { recursive: true });
  if (!existsSync(file) || readFileSync(file, "utf8") !== text) writeFileSync(file, text);
}

const types = [
  ...enums.map(bindEnum),
  ...inputs.map((name) => bindStruct(name, true)),
  ...outputs.map((name) => bindStruct(name, false)),
];
const ops = functionsIn(
  opHeaders.map(readHeader).join(""),
  words("Tensor TopK std::vector<Tensor> bool"),
).map((op) => bindFunction(op));
const initializers = functionsIn(readHeader("module"), ["Initializer"]).map((each) =>
  bindFunction(each, "init::"),
);
const schedules = functionsIn(readHeader("schedules"), ["Schedule"]).map((each) =>
  bindFunction(each, "schedule::"),
);

const ownTypes = `import type { Axes, DeviceName, Extent, GradientRule, Initializer, Input, NdArray, Operand, Schedule, Shape, Steps, Tensor } from "../src/types.js";`;
const preamble = [
  `import { invokeFrom } from "../src/core.js";`,
  ownTypes,
  `import type { ${[...enums, ...inputs, ...outputs].map(bare).join(", ")} } from "./types.js";`,
];
save(
  "types.inc",
  types.map(([cpp]) => cpp),
);
save("types.ts", [ownTypes, ...types.map(([, ts]) => ts)]);
save(
  "ops.inc",
  [...ops, ...initializers, ...schedules].map((each) => each.cpp),
);
for (const [name, functions] of Object.entries({ ops, initializers, schedules }))
  save(`${name}.ts`, [...preamble, ...functions.map((each) => each.ts)]);
save("core.d.ts", [
  `import type { Core } from "../src/core.js";`,
  "export default function instantiate(options: { host: object; wasmBinary: Uint8Array }): Promise<Core>;",
]);
save("methods.ts", [
  ...preamble,
  "/** Each op whose first argument is a tensor, as a method. */",
  "export abstract class Methods {",
  ...ops.map((op) => op.method),
  "}",
]);
