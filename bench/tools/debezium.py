"""Debezium's embedded engine. It writes nowhere, so any real pipeline on it takes longer."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

from bench.install import install_maven_packages
from bench.process import Command
from bench.tools.tool import DRIVERS, Drainer, Job, psql


class Debezium(Drainer):
    name = "debezium"
    settings = "embedded engine, with no Kafka and no sink: its records are dropped"
    packages = (
        "io.debezium:debezium-embedded:3.7.1.Final",
        "io.debezium:debezium-connector-postgres:3.7.1.Final",
    )
    engines = ("postgres",)
    stands_for_both = True

    def install(self) -> None:
        install_maven_packages(self.home, self.packages, DRIVERS / "DrainWithDebezium.java")

    def start_draining(self, job: Job) -> Command:
        return psql(
            job,
            job.source.url,
            "create publication bench_debezium for table orders;\n"
            "select pg_create_logical_replication_slot('bench_debezium', 'pgoutput');",
        )

    def drain(self, job: Job, changes: int) -> Command:
        url = urlsplit(job.source.url)
        settings = {
            "name": "bench",
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
            "database.hostname": url.hostname,
            "database.port": url.port,
            "database.user": url.username,
            "database.password": "none",
            "database.dbname": job.source.database,
            "topic.prefix": "bench",
            "plugin.name": "pgoutput",
            "slot.name": "bench_debezium",
            "publication.name": "bench_debezium",
            "snapshot.mode": "no_data",
            "tombstones.on.delete": "false",
            "max.batch.size": 8192,
            "max.queue.size": 32768,
            "poll.interval.ms": 10,
        }
        file = job.write("bench.properties", "".join(f"{k}={v}\n" for k, v in settings.items()))
        java = Path(shutil.which("java") or "java")
        classes = f"{self.home}:{self.home}/lib/*"
        return Command([java, "-cp", classes, "DrainWithDebezium", file, str(changes)])

    def drain_difference(self, job: Job) -> str | None:
        """It leaves no copy, and ends only once it has counted every change."""
        return None
