"""The sample services' records, in a SQLite file of their own."""

import json
import sqlite3
import threading
from collections.abc import Mapping
from datetime import date
from pathlib import Path

from cuga_site.demo.seed import Record, seed_records


class Store:
    def __init__(self, path: Path, today: date) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._db.execute("PRAGMA journal_mode=WAL")
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._seed(today)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def page(self, kind: str, filters: Mapping[str, object], skip: int, limit: int) -> Record:
        """`kind` and the filters' names come from the resources, never from a request."""
        tests = [f"json_extract(record, '$.{name}') = ? COLLATE NOCASE" for name in filters]
        found, values = f"FROM {kind} WHERE {' AND '.join(tests) or 'true'}", list(filters.values())
        with self._lock:
            (total,) = self._db.execute(f"SELECT count(*) {found}", values).fetchone()
            rows = self._db.execute(f"SELECT record {found} ORDER BY id LIMIT ? OFFSET ?", [*values, limit, skip])
            items = ",".join(record for (record,) in rows)
        return {"items": json.loads(f"[{items}]"), "total": total}

    def get(self, kind: str, number: int) -> Record | None:
        return self._one(f"SELECT record FROM {kind} WHERE id = ?", number)

    def create(self, kind: str, fields: Record) -> Record:
        with self._lock, self._db:
            number = self._db.execute(f"INSERT INTO {kind} (record) VALUES ('')").lastrowid
            record = {"id": number, **fields}
            self._db.execute(f"UPDATE {kind} SET record = ? WHERE id = ?", (json.dumps(record), number))
        return record

    def update(self, kind: str, number: int, fields: Record) -> Record | None:
        change = f"UPDATE {kind} SET record = json_patch(record, ?) WHERE id = ? RETURNING record"
        return self._one(change, json.dumps(fields), number)

    def delete(self, kind: str, number: int) -> Record | None:
        return self._one(f"DELETE FROM {kind} WHERE id = ? RETURNING record", number)

    def _one(self, statement: str, *values: object) -> Record | None:
        with self._lock, self._db:
            rows = self._db.execute(statement, values).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def _seed(self, today: date) -> None:
        for kind, records in {**seed_records(today), "emails": []}.items():
            self._db.execute(f"CREATE TABLE {kind} (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL)")
            rows = [(record["id"], json.dumps(record)) for record in records]
            self._db.executemany(f"INSERT INTO {kind} VALUES (?, ?)", rows)
