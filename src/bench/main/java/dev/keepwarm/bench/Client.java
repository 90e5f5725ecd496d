package dev.keepwarm.bench;

/** One connection's way to read a cache. */
interface Client {
  String read(String key);
}
