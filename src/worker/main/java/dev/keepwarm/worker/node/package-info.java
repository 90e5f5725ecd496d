/** Puts a worker's parts together, starts them and stops them. */
@NullMarked
package dev.keepwarm.worker.node;

import org.jspecify.annotations.NullMarked;
