package dev.keepwarm.feed;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;

/** Opens connections to one database. */
public interface Connector {
  /** With these further properties of the driver. */
  Connection connect(Map<String, String> properties) throws SQLException;
}
