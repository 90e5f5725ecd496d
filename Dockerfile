FROM maven:3.9.9-eclipse-temurin-17 AS build
WORKDIR /build
COPY . .
RUN mvn --batch-mode --quiet --projects src/worker --also-make -Dmaven.test.skip=true package \
    && mkdir /opt/keepwarm \
    && tar -xzf src/worker/target/keepwarm-worker-*.tar.gz --strip-components=1 -C /opt/keepwarm

# The traffic source of docker-compose.yml. It runs from source, so it stays on the JDK.
FROM build AS traffic
USER 10001:10001
ENTRYPOINT ["java", "-cp", "/opt/keepwarm/lib/*", "/build/examples/traffic/src/Traffic.java"]

FROM eclipse-temurin:17.0.14_7-jre-noble AS worker
COPY --from=build /opt/keepwarm /opt/keepwarm
RUN install -d -o 10001 -g 10001 /var/lib/keepwarm
ENV PATH=/opt/keepwarm/bin:$PATH \
    KEEPWARM_CONFIG=/etc/keepwarm/keepwarm.yaml \
    KEEPWARM_ADMIN_HOST=0.0.0.0 \
    XDG_STATE_HOME=/var/lib \
    JAVA_OPTS=-XX:MaxRAMPercentage=55
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["/opt/keepwarm/bin/keepwarm"]
CMD ["worker"]
