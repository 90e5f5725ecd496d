<configuration>
  <statusListener class="ch.qos.logback.core.status.NopStatusListener"/>
  <appender name="text" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <charset>UTF-8</charset>
      <pattern>%d{yyyy-MM-dd'T'HH:mm:ss.SSSX} %-5level %msg%n</pattern>
    </encoder>
  </appender>
  <appender name="json" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder class="ch.qos.logback.classic.encoder.JsonEncoder">
      <withSequenceNumber>false</withSequenceNumber>
      <withNanoseconds>false</withNanoseconds>
      <withContext>false</withContext>
      <withMessage>false</withMessage>
      <withArguments>false</withArguments>
      <withFormattedMessage>true</withFormattedMessage>
    </encoder>
  </appender>
  <logger name="dev.keepwarm" level="${KEEPWARM_LOG:-INFO}"/>
  <!-- These log every retry. Keepwarm says once that a server is down, and again when it is back. -->
  <logger name="org.apache.kafka" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="kafka" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="state.change.logger" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="io.lettuce" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="io.netty" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="com.zaxxer" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="org.eclipse.jetty" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <logger name="org.mariadb" level="${KEEPWARM_LIBRARY_LOG:-OFF}"/>
  <root level="WARN">
    <appender-ref ref="${KEEPWARM_LOG_FORMAT:-text}"/>
  </root>
</configuration>
