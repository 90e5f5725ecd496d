/**
 * What an operator has told the whole fleet. It is kept in Kafka, so it outlives a flush of Redis.
 */
@NullMarked
package dev.keepwarm.worker.control;

import org.jspecify.annotations.NullMarked;
