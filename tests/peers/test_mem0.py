"""The mem0 backend, on Milvus Lite."""

import os

import pytest

from memory import namespaces
from memory.backends.mem0 import open_store
from memory.recall import indexing
from tests.memory.backends.suite import ADVICE, TRIGGER, BackendSuite, told
from tests.memory.conftest import catch_up, embedding_model, teach  # noqa: F401

pytestmark = pytest.mark.peers


class TestMem0(BackendSuite):
    @pytest.fixture(autouse=True)
    def chosen(self, configure):
        if not os.environ.get("CI"):
            pytest.importorskip("milvus_lite", reason="the mem0 extra is not installed")
        configure(features={"memory_provider": "mem0"})

    def test_what_is_deleted_leaves_milvus(self, owner, teach, catch_up):  # noqa: F811
        def held():
            catch_up()
            return sorted(row.payload["data"] for row in open_store().list({"user_id": key}, 100)[0])

        key, ferns = namespaces.personal(owner).key.hex, teach("Water ferns.")
        teach(ADVICE, TRIGGER)
        assert held() == ["Water ferns.", ADVICE]
        ferns.delete()
        assert held() == [ADVICE]
        owner.delete()
        assert held() == []

    def test_a_second_process_is_told_that_milvus_lite_is_taken(self, product):
        open_store()
        product.environment["CUGA_FEATURES__MEMORY_PROVIDER"] = "mem0"
        (product.home / "tip.json").write_text('{"content": "Water ferns."}')
        product.command("memory", "import", "tip.json", check=True)
        assert "Milvus Lite serves one process" in product.command("memory", "reindex").stderr

    def test_a_change_of_provider_is_noticed(self, owner, teach, configure):  # noqa: F811
        configure(features={"memory_provider": "builtin"})
        teach(ADVICE, TRIGGER)
        configure(features={"memory_provider": "mem0"})
        assert (told(owner), indexing.index(indexing.stale()), told(owner)) == ([], 1, [ADVICE])
