from flows.admin import flows

__all__ = ["flows"]
