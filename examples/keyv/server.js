// An ordinary cache-aside service. It knows nothing of Keepwarm.
import { createServer } from "node:http";
import { createKeyv } from "@keyv/redis";
import { createCache } from "cache-manager";
import pg from "pg";

const { REDIS_URL = "redis://localhost:6379", DB_URL, PORT = 9000, TTL_SECONDS = 10 } = process.env;
const database = new pg.Pool({ connectionString: DB_URL });
const cache = createCache({ stores: [createKeyv(REDIS_URL)], ttl: TTL_SECONDS * 1000 });

async function load(id) {
  console.log(`load ${id} by the service`);
  const { rows } = await database.query("select id, name, price from recipe_product where id = $1", [id]);
  return rows[0];
}

createServer(async (request, response) => {
  const id = /^\/products\/(\d{1,9})$/.exec(request.url)?.[1];
  const product = id && (await cache.wrap(`product:${id}`, () => load(id)));
  response.writeHead(product ? 200 : 404).end(JSON.stringify(product));
}).listen(PORT, "127.0.0.1", () => console.log(`listening on ${PORT}`));
