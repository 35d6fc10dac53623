"""What the sites and their clients run besides YARN: fetched on first use."""

from pathlib import Path

from lab.toolchain import TOOLS_VERSION, jars, java_home, maven, python_environment, python_package

KNOX_PARTS = (
    "server",
    "service-definitions",
    "service-rm",
    "provider-ha",
    "provider-rewrite",
    "provider-rewrite-func-hostmap-static",
    "provider-rewrite-func-service-registry",
    "provider-rewrite-func-inbound-query-param",
    "provider-rewrite-step-secure-query",
    "provider-rewrite-step-encrypt-uri",
    "provider-security-authc-anon",
    "provider-identity-assertion-pseudo",
)
LIVY_VERSION = "0.7.1-incubating"
TEZ_VERSION = "0.10.4"


def java8() -> Path:
    return java_home("2.10.2")


def hdfs_and_history() -> list[Path]:
    """Return the two servers' own jars. YARN's jars hold all that they need."""
    names = ("hdfs", "mapreduce-client-hs")
    artifacts = [f"org.apache.hadoop:hadoop-{name}:{TOOLS_VERSION}" for name in names]
    return sorted(maven("hdfs", artifacts, without=["*:*"]).iterdir())


def for_containers(version: str) -> list[Path]:
    """Return the jars that a site installs. Only those of TOOLS_VERSION hold all of MapReduce."""
    if version == TOOLS_VERSION:
        return sorted(jars(version).iterdir())
    names = ("app", "jobclient")
    artifacts = [f"org.apache.hadoop:hadoop-mapreduce-client-{name}:{version}" for name in names]
    more = maven(f"mapreduce-{version}", artifacts, without=["*:*"])
    return sorted([*jars(version).iterdir(), *more.iterdir()])


def spark_home() -> Path:
    return python_package("pyspark", "4.0.1") / "pyspark"


def flink() -> Path:
    return python_package("apache-flink-libraries", "1.20.1") / "pyflink" / "lib"


def tez() -> Path:
    names = ("examples", "dag", "runtime-internals")
    artifacts = [f"org.apache.tez:tez-{name}:{TEZ_VERSION}" for name in names]
    protobuf = "com.google.protobuf:protobuf-java:3.24.4"
    # Hadoop brings these along, some in newer versions that it needs.
    groups = ("org.apache.hadoop", "commons-cli", "com.sun.jersey", "io.netty", "org.slf4j")
    return maven("tez", [protobuf, *artifacts], without=[f"{group}:*" for group in groups])


def skein() -> Path:
    return python_environment("skein", "skein==0.8.2", "protobuf==3.20.3", "setuptools<81")


def livy() -> Path:
    return maven("livy", [f"org.apache.livy:livy-server:{LIVY_VERSION}"])


def livy_spark() -> Path:
    """Return a Spark that runs on Java 8, as Livy must."""
    return python_package("pyspark", "3.5.6") / "pyspark"


def knox() -> Path:
    artifacts = [f"org.apache.knox:gateway-{name}:2.0.0" for name in KNOX_PARTS]
    return maven("knox", artifacts, without=["org.jetbrains.pty4j:*"])
