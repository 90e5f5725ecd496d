/** MySQL's and MariaDB's changes, catalogue and positions. */
@NullMarked
package dev.keepwarm.feed.mysql;

import org.jspecify.annotations.NullMarked;
