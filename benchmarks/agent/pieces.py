"""The pieces of agent/assist: the name of each in small_model.py, and what stands in for it when it is left out."""

PIECES = {
    "hints": lambda *_: [],
    "is_follow_up": lambda *_: True,
    "with_whole_names": lambda code, _: code,
    "without_open": lambda code: code,
    "with_writes_as_result": lambda code, _: code,
    "better_call": lambda *_: "",
    "advice": lambda *_: "",
    "worked_examples": tuple,
}
