from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "cuga_site.accounts"
    label = "cuga_site"  # which its tables, migrations and permissions are named after
    verbose_name = "Access"
