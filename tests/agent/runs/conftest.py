import pytest


@pytest.fixture
def do(ask, model, helpdesk):
    def run_programs(*programs, **options):
        model.codes("do the chore", *programs)
        return ask("do the chore", **options)

    return run_programs
