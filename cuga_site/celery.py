"""Celery carries background jobs between processes when REDIS_URL is set."""

from celery import Celery
from django.conf import settings

from agent import background

app = Celery("cuga", broker=settings.REDIS_URL)
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=1, worker_hijack_root_logger=False)
app.set_default()
app.task(name="cuga.perform")(background.perform)
