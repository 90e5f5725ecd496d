/** Serves values, and takes events and invalidations, over HTTP. */
@NullMarked
package dev.keepwarm.worker.gateway;

import org.jspecify.annotations.NullMarked;
