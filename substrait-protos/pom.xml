<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.ferro</groupId>
    <artifactId>ferro-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>ferro-protos</artifactId>

  <properties>
    <protobuf.version>4.36.2</protobuf.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.google.protobuf</groupId>
      <artifactId>protobuf-javalite</artifactId>
      <version>${protobuf.version}</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${project.basedir}/../build/maven/protos</directory>
    <plugins>
      <!-- Substrait's messages are compiled here in their lite form, which loads far sooner. -->
      <plugin>
        <groupId>io.github.ascopes</groupId>
        <artifactId>protobuf-maven-plugin</artifactId>
        <version>3.10.3</version>
        <configuration>
          <protocVersion>${protobuf.version}</protocVersion>
          <liteOnly>true</liteOnly>
          <embedSourcesInClassOutputs>false</embedSourcesInClassOutputs>
          <sourceDirectories>
            <sourceDirectory>${project.basedir}</sourceDirectory>
          </sourceDirectories>
          <dependencyResolutionDepth>DIRECT</dependencyResolutionDepth>
          <sourceDependencies>
            <sourceDependency>
              <groupId>io.substrait</groupId>
              <artifactId>core</artifactId>
              <version>0.89.1</version>
            </sourceDependency>
          </sourceDependencies>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>generate</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
