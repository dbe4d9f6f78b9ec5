from workshop import answer, migration, param, worker

from django.db import IntegrityError, migrations, models, transaction
from django.db.models import F


class Part(models.Model):
    on_hand = models.IntegerField()

    class Meta:
        db_table = "parts"


# =========================== YOUR PART STARTS HERE ===========================
migration(
    # migrations.AddConstraint, AlterField or RunSQL goes here.
)

part = Part.objects.get(id=1)
if part.on_hand >= param("take"):
    part.on_hand -= param("take")
    part.save()
    answer("accepted")
else:
    answer("refused")

# ============================== FOR THE TEACHER ==============================
# @hint In the migration: migrations.AlterField("part", "on_hand",
#   models.PositiveIntegerField()), which adds the CHECK. Subtract with update()
#   and F("on_hand"), and catch IntegrityError.
# @answer
# The CHECK stops both writers. It only sees the value being written, so the
# subtraction has to happen in SQL: a total worked out from an old read is
# wrong, yet not negative.

migration(
    # This field comes with CHECK (on_hand >= 0).
    migrations.AlterField("part", "on_hand", models.PositiveIntegerField()),
)

try:
    Part.objects.filter(id=1).update(on_hand=F("on_hand") - param("take"))
    answer("accepted")
except IntegrityError:
    answer("refused")
