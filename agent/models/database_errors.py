"""What a database's error means, in PostgreSQL's and SQLite's own codes."""

BROKEN_KEY = ("23503", "SQLITE_CONSTRAINT_FOREIGNKEY")
DEADLOCK = ("40P01",)
NO_SPACE = ("53100", "SQLITE_FULL")
WRITE_FAILED = ("SQLITE_IOERR",)


def has_code(error: BaseException, codes: tuple[str, ...]) -> bool:
    code = getattr(error.__cause__, "sqlstate", "") or getattr(error.__cause__, "sqlite_errorname", "")
    return code.startswith(codes)
