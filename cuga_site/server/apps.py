from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.signals import connection_created

from cuga_site.server import checkpoints
from cuga_site.server.ast_workaround import mend_parsing


class ServerConfig(AppConfig):
    name = "cuga_site.server"

    def ready(self) -> None:
        mend_parsing()
        connection_created.connect(checkpoints.take_over)
        for module in settings.CUGA_LISTENERS:
            import_module(module)
