// Node's http module for `make compare-http`; see server.cpp.
import { createServer } from "node:http";

const body = "Hello, world!\n";
const headers = { "Content-Type": "text/plain; charset=utf-8", "Content-Length": body.length };
const server = createServer((_request, response) => response.writeHead(200, headers).end(body));
server.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on 127.0.0.1:${port}`);
});
