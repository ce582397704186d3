"""The typed form of settings.toml. The descriptions become the settings reference."""

from datetime import datetime
from typing import Any, Literal
from zoneinfo import available_timezones

from django.conf import settings
from pydantic import BaseModel, ConfigDict, Field, field_validator

MOST_ROWS_AT_ONCE = 16  # of all the batches of one user, too


def setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, **bounds)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Features(Section):
    cuga_mode: Literal["save_reuse_fast", "fast", "balanced", "accurate"] = setting(
        "save_reuse_fast", "How much care the agent takes. `save_reuse_fast` is `fast` with Save & Reuse."
    )
    save_reuse: bool = setting(False, "Add Save & Reuse to any mode.")
    memory_provider: Literal["builtin", "mem0"] = setting("builtin", "Where guidelines are searched.")


class AdvancedFeatures(Section):
    lite_mode: bool = setting(True, "Solve in one code loop. `false` runs the stages.")
    api_planner_hitl: bool = setting(False, "Show the plan for approval before any code runs.")
    save_reuse_generate_html: bool = setting(False, "Write each flow's graph beside its JSON file.")
    enable_memory: bool | None = setting(None, "Memory's switch, also spelled `evolve.enabled`. On unless set.")
    shortlisting_tool_threshold: int = setting(35, "Above this many tools the model gets a shortlist.", ge=1)


class Evolve(Section):
    enabled: bool | None = setting(None, "Memory's switch, also spelled `advanced_features.enable_memory`.")
    mode: Literal["auto", "registry", "direct"] = setting(
        "auto", "`registry` uses the server named `app_name`, `direct` uses `url`; `auto` tries both, then built in."
    )
    app_name: str = setting("evolve", "The Evolve server's name among the tool servers.")
    url: str = setting("", "The address of an Evolve MCP server.")
    lite_mode_only: bool = setting(False, "Use memory in lite mode only.")
    save_on_success: bool = setting(True, "Keep and learn from runs that succeeded.")
    save_on_failure: bool = setting(True, "Keep and learn from runs that failed.")
    async_save: bool = setting(True, "Save in the background. `false` saves before the run ends.")
    timeout: float = setting(30.0, "Seconds that one call to the memory backend may take.", gt=0)


class Memory(Section):
    recall_seconds: float = setting(1.0, "How long a task waits for guidelines.", gt=0)
    recall_tokens: int = setting(300, "The most tokens of guidelines in one prompt.", ge=0)
    precedent_tokens: int = setting(800, "The most tokens of earlier runs, as examples, in one prompt.", ge=0)
    relevance_floor: float = setting(0.45, "The least similarity at which a guideline is recalled.", ge=0, le=1)
    trajectory_days: int = setting(90, "Days that trajectories are kept; 0 keeps them for ever.", ge=0)
    milvus_url: str = setting("", "The Milvus server of the mem0 provider. Empty means Milvus Lite, in the home.")


class Model(Section):
    timeout: float = setting(300.0, "Seconds that the model may stay silent, keep-alives aside.", gt=0)
    max_tokens: int = setting(4000, "The longest reply, reasoning aside.", ge=16)
    reasoning_tokens: int = setting(28_000, "Tokens added to that for a model that is seen to reason.", ge=0)
    context_tokens: int = setting(0, "The model's context. 0 takes its server's word, or else 128,000.", ge=0)
    history_tokens: int = setting(8000, "The most tokens of the conversation so far in one prompt.", ge=100)
    assist: bool | None = setting(None, "Help a small model with examples and checks. On for the local model only.")
    local: str = setting(
        "HuggingFaceTB/SmolLM3-3B",
        "The model served when none is configured: a GGUF file, or a SmolLM2 or SmolLM3 checkpoint's name or folder.",
        min_length=1,
    )
    local_bits: int = setting(4, "The bits to which a checkpoint is converted: 4 or 8.", ge=4, le=8, multiple_of=4)
    embeddings: str = setting("Xenova/all-MiniLM-L6-v2", "A Hugging Face name or a folder with an ONNX model.")


