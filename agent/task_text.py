from agent.config import config
from agent.refusals import Refused
from agent.values import storable


def checked_task(task: str) -> str:
    task, limit = storable(task).strip(), config().limits.task_characters
    if not task:
        raise Refused("The task is empty. Say what should be done.")
    if len(task) > limit:
        raise Refused(
            f"The task has {len(task):,} characters, and the limit is {limit:,} (limits.task_characters). "
            "Upload long text as a file, and name the file in the task."
        )
    return task
