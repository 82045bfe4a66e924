// Runs the module on each line of standard input, a JSON object with a `folder` and `args`.
// A reply is a line with a status and a length, and then that many bytes.

import { existsSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));

// The crate `zip` links wasm-bindgen in. Nothing may call it, as the libraries need no host.
const imports = {};
for (const { module: from, name } of WebAssembly.Module.imports(module)) {
  (imports[from] ??= {})[name] = () => {
    throw new Error(`the module called ${name}`);
  };
}

function run({ folder, args }) {
  const { exports } = new WebAssembly.Instance(module, imports);
  // An address past 2 GiB arrives as a negative number.
  const view = (address, length) => new Uint8Array(exports.memory.buffer, address >>> 0, length);
  const send = (bytes) => view(exports.add_part(bytes.length), bytes.length).set(bytes);
  const reply = () => view(exports.reply_address(), exports.reply_len());

  send(Buffer.from(JSON.stringify(args)));
  // An argument may name another case's file.
  for (const name of new Set([...readdirSync(folder), ...args])) {
    const path = join(folder, name);
    if (existsSync(path) && statSync(path).isFile()) {
      send(Buffer.from(name));
      send(readFileSync(path));
    }
  }
  try {
    return [exports.run() ? "done" : "failed", reply()];
  } catch (trap) {
    return ["trapped", Buffer.concat([reply(), Buffer.from(trap.stack)])];
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const [status, bytes] = run(JSON.parse(line));
  process.stdout.write(Buffer.concat([Buffer.from(`${status} ${bytes.length}\n`), bytes]));
}
