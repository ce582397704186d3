from agent.tools.registry import toolbox_for


def test_a_paged_list_is_read_whole_at_the_largest_size(owner, helpdesk):
    assert toolbox_for(owner).tools["helpdesk_list_tickets"].invoke({}) == helpdesk.tickets
    assert [request.query.get("limit") for request in helpdesk.requests[1:]] == ["50"] * 3
