"""Settings of IBM's CUGA that mean nothing here. A file brought over from it still starts, with one warning."""

from fnmatch import fnmatchcase

SECTIONS = """
    a2a agent agent_spawn auth connections context_summarization demo_mode evaluation execution final_answer knowledge
    mcp_gateway observability page_understanding policy secrets service shortlister skills storage supervisor ui
"""
KEYS = {
    "features": """
        chat code_generation final_answer forced_apps local_sandbox task_decomposition thoughts
    """,
    "advanced_features": """
        appworld_* benchmark code_executor_* code_planner_enabled context_window_* cuga_lite_* decomposition_strategy
        e2b_* enable_fact enable_filesystem_tools enable_shell_tool enable_todos execution_output_max_length
        force_autonomous_mode langfuse_* lite_mode_tool_threshold max_input_length max_tool_calls_per_*
        message_window_limit mode opensandbox_* pagination_audit_enabled path_segment_index pre_execute_* reflection_*
        registry rejected_call_* run_receipt sandbox_* strip_harmony_* tool_call_timeout tracker_enabled
        use_extension use_location_resolver use_paraphrase use_vision variables_summary_* web_arena_eval wxo_*
    """,
    "server_ports": """
        *_api *_host *_mcp *_url demo_server_* graph_visualization mcp_server registry saved_flows
    """,
}


def is_ibm_only(key: str) -> bool:
    section, _, name = key.partition(".")
    return section in SECTIONS.split() or any(fnmatchcase(name, known) for known in KEYS.get(section, "").split())
