// A product service. GET /products/1 is cached; PUT /products/1?price=5 changes a price.
import { createHash, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Kafka, Partitioners, logLevel } from "kafkajs";
import { createClient } from "redis";
import { WarmCache } from "./warm-cache.js";

const env = process.env;

// Stands in for a slow database.
const prices = new Map(Array.from({ length: 100 }, (_, i) => [`${i + 1}`, 10]));

/** @param {string} id @param {string} by @returns {Promise<string | null>} */
async function load(id, by) {
  console.log(`load ${id} by ${by}`);
  const price = prices.get(id);
  await sleep(300);
  return price === undefined ? null : JSON.stringify({ id: Number(id), price });
}

const redis = createClient({ url: env.REDIS_URL ?? "redis://localhost:6379", disableOfflineQueue: true });
redis.on("error", (error) => console.warn(`Redis: ${error.message}`));
await Promise.race([redis.connect(), sleep(2_000)]);
const kafka = new Kafka({ brokers: (env.KAFKA_SERVERS ?? "localhost:9092").split(","), logLevel: logLevel.NOTHING });
const products = new WarmCache({
  redis,
  producer: kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, allowAutoTopicCreation: false }),
  namespace: env.KEEPWARM_NAMESPACE ?? "keepwarm",
  name: "product",
  ttlMs: 1_000 * Number(env.TTL_SECONDS ?? 10),
  load: (id) => load(id, "reader"),
});

/** @param {string} text */
const digest = (text) => createHash("sha256").update(text).digest();

/** @param {string | undefined} method @param {URL} url @param {string} token @returns {Promise<[number, string]>} */
async function answer(method, url, token) {
  const [, uncached, id] = url.pathname.match(/^(\/uncached)?\/products\/(\d{1,9})$/) ?? [];
  if (!id) return [404, ""];
  if (method === "PUT" && !uncached) {
    const price = url.searchParams.get("price") ?? "";
    if (!/^\d{1,9}$/.test(price)) return [400, '{"error":"price must be a whole number"}'];
    if (!prices.has(id)) return [404, ""];
    prices.set(id, Number(price));
    await products.invalidate(id);
    return [204, ""];
  }
  // The workers call /uncached. It must not read the cache.
  if (uncached && !(env.KEEPWARM_TOKEN && timingSafeEqual(digest(env.KEEPWARM_TOKEN), digest(token)))) return [403, ""];
  const value = await (uncached ? load(id, "worker") : products.get(id));
  return value === null ? [404, ""] : [200, value];
}

createServer(async (request, response) => {
  const token = `${request.headers["keepwarm-token"] ?? ""}`;
  const [status, body] = await answer(request.method, new URL(`http://service${request.url}`), token).catch((error) => {
    console.warn(`${error}`);
    return /** @type {[number, string]} */ ([503, ""]);
  });
  response.writeHead(status, { "Content-Type": "application/json" }).end(body);
}).listen(Number(env.PORT ?? 9000), "127.0.0.1", () => console.log("listening"));
