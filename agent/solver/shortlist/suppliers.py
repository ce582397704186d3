"""Find the tools that list the records that a task names, or whose ids another tool takes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.tools.tool import Parameter, Tool
from agent.words import stems

PLAINEST = 4


class Suppliers:
    def __init__(self, tools: Sequence[Tool]) -> None:
        readers = [tool for tool in tools if not tool.writes]
        self._by_path = {(tool.server, _bare(tool.path)): tool for tool in readers if tool.path}
        self._by_subject: dict[tuple[str, str], list[Tool]] = defaultdict(list)
        for tool in filter(_lists, readers):
            for subject in _subjects(tool):
                self._by_subject[tool.server, subject].append(tool)

    def of(self, tool: Tool) -> list[Tool]:
        found = [*self._along_path(tool), *(self._for_argument(tool, each) for each in tool.parameters if _is_id(each))]
        found.append(self._by_path.get((tool.server, _bare(tool.path))))  # a record is read before it is changed
        return list({each.name: each for each in found if each and each is not tool}.values())

    def named_in(self, text: str) -> list[Tool]:
        """For each kind of record that a text names, in full or as the API shortens it, its plainest lists."""
        words = stems(text)
        named = (
            listers
            for (_, subject), listers in self._by_subject.items()
            if subject in words or (len(subject) > 2 and any(word.startswith(subject) for word in words))
        )
        return [tool for listers in named for tool in sorted(listers, key=_plainness)[:PLAINEST]]

    def _along_path(self, tool: Tool) -> Iterator[Tool | None]:
        """`/shelves/{shelf}/books/{id}` gets its values from `/shelves` and from `/shelves/{shelf}/books`."""
        for variable in re.finditer(r"/\{", tool.path):
            if lister := self._by_path.get((tool.server, _bare(tool.path[: variable.start()]))):
                yield lister
            else:
                yield self._nearest(tool, stems(tool.path[: variable.start()].rpartition("/")[2]))

    def _for_argument(self, tool: Tool, parameter: Parameter) -> Tool | None:
        said = str(parameter.schema.get("description", ""))
        return self._nearest(tool, stems(parameter.name)) or self._nearest(tool, stems(said[:60]))

    def _nearest(self, tool: Tool, subjects: set[str]) -> Tool | None:
        """A list of such records that needs no more than the tool has, lies near it, and has a plain name."""
        own = {each.name for each in tool.parameters}

        def distance(lister: Tool) -> tuple[int, ...]:
            lacking = sum(each.required and not each.paging and each.name not in own for each in lister.parameters)
            shared = len(set(tool.path.split("/")) & set(lister.path.split("/")))
            return lacking, -shared, *_plainness(lister)

        listers = [each for subject in sorted(subjects) for each in self._by_subject.get((tool.server, subject), ())]
        return min(listers, key=distance, default=None)


def _plainness(tool: Tool) -> tuple[int, int]:
    return len(stems(tool.name)), len(tool.path)


def _bare(path: str) -> str:
    return re.sub(r"\{.*?\}", "{}", path).rstrip("/")


def _lists(tool: Tool) -> bool:
    return tool.returns.get("type") == "array" or bool({"list", "search"} & set(tool.name.split("_")))


def _subjects(tool: Tool) -> set[str]:
    """What a list holds: by the end of its path or else its name, and by what its description starts with."""
    return stems(tool.path.rpartition("/")[2] or tool.name.removeprefix(tool.server)) | (
        set() if tool.path.count("/") > 1 else stems(" ".join(tool.description.split()[:3]))
    )


def _is_id(parameter: Parameter) -> bool:
    said = f"{parameter.name.replace('_', ' ')} {str(parameter.schema.get('description', ''))[:80]}"
    return not parameter.paging and bool(re.search(r"\bids?\b", said, re.IGNORECASE))
