package dev.keepwarm.worker.planner;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.WriteBufferManager;

/** Holds all of a process's stores to 64 MiB outside the heap, however many partitions it has. */
public final class BoundedRocksDb implements RocksDBConfigSetter {
  private static final long MIB = 1024 * 1024;
  private static final Cache CACHE = new LRUCache(64 * MIB);
  private static final WriteBufferManager WRITE_BUFFERS = new WriteBufferManager(48 * MIB, CACHE);

  @Override
  public void setConfig(String store, Options options, Map<String, Object> settings) {
    BlockBasedTableConfig tables = (BlockBasedTableConfig) options.tableFormatConfig();
    options.setTableFormatConfig(tables.setBlockCache(CACHE).setCacheIndexAndFilterBlocks(true));
    options.setWriteBufferManager(WRITE_BUFFERS).setWriteBufferSize(4 * MIB);
  }

  @Override
  public void close(String store, Options options) {}
}
