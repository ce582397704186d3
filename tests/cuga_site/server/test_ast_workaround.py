import ast
import gc
from concurrent.futures import ThreadPoolExecutor


def test_code_is_parsed_although_another_thread_parses_meanwhile():
    interruptions = []

    def let_another_thread_in(*_):
        if not interruptions:
            interruptions.append(pool.submit(ast.parse, "other = 1"))
            interruptions[0].result()

    with ThreadPoolExecutor(1) as pool:
        gc.collect()
        gc.callbacks.append(let_another_thread_in)
        try:
            tree = ast.parse("x = 1\n" * gc.get_threshold()[0])  # enough nodes to start a collection
        finally:
            gc.callbacks.remove(let_another_thread_in)
    assert interruptions and len(tree.body) == gc.get_threshold()[0]
