"""What every backend does. A test module inherits this, and chooses the backend in an autouse fixture."""

import re

from memory import guidelines, namespaces, trajectories
from memory.backends.choice import backend
from memory.models import Erasure
from memory.recall.search import recall
from tests.memory.recorded import call
from tests.support.product import eventually

TASK = "get the largest order by total"
ADVICE, TRIGGER = "When ranking orders by total, remember that totals are in cents.", "find the biggest orders"
LESSON = "list the open orders"


def told(user, task=TASK):
    return [each["content"] for each in recall(user, task, ["shop_list_orders"])]


def mended_run(user):
    messages = [{"role": "user", "content": LESSON}]
    messages += call("shop_list_orders", "Error: bad status", status="open") + call(
        "shop_list_orders", "[]", status="OPEN"
    )
    return trajectories.end(trajectories.begin(namespaces.personal(user), "", messages), "succeeded")


class BackendSuite:
    def test_it_finds_what_fits_for_its_owner_only(self, owner, outsider, teach, catch_up):
        teach(ADVICE, TRIGGER)
        teach("Water ferns twice a week.", "caring for house plants")
        catch_up()
        assert (told(owner), told(outsider), told(owner, "book a flight to Oslo")) == ([ADVICE], [], [])

    def test_it_follows_edits_and_deletions(self, owner, teach, catch_up):
        guideline, seen = teach(ADVICE, TRIGGER), []
        for change in ({"content": "Order totals include tax."}, {"status": "disabled"}, {"status": "active"}):
            guidelines.edit(guideline, **change)
            catch_up()
            seen.append(told(owner))
        guideline.delete()
        catch_up()
        assert (seen, told(owner)) == ([["Order totals include tax."], [], ["Order totals include tax."]], [])

    def test_a_merged_guideline_is_found_for_the_tasks_of_each_part(self, owner, teach, catch_up):
        tasks = [TASK, "book a flight to Oslo", "water the ferns", "rename the repository", "who is on call tonight"]
        whole = guidelines.merge([teach(f"Ask twice, rule {'abcde'[n] * 3}.", task) for n, task in enumerate(tasks)])
        catch_up()
        assert [told(owner, task) for task in tasks] == [[whole.content]] * len(tasks)

    def test_what_it_learned_can_be_forgotten(self, owner, model, catch_up):
        trajectory = mended_run(owner)
        catch_up()
        eventually(lambda: told(owner, LESSON))
        trajectory.namespace.guidelines.get().delete()
        assert told(owner, LESSON) == []
        trajectory.delete()
        catch_up()
        assert told(owner, LESSON) == [] and not Erasure.objects.exists()

    def test_a_shared_namespace_reaches_its_groups(self, team, teammate, outsider, teach, catch_up):
        shared = namespaces.shared("sales")
        shared.restricted = True
        shared.save()
        shared.groups.add(team)
        teach(ADVICE, TRIGGER, shared)
        catch_up()
        assert (told(teammate), told(outsider)) == ([ADVICE], [])

    def test_it_learns_and_forgets_with_the_namespace(self, owner, outsider, model, catch_up):
        trajectory = mended_run(owner)
        catch_up()
        trajectory.refresh_from_db()
        assert trajectory.state == "analysed", trajectory.analysis
        (learned,) = eventually(lambda: told(owner, LESSON))
        assert re.search("upper case|ABC", learned) and told(outsider, LESSON) == []
        namespace = namespaces.personal(owner)
        namespaces.personal(owner).delete()
        catch_up()
        assert backend().search(LESSON, [namespace], 20) == [] and not Erasure.objects.exists()
