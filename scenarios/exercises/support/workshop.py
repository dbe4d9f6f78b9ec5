"""Sets Django's ORM up as a project would, for the exercises in this folder.

racedemo runs one process for each request, on a scratch database.
"""

import os
import sys
import traceback

# Run by hand, an exercise could reach a real database that PG* names.
if "RACEDEMO_WORKER" not in os.environ and sys.argv[1:] != ["--migrate-scratch"]:
    sys.exit(f"Run this with: racedemo workshop grade {sys.argv[0]}")

import django
from django.apps import AppConfig, apps
from django.conf import settings
from django.db import connection


class Exercise(AppConfig):
    name = "__main__"
    label = "app"
    path = os.path.dirname(os.path.abspath(__file__))


settings.configure(
    # The driver finds the rest in PGHOST, PGPORT, PGUSER and PGPASSWORD.
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}},
    INSTALLED_APPS=["workshop.Exercise"],
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    LOGGING_CONFIG=None,
)
django.setup()
connection.ensure_connection()


def _report(kind, error, trace):
    lines = [frame.lineno for frame in traceback.extract_tb(trace) if os.path.abspath(frame.filename) == os.path.abspath(sys.argv[0])]
    where = f"{os.path.basename(sys.argv[0])}:{lines[-1]}: " if lines else ""
    print(f"{where}{kind.__name__}: {error}", file=sys.stderr)


sys.excepthook = _report


def worker():
    """Which request this is, from 1."""
    return int(os.environ["RACEDEMO_WORKER"])


def param(name):
    """One of the exercise's params. The grader tries several values."""
    value = os.environ.get(f"RACEDEMO_PARAM_{name.upper()}")
    if value is None:
        raise ValueError(f"there is no param {name}")
    for number in (int, float):
        try:
            return number(value)
        except ValueError:
            pass
    return value


def answer(text):
    """What the user is told. No rollback takes it back."""
    print(f"effect: {text}", flush=True)


def sqlstate(error):
    """PostgreSQL's code for a DatabaseError, such as "40001"."""
    return error.__cause__.diag.sqlstate


def migration(*operations):
    """Changes the schema once, before any request starts."""
    if "RACEDEMO_WORKER" in os.environ:
        return
    from django.db.migrations import Migration
    from django.db.migrations.state import ProjectState

    change = Migration("answer", "app")
    change.operations = list(operations)
    with connection.schema_editor() as editor:
        change.apply(ProjectState.from_apps(apps), editor)
    sys.exit()
