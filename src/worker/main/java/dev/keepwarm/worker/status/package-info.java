/** What the fleet is doing, for whoever is on call. It holds keys, and never values. */
@NullMarked
package dev.keepwarm.worker.status;

import org.jspecify.annotations.NullMarked;
