// Serves the folders here as Hugging Face's hub serves models, and writes its port to the file `port`.
// With the argument `cut` or `flipped`, it damages the weights on their way. With `commit` or `tag`,
// it gives a path in place of that. With `huge`, it says that each file has a terabyte.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";

const server = createServer((request, response) => {
  const [, owner, model, , , file] = request.url.split("/");
  if (request.headers.authorization !== "Bearer secret") return response.writeHead(401).end();
  if (!existsSync(`${model}/${file}`)) return response.writeHead(404).end();
  const bytes = readFileSync(`${model}/${file}`);
  const tag = `"${createHash("sha256").update(bytes).digest("hex")}"`;
  if (owner !== "storage") {
    const location = request.url.replace(owner, "storage");
    const headers = { location, "X-Repo-Commit": "c0ffee", "X-Linked-Etag": tag };
    const lies = {
      commit: { "X-Repo-Commit": "../../../../escaped" },
      tag: { "X-Linked-Etag": '"../../../../escaped"' },
      huge: { "X-Linked-Size": 10 ** 12 },
    };
    return response.writeHead(302, { ...headers, ...lies[process.argv[2]] }).end();
  }
  response.writeHead(200, { etag: '"other"', "content-length": bytes.length });
  const fault = request.method === "GET" && file.endsWith(".safetensors") && process.argv[2];
  if (fault === "flipped") bytes[bytes.length - 1] ^= 1;
  if (fault !== "cut") return response.end(bytes);
  response.write(bytes.subarray(0, 100), () => response.destroy());
});
server.listen(0, "127.0.0.1", () => writeFileSync("port", `${server.address().port}`));
