"""Runs each snippet on standard input, and prints the SQL that it sent and what it raised."""
import json
import os
import sys

import django
from django.conf import settings

settings.configure(DEBUG=True, DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}})
django.setup()

from django.db import connection, models, reset_queries, transaction
from django.db.models import F, UniqueConstraint


class Product(models.Model):
    id = models.AutoField(primary_key=True)
    sku = models.TextField()
    stock = models.IntegerField(default=0)

    class Meta:
        app_label, db_table = "shop", "products"


def send(sql):
    connection.cursor().execute(sql)


results = []
for snippet in json.load(sys.stdin):
    id, ids, n, sku, rows, thrown = 1, [2, 1], 1, "taken", "unset", ""
    reset_queries()
    if snippet.startswith("UniqueConstraint"):
        snippet = f"with connection.schema_editor() as editor: editor.add_constraint(Product, {snippet})"
    try:
        exec(snippet)
    except Exception as e:
        thrown = f"{type(e).__name__} {e}"
    results.append("; ".join(query["sql"] for query in connection.queries) + f" rows={rows} thrown={thrown}")
print(json.dumps(results))
