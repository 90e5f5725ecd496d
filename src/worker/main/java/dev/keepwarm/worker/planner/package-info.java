/** The Kafka Streams topology that keeps each key's state and timer. It calls nothing but Kafka. */
@NullMarked
package dev.keepwarm.worker.planner;

import org.jspecify.annotations.NullMarked;
