// Signs a request with the npm package web-bot-auth, taken from
// $NPM_PREFIX/node_modules.
//
// stdin:  {"key": private JWK, "url": "...", "headers": {...}, "components": [...]}
//         (components is optional; headers should hold Signature-Agent)
// stdout: the headers to send, with Signature and Signature-Input added.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const require = createRequire(resolve(process.env.NPM_PREFIX ?? ".", "index.js"));
const { signatureHeaders } = require("web-bot-auth");
const { signerFromJWK } = require("web-bot-auth/crypto");

const { key, url, headers, components } = JSON.parse(readFileSync(0, "utf8"));
const created = new Date();
const expires = new Date(created.getTime() + 300_000);
const signed = await signatureHeaders(new Request(url, { headers }), await signerFromJWK(key), {
  created,
  expires,
  components,
});
console.log(JSON.stringify({ ...headers, ...signed }));
