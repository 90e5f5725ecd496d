/**
 * What has changed in one application's database, as Redis holds it and each instance mirrors it.
 */
@NullMarked
package dev.keepwarm.feed.board;

import org.jspecify.annotations.NullMarked;
