from django.apps import AppConfig
from django.conf import settings
from django.utils.module_loading import autodiscover_modules

from cuga_site.old_python import mend_parsing


class SiteConfig(AppConfig):
    name = "cuga_site"
    verbose_name = "Access"

    def ready(self) -> None:
        mend_parsing()
        from cuga_site import people  # noqa: F401  (connects its signal)

        autodiscover_modules("tasks")
        if settings.REDIS_URL:
            import cuga_site.celery  # noqa: F401  (slow to import, so only where it is used)
