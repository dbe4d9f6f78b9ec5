from workshop import answer, migration, param, worker

from django.db import IntegrityError, migrations, models, transaction


class User(models.Model):
    name = models.TextField()
    made_by = models.IntegerField(primary_key=True)  # only Django thinks so

    class Meta:
        db_table = "users"


# =========================== YOUR PART STARTS HERE ===========================
migration(
    # migrations.AddConstraint, AlterField or RunSQL goes here.
)

name = f"ada{(worker() - 1) % param('names')}"

if User.objects.filter(name=name).exists():
    answer("refused")
else:
    User.objects.create(name=name, made_by=worker())
    answer("accepted")

# ============================== FOR THE TEACHER ==============================
# @hint In the migration: migrations.AlterField("user", "name",
#   models.TextField(unique=True)). Then put create() in a try, and catch
#   IntegrityError.
# @answer
# A unique constraint binds every writer. The second INSERT waits for the first
# to commit and then fails with 23505, which the form turns into an answer.

migration(
    migrations.AlterField("user", "name", models.TextField(unique=True)),
)

name = f"ada{(worker() - 1) % param('names')}"

try:
    User.objects.create(name=name, made_by=worker())
    answer("accepted")
except IntegrityError:
    answer("refused")
