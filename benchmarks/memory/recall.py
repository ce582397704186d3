"""How long recall takes, embedding included, and whether it finds a small namespace's rows beside a large one's.

    python -m benchmarks.memory.recall [--guidelines 10000] [--queries 300]

With DATABASE_URL, which must name a database to throw away, it measures pgvector. The large namespace's
vectors are real embeddings of 600 tasks, each moved at random to a similarity of about 0.8: embedding them all would
take longer than the benchmark. Tasks, and the guidelines to be found, are embedded as ever.
"""

import argparse
import itertools
import os
import random
import statistics
import time

import numpy as np

from benchmarks.memory.setup import configure, product

VERBS = ["count the", "list the newest", "export all", "cancel the late", "find the largest", "add up the open"]
THINGS = """orders invoices tickets parcels contacts meetings repositories payments flights leads contracts servers
alerts refunds products reviews employees budgets shipments documents""".split()  # noqa: SIM905
PLACES = ["of a customer", "from last week", "in a region", "by status", "for my team"]
TASKS = [" ".join(words) for words in itertools.product(VERBS, THINGS, PLACES)]
SMALL, NOISE = 20, 0.75


def fill(namespace, count):
    from django.db import connection

    from agent.llm import embeddings
    from memory.backends.nearest import TABLE, ensure_index
    from memory.models import Embedding, Guideline

    centres, chance = embeddings.embed(TASKS), np.random.default_rng(1)
    dimensions, postgresql = centres.shape[1], connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        if postgresql:  # one build is much quicker than as many insertions
            cursor.execute(f"DROP INDEX IF EXISTS {TABLE}_hnsw_{dimensions}; SET maintenance_work_mem = '1GB'")
        for start in range(0, count, 2000):
            numbers = range(start, min(count, start + 2000))
            rows = [Guideline(namespace=namespace, content=f"Advice {n}.", indexed_with="benchmark") for n in numbers]
            noise = chance.normal(size=(len(rows), dimensions)) * NOISE / dimensions**0.5
            vectors = centres[np.array(numbers) % len(TASKS)] + noise
            Embedding.objects.bulk_create(
                Embedding(
                    guideline=row, namespace=namespace, model=embeddings.model_name(), vector=v / np.linalg.norm(v)
                )
                for row, v in zip(Guideline.objects.bulk_create(rows), vectors, strict=True)
            )
        ensure_index(dimensions)
        cursor.execute("ANALYZE")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--guidelines", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=300)
    options = parser.parse_args()
    with product(model=False) as settings:
        from django.db import connection

        from cuga_site.cli.preparation import user_named
        from memory import namespaces
        from memory.models import Guideline
        from memory.recall import indexing
        from memory.recall.search import recall

        configure(settings, memory={"recall_seconds": 60})
        user, large, chance = user_named("benchmark"), namespaces.shared("large"), random.Random(1)
        if missing := max(0, options.guidelines - large.guidelines.count()):
            fill(large, missing)
        small = namespaces.personal(user)
        small.guidelines.all().delete()
        own = {task: Guideline.objects.create(namespace=small, content=task).pk for task in chance.sample(TASKS, SMALL)}
        indexing.index(indexing.unindexed())
        found = sum(pk in [each["id"] for each in recall(user, task, ())] for task, pk in own.items())
        times, answered = [], 0
        computing = time.process_time()
        for task in chance.choices(TASKS, k=options.queries):
            started = time.perf_counter()
            answered += bool(recall(user, f"Please {task}", ()))
            times.append(1000 * (time.perf_counter() - started))
        print(
            f"{connection.vendor}, {options.guidelines:,} guidelines: median {statistics.median(times):.1f} ms, "
            f"p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms (load {os.getloadavg()[0]:.1f}); "
            f"{1000 * (time.process_time() - computing) / len(times):.1f} ms of this process's CPU each; "
            f"{answered}/{len(times)} tasks got guidelines; "
            f"{found}/{SMALL} of the small namespace's were found"
        )


if __name__ == "__main__":
    main()
