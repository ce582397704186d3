import threading

from agent.fair_pool import FairPool


def test_users_whose_jobs_hang_leave_a_thread_for_another_user():
    pool, released = FairPool("test", 4, spare=28), threading.Event()
    hung = [pool.submit(user, released.wait) for user in range(8) for _ in range(40)]
    try:
        assert pool.submit(99, lambda: "done").result(20) == "done" and not pool.has_room_for(0)
    finally:
        released.set()
    assert all(job.result(20) for job in hung)


def test_users_take_turns():
    pool, released, order = FairPool("test", 1), threading.Event(), []
    pool.submit(0, released.wait)
    jobs = [pool.submit(user, lambda user=user: order.append(user)) for user in (1, 1, 1, 2, 2)]
    released.set()
    assert [job.result(20) for job in jobs] == [None] * 5 and order == [1, 2, 1, 2, 1]
