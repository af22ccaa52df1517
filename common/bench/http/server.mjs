// Node's http module with the capstone's reply to GET /fib/1, for `make compare-http`.
import { createServer } from "node:http";

const headers = { "Content-Type": "text/plain; charset=utf-8", "Content-Length": 2 };
const server = createServer((_request, response) => response.writeHead(200, headers).end("1\n"));
server.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on 127.0.0.1:${port}`);
});
