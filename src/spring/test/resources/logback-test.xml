<configuration>
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>target/tests.log</file>
    <append>false</append>
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level [%thread] %logger{0} %msg%n</pattern>
    </encoder>
  </appender>
  <logger name="dev.keepwarm" level="INFO"/>
  <root level="ERROR">
    <appender-ref ref="file"/>
  </root>
</configuration>
