from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Moment:
    """All that code can observe besides its tools. With the same replies, the same moment gives the same run."""

    instant: datetime
    time_zone: str
    seed: int

    @property
    def today(self) -> date:
        return self.instant.astimezone(ZoneInfo(self.time_zone)).date()
