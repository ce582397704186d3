"""After a save, in the background: a model writes further wordings, which only ever lead to offers."""

from contextlib import suppress

from agent.background import job
from agent.llm.client import Prompt, complete
from agent.llm.endpoint import ModelError, uses_local_model
from agent.llm.prompts import object_in, render, strict_schema
from agent.models.runs import current_day
from agent.values import leaves
from flows.language.differences import contradictions
from flows.language.tasks import Task
from flows.language.templates import PatternError, parse
from flows.models import FlowVersion, Paraphrase
from flows.models.wordings import note_change
from flows.recognition.index import view_for
from flows.recognition.training import tagger_for

WANTED, LONGEST = 8, 400
SCHEMA = strict_schema(wordings={"type": "array", "items": {"type": "string"}})


@job
def learn_wordings(version_id: int) -> None:
    """The local model is not asked, since the next task would have to wait for it."""
    if not (version := FlowVersion.objects.filter(pk=version_id).select_related("flow__owner").first()):
        return
    if not uses_local_model() and not version.paraphrases.exists():
        content = render("flows.recognition", "paraphrase", patterns=version.patterns[:5], count=WANTED)
        with suppress(ModelError):
            written = object_in(complete(Prompt([{"role": "user", "content": content}], 800, SCHEMA)).text)
            texts = [text for _, text in leaves(written.get("wordings")) if _says_the_same(text, version.patterns)]
            Paraphrase.objects.bulk_create(Paraphrase(version=version, pattern=text) for text in texts[:WANTED])
            note_change(version.flow_id)
    with view_for(version.flow.owner) as view:
        entry = view.entry(version.flow_id)
    if entry:
        tagger_for(entry)


def _says_the_same(text: object, patterns: list[str]) -> bool:
    if not (isinstance(text, str) and len(text) <= LONGEST and text.isprintable()):
        return False
    with suppress(PatternError):
        template = parse(text)
        kin = [each for each in map(parse, patterns) if set(each.names) == set(template.names)]
        return bool(kin and template.fixed) and not any(
            contradictions(Task(text, current_day()), template.fixed, kin, False)
        )
    return False
