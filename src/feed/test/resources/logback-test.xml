<configuration>
  <!-- Only the MDC is needed. -->
  <root level="off"/>
</configuration>