class Limits(Section):
    task_characters: int = setting(20_000, "The longest task.", ge=1)
    turns: int = setting(20, "Model replies in one attempt at a task.", ge=1)
    run_tokens: int = setting(2_000_000, "The model's tokens in one run, `ask_model` included.", ge=1)
    code_seconds: float = setting(10.0, "Computing time of one block or flow, tool calls aside.", gt=0)
    memory_mb: int = setting(512, "Memory of one sandbox.", ge=8)
    output_characters: int = setting(1_000_000, "What one block may print.", ge=100)
    tool_calls: int = setting(5000, "Tool calls in one block or flow.", ge=1)
    tool_seconds: float = setting(30.0, "How long a tool call may take; a paged list, ten times that.", gt=0)
    reply_mb: int = setting(50, "The largest tool reply or result.", ge=1)
    document_mb: int = setting(30, "The largest OpenAPI document.", ge=1)
    paged_items: int = setting(50_000, "Items of a paged list that one call may read.", ge=1)
    upload_mb: int = setting(50, "The largest uploaded or written file.", ge=1)
    request_mb: int = setting(25, "The largest request that is not an upload.", ge=1)
    requests_per_second: float = setting(1000.0, "One user's REST, MCP and form requests to one web process.", gt=0)
    open_runs: int = setting(
        1000, "One user's runs that are under way or wait for an answer, batches and triggers aside.", ge=1
    )
    wrong_passwords: int = setting(10, "Wrong passwords from one sender in an hour, before it has to pause.", ge=1)
    batch_rows: int = setting(100_000, "The most rows in one batch.", ge=1)
    batch_rows_at_once: int = setting(
        8, "The most rows of one batch that run side by side.", ge=1, le=MOST_ROWS_AT_ONCE
    )
    question_hours: float = setting(72.0, "How long a question waits for its answer.", gt=0)
    approval_minutes: float = setting(5.0, "After an approval that took longer, the data is read again.", gt=0)
    always_allow_writes: int = setting(25, 'Writes in one run that "Always allow" covers.', ge=1)


class Clock(Section):
    time_zone: str = setting("", "The IANA zone in which dates are read. Empty means the machine's.")
    week_starts: Literal["monday", "saturday", "sunday"] = setting("monday", 'The first day of "this week".')
    fixed_at: datetime | None = setting(None, "Give every run this instant, for tests and benchmarks.")

    @property
    def first_weekday(self) -> int:
        return {"monday": 0, "saturday": 5, "sunday": 6}[self.week_starts]

    @field_validator("time_zone")
    @classmethod
    def known_zone(cls, name: str) -> str:
        if name and name not in available_timezones():
            raise ValueError("should be an IANA time zone such as Europe/Paris")
        return name


class Server(Section):
    public_url: str = setting(
        "", "The address that users open, where it is not localhost.", pattern=r"^$|^https?://[^/\s]+/?$"
    )
    lease_seconds: float = setting(15.0, "How long a silent worker keeps its run.", ge=1)
    log_format: Literal["plain", "json"] = setting("plain", "`json` logs one object a line, with the run's id.")


class Triggers(Section):
    per_user: int = setting(2000, "The most schedules and webhooks of one user.", ge=1)
    retry_hours: float = setting(12.0, "How long a triggered run is tried again while a service is down.", ge=0)
    failures: int = setting(5, "Failed runs in a row that pause a trigger.", ge=1)
    rounds: int = setting(5, "Runs in a row, each set off by the writes of the last, that pause a webhook.", ge=1)
    payload_kb: int = setting(1024, "The largest delivery to a webhook.", ge=1)
    deliveries_per_minute: int = setting(1200, "Deliveries to one webhook in a minute.", ge=1)
    backlog: int = setting(10_000, "Deliveries to one webhook that may wait for their runs.", ge=1)


class Notices(Section):
    channels: dict[str, str] = setting(
        {}, "Apprise addresses that users can pick by name. `{email}` stands for the user's own address.", repr=False
    )
    allowed: list[str] = setting(
        [], "Where users may send notices themselves, each as `scheme://host`. `*` is a wildcard."
    )
    fold_minutes: float = setting(60.0, "A repeat of an unread notice is sent again only after this long.", ge=0)


def days(description: str, default: int = 0) -> Any:
    return setting(default, f"{description} 0 keeps them for ever.", ge=0, le=36_500)


class Retention(Section):
    steps_days: int = days("Days that an ended run keeps its steps, other than its writes.")
    runs_days: int = days("Days that an ended run is kept, unless it made a write.")
    writes_days: int = days("Days that an ended run which made a write is kept. This is the record of writes.")
    triggered_days: int = days("Days that a triggered run is kept if it succeeded and made no write.", 14)
    notices_days: int = days("Days that a notice is kept.", 90)
    chats_days: int = days("Days that an idle chat is kept, with those of its runs that made no write.")
    batches_days: int = days("Days from its upload that a batch is kept, unless it is under way.")
    uploads_days: int = days("Days that a user's own files are kept after their last change.")


class ServerPorts(Section):
    demo: int = setting(7860, "The port of `cuga start`.", ge=1, le=65535)
    memory: int = setting(8888, "The port of `cuga start memory`.", ge=1, le=65535)


class Config(Section):
    features: Features = Features()
    advanced_features: AdvancedFeatures = AdvancedFeatures()
    evolve: Evolve = Evolve()
    memory: Memory = Memory()
    model: Model = Model()
    limits: Limits = Limits()
    clock: Clock = Clock()
    server: Server = Server()
    triggers: Triggers = Triggers()
    notices: Notices = Notices()
    retention: Retention = Retention()
    server_ports: ServerPorts = ServerPorts()

    @property
    def save_reuse(self) -> bool:
        return self.features.save_reuse or self.features.cuga_mode == "save_reuse_fast"

    @property
    def memory_enabled(self) -> bool:
        return False not in (self.advanced_features.enable_memory, self.evolve.enabled)


def config() -> Config:
    return settings.CUGA
