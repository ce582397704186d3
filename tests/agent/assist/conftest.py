import pytest


@pytest.fixture(autouse=True)
def assisted(configure):
    configure(model={"assist": True})
