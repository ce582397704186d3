"""The pieces of agent/assist: the function that each is, and what stands in for it when it is left out."""


def unchanged(code, *_):
    return code


def silent(*_):
    return ""


def plain(text, _):
    from agent.runs.assignment import Feedback

    return Feedback(text)


PIECES = {
    "hints": ("small_model.hints", lambda *_: []),
    "history only for a follow-up": ("task_words.is_follow_up", lambda *_: True),
    "missing imports": ("code_fixes.with_imports", unchanged),
    "imports of tools": ("code_fixes.without_imports_of", unchanged),
    "open": ("code_fixes.without_open", unchanged),
    "misnamed reads": ("code_fixes.with_right_prefixes", unchanged),
    "writes as the result": ("code_fixes.with_writes_as_result", unchanged),
    "guessed ids": ("result_checks.invented_argument", silent),
    "uncalled filters": ("filter_checks.uncalled_filter", silent),
    "filters that find nothing": ("filter_checks.better_call", silent),
    "made-up results": ("result_checks.is_made_up", lambda *_: False),
    "words for data": ("task_words.is_plain_question", lambda *_: True),
    "unused files": ("result_checks.unused_file", silent),
    "values under another field": ("result_checks.misfit", silent),
    "a list for a count": ("result_checks.uncounted", silent),
    "advice on errors": ("error_advice.advice", silent),
    "starting afresh": ("error_advice.afresh_if_repeated", plain),
    "worked examples": ("small_model.worked_examples", tuple),
}
