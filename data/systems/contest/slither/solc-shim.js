#!/usr/bin/env node
// Stands in for native solc, serving the two calls slither makes from npm's solc package.
const fs = require("fs");
const solc = require("solc");

if (process.argv.includes("--version")) {
  console.log(`solc, the solidity compiler commandline interface\nVersion: ${solc.version()}`);
} else if (process.argv.includes("--standard-json")) {
  const read = (path) => ({ contents: fs.readFileSync(path, "utf8") });
  console.log(solc.compile(fs.readFileSync(0, "utf8"), { import: read }));
} else {
  console.error("solc-shim: only --version and --standard-json are supported");
  process.exitCode = 2;
}
