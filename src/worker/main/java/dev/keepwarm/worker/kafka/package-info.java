/** Kafka's clients and topics, as every part of a worker uses them. */
@NullMarked
package dev.keepwarm.worker.kafka;

import org.jspecify.annotations.NullMarked;
