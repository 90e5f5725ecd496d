// Keepwarm's reader for Node: GET, the lock on a miss, counted reports, and invalidation.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const LEASE_MS = 10_000; // Never renewed, so it must outlast a load.
const ABSENT_MS = 10_000;
const FAILED_MS = 1_000;
const POLL_MS = 25;
const REDIS_TIMEOUT_MS = 1_000;
const MAX_KEYS = 100_000;

// Stores a value or a marker only if the lock is still ours: an invalidation deletes the lock.
const FINISH = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
return 1`;

// Keeps the lock for a moment after a failure, so that waiters do not load one after another.
const BACK_OFF = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`;

class RedisDown extends Error {}

/** @template T @param {Promise<T>} command @returns {Promise<T>} */
function ask(command) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new RedisDown("Redis did not answer")), REDIS_TIMEOUT_MS);
    command.then(resolve, (cause) => reject(new RedisDown(cause.message, { cause })))
      .finally(() => clearTimeout(timer));
  });
}

export class WarmCache {
  /** @type {Map<string, number>} */
  #reads = new Map();
  /** @type {Map<string, Promise<string | null>>} */
  #flights = new Map();
  #reporting = false;

  /**
   * @param {object} options
   * @param {import("redis").RedisClientType} options.redis
   * @param {import("kafkajs").Producer} options.producer
   * @param {string} options.namespace
   * @param {string} options.name
   * @param {number} options.ttlMs
   * @param {(key: string) => Promise<string | null>} options.load gives null for "no such row"
   */
  constructor(options) {
    this.options = options;
    setInterval(() => this.#report(), Math.min(1_000, options.ttlMs / 4)).unref();
  }

  /** @param {string} key @returns {Promise<string | null>} */
  async get(key) {
    if (this.#reads.has(key) || this.#reads.size < MAX_KEYS) {
      this.#reads.set(key, (this.#reads.get(key) ?? 0) + 1);
    }
    try {
      return (await ask(this.options.redis.get(this.#names(key).value))) ?? (await this.#miss(key));
    } catch (error) {
      if (!(error instanceof RedisDown)) throw error;
      return this.#loadOnce(key);
    }
  }

  /** Call it after the database has committed. It throws if Redis does not confirm. @param {string} key */
  async invalidate(key) {
    // Through Kafka too: the fleet then rebuilds a key in demand, and retries until Redis confirms.
    // It deletes the key again, so a key that is not in demand can miss twice.
    this.#send("invalidations", [{ cache: this.options.name, key }]);
    await ask(this.options.redis.del(Object.values(this.#names(key))));
  }

  /** @param {string} key */
  #names(key) {
    const value = `${this.options.name}:${key}`;
    return { value, lock: `lock:${value}`, absent: `keepwarm:absent:${value}` };
  }

  /** @param {string} key */
  async #miss(key) {
    const { redis, load, ttlMs } = this.options;
    const names = this.#names(key);
    const token = randomUUID();
    for (const deadline = Date.now() + 2 * LEASE_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const [value, absent] = await ask(redis.mGet([names.value, names.absent]));
      if (value !== null || absent !== null) return value;
      const expiration = /** @type {const} */ ({ type: "PX", value: LEASE_MS });
      if (!(await ask(redis.set(names.lock, token, { condition: "NX", expiration })))) continue;
      let loaded;
      try {
        // The last holder may have finished between the MGET and the SET.
        loaded = (await ask(redis.get(names.value))) ?? (await load(key));
      } catch (error) {
        redis.eval(BACK_OFF, { keys: [names.lock], arguments: [token, `${FAILED_MS}`] }).catch(() => {});
        throw error;
      }
      const [name, text, ms] = loaded === null
        ? [names.absent, "1", Math.min(ABSENT_MS, ttlMs)]
        : [names.value, loaded, Math.round(ttlMs * (1 + Math.random() / 10))];
      await ask(redis.eval(FINISH, { keys: [names.lock, name], arguments: [token, text, `${ms}`] })).catch(() => {});
      return loaded;
    }
    throw new Error("another reader's load did not finish");
  }

  /** With Redis down, this process's reads of one key share a load. @param {string} key */
  #loadOnce(key) {
    const flight = this.#flights.get(key) ?? this.options.load(key).finally(() => this.#flights.delete(key));
    this.#flights.set(key, flight);
    return flight;
  }

  /** One event per key per window. While Kafka is slow the counts add up instead. */
  async #report() {
    if (this.#reporting || this.#reads.size === 0) return;
    const events = Array.from(this.#reads, ([key, count]) => ({ cache: this.options.name, key, count }));
    this.#reads.clear();
    this.#reporting = true;
    for (let i = 0; i < events.length; i += 500) {
      await this.#send("access-events", events.slice(i, i + 500));
    }
    this.#reporting = false;
  }

  /** @param {string} topic @param {object[]} records */
  async #send(topic, records) {
    const { producer, namespace } = this.options;
    try {
      await producer.connect();
      await producer.send({ topic: `${namespace}.${topic}`, messages: records.map((record) => ({ value: JSON.stringify(record) })) });
    } catch (error) {
      console.warn(`${records.length} records did not reach ${topic}: ${error}`);
    }
  }
}
