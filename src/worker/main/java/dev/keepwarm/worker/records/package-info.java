/** The records that workers read and write on Kafka. Their schemas are in {@code topics/}. */
@NullMarked
package dev.keepwarm.worker.records;

import org.jspecify.annotations.NullMarked;
