# Runs GrantPortal.java for Compose. Kafka's own image has the jars but no compiler.
FROM eclipse-temurin:21-jdk
COPY --from=apache/kafka:4.4.0 /opt/kafka/libs /opt/kafka/libs
COPY GrantPortal.java admin.properties clusters.txt portal-acls.txt /kafka/
ENV CLASSPATH=/opt/kafka/libs/*
USER nobody
CMD ["java", "/kafka/GrantPortal.java", "/kafka"]
